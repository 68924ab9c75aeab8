"""Players that read the kernel's arrays, and so can move in a whole batch at once."""

import copy

import numpy as np

from snake_env.arena.engine import egocentric
from snake_env.arena.engine.batch import Batch, blank_like
from snake_env.arena.engine.engine import Engine
from snake_env.arena.players import minimax, scripted
from snake_env.arena.rules import positions
from snake_env.arena.rules.board import Board
from snake_env.arena.rules.options import Rules, make_rules
from snake_env.base import checks
from snake_env.players.networks import by_direction
from snake_env.players.policy import DensePolicy
from snake_env.players.weights import Weights
from snake_env.rules.geometry import TURNS

USUAL_NODES = 1000
_FIRST = np.zeros(1, np.int64)


class NativePlayer:
    """Its move follows from the position and from how many it has made, so its games repeat."""

    def __init__(self) -> None:
        self._moves_made = 0

    def reset(self) -> None:
        self._moves_made = 0

    def act(self, board: Board, me: int) -> int:
        batch = batch_of(board, me, self._moves_made)
        self._moves_made += 1
        return self.act_in(batch, _FIRST, int(me)).item()

    def act_in(self, batch: Batch, which: np.ndarray, me: int) -> np.ndarray:
        """A direction for snake `me` in each of these games. Not public: it checks nothing."""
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
        directions = np.empty_like(which)
        stack = blank_like(batch, minimax.MAX_DEPTH + 1)
        minimax.choose(batch, which, me, self._nodes, stack, directions)
        return directions


class Network(NativePlayer):
    """Dense layers on the turned egocentric view. It is kept from walls and bodies."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.weights = weights
        self._radius = make_rules(**weights.options).view_radius
        weights.dense_layers(egocentric.size_of(self._radius), len(TURNS))
        self._policy = DensePolicy(weights)
        self.choose = self._policy.choose  # a relative action for each of its own observations

    def __deepcopy__(self, memo: object) -> "Network":
        return copy.copy(self)  # the weights never change

    def act_in(self, batch: Batch, which: np.ndarray, me: int) -> np.ndarray:
        return from_relative(batch, which, me, self.choose(*look(batch, which, me, self._radius)))

    def chances(self, board: Board, me: int) -> np.ndarray:
        """Its probability for each direction. It plays the likeliest."""
        seen, masks = look(batch_of(board, me), _FIRST, int(me), self._radius)
        probabilities = self._policy.probabilities(seen[0], masks[0])
        return by_direction(probabilities, board.headings[me]) * (me in board.alive)


def look(batch: Batch, which: np.ndarray, me: int, radius: int) -> tuple[np.ndarray, np.ndarray]:
    """Observations and masks for relative actions."""
    seen = np.empty((len(which), egocentric.size_of(radius)), np.float32)
    masks = np.empty((len(which), len(TURNS)), np.int8)
    egocentric.fill_turned(batch, which, me, radius, seen, masks)
    return seen, masks


def from_relative(batch: Batch, which: np.ndarray, me: int, actions: np.ndarray) -> np.ndarray:
    return (batch.snakes["heading"][which, me] + np.take(TURNS, actions)) & 3


def batch_of(board: Board, me: int, steps: int = 0) -> Batch:
    """A game that stands as the board does. All is checked, since anyone can make a Board."""
    if not (isinstance(board, Board) and isinstance(board.rules, Rules)):
        raise ValueError(f"expected a board of the arena, not {checks.show(board)}")
    checks.whole_number("me", me, 0, board.rules.num_snakes - 1)
    position = positions.checked_position(board.rules, board.as_position())
    spare = Engine.spare(board.rules)
    spare.set_position(0, position)
    spare.batch.games["steps"] = steps
    spare.batch.games["random"] = 0
    return spare.batch
