"""Going back from a snake's end to the last turn on which it could have done better."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from snake_env.arena.replay.endings import cause_in_words
from snake_env.arena.replay.outlooks import Analyst, Outlook
from snake_env.arena.replay.review import TurningPoint
from snake_env.arena.rules.board import Board, Boards, Cause
from snake_env.explanation import Explanation
from snake_env.rules.geometry import NAMES

_MOST_TURNS_BACK = 30


class LastChance(NamedTuple):
    end: int  # the first board without the snake
    hopeless_from: int  # the board from which on each of its moves was hopeless
    point: TurningPoint | None


def last_chance(
    boards: Boards, directions: np.ndarray, me: int, end: int, fatal: Collection[int]
) -> LastChance:
    """The snake's last move was one of those that are `fatal`."""
    last = boards[end]
    analyst = Analyst(last.rules.area, knows_the_rules=True)
    hopeless_from = end
    for step in reversed(range(max(end - _MOST_TURNS_BACK, 0), end)):
        board = boards[step]
        outlooks = analyst.outlooks(board, me)
        hopeful = [each for each in outlooks if not _is_hopeless(each, board, last)]
        played = fatal if step == end - 1 else [directions[step, me]]
        if others := [each for each in hopeful if each.direction not in played]:
            made = next((each for each in outlooks if each.direction == directions[step, me]), None)
            point = TurningPoint(board.turn, me, made, others[0], is_last_chance=True)
            return LastChance(end, hopeless_from, point)
        if not hopeful and hopeless_from == step + 1:
            hopeless_from = step
    return LastChance(end, hopeless_from, None)


def explained(boards: Boards, me: int, found: LastChance) -> Explanation:
    end, hopeless_from, point = found
    first, last = boards[0].turn, boards[end]
    cause = cause_in_words(last, me)
    is_a_trap = hopeless_from < end and last.causes[me] not in (Cause.STARVED, Cause.HAZARD)
    since = hopeless_from if is_a_trap else None
    headline = cause[0].upper() + cause[1:]
    words = [f"That was on turn {last.turn:,}."]
    if is_a_trap:
        headline = f"Trapped since turn {first + hopeless_from:,}"
        words = [f"It {cause}, on turn {last.turn:,}."]
    if point is None:
        words.append(f"No other move was better in its last {min(end, _MOST_TURNS_BACK)} turns.")
        return Explanation(headline, " ".join(words), since, gave_up=end > _MOST_TURNS_BACK)
    better = point.better
    outcome = {"estimate": "is not proved to lose", "loses": "lasts longer"}.get(better.verdict)
    way = f"going {NAMES[better.direction]} {outcome or better.words}"
    words.append(f"Its last chance was on turn {point.turn:,}: {way}.")
    move = point.turn - first + 1
    if move < hopeless_from < end:
        before, after = ({*map(tuple, boards[hopeless_from - n].food.tolist())} for n in (1, 0))
        why = ", on which new food appeared" * bool(after - before)
        words.append(f"Then it made its only good moves until turn {first + hopeless_from:,}{why}.")
    return Explanation(headline, " ".join(words), since, move, better.direction)


def _is_hopeless(outlook: Outlook, board: Board, last: Board) -> bool:
    """Several rivals seldom work together, so against them it is enough to outlast the real end."""
    if outlook.verdict == "loses":
        return len(board.alive) <= 2 or board.turn + outlook.turns <= last.turn
    return not (outlook.chance or last.alive)  # a draw is no better than the one that came
