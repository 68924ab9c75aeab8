"""SplitMix64 (Steele, Lea and Flood, 2014), so that no NumPy release changes a game."""

import hashlib

import numpy as np

from snake_env import checks
from snake_env.engine.jit import Record, helper


def seed_bits(seed: object) -> int:
    """A user's seed, of any size, as 64 bits."""
    number = checks.whole_number("seed", seed, 0)
    if number < 2**64:
        return number
    digest = hashlib.sha256(hex(number).encode()).digest()
    return int.from_bytes(digest[:8], "little")


@helper
def scramble(bits: np.uint64) -> np.uint64:
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@helper
def draw(game: Record) -> np.uint64:
    """The next 64 bits of the stream in a record's field `random`."""
    game.random += np.uint64(0x9E3779B97F4A7C15)
    return scramble(game.random)


@helper
def draw_below(game: Record, limit: int) -> int:
    """For limits up to 2**22; 42 random bits keep each chance true to a part in a million."""
    bits = draw(game) >> np.uint64(22)
    return int(np.int64((bits * np.uint64(limit)) >> np.uint64(42)))
