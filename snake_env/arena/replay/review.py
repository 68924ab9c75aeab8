"""Where a game was won and lost, as a chess engine's review tells it."""

import textwrap
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from snake_env.arena.replay.deduction import UNKNOWN
from snake_env.arena.replay.outlooks import METHOD, Analyst, Outlook
from snake_env.arena.rules.board import Boards, letter_of
from snake_env.base import tables
from snake_env.base.files import Json
from snake_env.rules.geometry import NAMES

NODES_FOR_A_CHANCE = 10_000
_NODES_FOR_A_MOVE = 60_000
_SWING = 0.15  # of a chance, that makes a turning point
_TURNS_TO_SHOW = 8  # a mistake may show in the curve only so much later
_TURNS_A_SUSPECT = 8  # a game gets one closer look for so many turns, which bounds the time
_ROWS = 20  # of the printed curve


class TurningPoint(NamedTuple):
    """A move that cost a snake much of its chance, or was the last one that could save it."""

    turn: int
    """As in the request that the move answered."""
    snake: int
    made: Outlook | None
    """None if the snake went out by a move that the file does not have."""
    better: Outlook
    is_last_chance: bool = False
    """As the game went on, every other move that the snake could have made is proved to lose."""

    def __str__(self) -> str:
        way = NAMES[self.made.direction] if self.made else "out"
        words = [f"Turn {self.turn:,}: {letter_of(self.snake)} went {way}."]
        if self.is_last_chance:
            words.append("That was its last chance.")
        if self.made and not (self.is_last_chance and self.made.verdict == "estimate"):
            words.append(str(self.made))  # what came after shows such an estimate to be wrong
        return " ".join([*words, f"Better: {self.better}"])


@dataclass(frozen=True, repr=False)
class Review:
    """Print it for a summary."""

    turns: range
    """The turn of each board."""
    chances: np.ndarray
    """Float (boards, snakes): each snake's chance of winning."""
    proved: np.ndarray
    """Bool (boards,): whether those chances are proofs, and not estimates."""
    turning_points: list[TurningPoint]

    def __repr__(self) -> str:
        last = len(self.turns) - 1
        steps = {*range(0, last, last // _ROWS + 1), last}
        steps |= {self.turns.index(point.turn) for point in self.turning_points}
        rows = [["turn", *map(letter_of, range(self.chances.shape[1])), ""]]
        for step in sorted(steps):
            kind = "proved" if self.proved[step] else "estimate"
            rows.append([f"{self.turns[step]:,}", *map("{:.0%}".format, self.chances[step]), kind])
        points = list(map(str, self.turning_points)) or ["The search finds no turning point."]
        method = textwrap.fill(METHOD, 79)
        return "\n".join(["Chances of winning", *tables.aligned(rows), "", *points, "", method])

    def page_data(self, width: int) -> Json:
        """What `render/page` draws. Not public."""
        points = [
            {"step": self.turns.index(point.turn), "snake": point.snake, "words": str(point)}
            | {"made": point.made and point.made.direction, "better": point.better.direction}
            | {"path": [y * width + x for x, y in point.better.path]}
            for point in self.turning_points
        ]
        percents = np.rint(100 * self.chances.T).astype(int).tolist()
        return {"chances": percents, "proved": self.proved.tolist(), "points": points}


def review(
    boards: Boards,
    directions: np.ndarray,
    last_chances: Iterable[TurningPoint],
    knows_the_rules: bool,
    progress: bool,
) -> Review:
    """A quick look at every board, and then a closer one at the moves before a chance falls."""
    first = boards[0]
    hidden = None if progress else True
    quick = Analyst(first.rules.area, knows_the_rules, NODES_FOR_A_CHANCE)
    steps = tqdm(range(len(boards)), "chances", unit="turn", leave=False, disable=hidden)
    chances, proved = map(np.array, zip(*[quick.chances(boards[n]) for n in steps], strict=True))
    close = Analyst(first.rules.area, knows_the_rules, _NODES_FOR_A_MOVE)
    suspects = _suspects(boards, directions, chances)
    points = []
    for step, me in tqdm(suspects, "turning points", unit="move", leave=False, disable=hidden):
        outlooks = close.outlooks(boards[step], me)
        made = next(each for each in outlooks if each.direction == directions[step, me])
        if outlooks[0].chance - made.chance >= _SWING:
            points.append(TurningPoint(first.turn + step, me, made, outlooks[0]))
    by_place = {(point.turn, point.snake): point for point in [*points, *last_chances]}
    turns = range(first.turn, first.turn + len(boards))
    return Review(turns, chances, proved, [by_place[place] for place in sorted(by_place)])


def _suspects(boards: Boards, directions: np.ndarray, chances: np.ndarray) -> list[tuple[int, int]]:
    """The steps and snakes whose chance then falls most, and soonest, after a choice."""
    steps = np.arange(len(directions))
    ahead = range(1, _TURNS_TO_SHOW + 1)
    falls = np.mean([chances[:-1] - chances.take(steps + n, 0, mode="clip") for n in ahead], 0)
    found = [
        (step, me)
        for step, me in np.argwhere(falls >= _SWING / 2).tolist()
        if directions[step, me] != UNKNOWN
        and set(boards[step].safe_directions[me]) - {directions[step, me]}
    ]
    most = _TURNS_TO_SHOW + len(boards) // _TURNS_A_SUSPECT
    return sorted(sorted(found, key=lambda place: -falls[place])[:most])
