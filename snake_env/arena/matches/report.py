"""A page about a match: the table, how each player went out and how fast it was, and its losses."""

from collections.abc import Callable

import numpy as np

from snake_env.arena.matches import METHOD, Match, Standing
from snake_env.arena.rules.board import letter_of
from snake_env.base import files
from snake_env.base.files import Json
from snake_env.render import page
from snake_env.version import __version__

_PERCENTILES = {"median": 50, "9 in 10": 90, "99 in 100": 99, "slowest": 100}


def save_report(path: files.PathLike, match: Match, command_for: Callable[[int], str]) -> None:
    """`command_for` gives the command that plays one seed's game again."""
    result = match.result()
    rules = match.rules
    games: list[Json] = []
    players = []
    for player, standing in enumerate(result.standings):
        first = len(games)
        for record, me in match.worst_losses[player]:
            turn = record.lasted[me] + 1
            title = f"{standing.name}, as {letter_of(me)}, is out on turn {turn:,}"
            about = {"title": f"{title} of seed {record.seed}", "chosen": me}
            about["command"] = command_for(record.seed)
            games.append(record.replay(rules.options).page_data() | about)
        charts = _charts(standing, np.concatenate([[], *match.milliseconds[player]]))
        numbers = list(range(first, len(games)))
        players.append({"name": standing.name, "charts": charts, "games": numbers})
    rows, notes = result.in_words()
    seeds = f"seeds from {match.seeds[0]:,} to {result.games[-1].seed:,}"
    words = f"The match has {len(result.games):,} games, with {seeds}."
    words += " It was interrupted." * result.interrupted
    words += f" Each player's shortest losses are shown. This is gymnasium-snake {__version__}."
    report = {"rows": rows, "footnote": METHOD, "notes": notes, "about": words, "players": players}
    title = f"A match of {rules.ruleset} on {rules.width}×{rules.height}"
    files.write_text(path, page.document(title, games, report))


def _charts(standing: Standing, milliseconds: np.ndarray) -> list[tuple[str, list[page.Bar]]]:
    if not standing.games:
        return []
    times = np.percentile(milliseconds, list(_PERCENTILES.values())).round(2).tolist()
    causes = [(cause.lower(), count) for cause, count in standing.causes.items()]
    return [
        ("How it went out", causes or [("never", 0)]),
        ("Milliseconds for a move", list(zip(_PERCENTILES, times, strict=True))),
        (f"Moves missed, of {standing.moves:,}", list(standing.default_moves.items())),
    ]
