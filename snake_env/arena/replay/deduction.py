"""What follows from a game's boards alone, where a file has no moves and no causes."""

from dataclasses import replace
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from snake_env.arena.battlesnake.game_file import GameFile
from snake_env.arena.engine.engine import Engine
from snake_env.arena.rules.board import Board, Cause, State
from snake_env.rules.geometry import DX, DY, Cell

UNKNOWN = -1
_MOST_TRIES = 4**5


class End(NamedTuple):
    """One way in which a snake may have gone out."""

    direction: int
    cause: Cause
    by: int


class Course(NamedTuple):
    boards: list[Board]  # with the causes and last moves that are certain
    directions: np.ndarray  # int8 (turns, snakes), which may be UNKNOWN
    ends: dict[int, list[End]]  # for each snake that went out, all that agree with the boards


def course_of(record: GameFile) -> Course:
    boards = record.boards[:1]
    directions = np.zeros((len(record.boards) - 1, boards[0].rules.num_snakes), np.int8)
    ends: dict[int, list[End]] = {}
    for row, (before, after) in zip(directions, pairwise(record.boards), strict=True):
        heads = record.last_heads | {me: tuple(after.snakes[me][0]) for me in after.alive}
        for me in before.alive:
            row[me] = _direction(before, me, heads[me]) if me in heads else UNKNOWN
        losers = [me for me in before.alive if me not in after.alive]
        if losers:
            outcomes = _outcomes(before, after, row) if record.first.has_known_ruleset else []
            for me in losers:
                ends[me] = sorted({outcome[me] for outcome in outcomes})
                if me in record.causes:
                    ends[me] = [End(int(row[me]), *record.causes[me])]
                if len(ends[me]) == 1:
                    row[me] = ends[me][0].direction
        boards.append(_with_ends(after, boards[-1], row, ends))
    return Course(boards, directions, ends)


def _direction(before: Board, me: int, head: Cell) -> int:
    rules = before.rules
    x, y = before.snakes[me][0].tolist()
    for direction, (dx, dy) in enumerate(zip(DX, DY, strict=True)):
        if head in ((x + dx, y + dy), ((x + dx) % rules.width, (y + dy) % rules.height)):
            return direction
    return UNKNOWN


def _outcomes(before: Board, after: Board, known: np.ndarray) -> list[list[End]]:
    """Play the turn with every choice of the unknown moves, and keep those with these survivors."""
    choices = [range(4) if direction == UNKNOWN else [direction] for direction in known]
    if 4 ** int(np.count_nonzero(known == UNKNOWN)) > _MOST_TRIES:
        return []
    tries = np.array(list(product(*choices)))
    start = Engine.spare(before.rules)
    start.set_state(0, State(before, 0, 0, 0))
    games = start.take(np.zeros(len(tries), np.int64))
    rewards, report = games.blank_results(len(tries))
    games.step(games.all, tries, False, rewards, report)
    agrees = ((report.length > 0) == [len(snake) > 0 for snake in after.snakes]).all(axis=1)
    columns = np.stack([tries, report.cause, report.by], axis=2)[agrees].tolist()
    return [[End(way, Cause(cause), by) for way, cause, by in row] for row in columns]


def _with_ends(board: Board, before: Board, row: np.ndarray, ends: dict[int, list[End]]) -> Board:
    headings, causes, by = list(board.headings), list(board.causes), list(board.by)
    for me, possible in ends.items():
        has_moved = me in before.alive and row[me] != UNKNOWN
        headings[me] = int(row[me]) if has_moved else before.headings[me]
        found = {(end.cause, end.by) for end in possible}
        causes[me], by[me] = found.pop() if len(found) == 1 else (Cause.UNKNOWN, -1)
    return replace(board, headings=tuple(headings), causes=tuple(causes), by=tuple(by))
