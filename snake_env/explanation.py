"""Why a game ended, in words for people."""

from typing import NamedTuple

from snake_env.engine import postmortem
from snake_env.rules.geometry import NAMES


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


def without_search(cause: str, end: int, unit: str, unknown_options: str) -> Explanation:
    detail = f"The search for a way out does not understand {unknown_options}."
    return Explanation(cause, f"That was on {unit} {end:,}. {detail}", gave_up=True)


def in_words(
    cause: str,
    end: int,
    move: int,
    found: int,
    unit: str,
    last_chance: str = "",
    is_a_trap: bool = True,
    first: int = 0,
) -> Explanation:
    """From what a search `found` for this move, all later ones being doomed.

    In the words, moves are counted on from `first`, and `last_chance` replaces the usual sentence.
    """
    since = move if move < end and is_a_trap else None
    headline = cause
    death = f"That was on {unit} {first + end:,}. " if move < end else ""
    if since is not None:
        headline = f"Trapped since {unit} {first + move:,}" + " or before" * (
            found == postmortem.GAVE_UP
        )
        death = f"It {cause[0].lower()}{cause[1:]} on {unit} {first + end:,}. "
    if found == postmortem.DOOMED:
        headline = "Trapped from the start" if is_a_trap else cause
        return Explanation(headline, f"{death}No way led out.", since)
    if found == postmortem.GAVE_UP:
        detail = f"The search for a way out gave up at {unit} {first + move:,}."
        return Explanation(headline, death + detail, since, gave_up=True)
    usual = f"Move {move:,} was its last chance: going {NAMES[found]} would have saved it."
    return Explanation(headline, death + (last_chance or usual), since, move, found)
