"""Drawing until a number is accepted, as the native engine does."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from snake_env.jax import rng
from snake_env.jax.loops import Pass, while_needed
from snake_env.jax.rng import Bits, Tree, select

_FIRST_DRAWS = 4  # for every game
# A nearly full board needs many draws. For one game in so many, so many more:
_LATER_DRAWS = {8: 16, 32: 64, 128: 256, 1024: 2048}


class _Search(NamedTuple):
    stream: Bits
    number: Array
    is_on: Array


def draw_until(
    stream: Bits,
    limit: Array,
    accepts: Callable[[Tree, Array], Array],
    game: Tree,
    is_needed: Array,
) -> tuple[Bits, Array]:
    """Return the stream after the first accepted number below `limit`, and that number.

    `accepts(game, numbers)` judges a vector, and gets all that is traced from `game`.
    Unless `is_needed`, the stream stays and the number is 0.
    """

    def draw(count: int, search: _Search, context: tuple[Array, Tree]) -> _Search:
        limit, game = context
        numbers = rng.draws_below(search.stream, limit, count)
        places = jnp.arange(count, dtype=jnp.int32)
        first = jnp.where(accepts(game, numbers), places, count).min()
        stream = rng.after_draws(search.stream, jnp.minimum(first + 1, count))
        return _Search(stream, jnp.where(places == first, numbers, 0).max(), first == count)

    search = _Search(stream, jnp.int32(0), is_needed)
    search = select(is_needed, draw(_FIRST_DRAWS, search, (limit, game)), search)
    passes = [Pass(partial(draw, count), one_in) for one_in, count in _LATER_DRAWS.items()]
    search = while_needed(lambda each: each.is_on, passes[0], search, (limit, game), passes)
    return search.stream, search.number
