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


def without_search(cause: str, unknown_options: str) -> Explanation:
    detail = f"The search for a way out does not understand {unknown_options}."
    return Explanation(cause, detail, gave_up=True)


def in_words(
    cause: str, end: int, move: int, found: int, unit: str, proviso: str = ""
) -> Explanation:
    """From what a search `found` for this move, all later ones being doomed."""
    if found == postmortem.DOOMED:
        return Explanation("Trapped from the start", "No way led out.", trapped_since=0)
    since = move if move < end else None
    headline = cause if since is None else f"Trapped since {unit} {move:,}"
    if found == postmortem.GAVE_UP:
        detail = f"The search for a way out gave up at {unit} {move:,}."
        if since:
            headline += " or before"
        return Explanation(headline, detail, since, gave_up=True)
    way_out = f"going {NAMES[found]} would have saved it{proviso}"
    detail = f"{unit.title()} {move:,} was its last chance: {way_out}."
    return Explanation(headline, detail, since, move, found)
