"""SplitMix64 (Steele, Lea and Flood, 2014), so that no NumPy release changes a game."""

import hashlib
import zlib
from collections.abc import Callable, Sequence

import numpy as np
from numba import _helperlib

from snake_env.base import checks
from snake_env.compiler.jit import Record, helper, holding_gil, record_type

Seeds = int | Sequence[int | None] | np.ndarray | None
STREAM = record_type([("random", np.uint64)])  # for drawing where there is no game
INCREMENT = np.uint64(0x9E3779B97F4A7C15)
MULTIPLIERS = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)


def seed_bits(seed: object) -> int:
    """A user's seed, of any size, as 64 bits."""
    number = checks.whole_number("seed", seed, 0)
    if number < 2**64:
        return number
    digest = hashlib.sha256(hex(number).encode()).digest()
    return int.from_bytes(digest[:8], "little")


def seeds_for_each(seeds: Seeds, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The bits of `seeds + i`, or of entry `i` of a list; and which entries are not None."""
    if not isinstance(seeds, list | tuple | range | np.ndarray):
        first = checks.whole_number("seed", seeds, 0)
        if first + count < 2**64:
            return np.uint64(first) + np.arange(count, dtype=np.uint64), np.ones(count, np.bool_)
        seeds = range(first, first + count)
    array = seeds if isinstance(seeds, np.ndarray) else np.array(seeds, object)
    if array.shape != (count,):
        raise ValueError(f"expected {count} seeds, one a game, not {checks.show(seeds)}")
    if array.dtype.kind in "iu" and array.min(initial=0) >= 0:
        return array.astype(np.uint64), np.ones(count, np.bool_)
    bits = [0 if seed is None else seed_bits(seed) for seed in array]
    return np.array(bits, np.uint64), np.array([seed is not None for seed in array], np.bool_)


@helper
def scramble(bits: np.uint64) -> np.uint64:
    bits = (bits ^ (bits >> np.uint64(30))) * MULTIPLIERS[0]
    bits = (bits ^ (bits >> np.uint64(27))) * MULTIPLIERS[1]
    return bits ^ (bits >> np.uint64(31))


@helper
def draw(game: Record) -> np.uint64:
    """The next 64 bits of the stream in a record's field `random`."""
    game.random += INCREMENT
    return scramble(game.random)


@helper
def draw_below(game: Record, limit: int) -> int:
    """For limits up to 2**22; 42 random bits keep each probability true to a part in a million."""
    bits = draw(game) >> np.uint64(22)
    return int(np.int64((bits * np.uint64(limit)) >> np.uint64(42)))


@holding_gil
def reseed(games: np.ndarray, seeds: np.ndarray, is_given: np.ndarray) -> None:
    """Give running games another future."""
    for k in range(len(games)):
        if is_given[k]:
            games[k].random = scramble(seeds[k])


def side_draws(games: np.ndarray, purpose: str, each_step: bool, count: int = 1) -> np.ndarray:
    """So many numbers from 0 to 1 for each game, which are new for each episode or each step.

    They follow from a game's record and leave its stream alone, so that a seed or a saved state
    gives them again in any batch. Another `purpose` gives other numbers.
    """
    draws = np.empty((len(games), count))
    _fill_side_draws(games, zlib.crc32(purpose.encode()), each_step, draws)
    return draws


@holding_gil
def _fill_side_draws(games: np.ndarray, salt: int, each_step: bool, out: np.ndarray) -> None:
    for k in range(len(games)):
        game = games[k]
        bits = scramble(scramble(game.seed) ^ scramble(np.uint64(salt)))
        if each_step:
            bits ^= scramble(scramble(game.random) + np.uint64(game.steps))
        for column in range(out.shape[1]):
            bits += INCREMENT
            out[k, column] = (scramble(bits) >> np.uint64(11)) / 2.0**53


class NumbasGenerator:
    """Compiled code's own `random` or `np.random`, which a user's player may draw from."""

    def __init__(self, find: Callable[[], int]) -> None:
        self._find = find  # each thread has its own

    @classmethod
    def both(cls) -> list["NumbasGenerator"]:
        return [cls(_helperlib.rnd_get_py_state_ptr), cls(_helperlib.rnd_get_np_state_ptr)]

    def seed(self, seed: int) -> None:
        _helperlib.rnd_seed(self._find(), seed)

    def get_state(self) -> object:
        return _helperlib.rnd_get_state(self._find())

    def set_state(self, state: object) -> None:
        _helperlib.rnd_set_state(self._find(), state)
