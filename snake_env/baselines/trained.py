"""Players that act from saved weights, with NumPy alone."""

from dataclasses import replace

import numpy as np

from snake_env import files
from snake_env.baselines import Player, UnsupportedBoardError
from snake_env.baselines.weights import Weights
from snake_env.board import Board, State
from snake_env.game import LOOK, Game
from snake_env.observations import observer_for
from snake_env.rules import VIEW_OPTIONS, Rules, action_count, direction_of, make_rules


def load(path: files.PathLike) -> Player:
    weights = Weights.load(path)
    with files.naming(path):
        try:
            if weights.kind == "champion":
                from snake_env.baselines.champion import Champion

                return Champion(weights)
            return Network(weights) if weights.kind == "network" else Table(weights)
        except KeyError as missing:
            raise ValueError(f"it has no {missing}") from None


class _Observing:
    """Sees a board the way that it saw the env in training."""

    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        self._home = make_rules(**weights.options)
        self._masked = bool(weights.settings["masked"])
        self._rules: Rules | None = None
        self._game: Game

    def reset(self) -> None:
        pass

    def action_scores(self, observation: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def act(self, board: Board) -> int:
        if board.rules is not self._rules:
            self._game, self._rules = self._game_for(board.rules), board.rules
        self._game.set_state(State(board, 0, 0))
        observation, _, _, _, info = self._game.play(LOOK)
        scores = self.action_scores(observation)
        if self._masked:
            scores = np.where(info["action_mask"], scores, -np.inf)
        return direction_of(self._home, board.heading, int(scores.argmax()))

    def _game_for(self, rules: Rules) -> Game:
        home = self._home
        # Only `features` says nothing of the board's size, so only it carries over to any board.
        if home.obs_type != "features" and _terrain(rules) != _terrain(home):
            raise UnsupportedBoardError(
                f"this player was trained on {_describe(home)} and does not support "
                f"{_describe(rules)}; the scripts in agents/ train one for any board"
            )
        view = {name: getattr(home, name) for name in VIEW_OPTIONS}
        return Game(replace(rules, starve_after=home.starve_after, **view))


class Network(_Observing):
    """Dense layers with ReLU between them."""

    def __init__(self, weights: Weights) -> None:
        super().__init__(weights)
        arrays, depth = weights.arrays, max(1, len(weights.arrays) // 2)
        self._layers = [(arrays[f"weight{n}"], arrays[f"bias{n}"]) for n in range(depth)]
        blank = np.zeros(observer_for(self._home).shape, np.float32)
        if self.action_scores(blank).shape != (action_count(self._home),):
            raise ValueError("its last layer does not have one output an action")

    def action_scores(self, observation: np.ndarray) -> np.ndarray:
        values = observation.ravel().astype(np.float32, copy=False)
        for weight, bias in self._layers[:-1]:
            values = np.maximum(weight @ values + bias, 0)
        weight, bias = self._layers[-1]
        return weight @ values + bias


class Table(_Observing):
    """A row of action values for each observation that training met."""

    def __init__(self, weights: Weights) -> None:
        super().__init__(weights)
        seen, values = weights.arrays["observations"], weights.arrays["values"]
        self._unseen = np.zeros(action_count(self._home))
        if values.shape != (len(seen), len(self._unseen)):
            raise ValueError("its table does not have one value for each observation and action")
        self._rows = {key.tobytes(): row for key, row in zip(seen, values, strict=True)}

    def action_scores(self, observation: np.ndarray) -> np.ndarray:
        return self._rows.get(observation.tobytes(), self._unseen)


def _terrain(rules: Rules) -> tuple[object, ...]:
    return rules.width, rules.height, rules.wrap, rules._obstacles


def _describe(rules: Rules) -> str:
    obstacles = rules.width * rules.height - rules.open_cells
    kind = f"{rules.width}x{rules.height} {'wrapped' if rules.wrap else 'walled'} board"
    return f"a {kind}" + (f" with {obstacles} obstacles" if obstacles else "")
