"""A page about evaluations: the table, how games were lost, and the worst of them to replay."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from snake_env import files
from snake_env.base import checks
from snake_env.evaluation import results
from snake_env.evaluation.outcome import STEP_LIMIT
from snake_env.evaluation.results import Evaluation
from snake_env.files import Json
from snake_env.render import page
from snake_env.rules import make_rules
from snake_env.rules.options import GAME_OPTIONS, OPTIONS

WORST_GAMES = 3
_BINS = 10


def write_report(
    evaluations: Sequence[Evaluation], networks: Sequence[object], path: files.PathLike
) -> None:
    """`networks` has, for each, something with `chances`, or None."""
    games: list[Json] = []
    players = []
    for result, network in zip(evaluations, networks, strict=True):
        numbers = list(range(len(games), len(games) + len(result.worst)))
        for place, replay in enumerate(result.worst, 1):
            data = replay.page_data(network)
            kinds = {"WON": "A slow win", "NONE": "Cut off"}
            kind = kinds.get(replay.result["ending"], f"Worst game {place}")
            if replay.result["ending"] == "NONE":
                data["verdict"] = f"Cut off after {len(replay.moves):,} moves"
            games.append(data | {"title": f"{kind}. {data['title']}"})
        players.append(_losses(result) | {"name": result.player, "games": numbers})
    report = {"rows": results.rows(evaluations), "footnote": results.footnote(evaluations)}
    report["about"] = _what_was_evaluated(evaluations[0])
    options = evaluations[0].options
    title = f"Snake on {options['width']}×{options['height']}"
    title += ", on many levels" if "levels" in options else ", on a map" if options["level"] else ""
    page.save(path, page.document(title, games, report | {"players": players}))


def _what_was_evaluated(result: Evaluation) -> str:
    """Every player has the same game and seeds."""
    usual = make_rules().options
    options = [
        f"{name}={checks.show(value)}"
        for name, value in result.options.items()
        if name in (*GAME_OPTIONS, "max_episode_steps") and value != usual.get(name)
    ]
    seeds = f"{result.games[0].seed:,} to {result.games[-1].seed:,}"
    return (
        f"{len(result.games):,} games for each player, with seeds from {seeds}, in "
        f"gymnasium-snake {result.package_version}. Options that differ from Snake-v0's: "
        f"{', '.join(options) or 'none'}."
    )


def _losses(result: Evaluation) -> Json:
    lost = [game for game in result.games if game.ending not in ("WON", STEP_LIMIT)]
    options: Json = {name: value for name, value in result.options.items() if name in OPTIONS}
    # A cell means something else on each level, so those get no picture.
    places = Counter(game.head for game in lost if game.level is None)
    scores = np.array([game.score for game in lost], np.int64)
    span = scores.max(initial=0) // _BINS + 1
    firsts = range(0, scores.max(initial=0) + 1, span)
    labels = [f"{first}–{first + span - 1}" if span > 1 else str(first) for first in firsts]
    return {
        "endings": list(result.endings_in_words.items()),
        "width": result.options["width"],
        "height": result.options["height"],
        "obstacles": np.argwhere(make_rules(**options).obstacles)[:, ::-1].tolist(),
        "places": [[*head, count] for head, count in places.items()],
        "scores": list(zip(labels, np.bincount(scores // span).tolist(), strict=False)),
    }
