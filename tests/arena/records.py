"""Reading the games that were recorded from the official engine, and comparing ours with them."""

import json
import os
from pathlib import Path

import numpy as np
from scipy import stats
from support import DATA

from snake_env import arena

# Another folder of such files may be named, to check against more games than are kept here.
FOLDER = Path(os.environ.get("BATTLESNAKE_GAMES", DATA / "battlesnake-games"))
_STEPS = {"U": (0, 1), "R": (1, 0), "D": (0, -1), "L": (-1, 0), ".": (0, 0)}


def read(name):
    return [json.loads(line) for line in (FOLDER / f"{name}.jsonl").read_text().splitlines()]


def games():
    names = {path.stem for path in FOLDER.glob("*.jsonl")} - {"starts", "requests"}
    return [game for name in sorted(names) for game in read(name)]


def options_of(game):
    settings = game["settings"]
    return {
        "num_snakes": len(game["before"]["snakes"]),
        "ruleset": game["ruleset"].replace("solo", "standard"),
        **{name: game[name] for name in ("width", "height", "solo")},
        **{name: settings[name] for name in ("min_food", "food_chance")},
        "hazard_damage": settings["damage"],
        "shrink_every": settings["shrink"],
    }


def flipped(game, cells):
    return [[x % game["width"], game["height"] - 1 - y % game["height"]] for x, y in cells]


def snake_of(game, snake):
    if snake is None:
        return None
    *head, path, health = snake
    cells = [head]
    for letter in path:
        cells.append([a + b for a, b in zip(cells[-1], _STEPS[letter], strict=True)])
    return {"body": flipped(game, cells), "health": health}


def position_of(game, recorded, hazards, turn):
    return {
        "snakes": [snake_of(game, snake) for snake in recorded["snakes"]],
        "food": flipped(game, recorded["food"]),
        "hazards": flipped(game, hazards),
        "turn": turn,
    }


def cells(array):
    return sorted(map(tuple, np.reshape(array, (-1, 2)).tolist()))


def is_uniform(counts, expected):
    return set(counts) == set(expected) and stats.chisquare(list(counts.values())).pvalue > 1e-4


def started(count=4000, position=None, **options):
    envs = arena.make_vec(count, **options)
    envs.reset(seed=0, options=position)
    return envs
