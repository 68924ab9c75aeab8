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


def in_words(cause: str, end: int, move: int, found: int) -> Explanation:
    """From what a search `found` for this move, all later ones being doomed."""
    since = move if move < end else None
    headline = cause
    death = ""
    if since is not None:
        headline = f"Trapped since move {move:,}" + " or before" * (found == postmortem.GAVE_UP)
        death = f"It {cause[0].lower()}{cause[1:]} on move {end:,}. "
    if found == postmortem.DOOMED:
        return Explanation("Trapped from the start", f"{death}No way led out.", since)
    if found == postmortem.GAVE_UP:
        detail = f"The search for a way out gave up at move {move:,}."
        return Explanation(headline, death + detail, since, gave_up=True)
    detail = f"Move {move:,} was its last chance: going {NAMES[found]} would have saved it."
    return Explanation(headline, death + detail, since, move, found)
