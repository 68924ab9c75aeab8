"""Loops for work that only a few games of a batch need, such as drawing until a cell is free.

Under `jax.vmap`, a plain loop works on every game for as long as any one needs it. These pick
out those that do.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from snake_env.jax import rng
from snake_env.jax.rng import Bits, Tree, select

_FEWEST_PICKED = 2
_FIRST_DRAWS = 4  # for every game
# A nearly full board needs many draws. For one game in so many, so many more:
_LATER_DRAWS = {8: 16, 32: 64, 128: 256, 1024: 2048}


class Pass(NamedTuple):
    advance: Callable[[Any, Any], Any]  # of a value and its context. It uses nothing else traced
    one_in: int  # a pass has room for one game in so many


def while_needed(
    is_needed: Callable[[Tree], Array],
    each_pass: Pass,
    value: Tree,
    context: Any = (),
    first_passes: Sequence[Pass] = (),
) -> Tree:
    """Advance the value for as long as that is needed.

    A GPU waits for the host at each pass of a loop. So there the `first_passes` are made whether
    they are needed or not, to leave the loop nothing to do.
    """

    def alone(value: Tree, context: Any) -> Tree:
        return jax.lax.while_loop(is_needed, lambda each: each_pass.advance(each, context), value)

    def together(games: int, are_batched: Any, *given: Any) -> tuple[Tree, Any]:
        values, contexts = jax.tree.map(partial(_for_each, games), tuple(are_batched), given)
        are_needed = jax.vmap(is_needed)
        advance = partial(_advance_few, is_needed, contexts)

        def make_first_passes(values: Tree) -> Tree:
            for first_pass in first_passes:
                values = advance(first_pass, values)
            return values

        if jax.typeof(are_needed(values)).sharding.mesh.auto_axes:  # picking would cross devices
            values = jax.vmap(alone)(values, contexts)
        else:
            values = jax.lax.platform_dependent(values, cpu=_same, default=make_first_passes)
            one_pass = partial(advance, each_pass)
            values = jax.lax.while_loop(lambda each: are_needed(each).any(), one_pass, values)
        return values, jax.tree.map(lambda _: True, values)

    loop = jax.custom_batching.custom_vmap(alone)
    loop.def_vmap(together)
    return loop(value, context)


def _advance_few(
    is_needed: Callable[[Tree], Array], contexts: Any, how: Pass, values: Tree
) -> Tree:
    def advance_if_needed(value: Tree, context: Any) -> Tree:
        return select(is_needed(value), how.advance(value, context), value)

    are_needed = jax.vmap(is_needed)(values)
    room = max(len(are_needed) // how.one_in, _FEWEST_PICKED)
    (rows,) = jnp.nonzero(are_needed, size=room)  # padded with row 0, which does no harm
    picked = jax.tree.map(lambda array: array[rows], (values, contexts))
    advanced = jax.vmap(advance_if_needed)(*picked)
    return jax.tree.map(lambda old, new: old.at[rows].set(new), values, advanced)


def _for_each(games: int, is_batched: bool, array: Array) -> Array:
    return array if is_batched else jnp.broadcast_to(array, (games, *array.shape))


def _same(values: Tree) -> Tree:
    return values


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
