"""Players that act from saved weights, with NumPy alone."""

from dataclasses import replace

import numpy as np
from cachetools import LRUCache

from snake_env.api.one_snake import Game
from snake_env.engine.observations import observer_for
from snake_env.players.errors import UnsupportedBoardError
from snake_env.players.policy import DensePolicy, Policy
from snake_env.players.weights import Weights
from snake_env.rules import Board, Rules, State, make_rules
from snake_env.rules.geometry import TURNS
from snake_env.rules.options import VIEW_OPTIONS, VIEWS_OF_FIXED_SIZE
from snake_env.rules.ruleset import direction_of, padded, usual_starvation

_KEPT_CELLS = 2**20  # as many as the largest board has


def network_of(weights: Weights) -> DensePolicy:
    """Only one that saw our own views, through no wrapper, can be shown a board."""
    is_plain = not (weights.view_wrappers or weights.settings.get("env"))
    return Network(weights) if is_plain else DensePolicy(weights)


def by_direction(by_action: np.ndarray, heading: int) -> np.ndarray:
    """Three values are for relative actions, and turning back then gets 0."""
    values = np.zeros(4)
    values[(heading + np.array(TURNS)) % 4 if len(by_action) == 3 else slice(None)] = by_action
    return values


class TrainedPlayer(Policy):
    """Sees a board the way that it saw the env in training."""

    def __init__(self, weights: Weights) -> None:
        super().__init__(weights)
        self.trained_on = make_rules(**weights.options)
        self._has_view_of_fixed_size = self.trained_on.obs_type in VIEWS_OF_FIXED_SIZE
        self._rules: Rules | None = None
        self._game: Game
        # A game to look at each level's boards through.
        self._games: LRUCache[Rules, Game] = LRUCache(_KEPT_CELLS, _cells_of)

    def reset(self) -> None:
        pass

    def act(self, board: Board) -> int:
        action = self._choose_alone(*self.look_at(board))
        return direction_of(self.trained_on, board.heading, action)

    def look_at(self, board: Board) -> tuple[np.ndarray, np.ndarray]:
        """The observation and the mask."""
        if board.rules is not self._rules:
            if board.rules not in self._games:
                self._games[board.rules] = Game.alone(self._view_of(board.rules))
            self._game = self._games[board.rules]
            self._rules = board.rules
        self._game.set_state(State(replace(board, level=0), 0, 0))
        observation, info = self._game.observe()
        mask = info["action_mask"]
        if board.rules.action_type == "relative" and self.trained_on.action_type == "absolute":
            mask[board.heading ^ 2] = 0
        return observation, mask

    def is_shown_as_in_training(self, rules: Rules) -> bool:
        """Whether an env of this game, with its view, shows what `look_at` does."""
        if rules.levels and not self._has_view_of_fixed_size:
            return False  # it pads each level for itself
        view = self._view_of(rules)
        return (view.starve_after, view.levels) == (rules.starve_after, rules.levels)

    def _view_of(self, rules: Rules) -> Rules:
        """These rules with the observation and actions that this player knows."""
        trained_on = self.trained_on
        if not self._has_view_of_fixed_size:
            rules = self._on_its_own_size(rules)
        view = {name: getattr(trained_on, name) for name in VIEW_OPTIONS}
        if trained_on.obs_type != "egocentric":
            return rules.but(**view)
        # This view shows hunger as a share of the limit, which must mean what it did in training.
        was_usual = trained_on.options["starve_after"] in (
            "auto",
            usual_starvation(trained_on.open_cells),
        )
        return rules.but(starve_after="auto" if was_usual else trained_on.starve_after, **view)

    def _on_its_own_size(self, rules: Rules) -> Rules:
        """For a view of the whole board. One that met many levels takes any that fits, padded."""
        trained_on = self.trained_on
        if rules.terrain == trained_on.terrain:
            return rules
        fits = (
            rules.width <= trained_on.width
            and rules.height <= trained_on.height
            and rules.wrap == trained_on.wrap
        )
        if trained_on.levels and fits:
            return padded(rules, trained_on.width, trained_on.height)
        raise UnsupportedBoardError(
            f"this player sees the whole board. It was trained on {_describe(trained_on)} "
            f"and does not support {_describe(rules)}"
        )


class Network(TrainedPlayer, DensePolicy):
    """Dense layers with ReLU between them."""

    def __init__(self, weights: Weights) -> None:
        super().__init__(weights)
        inputs = self.encoding.size_of(observer_for(self.trained_on).shape)
        weights.dense_layers(inputs, self.trained_on.num_actions)

    def chances(self, board: Board) -> np.ndarray:
        """Its probability for each direction: the softmax of its logits. It plays the likeliest."""
        return by_direction(self.probabilities(*self.look_at(board)), board.heading)


class Table(TrainedPlayer):
    """A row of action values for each observation that training met."""

    def __init__(self, weights: Weights) -> None:
        super().__init__(weights)
        seen = weights.arrays["observations"]
        values = weights.arrays["values"]
        unseen = np.zeros((1, self.trained_on.num_actions))
        if not seen.ndim or values.shape != (len(seen), unseen.size):
            raise ValueError("its table does not have one value for each observation and action")
        self._rows = {observation.tobytes(): row for row, observation in enumerate(seen)}
        self._values = np.vstack([values, unseen])

    def logits_of(self, observations: np.ndarray) -> np.ndarray:
        return self._values[[self._rows.get(each.tobytes(), -1) for each in observations]]


def _cells_of(game: Game) -> int:
    return game.rules.terrain.area


def _describe(rules: Rules) -> str:
    obstacles = rules.terrain.area - rules.open_cells
    kind = f"{rules.width}x{rules.height} {'wrapped' if rules.wrap else 'walled'}"
    if rules.levels:
        return f"{kind} levels"
    return f"a {kind} board" + (f" with {obstacles} obstacles" if obstacles else "")
