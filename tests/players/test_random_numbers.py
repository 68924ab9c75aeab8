"""One seed gives one result, wherever a player's random numbers come from."""

import json
import random
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from snake_env import arena, evaluate
from snake_env.evaluation import playing

GAME = {"width": 5, "height": 5}
# What a file does at its top, in `reset`, and to draw a whole number below 4.
SOURCES = {
    "random": ("from random import randrange", "pass", "randrange(4)"),
    "random, seeded from the system": ("import random", "random.seed()", "random.randrange(4)"),
    "a Random": ("import random; rng = random.Random()", "pass", "rng.randrange(4)"),
    "np.random": ("", "pass", "np.random.randint(4)"),
    "a seeded Generator": ("rng = np.random.default_rng(1)", "pass", "rng.integers(4)"),
    "a RandomState": ("rng = np.random.RandomState()", "pass", "rng.randint(4)"),
    "a Generator a game": ("", "self.rng = np.random.default_rng()", "self.rng.integers(4)"),
    "a Generator a move": ("", "pass", "np.random.default_rng().integers(4)"),
    "one that is made late": (
        "made = {}",
        "pass",
        "made.setdefault(0, np.random.default_rng(1)).integers(4)",
    ),
    "a space": ("import gymnasium; ways = gymnasium.spaces.Discrete(4)", "pass", "ways.sample()"),
    "numba": ("import numba; f = numba.njit(lambda: np.random.randint(4))", "pass", "f()"),
    "random weights": ("table = np.random.randint(4, size=999)", "pass", "table[board.hunger]"),
}


@pytest.mark.parametrize("source", SOURCES)
def test_a_game_is_the_same_whatever_was_played_before_it(source):
    top, reset, draw = SOURCES[source]
    Path("dice.py").write_text(
        f"import numpy as np\n{top}\nclass Dice:\n def reset(self): {reset}\n"
        " def act(self, board):\n  safe = board.safe_directions or [0]\n"
        f"  return safe[{draw} % len(safe)]"
    )
    games = evaluate("dice.py", 8, **GAME).games
    assert evaluate("dice.py", 3, 5, **GAME).games == games[5:]
    assert len({game.moves for game in games}) > 3


def test_players_in_a_match_are_seeded_too():
    class Dice:
        def __init__(self):
            self.rng = np.random.default_rng()

        def act(self, board, me):
            safe = board.safe_directions[me] or [0]
            return safe[(self.rng.integers(4) + random.randrange(4)) % len(safe)]

    assert arena.match([Dice, Dice], 6).games == arena.match([Dice, Dice], 6).games


def test_the_callers_generators_are_left_as_they_were():
    torch = pytest.importorskip("torch")
    own = np.random.default_rng(1)

    def draws():
        return random.random(), np.random.random(), torch.rand(1).item(), own.random()

    def after(work):
        random.seed(1), np.random.seed(1), torch.manual_seed(1)
        own.bit_generator.state = np.random.default_rng(1).bit_generator.state
        work()
        return draws()

    assert after(lambda: evaluate(lambda seen: int(sum(draws())), 2)) == after(tuple)
    assert np.random.default_rng().random() != np.random.default_rng().random()
    assert random.Random.seed.__module__ == "random"


@pytest.mark.parametrize(
    ("player", "how"),
    [
        (lambda seen, masks: (masks + np.random.random(masks.shape)).argmax(1), {}),
        ("dqn", {"vector_wrappers": [gym.wrappers.vector.NormalizeObservation]}),
        ("dqn", {"wrappers": [gym.wrappers.NormalizeObservation]}),
    ],
    ids=["a batch's draws", "a batch's statistics", "one game's statistics"],
)
def test_what_a_batch_shares_does_not_depend_on_the_workers(player, how):
    episodes = 20 if "wrappers" in how else playing._MOST_GAMES + 20
    alone = evaluate(player, episodes, **GAME, **how)
    assert evaluate(player, episodes, workers=2, **GAME, **how).games == alone.games


def test_a_set_of_strings_has_one_order_in_every_command_and_process(monkeypatch):
    monkeypatch.delenv("PYTHONHASHSEED", raising=False)
    Path("words.py").write_text(
        "class Words:\n def act(self, board):\n"
        "  return int(next(iter({f'{way}{board.hunger}' for way in range(4)}))[0])"
    )
    command = [sys.executable, "-m", "snake_env", "eval", "words.py", "--json", "--episodes", "9"]
    here = json.loads(subprocess.check_output(command))[0]["games"]
    assert evaluate("words.py", 9, workers=2).to_dict()["games"] == here
