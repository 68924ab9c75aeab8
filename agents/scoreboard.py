"""Measure the players, and write the docs' tables of scores from the raw results."""

import json
import re
import statistics
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

import snake_env
from snake_env import arena, files, suite

RESULTS = Path(__file__).with_name("results")
ROOT = Path(__file__).parents[1]
PAGES = ROOT / "docs" / "scoreboard.md", ROOT / "docs" / "suite.md", ROOT / "README.md"
HEADLINE = "greedy", "dqn", "ppo-muon", "planner"  # the README's players
SEED = 0  # no player was trained or tuned on seeds below 1,000,000

HELP = {
    "random": "none",
    "greedy": "scripted",
    "dqn": "learned; no help",
    "search": "scripted",
    "ppo": "learned; mask, parities",
    "ppo-muon": "learned; mask, parities, smaller boards first",
    "cycle": "scripted; can't lose",
    "planner": "scripted; can't lose",
    "champion": "learned weights inside the planner's search; can't lose",
}
FAMILIES = ("blocks", "scatter")
FIRST_LEVELS = {"training": 0, "test": 10**9}


def on_levels(family: str, split: str) -> tuple[dict[str, Any], dict[str, int]]:
    options = {"levels": family, "num_levels": 1000, "start_level": FIRST_LEVELS[split]}
    return options, {"search": 100, "ppo-muon": 1000, f"ppo-{family}": 1000, "planner": 100}


def benchmark(side: int, solid_tail: bool) -> dict[str, Any]:
    start = {"start": "random", "start_length": 1}
    return {"width": side, "height": side, "solid_tail": solid_tail, **start}


# Each game's options, and how many episodes each player gets.
GAMES: dict[str, tuple[dict[str, Any], dict[str, int]]] = {
    "default": ({}, dict.fromkeys(HELP, 2000)),
    "alphasnake": (
        {"start": "random", "start_length": 2, "solid_tail": True, "max_episode_steps": 1200},
        {"ppo": 1000, "ppo-muon": 1000, "planner": 1000},
    ),
    **{f"{each}-{split}": on_levels(each, split) for each in FAMILIES for split in FIRST_LEVELS},
    "solid-10": (benchmark(10, True), {"cycle": 1000, "planner": 10_000}),
    "solid-20": (benchmark(20, True), {"cycle": 100, "planner": 500}),
    "solid-30": (benchmark(30, True), {"cycle": 30, "planner": 200}),
    "safe-10": (benchmark(10, False), {"planner": 2000, "champion": 4000}),
    "safe-20": (benchmark(20, False), {"planner": 200, "champion": 200}),
    "safe-30": (benchmark(30, False), {"planner": 50, "champion": 80}),
}
ARENA_HELP = {
    "random": "scripted; any safe move",
    "greedy": "scripted",
    "space": "scripted; flood fill",
    "selfplay": "learned; the mask of walls and bodies, a reward for food",
    "minimax": "scripted; searches 1,000 positions a move",
}
# Each match's players, games, and snakes in a game.
MATCHES = {
    "duels": (list(ARENA_HELP), 1000, 2),
    "four": (list(ARENA_HELP), 500, 4),
}
WALLS = {"ruleset": "wrapped", "hazard_damage": 100}  # as Battlesnake's own games on two maps have
RULESETS = ("standard", "constrictor", "wrapped", "wrapped_constrictor", "royale")
MAPS: dict[str, dict[str, Any]] = {"arcade_maze": WALLS, "hz_islands_bridges": WALLS}
MAPS |= {
    name: {}
    for name in ("hz_rivers_bridges", "hz_inner_wall", "hz_rings", "hz_columns", "snail_mode")
}
SHORT_GAMES = {"constrictor": 200, "wrapped_constrictor": 200}  # so there is time for more
# The champion's matches: its nodes, those of each minimax, the games, and the options.
CHALLENGES: dict[str, tuple[int, list[int], int, dict[str, Any]]] = {
    "champion-duel": (10_000, [10_000], 100, {}),
    "champion-four": (2000, [1000] * 3, 100, {}),
    **{
        f"champion-{name}": (1000, [1000], SHORT_GAMES.get(name, 50), {"ruleset": name})
        for name in RULESETS
    },
    **{f"champion-{name}": (1000, [1000], 50, {"map": name, **MAPS[name]}) for name in MAPS},
}
# The folders of results/suite, and what the table calls them. `snake-env suite` makes them.
SUITE_METHODS = {
    "ppo": "**plain**, `suite_ppo.py:ppo`",
    "pqn": "`suite_pqn.py:pqn`",
    "recurrent": "`suite_recurrent.py:ppo`",
    "upright": "`suite_upright.py:upright`",
    "builtin": "`builtin`",
    "random": "`suite_scripts.py:SafeRandom`",
    "loop": "`suite_scripts.py:Loop`",
    "greedy": "`greedy`",
    "streets": "`suite_scripts.py:Streets`",
    "reference": "`reference`",
}
# name, tail, mean steps on 10x10, 20x20 and 30x30. The page gives the sources.
PUBLISHED = [
    ("fixed Hamiltonian cycle", "solid", "2,524", "40,063", "202,487"),
    ("cycle with shortcuts (Tapsell)", "solid", "1,627", "21,345", "103,693"),
    ("cycle repair (Haidet); stalls in 1–3% of games", "solid", "1,247", "14,062", "60,211"),
    ("Samsam-code/Snake; can't lose", "not stated", "", "", "57,240"),
    ("cell tree (twanvl); no loss seen, no proof", "solid", "1,034", "11,232", "47,918"),
    ("handwritten-snake-net v7; no loss seen, no proof", "safe", "967", "", ""),
]


def result(game: str, player: str) -> dict[str, Any]:
    return json.loads((RESULTS / f"{game}-{player}.json").read_text(encoding="utf-8"))


def spread(estimate: dict[str, float] | None, digits: int = 0) -> str:
    if not estimate:
        return ""
    return (
        f"{estimate['mean']:,.{digits}f} ± {(estimate['high'] or 0) - estimate['mean']:,.{digits}f}"
    )


def wins(found: dict[str, Any]) -> str:
    return "{mean:.1%} ({low:.1%}–{high:.1%})".format(**found["win_rate"])


def markdown(*rows: tuple[str, ...]) -> str:
    header, *body = ("| " + " | ".join(row) + " |" for row in rows)
    return "\n".join([header, "|---" * len(rows[0]) + "|", *body])


def win_table(game: str, *published: tuple[str, ...], players: Sequence[str] = ()) -> str:
    rows = []
    for player in players or GAMES[game][1]:
        found = result(game, player)
        figures = spread(found["score"], 1), spread(found["steps_to_win"])
        rows.append((f"`{player}`", HELP[player], wins(found), *figures))
    return markdown(("player", "help it gets", "wins", "score", "steps to win"), *published, *rows)


def level_table(family: str) -> str:
    rows = []
    for player in GAMES[f"{family}-test"][1]:
        seen, unseen = (result(f"{family}-{split}", player) for split in FIRST_LEVELS)
        rows.append((f"`{player}`", wins(seen), wins(unseen), spread(unseen["score"], 1)))
    return markdown(("player", "training wins", "test wins", "test score"), *rows)


def record_table() -> str:
    steps = []
    for tail in ("solid", "safe"):
        for player in GAMES[f"{tail}-10"][1]:
            found = [result(f"{tail}-{side}", player) for side in (10, 20, 30)]
            steps.append((f"**`{player}`**", tail, *(spread(f["steps_to_win"]) for f in found)))
            assert all(each["win_rate"]["mean"] == 1 for each in found), "the page says so"
    header = "player", "tail", "10×10", "20×20", "30×30"
    return markdown(header, *PUBLISHED, *steps)


def arena_table() -> str:
    def rating(found: dict[str, Any]) -> str:
        return "{mean:+.0f} ({low:+.0f} to {high:+.0f})".format(**found["rating"])

    duels, fours = (result("arena", name)["players"] for name in ("duels", "four"))
    rows = [
        (f"`{name}`", about, wins(duel), rating(duel), wins(four), rating(four))
        for (name, about), duel, four in zip(ARENA_HELP.items(), duels, fours, strict=True)
    ]
    header = "player", "help it gets", "duels won", "rating", "games of four won", "rating"
    return markdown(header, *rows)


def champion_table() -> str:
    rows = []
    for name, (nodes, rivals, _, options) in CHALLENGES.items():
        found = result("arena", name)
        champion = found["players"][0]
        game = ", ".join(f"`{each}`" for each in options.values() if type(each) is str)
        if [nodes, *rivals] != [1000, 1000]:
            game = f"{nodes:,} nodes against {len(rivals)} × {rivals[0]:,}"
        times = ", ".join(f"{1000 * each:.1f}" for each in found["cpu_seconds_per_move"][:2])
        rows.append((game, times, str(champion["games"]), wins(champion)))
    return markdown(("game", "times", "games", "wins"), *rows)


def suite_table() -> str:
    rows = []
    for method, about in SUITE_METHODS.items():
        folder = RESULTS / "suite" / method
        figures = suite.compare([folder]).figures
        found = [each for each in figures if each.measure == "median"]
        medians = {each.task: each.in_words(".1f").replace(" to ", "–") for each in found}
        runs = [suite.Result.load(path) for path in folder.glob("*/seed-*.json")]
        seconds = f"{statistics.fmean(run.cpu_seconds for run in runs):.0f}"
        rows.append((about, *(medians.get(task, "") for task in suite.TASKS), seconds))
        if method == "ppo":
            controls = (medians[task.control.name] for task in suite.TASKS.values())
            rows.append(("on the control", *controls, ""))
    return markdown(("method", *(f"`{task}`" for task in suite.TASKS), "CPU seconds"), *rows)


class Timed:
    """An arena player that adds up its CPU time, but for the first move's, which may compile."""

    def __init__(self, player: arena.Player) -> None:
        self.player = player
        self.__name__ = type(player).__name__.lower()
        self.seconds: list[float] = []

    def reset(self) -> None:
        self.player.reset()

    def act(self, board: arena.Board, me: int) -> int:
        began = time.process_time()
        direction = self.player.act(board, me)
        self.seconds.append(time.process_time() - began)
        return direction


def play_match(name: str) -> None:
    if name in MATCHES:
        entrants, games, snakes = MATCHES[name]
        played = arena.match(entrants, games, SEED, num_snakes=snakes)
        times = {}
    else:
        nodes, rivals, games, options = CHALLENGES[name]
        players = [Timed(arena.Champion(nodes)), *(Timed(arena.Minimax(each)) for each in rivals)]
        played = arena.match(players, games, SEED, **options)
        times = {"cpu_seconds_per_move": [statistics.fmean(each.seconds[1:]) for each in players]}
    if played.interrupted:
        raise click.Abort
    print(name, played, times, sep="\n", flush=True)
    files.write_json(RESULTS / f"arena-{name}.json", played.to_dict() | times)


def filled_in(page: str) -> str:
    """Replace what stands between each pair of markers."""
    alphasnake = "AlphaSnake, as reported", "learned; tree search", "94.4%", "", ""
    tables = {"default": win_table("default"), "alphasnake": win_table("alphasnake", alphasnake)}
    tables["records"] = record_table()
    tables["arena"] = arena_table()
    tables["headline"] = win_table("default", players=HEADLINE)
    tables["champion"] = champion_table()
    tables["suite"] = suite_table()
    tables |= {family: level_table(family) for family in FAMILIES}
    pattern = r"(<!-- table: (\w+) -->\n).*?(<!-- end -->)"
    return re.sub(pattern, lambda at: f"{at[1]}{tables[at[2]]}\n{at[3]}", page, flags=re.S)


@click.command()
@click.argument("players", nargs=-1, type=click.Choice(snake_env.baselines.NAMES))
@click.option("--only", default="", help="Measure only the games whose names have this in them.")
@click.option("--workers", type=click.IntRange(1), default=1)
@click.option(
    "--match",
    "matches",
    multiple=True,
    type=click.Choice([*MATCHES, *CHALLENGES]),
    help="Play it anew.",
)
def main(players: tuple[str, ...], only: str, workers: int, matches: tuple[str, ...]) -> None:
    """Measure PLAYERS anew, if any are named. Then rewrite the tables."""
    for name in matches:
        play_match(name)
    for game, (options, episodes) in GAMES.items():
        for player in (name for name in episodes if name in players and only in game):
            found = snake_env.evaluate(player, episodes[player], SEED, workers=workers, **options)
            if found.interrupted:
                raise click.Abort
            print(game, found, sep="\n", flush=True)
            files.write_json(RESULTS / f"{game}-{player}.json", found.to_dict())
    for page in PAGES:
        text = filled_in(page.read_text(encoding="utf-8"))
        with files.replacing(page) as file:
            file.write(text.encode())


if __name__ == "__main__":
    main()
