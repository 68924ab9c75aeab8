"""The views of `engine/whole_board.py` and `engine/round_the_head.py`, for one game."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from snake_env.engine.whole_board import (
    BODY_CODE,
    EMPTY_CODE,
    FOOD_CODE,
    HEAD_CODE,
    OBSTACLE_CODE,
)
from snake_env.jax import kernel
from snake_env.jax.kernel import State
from snake_env.jax.rng import Tree
from snake_env.jax.tables import EMPTY, NOWHERE, Level, Tables
from snake_env.rules.geometry import DOWN, LEFT, RIGHT, UP

_FOOD = -4  # in a copy of the cells. Its wait is -1


def without_body(state: State) -> State:
    """For `hide_body`. The head and the walls stay."""
    is_body = state.cells >> 2 < state.length
    return state._replace(cells=jnp.where(is_body, EMPTY, state.cells), tail=state.head)


def grid(tables: Tables, state: State) -> Array:
    hides_heading = (state.length == 1) | tables.level(state.level).narrow | tables.rules.hide_body
    peak = jnp.where(hides_heading, _floats(state.heading + 1) / 4, 1)
    contents = _with_food(state)
    wait = contents >> 2
    is_obstacle = contents == tables.wall
    body = jnp.where((wait > 0) & ~is_obstacle, _floats(wait) * (peak / state.length), 0)
    is_head = wait == state.length
    plane = jnp.arange(4)[:, None]  # selecting compiles to quicker code than stacking does
    marks = jnp.where(plane == 1, is_head, jnp.where(plane == 2, contents == _FOOD, is_obstacle))
    planes = jnp.where(plane == 0, jnp.where(is_head, peak, body), marks)
    return _materialised(planes, state).reshape(4, -1, tables.width)


def centred(tables: Tables, state: State) -> Array:
    level = tables.level(state.level)
    height, width = tables.rules.height, tables.width
    rows, columns = np.indices((2 * height - 1, 2 * width - 1), np.int32)
    dx, dy = columns - (width - 1), rows - (height - 1)
    seen = kernel.shifted(tables, level, state.head, dx, dy)
    planes = grid(tables, state).reshape(4, -1)[jnp.array([0, 2, 3])]
    x, y = kernel.xy_of(tables, state.head)
    is_near = (x + dx >= -1) & (x + dx <= level.width) & (y + dy >= -1) & (y + dy <= level.height)
    walls = _floats(is_near & (jnp.arange(3) == 2)[:, None, None])
    return jnp.where(seen == NOWHERE, walls, planes[:, seen])


def cells(tables: Tables, state: State) -> Array:
    return _codes(tables, state, _with_food(state), jnp.int32(0)).reshape(-1, tables.width)


def local(tables: Tables, state: State) -> Array:
    side = 2 * tables.rules.view_radius + 1
    return _codes(tables, state, _window(tables, state), state.heading).reshape(side, side)


def features(tables: Tables, state: State) -> Array:
    directions = (state.heading + jnp.array([0, 1, 3], jnp.int32)) & 3
    dangers = ~kernel.is_safe(tables, state, directions)
    heading = state.heading == jnp.array([LEFT, RIGHT, UP, DOWN])
    dx, dy = kernel.nearest_food(tables, state, state.head)
    return _floats(jnp.concatenate([dangers, heading, jnp.stack([dx < 0, dx > 0, dy < 0, dy > 0])]))


def egocentric(tables: Tables, state: State) -> Array:
    level = tables.level(state.level)
    wait = _window(tables, state) >> 2
    distances = _distances_to_edges(tables, level, state)
    parts = [
        jnp.sign(wait),
        _floats(jnp.clip(wait, 0, state.length)) / state.length,
        _bearing(level, state, *kernel.nearest_food(tables, state, state.head)),
        _bearing(level, state, *kernel.offset(tables, level, state.head, state.tail)),
        _floats(distances) / jnp.maximum(level.width, level.height),
        distances & 1,
        _floats(state.length) / level.open_cells,
        jnp.minimum(state.hunger / level.starve_after, 1),
    ]
    return jnp.hstack(_materialised([_floats(part) for part in parts], state))


OBSERVERS: dict[str, Callable[[Tables, State], Array]] = {
    view.__name__: view for view in (grid, centred, cells, egocentric, features, local)
}


def _with_food(state: State) -> Array:
    return _materialised(kernel.written(state.cells, state.food, jnp.int32(_FOOD)), state)


def _codes(tables: Tables, state: State, contents: Array, turn: Array) -> Array:
    """With directions turned back by `turn`."""
    codes = jnp.where(contents == _FOOD, FOOD_CODE, BODY_CODE + ((contents - turn) & 3))
    codes = jnp.where(contents == EMPTY, EMPTY_CODE, codes)
    codes = jnp.where(contents >> 2 == state.length, HEAD_CODE + state.heading - turn, codes)
    codes = jnp.where(contents == tables.wall, OBSTACLE_CODE, codes)
    return _materialised(codes.astype(jnp.uint8), state)


def _window(tables: Tables, state: State) -> Array:
    """The cells round the head, row after row, turned so that it faces up."""
    radius = tables.rules.view_radius
    rows, columns = np.indices((2 * radius + 1,) * 2, np.int32).reshape(2, -1)
    ahead, right = radius - rows, columns - radius
    forward_x, forward_y = kernel.dx_dy(state.heading)
    dx, dy = ahead * forward_x - right * forward_y, ahead * forward_y + right * forward_x
    seen = kernel.shifted(tables, tables.level(state.level), state.head, dx, dy)
    return _materialised(
        kernel.content(tables, _with_food(state), _materialised(seen, state)), state
    )


def _bearing(level: Level, state: State, dx: Array, dy: Array) -> Array:
    forward_x, forward_y = kernel.dx_dy(state.heading)
    turned = _floats(jnp.stack([dx * forward_x + dy * forward_y, dy * forward_x - dx * forward_y]))
    return jnp.concatenate([turned / jnp.maximum(level.width, level.height), jnp.sign(turned)])


def _distances_to_edges(tables: Tables, level: Level, state: State) -> Array:
    """Ahead, right, behind and left."""
    x, y = kernel.xy_of(tables, state.head)
    dx, dy = kernel.dx_dy((state.heading + jnp.arange(4, dtype=jnp.int32)) & 3)
    across = jnp.where(dx > 0, level.width - 1 - x, x)
    return jnp.where(dx != 0, across, jnp.where(dy > 0, level.height - 1 - y, y))


def _floats(values: Array) -> Array:
    return values.astype(jnp.float32)


def _materialised(arrays: Tree, state: State) -> Tree:
    """The same arrays, worked out here, in long rows.

    On a CPU, XLA would fuse their sums into what follows, in loops too short for vector
    instructions. It can't fuse across a loop of unknown length, even one that never runs.
    """

    def one_lap(carry: tuple[Array, Tree]) -> tuple[Array, Tree]:
        return jnp.zeros_like(carry[0]), jax.tree.map(jnp.zeros_like, carry[1])

    def through_a_loop(arrays: Tree) -> Tree:
        return jax.lax.while_loop(lambda carry: carry[0], one_lap, (state.length < 0, arrays))[1]

    return jax.lax.platform_dependent(arrays, cpu=through_a_loop, default=lambda same: same)
