"""An env's levels by number: each one's own rules, and positions on them."""

import warnings
from functools import lru_cache

import numpy as np

from snake_env.base import checks
from snake_env.base.files import Json
from snake_env.compiler.jit import allocating
from snake_env.engine.generators import generate_level
from snake_env.rules import Rules, State, make_rules, positions
from snake_env.rules.level_lists import FIRST_TEST_LEVEL
from snake_env.rules.options import MAX_LEVEL
from snake_env.rules.positions import Position


def level_numbers(rules: Rules) -> range:
    """Empty without `levels`. Endless training levels stop short of the test levels."""
    first = rules.start_level
    if not is_endless(rules):
        return range(first, first + (rules.num_levels or len(rules.listed)))
    return range(first, FIRST_TEST_LEVEL if first < FIRST_TEST_LEVEL else MAX_LEVEL)


def is_endless(rules: Rules) -> bool:
    return isinstance(rules.levels, str) and not rules.num_levels


def checked_level(rules: Rules, number: object, name: str = "level") -> int:
    numbers = level_numbers(rules)
    return checks.whole_number(f"{name}, of this env's levels,", number, numbers[0], numbers[-1])


def own_rules(rules: Rules, number: int | None) -> Rules:
    """The rules of a game on one of `level_numbers`, as an env of that level alone has them."""
    if number is None:
        return rules
    return rules.listed[number] if rules.listed else _generated_rules(rules, number)


@lru_cache(maxsize=2048)
def _generated_rules(rules: Rules, number: int) -> Rules:
    text = generate_level(str(rules.levels), number, rules.width, rules.height)
    num_food = min(rules.num_food, text.count(".") - rules.start_length)
    alone: Json = {
        "levels": None,
        "num_levels": 0,
        "start_level": 0,
        "level": text,
        "num_food": num_food,
    }
    return make_rules(**rules.options | alone)


def requested_position(rules: Rules, options: object) -> Position | None:
    """The level and position that `reset(options=...)` asks for, if it asks for any."""
    options = checks.reset_options(options, ("snake", "food", "level"))
    number = options.get("level")
    if not rules.levels:
        if number is not None:
            message = "reset's option 'level' is ignored: this env was made without `levels`"
            warnings.warn(message, stacklevel=4)
        return positions.requested_position(rules, options)
    if number is None:
        if options.get("snake") is not None or options.get("food") is not None:
            raise ValueError("this env has several levels, so a position needs its 'level' too")
        return None
    number = checked_level(rules, number)
    own = own_rules(rules, number)
    position = positions.requested_position(own, options) or positions.default_position(own)
    return position._replace(level=number)


def saved_position(rules: Rules, state: State) -> Position:
    """Check all of a saved state, and return its level and position."""
    if not rules.levels or not isinstance(state, State):
        return positions.saved_position(rules, state)
    number = checked_level(rules, getattr(state.board, "level", None), "state's level")
    return positions.saved_position(own_rules(rules, number), state)._replace(level=number)


def warn_of_flaws(rules: Rules) -> None:
    """Of levels that play, but are hardly what was meant."""
    if rules.start_level < FIRST_TEST_LEVEL < rules.start_level + rules.num_levels:
        message = (
            f"this pool has both training and test levels, which begin at {FIRST_TEST_LEVEL:,}"
        )
        warnings.warn(message, stacklevel=3)
    for place, own in enumerate(rules.listed or [rules]):
        if own.terrain.has_obstacles and (cut_off := _unreachable_cell(own)):
            name = f"levels[{place}]" if rules.listed else "this level"
            message = f"{name} can't be won: {cut_off}"
            warnings.warn(message, stacklevel=3)
            return


def _unreachable_cell(rules: Rules) -> str | None:
    is_open = ~rules.obstacles.ravel()
    snake = positions.default_position(rules).snake
    origin = int(snake[0] if len(snake) else is_open.argmax())
    missed = is_open & ~_reached(rules.terrain.neighbours, origin)[:-1]
    if not missed.any():
        return None
    cell, start = (divmod(int(each), rules.width)[::-1] for each in (missed.argmax(), origin))
    return f"cell {cell} can't be reached from cell {start}"


@allocating
def _reached(neighbours: np.ndarray, origin: int) -> np.ndarray:
    reached = np.zeros(len(neighbours), np.bool_)
    reached[origin] = True
    pending = [np.int64(origin)]
    while pending:
        for beside in neighbours[pending.pop()]:
            if not reached[beside]:
                reached[beside] = True
                pending.append(np.int64(beside))
    return reached
