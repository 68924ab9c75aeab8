"""Players that act from saved weights, with NumPy alone."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from snake_env import files
from snake_env.baselines import Player, UnsupportedBoardError
from snake_env.baselines.weights import ARENA_KIND, Weights
from snake_env.engine.game import Game
from snake_env.engine.observations import observer_for
from snake_env.rules import Board, Rules, State, make_rules
from snake_env.rules.geometry import TURNS
from snake_env.rules.options import VIEW_OPTIONS, VIEWS_OF_FIXED_SIZE
from snake_env.rules.ruleset import action_count, direction_of, padded, usual_starvation

_KEPT_CELLS = 2**19
_CLOSE_CALL = 1e-4  # of the largest score: far more than rounding can move a float32 sum


def load(path: files.PathLike) -> Player:
    weights = Weights.load(path)
    with files.naming(path):
        if weights.kind == ARENA_KIND:
            raise ValueError("it plays in the arena: try `snake-env match` with it and a rival")
        try:
            if weights.kind == "champion":
                from snake_env.baselines.champion import Champion

                return Champion(weights)
            return Network(weights) if weights.kind == "network" else Table(weights)
        except KeyError as missing:
            raise ValueError(f"it has no {missing}") from None


def best_actions(
    scores: np.ndarray, masks: np.ndarray | None, ask_alone: Callable[[int], int]
) -> np.ndarray:
    """The allowed action with the highest score, in each row.

    A product of matrices rounds differently for one row than for many. So each close call is
    put to `ask_alone(row)`, and a game goes the same way in any batch.
    """
    margin = _CLOSE_CALL * (1 + np.abs(scores).max(initial=0))
    by_action = np.where(True if masks is None else masks.T, scores.T, -np.inf).copy()
    contenders = (by_action > by_action.max(axis=0) - margin).sum(axis=0)
    actions = by_action.argmax(axis=0)
    for row in np.flatnonzero(contenders > 1).tolist():
        actions[row] = ask_alone(row)
    return actions


def dense_outputs(layers: list[tuple[np.ndarray, np.ndarray]], values: np.ndarray) -> np.ndarray:
    """With ReLU between the layers. A row is a sample."""
    for weight, bias in layers[:-1]:
        values = values @ weight.T
        values += bias
        np.maximum(values, 0, out=values)
    weight, bias = layers[-1]
    return values @ weight.T + bias


def softmax(scores: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
    """Over the allowed actions, if there are any."""
    allowed = np.where(mask, scores, -np.inf) if mask is not None and mask.any() else scores
    weights = np.exp(allowed - allowed.max())
    return weights / weights.sum()


def by_direction(by_action: np.ndarray, heading: int) -> np.ndarray:
    """Three values are for relative actions, and turning back then gets 0."""
    values = np.zeros(4)
    values[(heading + np.array(TURNS)) % 4 if len(by_action) == 3 else slice(None)] = by_action
    return values


class TrainedPlayer:
    """Sees a board the way that it saw the env in training."""

    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        self._home = make_rules(**weights.options)
        self.has_view_of_fixed_size = self._home.obs_type in VIEWS_OF_FIXED_SIZE
        self._masked = bool(weights.settings["masked"])
        self._rules: Rules | None = None
        self._game: Game
        self._games: dict[Rules, Game] = {}

    def reset(self) -> None:
        pass

    def action_scores(self, observations: np.ndarray) -> np.ndarray:
        """A row of scores for each observation."""
        raise NotImplementedError

    def act(self, board: Board) -> int:
        return direction_of(self._home, board.heading, self._choose_alone(*self._look_at(board)))

    def _look_at(self, board: Board) -> tuple[np.ndarray, np.ndarray]:
        """The observation and the mask."""
        if board.rules is not self._rules:
            self._game, self._rules = self._game_for(board.rules), board.rules
        self._game.set_state(State(replace(board, level=0), 0, 0))
        observation, info = self._game.observe()
        mask = info["action_mask"]
        if board.rules.action_type == "relative" and self._home.action_type == "absolute":
            mask[board.heading ^ 2] = 0
        return observation, mask

    def choose(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """An action for each game of a batch that has the rules from `view_of`."""
        if not self._masked:
            return self._choose_among(observations, masks)
        actions = masks.argmax(axis=1)
        has_choice = np.flatnonzero(masks @ np.ones(masks.shape[1], np.int8) > 1)
        actions[has_choice] = self._choose_among(observations[has_choice], masks[has_choice])
        return actions

    def view_of(self, rules: Rules) -> Rules:
        """These rules with the observation and actions that this player knows."""
        home = self._home
        if not self.has_view_of_fixed_size:
            rules = self._on_its_own_size(rules)
        view = {name: getattr(home, name) for name in VIEW_OPTIONS}
        if home.obs_type != "egocentric":
            return rules.but(**view)
        # This view shows hunger as a share of the limit, which must mean what it did in training.
        was_usual = home.options["starve_after"] in ("auto", usual_starvation(home.open_cells))
        return rules.but(starve_after="auto" if was_usual else home.starve_after, **view)

    def _game_for(self, rules: Rules) -> Game:
        """A game to look at boards through. The boards of a batch may be on many levels."""
        if rules not in self._games:
            if len(self._games) * rules.terrain.area > _KEPT_CELLS:
                self._games.clear()
            self._games[rules] = Game.alone(self.view_of(rules))
        return self._games[rules]

    def _on_its_own_size(self, rules: Rules) -> Rules:
        """For a view of the whole board. One that met many levels takes any that fits, padded."""
        home = self._home
        if rules.terrain == home.terrain:
            return rules
        fits = rules.width <= home.width and rules.height <= home.height and rules.wrap == home.wrap
        if home.levels and fits:
            return padded(rules, home.width, home.height)
        raise UnsupportedBoardError(
            f"this player sees the whole board. It was trained on {_describe(home)} "
            f"and does not support {_describe(rules)}"
        )

    def _choose_among(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        return best_actions(
            self.action_scores(observations),
            masks if self._masked else None,
            lambda row: self._choose_alone(observations[row], masks[row]),
        )

    def _choose_alone(self, observation: np.ndarray, mask: np.ndarray) -> int:
        scores = self.action_scores(observation[None])[0]
        return int(np.where(mask, scores, -np.inf).argmax() if self._masked else scores.argmax())


class Network(TrainedPlayer):
    """Dense layers with ReLU between them."""

    def __init__(self, weights: Weights) -> None:
        super().__init__(weights)
        self._inputs = math.prod(observer_for(self._home).shape)
        self._layers = weights.dense_layers(self._inputs, action_count(self._home))

    def chances(self, board: Board) -> np.ndarray:
        """Its probability for each direction: the softmax of its scores. It plays the likeliest."""
        observation, mask = self._look_at(board)
        scores = self.action_scores(observation[None])[0]
        return by_direction(softmax(scores, mask if self._masked else None), board.heading)

    def action_scores(self, observations: np.ndarray) -> np.ndarray:
        values = observations.reshape(-1, self._inputs).astype(np.float32, copy=False)
        return dense_outputs(self._layers, values)


class Table(TrainedPlayer):
    """A row of action values for each observation that training met."""

    def __init__(self, weights: Weights) -> None:
        super().__init__(weights)
        seen, values = weights.arrays["observations"], weights.arrays["values"]
        unseen = np.zeros((1, action_count(self._home)))
        if not seen.ndim or values.shape != (len(seen), unseen.size):
            raise ValueError("its table does not have one value for each observation and action")
        self._rows = {observation.tobytes(): row for row, observation in enumerate(seen)}
        self._values = np.vstack([values, unseen])

    def action_scores(self, observations: np.ndarray) -> np.ndarray:
        return self._values[[self._rows.get(each.tobytes(), -1) for each in observations]]


def _describe(rules: Rules) -> str:
    obstacles = rules.terrain.area - rules.open_cells
    kind = f"{rules.width}x{rules.height} {'wrapped' if rules.wrap else 'walled'}"
    if rules.levels:
        return f"{kind} levels"
    return f"a {kind} board" + (f" with {obstacles} obstacles" if obstacles else "")
