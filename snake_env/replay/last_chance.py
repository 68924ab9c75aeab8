"""Why a snake died: going back through its game for the last move that could have saved it."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from snake_env.engine import postmortem
from snake_env.engine.engine import Engine
from snake_env.explanation import Explanation, in_words, without_search
from snake_env.rules import Board, Ending, State
from snake_env.rules.options import LAYOUT_OPTIONS

HEADLINES = {
    Ending.NONE: "The recording ends",
    Ending.WALL: "Hit a wall",
    Ending.SELF: "Bit its own body",
    Ending.STARVED: "Starved",
    Ending.WON: "Won: the board is full!",
}
_BUDGET = 5 * 10**8
_STACK_CELLS = 2**24
_MOST_MOVES_BACK = 1000
_CELLS_FOR_A_SEGMENT = 100  # of the budget, for the time that checking a state takes
# The search gives up on lines by these rules.
UNDERSTOOD = (*LAYOUT_OPTIONS, "num_food", "wrap", "solid_tail", "reverse", "starve_after")


def explain(last: Board, directions: np.ndarray, state_at: Callable[[int], State]) -> Explanation:
    """Go back from a death, move by move, until a search finds another way that survives.

    To survive is to outlast the death by the snake's length and both sides of the board, with
    the food that would really have come.
    """
    if last.ending == Ending.STARVED:
        return Explanation(HEADLINES[last.ending], f"It found no food in {last.hunger:,} moves.")
    if not last.ending.is_death:
        return Explanation(HEADLINES[last.ending])
    if unknown := last.rules.unknown_to(UNDERSTOOD):
        return without_search(HEADLINES[last.ending], len(directions), "move", unknown)
    move, found = _last_chance(last, directions, state_at)
    return in_words(HEADLINES[last.ending], len(directions), move, found)


def _last_chance(
    last: Board, directions: np.ndarray, state_at: Callable[[int], State]
) -> tuple[int, int]:
    """The latest move that is not doomed, and what the search found for it."""
    end = len(directions)
    rules = last.rules
    game = Engine(rules.but(starve_after=None, reward_closer=0.0))
    deepest = _STACK_CELLS // rules.terrain.area  # positions that the search has room for
    margin = len(last.snake) + min(rules.width + rules.height, deepest // 2)
    stack = game.blank(1 + min(margin + _MOST_MOVES_BACK, deepest))
    earliest = max(0, end - _MOST_MOVES_BACK)
    budget = _BUDGET
    tried = int(directions[-1])
    for move in range(end, earliest, -1):
        state = state_at(move - 1)
        game.set_state(0, state)
        stack.put(game.all, game)
        found, budget = postmortem.way_out(stack.batch, tried, end + margin - move + 1, budget)
        if found != postmortem.DOOMED:
            return move, found
        tried = state.board.heading  # not the move that was asked for, if that was a reversal
        budget -= _CELLS_FOR_A_SEGMENT * len(last.snake)
    return earliest, postmortem.GAVE_UP if earliest else postmortem.DOOMED


def explain_recording(last: Board, make_replay: Callable[[], Any]) -> Explanation:
    """Some games make no replay: they are too long, or a wrapper has changed their course."""
    with suppress(ValueError):
        if last.ending.is_death:
            return make_replay().explanation
    return Explanation("Trapped" if was_trapped(last) else HEADLINES[last.ending])


def was_trapped(last: Board) -> bool:
    return last.ending.is_death and not last.safe_directions
