"""Checks on positions from outside: start positions, boards and saved states."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from snake_env.arena.rules.board import Board, Cause, State
from snake_env.arena.rules.options import MAX_HEALTH, START_LENGTH, Rules
from snake_env.base import checks
from snake_env.base.checks import MAX_STEPS
from snake_env.rules.positions import xy

KEYS = ("snakes", "food", "hazards", "turn")
MAX_HAZARDS_A_CELL = 255


class Position(NamedTuple):
    """Safe to hand to the kernel. Arrays are int64, and cells are numbers."""

    segments: np.ndarray  # each snake's in turn, head first
    lengths: np.ndarray
    health: np.ndarray
    food: np.ndarray
    hazards: np.ndarray
    turn: int


def requested_position(rules: Rules, options: object, is_duel: bool) -> Position | None:
    """The position that `reset(options=...)` asks for, if it asks for one."""
    options = checks.reset_options(options, KEYS)
    if all(options.get(key) is None for key in KEYS):
        return None
    position = checked_position(rules, options)
    living = np.count_nonzero(position.lengths)
    if living < (1 if rules.solo else 2):
        raise ValueError(f"with {living} snake(s) left, this game is over already")
    if is_duel and not position.lengths[0]:
        raise ValueError("you are snake 0, so it can't be out at the start")
    return position


def checked_position(rules: Rules, given: Mapping[str, object]) -> Position:
    snakes = given.get("snakes")
    if not isinstance(snakes, Sequence) or len(snakes) != rules.num_snakes:
        raise ValueError(
            f"a position needs 'snakes': a list of {rules.num_snakes}, as num_snakes says, with "
            f"None for each that is out; not {checks.show(snakes)}"
        )
    bodies, health = zip(*[_snake(rules, *each) for each in enumerate(snakes)], strict=True)
    food = _cells(rules, "food", given.get("food"), rules.area)
    if given.get("hazards") is None:
        hazards = np.arange(rules.area).repeat(rules.layout.hazards.ravel()).tolist()
    else:
        hazards = _cells(rules, "hazards", given["hazards"], MAX_HAZARDS_A_CELL * rules.area)
    if len(hazards) > MAX_HAZARDS_A_CELL and np.bincount(hazards).max() > MAX_HAZARDS_A_CELL:
        raise ValueError(f"a cell can hold at most {MAX_HAZARDS_A_CELL} hazards")
    _refuse_shared_cells(rules, bodies, food)
    turn = given.get("turn")
    return Position(
        segments=np.array([cell for body in bodies for cell in body], np.int64),
        lengths=np.array([len(body) for body in bodies], np.int64),
        health=np.array(health, np.int64),
        food=np.array(food, np.int64),
        hazards=np.array(hazards, np.int64),
        turn=checks.whole_number("turn", 0 if turn is None else turn, 0, MAX_STEPS),
    )


def saved_position(rules: Rules, state: object) -> Position:
    """Check all of a saved state, and return its position."""
    if not isinstance(state, State) or not isinstance(state.board, Board):
        raise ValueError(f"state must come from get_state(), not be {checks.show(state)}")
    rules.refuse_other_game(state.board.rules)
    checks.whole_number("state's seed", state.seed, 0, 2**64 - 1)
    checks.whole_number("state's random", state.random, 0, 2**64 - 1)
    checks.whole_number("state's steps", state.steps, 0, MAX_STEPS)
    columns = state.board.headings, state.board.causes, state.board.by
    for _, heading, cause, by in zip(range(rules.num_snakes), *columns, strict=True):
        checks.whole_number("a heading", heading, 0, 3)
        checks.whole_number("a cause", cause, 0, max(Cause))
        checks.whole_number("by", by, -1, rules.num_snakes - 1)
    return checked_position(rules, state.board.as_position())


def _snake(rules: Rules, number: int, snake: object) -> tuple[list[int], int]:
    """Its cells and its health."""
    if snake is None:
        return [], 0
    name = f"snake {number}"
    if not isinstance(snake, Mapping):
        form = "{'body': [[x, y], ...], 'health': n}"
        raise ValueError(f"{name} must be {form} or None, not {checks.show(snake)}")
    for key in snake:
        checks.choice(f"key of {name}", key, ("body", "health"))
    body = _cells(rules, f"{name}'s body", snake.get("body"), rules.area + START_LENGTH)
    if not body:
        raise ValueError(f"{name} has no body; give None for a snake that is out")
    for first, second in pairwise(body):
        dx = abs(first % rules.width - second % rules.width)
        dy = abs(first // rules.width - second // rules.width)
        if rules.wrap:
            dx, dy = min(dx, rules.width - dx), min(dy, rules.height - dy)
        if dx + dy > 1:
            pair = f"{xy(rules, first)} and {xy(rules, second)}"
            raise ValueError(f"{name}'s cells {pair} must be neighbours, or the same")
    health = snake.get("health", MAX_HEALTH)
    return body, checks.whole_number(f"{name}'s health", health, 1, MAX_HEALTH)


def _cells(rules: Rules, name: str, value: object, most: int) -> list[int]:
    cells = checks.cells(name, () if value is None else value, rules.width, rules.height)
    if len(cells) > most:
        raise ValueError(f"{name} has {len(cells):,} cells, and at most {most:,} fit")
    return cells.tolist()


def _refuse_shared_cells(rules: Rules, bodies: Sequence[list[int]], food: list[int]) -> None:
    things = [(cell, "food") for cell in food]
    for number, body in enumerate(bodies):
        unstacked = [cell for before, cell in pairwise([-1, *body]) if cell != before]
        things += [(cell, f"snake {number}") for cell in unstacked]
    holders: dict[int, str] = {}
    for cell, thing in things:
        if cell in holders:
            raise ValueError(f"cell {xy(rules, cell)} holds both {holders[cell]} and {thing}")
        holders[cell] = thing
