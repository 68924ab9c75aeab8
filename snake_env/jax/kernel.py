"""The rules of `engine/kernel.py` again, without branches. A test holds the two together."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from snake_env.jax import rng
from snake_env.jax.loops import Pass, draw_until, while_needed
from snake_env.jax.rng import Bits, select
from snake_env.jax.tables import (
    EMPTY,
    MAX_COUNT,
    NOWHERE,
    GameOptions,
    Level,
    Tables,
    stored_direction,
)
from snake_env.rules import Ending, Rules
from snake_env.rules.ruleset import FORCED_LAPS

_FEW = 8  # so many cells are quicker written by comparing with every cell than by scattering


class State(NamedTuple):
    """One game. Its fields are not public: `Env.board` reads it."""

    cells: Array  # as `tables.py` says. Food is not among them
    food: Array  # cells, in the native engine's order, and then NOWHERE
    head: Array
    tail: Array
    heading: Array
    length: Array
    hunger: Array
    steps: Array
    ending: Array
    level: Array  # an index into the tables
    random: Bits
    game: GameOptions


Progress = tuple[State, Array, Array]  # of a step: its state, reward and moves so far

# Cells


def dx_dy(direction: Array) -> tuple[Array, Array]:
    across = direction & 1
    return across * (2 - direction), (1 - across) * (direction - 1)


def xy_of(tables: Tables, cell: Array) -> tuple[Array, Array]:
    y = jax.lax.div(cell, jnp.int32(tables.width))
    return cell - y * tables.width, y


def shifted(tables: Tables, level: Level, cell: Array, dx: Array, dy: Array) -> Array:
    """The cell at that offset, or NOWHERE."""
    x, y = xy_of(tables, cell)
    x, y = x + dx, y + dy
    if tables.rules.wrap:
        return y % level.height * tables.width + x % level.width
    is_inside = (x >= 0) & (x < level.width) & (y >= 0) & (y < level.height)
    return jnp.where(is_inside, y * tables.width + x, NOWHERE)


def neighbour(tables: Tables, level: Level, cell: Array, direction: Array) -> Array:
    return shifted(tables, level, cell, *dx_dy(direction))


def content(tables: Tables, cells: Array, cell: Array) -> Array:
    found = cells.at[jnp.maximum(cell, 0)].get(mode="clip", wrap_negative_indices=False)
    return jnp.where(cell == NOWHERE, tables.wall, found).astype(jnp.int32)


def written(cells: Array, places: Array, values: Array) -> Array:
    """`cells[places] = values`, but for places that are NOWHERE."""
    values = jnp.broadcast_to(values, places.shape).astype(cells.dtype)
    if len(places) > _FEW:
        return cells.at[places].set(values, mode="drop", wrap_negative_indices=False)
    numbers = jnp.arange(len(cells), dtype=jnp.int32)
    for place, value in zip(places, values, strict=True):
        cells = jnp.where(numbers == place, value, cells)
    return cells


def offset(tables: Tables, level: Level, origin: Array, cell: Array) -> tuple[Array, Array]:
    """The shortest (dx, dy) from one cell to another."""
    x, y = xy_of(tables, cell)
    origin_x, origin_y = xy_of(tables, origin)
    dx, dy = x - origin_x, y - origin_y
    if tables.rules.wrap:
        dx = (dx + level.width // 2) % level.width - level.width // 2
        dy = (dy + level.height // 2) % level.height - level.height // 2
    return dx, dy


# Reading a position


def nearest_food(tables: Tables, state: State, origin: Array) -> tuple[Array, Array]:
    """(dx, dy), obstacles and body aside; zeros when there is no food."""
    dx, dy = offset(tables, tables.level(state.level), origin, state.food)
    is_there = state.food != NOWHERE
    slot = jnp.where(is_there, abs(dx) + abs(dy), MAX_COUNT).argmin() if tables.most_food > 1 else 0
    return dx[slot] * is_there[0], dy[slot] * is_there[0]


def direction_of(tables: Tables, state: State, action: Array) -> Array:
    if tables.rules.action_type == "absolute":
        return action
    return (state.heading - (action == 1) + (action == 2)) & 3


def is_safe(tables: Tables, state: State, direction: Array) -> Array:
    """Whether that is no reversal and does not kill at once."""
    cell = neighbour(tables, tables.level(state.level), state.head, direction)
    tail_is_safe = (not tables.rules.solid_tail) & (state.length != 2)  # then it is the neck
    return content(tables, state.cells, cell) >> 2 <= tail_is_safe


def is_terminated(rules: Rules, state: State) -> Array:
    return (state.ending != Ending.NONE.value) & ~_is_cut_off_by_hunger(rules, state)


def is_truncated(rules: Rules, state: State, max_steps: Array | int | None) -> Array:
    is_starved = _is_cut_off_by_hunger(rules, state)
    return is_starved if max_steps is None else is_starved | (state.steps >= max_steps)


def _is_cut_off_by_hunger(rules: Rules, state: State) -> Array:
    return (state.ending == Ending.STARVED.value) & (not rules.starve_terminates)


# Changing a position


def move(tables: Tables, state: State, direction: Array) -> tuple[State, Array]:
    """Play one move in a running game, and return its reward too. `top_up_food` must follow."""
    rules = tables.rules
    level = tables.level(state.level)
    neck = neighbour(tables, level, state.head, state.heading ^ 2)
    reverses = (state.length > 1) & (neighbour(tables, level, state.head, direction) == neck)
    if rules.reverse == "ignore":
        direction = jnp.where(reverses, state.heading, direction)
    target = neighbour(tables, level, state.head, direction)
    found = content(tables, state.cells, target)
    dies = (found >> 2 > int(not rules.solid_tail)) | (reverses & (rules.reverse == "fatal"))

    state = state._replace(steps=_counted(state.steps))
    crash = jnp.where(found == tables.wall, jnp.int32(Ending.WALL), jnp.int32(Ending.SELF))
    moved = _advance(tables, level, state, direction, target)
    reward = jnp.float32(rules.reward_food) * (moved.length > state.length)
    reward += jnp.float32(rules.reward_win) * (moved.ending == Ending.WON.value)
    if rules.reward_starve:
        reward += jnp.float32(rules.reward_starve) * (moved.ending == Ending.STARVED.value)
    if rules.reward_closer:
        before, after = (nearest_food(tables, state, cell) for cell in (state.head, target))
        gained = abs(before[0]) + abs(before[1]) - abs(after[0]) - abs(after[1])
        reward += jnp.float32(rules.reward_closer) * gained
    reward = rules.reward_step + jnp.where(dies, rules.reward_death, reward)
    return select(dies, state._replace(ending=crash), moved), reward


def play_forced(tables: Tables, state: State, reward: Array, moves: Array) -> Progress:
    """Carry a step on until there is a choice. One that has made no move only began a game."""

    def safe_directions(state: State) -> tuple[Array, Array]:
        actions = jnp.arange(tables.rules.num_actions, dtype=jnp.int32)
        directions = direction_of(tables, state, actions)
        return directions, is_safe(tables, state, directions)

    def is_forced(progress: Progress) -> Array:
        state, _, moves = progress
        level = tables.level(state.level)
        is_on = (moves > 0) & (state.ending == Ending.NONE.value)
        is_circling = jnp.minimum(moves, state.hunger) >= FORCED_LAPS * level.width * level.height
        return is_on & ~is_circling & (safe_directions(state)[1].sum() <= 1)

    def play_on(progress: Progress, _: object) -> Progress:
        state, reward, moves = progress
        directions, are_safe = safe_directions(state)
        direction = jnp.where(are_safe.any(), directions[are_safe.argmax()], state.heading)
        moved, earned = move(tables, state, direction)
        moved = top_up_food(tables, moved._replace(steps=state.steps))
        return moved, reward + earned, moves + 1

    return while_needed(is_forced, Pass(play_on, one_in=16), (state, reward, moves))


def _advance(tables: Tables, level: Level, state: State, direction: Array, target: Array) -> State:
    is_eaten = state.food == target
    eats = is_eaten.any()
    length = state.length + eats
    hunger = jnp.where(eats, 0, _counted(state.hunger))

    way = stored_direction(direction, level.width, level.height, tables.rules.wrap)
    cells = written(state.cells, state.head[None], 4 * state.length + way)
    is_body = (cells != EMPTY) & (cells != tables.wall)
    cells = jnp.where(is_body & ~eats, jnp.where(cells < 8, EMPTY, cells - 4), cells)
    cells = written(cells, target[None], 4 * length)
    next_to_tail = neighbour(
        tables, level, state.tail, content(tables, state.cells, state.tail) & 3
    )
    tail = jnp.where(eats, state.tail, jnp.where(state.length > 1, next_to_tail, target))

    # The last food moves into the slot of the eaten one.
    is_last = _slots(state.food) == _count_food(state.food) - 1
    food = jnp.where(is_eaten, jnp.where(is_last, state.food, 0).max(), state.food)
    food = jnp.where(is_last & eats, NOWHERE, food)

    ending = jnp.where(hunger > level.most_hunger, jnp.int32(Ending.STARVED), Ending.NONE.value)
    ending = jnp.where(length == level.open_cells, Ending.WON.value, ending)
    return state._replace(
        cells=cells,
        food=food,
        head=target,
        tail=tail,
        heading=direction,
        length=length,
        hunger=hunger,
        ending=ending,
    )


def top_up_food(tables: Tables, state: State) -> State:
    level = tables.level(state.level)
    wanted = jnp.minimum(level.num_food, level.open_cells - state.length)

    def lacks_food(pile: tuple[Bits, Array]) -> Array:
        return _count_food(pile[1]) < wanted

    def is_free(game: tuple[Array, Array, Array], places: Array) -> Array:
        index, cells, food = game
        cell = tables.open_cell(index, places)
        is_food = (cell[:, None] == food).any(axis=1)
        return (content(tables, cells, cell) == EMPTY) & ~is_food

    def add_food(pile: tuple[Bits, Array]) -> tuple[Bits, Array]:
        random, food = pile
        game = state.level, state.cells, food
        random, place = draw_until(random, level.open_cells, is_free, game, lacks_food(pile))
        is_next = (_slots(food) == _count_food(food)) & lacks_food(pile)
        return random, jnp.where(is_next, tables.open_cell(state.level, place), food)

    pile = state.random, state.food
    is_one_enough = tables.most_food == 1
    random, food = (
        add_food(pile) if is_one_enough else jax.lax.while_loop(lacks_food, add_food, pile)
    )
    return state._replace(random=random, food=food)


def begin(tables: Tables, seed: Bits, is_needed: Array) -> State:
    """The start that a seed stands for, or nonsense unless it `is_needed`. It lacks food."""
    zero = jnp.int32(0)
    index = rng.draw_level(seed, tables.count) if tables.count > 1 else zero
    level = tables.level(index)
    state = State(
        cells=level.cells,
        food=level.food,
        head=level.head,
        tail=level.tail,
        heading=level.heading,
        length=level.start_length,
        hunger=zero,
        steps=zero,
        ending=jnp.int32(Ending.NONE),
        level=index,
        random=rng.scramble(seed),
        game=tables.game,
    )
    state = rng.varying_as(state, seed.low)
    if not tables.has_random_starts:
        return state
    is_random = level.head == NOWHERE
    return select(is_random, _lay_random_snake(tables, level, state, is_needed & is_random), state)


def _lay_random_snake(tables: Tables, level: Level, state: State, is_needed: Array) -> State:
    along = np.arange(tables.longest_start, dtype=np.int32)
    is_part = along < level.start_length

    def line_of(index: Array, pick: Array) -> Array:
        """A pick is a tail and a heading."""
        dx, dy = dx_dy(pick & 3)
        tail = tables.open_cell(index, pick >> 2)
        return shifted(tables, tables.level(index), tail, dx * along, dy * along)

    def fits(index: Array, pick: Array) -> Array:
        level = tables.level(index)
        line = line_of(index, pick)
        is_food = (line[:, None] == level.food).any(axis=1)
        is_free = (content(tables, level.cells, line) == EMPTY) & ~is_food
        is_round_again = (along > 0) & (line == line[0])
        return ((along >= level.start_length) | (is_free & ~is_round_again)).all()

    which_fit = jax.vmap(fits, in_axes=(None, 0))
    random, pick = draw_until(state.random, 4 * level.open_cells, which_fit, state.level, is_needed)
    line = line_of(state.level, pick)
    heading = pick & 3
    way = stored_direction(heading, level.width, level.height, tables.rules.wrap)
    body = 4 * (along + 1) + way * (along < level.start_length - 1)
    cells = written(state.cells, jnp.where(is_part, line, NOWHERE), body)
    head = line[level.start_length - 1]
    return state._replace(cells=cells, head=head, tail=line[0], heading=heading, random=random)


def _counted(count: Array) -> Array:
    return count + (count < MAX_COUNT)


def _slots(food: Array) -> Array:
    return jnp.arange(len(food), dtype=jnp.int32)


def _count_food(food: Array) -> Array:
    return (food != NOWHERE).sum(dtype=jnp.int32)
