"""The native engine's SplitMix64 on pairs of uint32, since JAX has no 64-bit numbers by default."""

from typing import NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from snake_env.compiler.rng import INCREMENT, MULTIPLIERS
from snake_env.engine.pool import LEVEL_STREAM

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


def draws_below(stream: Bits, limit: Array, count: int) -> Array:
    """The next numbers. The stream only counts, so they can all be drawn at once."""
    ahead = np.arange(1, count + 1, dtype=np.uint64) * INCREMENT
    return _below(scramble(_plus(stream, split(ahead))), limit)


def after_draws(stream: Bits, count: Array) -> Bits:
    return _plus(stream, _times(split(INCREMENT), Bits(jnp.uint32(0), count.astype(jnp.uint32))))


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


def varying_as(tree: Tree, model: Array) -> Tree:
    """The same values, typed as differing between games and devices if `model` does.

    Under `shard_map` a loop's values must have that type from the start. Compiling removes this.
    """
    return select(model == model, tree, tree)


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
