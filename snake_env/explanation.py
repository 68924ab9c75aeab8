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
_BUDGET, _STACK_CELLS, _MOST_MOVES_BACK = 10**8, 2**24, 1000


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
    end, rules = len(directions), last.rules
    if last.ending == Ending.STARVED:
        return Explanation(HEADLINES[last.ending], f"It found no food in {last.hunger:,} moves.")
    if last.ending not in (Ending.WALL, Ending.SELF):
        return Explanation(HEADLINES[last.ending])
    games = Games(rules.but(starve_after=None, reward_closer=0.0), 1)
    horizon = end + len(last.snake) + rules.width + rules.height
    depth = min(horizon - end + _MOST_MOVES_BACK, _STACK_CELLS // rules.terrain.area)
    stack, budget, taken = blank_like(games.batch, depth + 1), _BUDGET, None
    for move in range(end, max(0, end - _MOST_MOVES_BACK), -1):
        state = state_at(move - 1)
        games.set_state(0, state)
        frozen.thaw(frozen.take(States, games, games.all), games.rules, stack, slice(1))
        tried = int(directions[move - 1]) if taken is None else taken
        found, budget = hindsight.way_out(stack, tried, horizon - move + 1, budget)
        if found != hindsight.DOOMED:
            return in_words(HEADLINES[last.ending], end, move, found, "move")
        taken = state.board.heading  # not the move that was asked for, if that was a reversal
        budget -= 100 * len(last.snake)
    is_from_the_start = end <= _MOST_MOVES_BACK
    move = max(0, end - _MOST_MOVES_BACK)
    found = hindsight.DOOMED if is_from_the_start else hindsight.GAVE_UP
    return in_words(HEADLINES[last.ending], end, move, found, "move")


def explain_recording(last: Board, make_replay: Callable[[], Any]) -> Explanation:
    """Some games make no replay: they are too long, or a wrapper has changed their course."""
    is_death = last.ending in (Ending.WALL, Ending.SELF)
    with suppress(ValueError):
        if is_death:
            return make_replay().explanation
    return Explanation(
        "Trapped" if is_death and not last.safe_directions else HEADLINES[last.ending]
    )


def in_words(cause: str, end: int, move: int, found: int, unit: str) -> Explanation:
    """From what a search `found` for this move, all later ones being doomed."""
    if found == hindsight.DOOMED:
        return Explanation("Trapped from the start", "No way led out.", trapped_since=0)
    since = move if move < end else None
    headline = cause if since is None else f"Trapped since {unit} {move:,}"
    if found == hindsight.GAVE_UP:
        detail = f"The search for a way out gave up at {unit} {move:,}."
        return Explanation(headline + " or before" * bool(since), detail, since, gave_up=True)
    detail = (
        f"{unit.title()} {move:,} was its last chance: going {NAMES[found]} would have saved it."
    )
    return Explanation(headline, detail, since, move, found)
