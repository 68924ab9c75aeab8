"""Why a snake went out, in words for people."""

import numpy as np

from snake_env.arena import states
from snake_env.arena.board import Board, Cause, State, letter_of
from snake_env.arena.games import Games
from snake_env.arena.states import States
from snake_env.engine.hindsight import DOOMED, GAVE_UP

_ENDS = {
    Cause.WALL: "hit a wall",
    Cause.SELF: "bit itself",
    Cause.BODY: "ran into {}",
    Cause.HEAD: "met {} head on",
    Cause.STARVED: "starved",
    Cause.HAZARD: "fell to a hazard",
}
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


def way_out(games: Games, state: State, recorded: np.ndarray, me: int, turns: int) -> int:
    """A first direction by which snake `me` lasts so many turns or wins; or DOOMED or GAVE_UP.

    The others make their `recorded` moves while those are safe, and then the first that is.
    """
    lines = States([state])
    masks = np.array([[[way in ways for way in range(4)] for ways in state.board.safe_directions]])
    firsts, is_complete = np.arange(4), True
    for turn in range(turns):
        rows, mine = np.nonzero(masks[:, me])
        if len(rows) > _MOST_LINES:
            kept = np.linspace(0, len(rows) - 1, _MOST_LINES).astype(np.int64)
            rows, mine, is_complete = rows[kept], mine[kept], False
        as_recorded = recorded[turn, :, None] == np.arange(4) if turn < len(recorded) else 0
        directions = (2 * masks[rows] + as_recorded).argmax(axis=2)
        directions[:, me] = mine
        batch = states.as_batch(games, lines[rows], None)
        report = games.step(directions, False, batch)[1]
        firsts = firsts[rows] if turn else mine
        is_alive = report.length[:, me] > 0
        if not is_alive.any():
            return DOOMED if is_complete else GAVE_UP
        if report.is_success[:, me].any():
            return int(firsts[report.is_success[:, me].argmax()])
        lines, masks = states.of_batch(games, batch)[is_alive], report.action_mask[is_alive]
        firsts = firsts[is_alive]
    return int(firsts[0])
