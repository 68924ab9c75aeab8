"""Checks on positions from outside: start positions and saved states."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from snake_env.base import checks
from snake_env.base.checks import MAX_STEPS
from snake_env.rules import geometry
from snake_env.rules.base_rules import BaseRules
from snake_env.rules.board import Board, Ending, State
from snake_env.rules.ruleset import Rules

DRAWN = -1  # for a level: if there are several, the seed picks one, and its own start is used


class Position(NamedTuple):
    """Safe to hand to the kernel. Cells are int32 numbers."""

    snake: np.ndarray  # head first; empty for a random start
    heading: int
    food: np.ndarray
    level: int = DRAWN


def _cell_numbers(rules: Rules, cells: ArrayLike) -> np.ndarray:
    pairs = np.asarray(cells, np.int32).reshape(-1, 2)
    return pairs[:, 1] * rules.width + pairs[:, 0]


def default_position(rules: Rules) -> Position:
    opening = rules.opening
    snake, food = _cell_numbers(rules, opening.snake), _cell_numbers(rules, opening.food)
    return Position(snake, opening.heading, food)


def requested_position(rules: Rules, options: Mapping[str, object]) -> Position | None:
    """The position that `reset(options=...)` asks for, if it asks for one."""
    given_snake = options.get("snake")
    given_food = options.get("food")
    if given_snake is None and given_food is None:
        return None
    snake, heading, food, _ = default_position(rules)
    if given_snake is not None:
        snake = _snake(rules, given_snake)
        if len(snake) == rules.open_cells:
            raise ValueError(f"snake fills all {len(snake)} open cells; leave one for food")
        neck = geometry.directions_along(np.array([xy(rules, cell) for cell in snake[:2]]))
        heading = int(neck[0]) if len(neck) else geometry.RIGHT
        food = food[~np.isin(food, snake)]
    if given_food is not None:
        food = _food(rules, given_food, snake)
    if not len(snake):
        free = ~rules.obstacles
        free.flat[food] = False
        if geometry.longest_line(free, rules.wrap) < rules.start_length:
            raise ValueError(f"food leaves no room for a straight snake of {rules.start_length}")
    return Position(snake, heading, food)


def saved_position(rules: Rules, state: object) -> Position:
    """Check all of a saved state, and return its position."""
    if not isinstance(state, State) or not isinstance(state.board, Board):
        raise ValueError(f"state must come from get_state(), not be {checks.show(state)}")
    board = state.board
    for name in ("width", "height", "wrap", "num_food"):
        theirs = getattr(board.rules, name)
        ours = getattr(rules, name)
        if theirs != ours:
            raise ValueError(f"state is from another board: it has {name}={theirs}, not {ours}")
    if board.terrain != rules.terrain:
        raise ValueError("state is from another board: it has other obstacles")
    snake, food = board_cells(board)
    heading = checks.whole_number("state's heading", board.heading, 0, 3)
    if len(snake) > 1 and rules.terrain.neighbours[snake[1], heading] != snake[0]:
        raise ValueError(f"state's heading {heading} does not lead from the neck to the head")
    checks.whole_number("state's score", board.score, 0, len(snake) - 1)
    checks.whole_number("state's hunger", board.hunger, 0, MAX_STEPS)
    checks.whole_number("state's ending", board.ending, 0, max(Ending))
    checks.whole_number("state's seed", state.seed, 0, 2**64 - 1)
    checks.whole_number("state's random", state.random, 0, 2**64 - 1)
    if (len(snake) == rules.open_cells) != (board.ending == Ending.WON):
        raise ValueError("state's ending must be WON when the board is full, and only then")
    return Position(snake, heading, food)


def board_cells(board: Board) -> tuple[np.ndarray, np.ndarray]:
    """The numbers of a board's snake and food, checked, since anyone can make a Board."""
    snake = _snake(board.rules, board.snake)
    return snake, _food(board.rules, board.food, snake)


def _cells(rules: Rules, name: str, value: object) -> np.ndarray:
    """Distinct open cells, as numbers."""
    cells = checks.cells(name, value, rules.width, rules.height)
    if rules.terrain.has_obstacles and (blocked := rules.obstacles.flat[cells]).any():
        raise ValueError(f"{name} cell {xy(rules, cells[blocked][0])} is an obstacle")
    if len(set(cells.tolist())) < len(cells):
        numbers, counts = np.unique(cells, return_counts=True)
        raise ValueError(f"{name} has cell {xy(rules, numbers[counts > 1][0])} twice")
    return cells


def _snake(rules: Rules, value: object) -> np.ndarray:
    snake = _cells(rules, "snake", value)
    if not len(snake):
        raise ValueError("snake is empty; it needs at least a head")
    joins = rules.terrain.neighbours[snake[1:]] == snake[:-1, None]
    if not (joined := joins.any(axis=1)).all():
        first, second = (xy(rules, cell) for cell in snake[joined.argmin() :][:2])
        raise ValueError(f"snake cells {first} and {second} must be neighbours")
    return snake


def _food(rules: Rules, value: object, snake: np.ndarray) -> np.ndarray:
    food = _cells(rules, "food", value)
    if len(food) > rules.num_food:
        raise ValueError(f"{len(food)} foods were given, but num_food is {rules.num_food}")
    if covered := set(food.tolist()).intersection(snake.tolist()):
        raise ValueError(f"food cell {xy(rules, min(covered))} is on the snake")
    return food


def xy(rules: BaseRules, cell: int) -> list[int]:
    return [int(cell) % rules.width, int(cell) // rules.width]
