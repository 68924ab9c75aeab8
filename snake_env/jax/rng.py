"""The native engine's SplitMix64 on pairs of uint32, since JAX has no 64-bit numbers by default."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from snake_env.compiler.rng import INCREMENT, MULTIPLIERS
from snake_env.engine.pool import LEVEL_STREAM

# The stream only counts, so many draws can be made at once. A batch loops for as long as any game
# needs to, so the first few are made outside the loop, which then rarely runs.
_FIRST_DRAWS = 4
_LATER_DRAWS = 32
Tree = TypeVar("Tree")


class Bits(NamedTuple):
    high: Array
    low: Array


def split(number: int | np.uint64 | np.ndarray) -> Bits:
    """A number that is known before tracing."""
    whole = np.asarray(number, np.uint64)
    halves = whole >> np.uint64(32), whole & np.uint64(2**32 - 1)
    return Bits(*(jnp.asarray(half.astype(np.uint32)) for half in halves))


def scramble(bits: Bits) -> Bits:
    bits = _times(_xor_shifted(bits, 30), split(MULTIPLIERS[0]))
    bits = _times(_xor_shifted(bits, 27), split(MULTIPLIERS[1]))
    return _xor_shifted(bits, 31)


def next_draw(stream: Bits) -> Bits:
    return scramble(_plus(stream, split(INCREMENT)))


def draw_until(
    stream: Bits, limit: Array, accepts: Callable[[Array], Array], is_needed: Array
) -> tuple[Bits, Array]:
    """Draw numbers below `limit` until one is accepted. Return the stream after it, and it.

    `accepts` judges a vector of numbers. Unless `is_needed`, the stream stays and the number is 0.
    """

    def draw_some(search: tuple[Bits, Array, Array], count: int) -> tuple[Bits, Array, Array]:
        stream = search[0]
        ahead = np.arange(1, count + 1, dtype=np.uint64) * INCREMENT
        numbers = _below(scramble(_plus(stream, split(ahead))), limit)
        places = jnp.arange(count, dtype=jnp.int32)
        first = jnp.where(accepts(numbers), places, count).min()
        drawn = jnp.minimum(first + 1, count).astype(jnp.uint32)
        stream = _plus(stream, _times(split(INCREMENT), Bits(jnp.uint32(0), drawn)))
        return stream, jnp.where(places == first, numbers, 0).max(), first < count

    unneeded = stream, jnp.int32(0), jnp.bool_(True)
    search = select(is_needed, draw_some(unneeded, _FIRST_DRAWS), unneeded)
    stream, number, _ = jax.lax.while_loop(
        lambda search: ~search[2], lambda search: draw_some(search, _LATER_DRAWS), search
    )
    return stream, number


def draw_level(seed: Bits, count: int) -> Array:
    scrambled = scramble(seed)
    apart = split(LEVEL_STREAM)
    return share_of(scramble(Bits(scrambled.high ^ apart.high, scrambled.low ^ apart.low)), count)


def share_of(bits: Bits, count: int) -> Array:
    """`min(int((bits >> 11) / 2**53 * count), count - 1)`, rounded as float64 rounds it."""
    share = _shifted(bits, 11)
    lower, upper = _product(share.low, jnp.uint32(count)), _product(share.high, jnp.uint32(count))

    def whole_part(nudge: Array) -> Array:
        carried = _plus(lower, Bits(jnp.uint32(0), nudge)).high
        return _shifted(_plus(upper, Bits(jnp.uint32(0), carried)), 21).low

    exact = whole_part(jnp.uint32(0))
    half_a_last_digit = (jnp.uint32(1) << (32 - jax.lax.clz(exact))) >> 1
    return jnp.minimum(whole_part(half_a_last_digit).astype(jnp.int32), count - 1)


def select(condition: Array, if_so: Tree, if_not: Tree) -> Tree:
    return jax.tree.map(lambda a, b: jnp.where(condition, a, b), if_so, if_not)


def _below(bits: Bits, limit: Array) -> Array:
    product = _times(_shifted(bits, 22), Bits(jnp.uint32(0), jnp.asarray(limit, jnp.uint32)))
    return (product.high >> 10).astype(jnp.int32)


def _shifted(bits: Bits, places: int) -> Bits:
    return Bits(bits.high >> places, bits.low >> places | bits.high << (32 - places))


def _xor_shifted(bits: Bits, places: int) -> Bits:
    shifted = _shifted(bits, places)
    return Bits(bits.high ^ shifted.high, bits.low ^ shifted.low)


def _plus(a: Bits, b: Bits) -> Bits:
    low = a.low + b.low
    return Bits(a.high + b.high + (low < a.low), low)


def _times(a: Bits, b: Bits) -> Bits:
    lows = _product(a.low, b.low)
    return Bits(lows.high + a.low * b.high + a.high * b.low, lows.low)


def _product(a: Array, b: Array) -> Bits:
    """All 64 bits, by long multiplication in digits of 16."""
    a_high = a >> 16
    a_low = a & 0xFFFF
    b_high = b >> 16
    b_low = b & 0xFFFF
    middle = a_high * b_low + (a_low * b_low >> 16)
    other_middle = a_low * b_high + (middle & 0xFFFF)
    return Bits(a_high * b_high + (middle >> 16) + (other_middle >> 16), a * b)
