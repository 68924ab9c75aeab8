"""Why a game ended, in words for people."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from snake_env.engine import frozen, hindsight
from snake_env.engine.games import Games
from snake_env.engine.layout import blank_like
from snake_env.engine.states import States
from snake_env.rules import Board, Ending, State
from snake_env.rules.geometry import NAMES

HEADLINES = {
    Ending.NONE: "The recording ends",
    Ending.WALL: "Hit a wall",
    Ending.SELF: "Bit its own body",
    Ending.STARVED: "Starved",
    Ending.WON: "Won: the board is full!",
}
_BUDGET, _STACK_CELLS, _MOST_MOVES_BACK = 5 * 10**8, 2**24, 1000
_CELLS_FOR_A_SEGMENT = 100  # of the budget, for the time that checking a state takes


class Explanation(NamedTuple):
    """Moves count from 1, so `replay[n]` is the board after move n."""

    headline: str
    detail: str = ""
    trapped_since: int | None = None
    """After this move, every way led to death."""
    last_chance: int | None = None
    """The last move that could have saved it."""
    way_out: int | None = None
    """The direction that would have."""
    gave_up: bool = False
    """The search ran out, so it may have been trapped earlier."""

    def __str__(self) -> str:
        return f"{self.headline.rstrip('!')}. {self.detail}".strip()


def explain(last: Board, directions: np.ndarray, state_at: Callable[[int], State]) -> Explanation:
    """Go back from a death, move by move, until a search finds another way that survives.

    To survive is to outlast the death by the snake's length and both sides of the board, with
    the food that would really have come.
    """
    if last.ending == Ending.STARVED:
        return Explanation(HEADLINES[last.ending], f"It found no food in {last.hunger:,} moves.")
    if not last.ending.is_death:
        return Explanation(HEADLINES[last.ending])
    move, found = _last_chance(last, directions, state_at)
    return in_words(HEADLINES[last.ending], len(directions), move, found, "move")


def _last_chance(
    last: Board, directions: np.ndarray, state_at: Callable[[int], State]
) -> tuple[int, int]:
    """The latest move that is not doomed, and what the search found for it."""
    end, rules = len(directions), last.rules
    games = Games(rules.but(starve_after=None, reward_closer=0.0), 1)
    deepest = _STACK_CELLS // rules.terrain.area  # positions that the search has room for
    margin = len(last.snake) + min(rules.width + rules.height, deepest // 2)
    stack = blank_like(games.batch, 1 + min(margin + _MOST_MOVES_BACK, deepest))
    earliest, budget, tried = max(0, end - _MOST_MOVES_BACK), _BUDGET, int(directions[-1])
    for move in range(end, earliest, -1):
        state = state_at(move - 1)
        games.set_state(0, state)
        frozen.thaw(frozen.take(States, games, games.all), games.rules, stack, slice(1))
        found, budget = hindsight.way_out(stack, tried, end + margin - move + 1, budget)
        if found != hindsight.DOOMED:
            return move, found
        tried = state.board.heading  # not the move that was asked for, if that was a reversal
        budget -= _CELLS_FOR_A_SEGMENT * len(last.snake)
    return earliest, hindsight.GAVE_UP if earliest else hindsight.DOOMED


def explain_recording(last: Board, make_replay: Callable[[], Any]) -> Explanation:
    """Some games make no replay: they are too long, or a wrapper has changed their course."""
    with suppress(ValueError):
        if last.ending.is_death:
            return make_replay().explanation
    return Explanation("Trapped" if was_trapped(last) else HEADLINES[last.ending])


def was_trapped(last: Board) -> bool:
    return last.ending.is_death and not last.safe_directions


def in_words(
    cause: str, end: int, move: int, found: int, unit: str, proviso: str = ""
) -> Explanation:
    """From what a search `found` for this move, all later ones being doomed."""
    if found == hindsight.DOOMED:
        return Explanation("Trapped from the start", "No way led out.", trapped_since=0)
    since = move if move < end else None
    headline = cause if since is None else f"Trapped since {unit} {move:,}"
    if found == hindsight.GAVE_UP:
        detail = f"The search for a way out gave up at {unit} {move:,}."
        return Explanation(headline + " or before" * bool(since), detail, since, gave_up=True)
    way_out = f"going {NAMES[found]} would have saved it{proviso}"
    detail = f"{unit.title()} {move:,} was its last chance: {way_out}."
    return Explanation(headline, detail, since, move, found)
