"""Players that read the kernel's arrays, and so can move in a whole batch at once."""

import copy

import numpy as np

from snake_env import checks, files
from snake_env.arena import observations, positions
from snake_env.arena.batch import Batch, blank_like
from snake_env.arena.board import Board
from snake_env.arena.games import desk_for
from snake_env.arena.options import make_rules
from snake_env.arena.players import minimax, scripted
from snake_env.baselines.trained import best_actions
from snake_env.baselines.weights import ARENA_KIND, Weights
from snake_env.rules.geometry import TURNS

USUAL_NODES = 1000


class NativePlayer:
    """Its move follows from the position and from how many it has made, so its games repeat."""

    def __init__(self) -> None:
        self._moves_made = 0

    def __deepcopy__(self, memo: object) -> "NativePlayer":
        return copy.copy(self)  # all that a copy shares is constant

    def reset(self) -> None:
        self._moves_made = 0

    def act(self, board: Board, me: int) -> int:
        if not isinstance(board, Board):
            raise ValueError(f"expected a board of the arena, not {checks.show(board)}")
        me = checks.whole_number("me", me, 0, board.rules.num_snakes - 1)
        position = positions.checked_position(board.rules, board.as_position())
        desk = desk_for(board.rules)
        with desk.lock:
            desk.set_position(0, position, self._moves_made)
            self._moves_made += 1
            return self.act_in(desk.batch, desk.all, me).item()

    def act_in(self, batch: Batch, which: np.ndarray, me: int) -> np.ndarray:
        """A direction for snake `me` in each of these games."""
        raise NotImplementedError


class Scripted(NativePlayer):
    def __init__(self, kind: int) -> None:
        super().__init__()
        self._kind = kind

    def act_in(self, batch: Batch, which: np.ndarray, me: int) -> np.ndarray:
        directions = np.empty_like(which)
        scripted.choose(batch, which, me, self._kind, directions)
        return directions


class Minimax(NativePlayer):
    """Searches `nodes` positions a move, and always at least one turn deep."""

    def __init__(self, nodes: int = USUAL_NODES) -> None:
        super().__init__()
        self._nodes = checks.whole_number("nodes", nodes, 1, 10**9)

    def act_in(self, batch: Batch, which: np.ndarray, me: int) -> np.ndarray:
        directions, stack = np.empty_like(which), blank_like(batch, minimax.MAX_DEPTH + 1)
        minimax.choose(batch, which, me, self._nodes, stack, directions)
        return directions


class Network(NativePlayer):
    """Dense layers on the turned egocentric view. It is kept from walls and bodies."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        if weights.kind != ARENA_KIND:
            raise ValueError("it plays alone. For the arena, use `snake-env train --arena`")
        self.weights, self._radius = weights, make_rules(**weights.options).view_radius
        self._layers = weights.dense_layers(observations.egocentric_size(self._radius), len(TURNS))

    @classmethod
    def load(cls, path: files.PathLike) -> "Network":
        weights = Weights.load(path)
        with files.naming(path):
            return cls(weights)

    def act_in(self, batch: Batch, which: np.ndarray, me: int) -> np.ndarray:
        seen, masks = turned_view(batch, which, me, self._radius)

        def ask_alone(row: int) -> int:
            return int(np.where(masks[row], self._scores(seen[row : row + 1])[0], -np.inf).argmax())

        actions = best_actions(self._scores(seen), masks, ask_alone)
        return directions_of(batch, which, me, actions)

    def _scores(self, values: np.ndarray) -> np.ndarray:
        for weight, bias in self._layers[:-1]:
            values = np.maximum(values @ weight.T + bias, 0)
        weight, bias = self._layers[-1]
        return values @ weight.T + bias


def turned_view(
    batch: Batch, which: np.ndarray, me: int, radius: int
) -> tuple[np.ndarray, np.ndarray]:
    """Observations and masks for relative actions."""
    seen = np.empty((len(which), observations.egocentric_size(radius)), np.float32)
    masks = np.empty((len(which), len(TURNS)), np.int8)
    observations.turned_view(batch, which, me, radius, seen, masks)
    return seen, masks


def directions_of(batch: Batch, which: np.ndarray, me: int, actions: np.ndarray) -> np.ndarray:
    """From relative actions."""
    return (batch.snakes["heading"][which, me] + np.take(TURNS, actions)) & 3
