"""Why a snake went out, in words for people."""

from snake_env.arena.replay.deduction import End
from snake_env.arena.rules.board import Board, Cause, letter_of
from snake_env.rules.geometry import NAMES

_ENDS = {
    Cause.WALL: "hit a wall",
    Cause.SELF: "bit itself",
    Cause.BODY: "ran into {}",
    Cause.HEAD: "met {} head on",
    Cause.STARVED: "starved",
    Cause.HAZARD: "fell to a hazard",
    Cause.UNKNOWN: "went out",
}


def verdict(board: Board) -> str:
    if not board.is_over:
        return "The recording ends"
    if board.winner is not None:
        return f"{letter_of(board.winner)} wins"
    return "Game over" if board.rules.solo else "A draw"


def cause_in_words(board: Board, me: int) -> str:
    return _in_words(board.causes[me], board.by[me])


def possible_ends(ends: list[End]) -> str:
    """For a snake whose cause is unknown."""
    ways: dict[str, list[str]] = {}
    for direction, cause, by in ends:
        ways.setdefault(_in_words(cause, by), []).append(NAMES[direction])
    guesses = [f"{end} going {' or '.join(names)}" for end, names in ways.items()]
    known = f": it {', or '.join(guesses)}" if guesses else ""
    return f"The file does not say how{known}."


def _in_words(cause: Cause, by: int) -> str:
    """A downloaded game may not say who did it."""
    return _ENDS[cause].format(letter_of(by) if by >= 0 else "a snake")
