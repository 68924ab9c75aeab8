"""Why a snake went out, in words for people."""

import numpy as np

from snake_env.arena.engine.engine import Engine
from snake_env.arena.replay.deduction import End
from snake_env.arena.rules.board import Board, Cause, State, letter_of
from snake_env.engine.postmortem import DOOMED, GAVE_UP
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
# The search takes a safe move to be one that meets no wall or body.
UNDERSTOOD = (
    *("num_snakes", "ruleset", "width", "height", "solo", "map"),
    *("min_food", "food_chance", "hazard_damage", "shrink_every"),
)
TURNS_TO_OUTLAST = 12
_MOST_LINES = 256


def verdict(board: Board) -> str:
    if not board.is_over:
        return "The recording ends"
    if board.winner is not None:
        return f"{letter_of(board.winner)} wins"
    return "Game over" if board.rules.solo else "A draw"


def cause_in_words(board: Board, me: int) -> str:
    return _ENDS[board.causes[me]].format(letter_of(board.by[me]))


def possible_ends(ends: list[End]) -> str:
    """For a snake whose cause is unknown."""
    ways: dict[str, list[str]] = {}
    for direction, cause, by in ends:
        ways.setdefault(_ENDS[cause].format(letter_of(by)), []).append(NAMES[direction])
    guesses = [f"{end} going {' or '.join(names)}" for end, names in ways.items()]
    known = f": it {', or '.join(guesses)}" if guesses else ""
    return f"The file does not say how{known}."


def way_out(state: State, recorded: np.ndarray, me: int, turns: int) -> int:
    """A first direction by which snake `me` lasts so many turns or wins; or DOOMED or GAVE_UP.

    The others make their `recorded` moves while those are safe, and then the first that is.
    """
    lines = Engine.spare(state.board.rules.but(action_type="absolute"))
    lines.set_state(0, state)
    masks = np.array([[[way in ways for way in range(4)] for ways in state.board.safe_directions]])
    firsts = np.arange(4)
    is_complete = True
    for turn in range(turns):
        rows, mine = np.nonzero(masks[:, me])
        if len(rows) > _MOST_LINES:
            kept = np.linspace(0, len(rows) - 1, _MOST_LINES).astype(np.int64)
            rows = rows[kept]
            mine = mine[kept]
            is_complete = False
        as_recorded = recorded[turn, :, None] == np.arange(4) if turn < len(recorded) else 0
        directions = (2 * masks[rows] + as_recorded).argmax(axis=2)
        directions[:, me] = mine
        lines = lines.take(rows)
        rewards, report = lines.blank_results(len(rows))
        lines.step(lines.all, directions, False, rewards, report)
        firsts = firsts[rows] if turn else mine
        is_alive = report.length[:, me] > 0
        if not is_alive.any():
            return DOOMED if is_complete else GAVE_UP
        if report.is_success[:, me].any():
            return int(firsts[report.is_success[:, me].argmax()])
        masks = report.action_mask  # of zeros where it is out, so those lines end
    return int(firsts[is_alive][0])
