import json
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats
from support import COMMAND, cli, posix_only, started, wait_for
from threadpoolctl import threadpool_info, threadpool_limits

import snake_env
from snake_env import Replay, evaluate
from snake_env.evaluation import PlayerError
from snake_env.players.networks import Network

PLAYERS = """
import pathlib, random, time

class Noisy:
    def act(self, board):
        print("thinking")
        return random.choice(board.safe_directions or [0])

class Fragile:
    def act(self, board):
        return 1 // int(board.food[0, 0] != 3)

class Lost:
    def act(self, board):
        return "\\x1b[2Jup"

class Stalling:
    games = 0
    def reset(self):
        self.games += 1
    def act(self, board):
        if self.games > 3:
            pathlib.Path("stalled").touch()
            time.sleep(100)
        return 0

def upward(observation):
    assert observation.shape == (11,)
    return 0
"""


@pytest.fixture(autouse=True)
def players_file(monkeypatch):
    Path("mine.py").write_text(PLAYERS)
    monkeypatch.setattr(sys, "path", list(sys.path))


def test_episode_i_is_the_game_with_seed_plus_i():
    env, player = started(12), snake_env.baselines.load("greedy")
    steps = 0
    while not env.board.ending:
        env.step(player.act(env.board))
        steps += 1
    game = evaluate("greedy", episodes=3, seed=10).games[2]
    assert (game.seed, game.score, game.steps) == (12, env.board.score, steps)


def test_intervals_match_scipys():
    for episodes in (2, 5, 60):
        result = evaluate("greedy", episodes, width=3, height=3)
        scores = [game.score for game in result.games]
        wilson = stats.binomtest(result.endings["WON"], episodes).proportion_ci(method="wilson")
        assert result.win_rate[1:] == pytest.approx(tuple(wilson))
        reach = stats.t.ppf(0.975, episodes - 1) * stats.sem(scores)
        assert result.score.high - result.score.mean == pytest.approx(reach, rel=0.003)
    assert evaluate("greedy", 1).score[1:] == (None, None)


def test_results_are_the_same_with_any_workers_even_for_players_that_roll_dice():
    def games(workers):
        command = [*COMMAND, "eval", "mine.py:Noisy", "random", "--json", "--size", "4"]
        done = subprocess.run([*command, "--workers", workers], capture_output=True, check=True)
        return [result["games"] for result in json.loads(done.stdout)]

    alone = games("1")
    assert alone == games("2")
    assert len(set(alone[1]["steps"])) > 5


def test_the_callers_dice_are_left_as_they_were():
    random.seed(1)
    np.random.seed(1)
    evaluate("random", 2)
    assert (random.random(), np.random.random()) == (
        random.Random(1).random(),
        np.random.RandomState(1).random(),
    )


@pytest.mark.parametrize(
    "player", ["mine.py:upward", "mine:upward", lambda observation: np.array([0])]
)
def test_policies_over_observations(player):
    assert evaluate(player, 3, obs_type="features").endings["WALL"] == 3


def test_every_game_ends():
    result = evaluate(
        lambda _: 2,
        2,
        action_type="relative",
        width=4,
        height=4,
        starve_after=None,
        level="F...\n....\n.>@.\n....",
    )
    assert [(game.ending, game.steps) for game in result.games] == [("STEP_LIMIT", 512)] * 2
    assert evaluate("planner", 1, max_episode_steps=5).games[0].steps == 5


@pytest.mark.parametrize("workers", [1, 2])
def test_a_player_that_raises_is_reported_with_its_seed(workers):
    seed = next(seed for seed in range(99) if started(seed).board.food[0, 0] == 3)
    with pytest.raises(PlayerError, match=rf"seed {seed}: ZeroDivisionError.*mine.py, line 11"):
        evaluate("mine.py:Fragile", workers=workers)


def test_one_bad_player_does_not_cost_the_others_their_results():
    result = cli("eval", "mine.py:Lost", "greedy", "--seed", 4, "--episodes", 2)
    assert result.exit_code == 1
    assert r"seed 4: an action must be a whole number from 0 to 3, not '\x1b[2Jup'" in result.stderr
    assert "greedy  2" in result.stdout


@pytest.mark.parametrize("workers", ["1", "2"])
@posix_only
def test_ctrl_c_reports_what_has_finished(workers):
    command = [*COMMAND, "eval", "mine.py:Stalling", "greedy", "--json", "--workers", workers]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        wait_for(Path("stalled").exists)
        if workers == "2":
            time.sleep(1)  # results that were sent may still be on their way
        process.send_signal(signal.SIGINT)
        output, errors = process.communicate(timeout=30)
    (result,) = json.loads(output)
    assert (process.returncode, result["interrupted"], b"Traceback" in errors) == (130, True, False)
    assert 1 <= result["episodes"] <= 6


def test_a_plot_and_replays_of_lost_games():
    cli("new", template := "my_agent.py")
    flags = ["--size", "4x3", "--episodes", 20, "--json", "--plot", "p.png", "--save-lost", "lost"]
    _, greedy = json.loads(cli("eval", template, "greedy", *flags).stdout)
    lost = [seed for seed, ending in enumerate(greedy["games"]["ending"]) if ending != "WON"]
    assert 0 < len(lost) == len(list(Path("lost/greedy").iterdir())) < 20
    for seed in lost:
        replay = Replay.load(f"lost/greedy/seed-{seed}.json")
        assert replay.result["steps"] == greedy["games"]["steps"][seed]
    assert Path("p.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("eval plannr", "Did you mean 'planner'"),
        ("eval mine.py", "Say which plays, as in mine.py:"),
        ("eval greedy --each-level", "needs `levels`"),
        ("eval greedy --each-level --episodes 3", "does not go with"),
        ("eval mine.py:Nobody", "unknown name 'Nobody'. Choose from: Noisy"),
        ("eval gone.py:X", "there is no file gone.py"),
        ("eval math:pi", "is no player"),
        ("eval gone.npz", "gone.npz: No such file"),
        ("eval greedy --plot nowhere/p.png", "there is no folder nowhere"),
        ("eval greedy --plot p.doc", "plot format"),
        ("watch --size 12by8", "must look like 12x8"),
        ("watch --size 1", "from 2 to 1024"),
        ("watch --level mine.py", "mine.py: level has no map: line 2"),
        ("watch --level gone.txt", "gone.txt: No such file"),
        ("watch --starve-after soon", "a number, auto or never"),
        ("watch greedy --record nowhere/g.json", "there is no folder"),
        ("watch greedy --terminal", "input or output is not one"),
        ("watch game.json", "snake-env replay game.json"),
        ("eval optimal", "optimal does not play here"),
        ("replay gone.json", "gone.json: No such file"),
    ],
)
def test_a_users_mistake_gets_one_plain_message(arguments, message):
    result = cli(*arguments.split())
    assert (result.exit_code, result.stdout) == (1, "")
    assert message in result.stderr


@pytest.mark.parametrize(
    "code",
    [
        "import abc\nclass Base(abc.ABC):\n act = abc.abstractmethod(lambda *_: 1)\n"
        "class Mine(Base):\n act = lambda *_: 0",
        "from snake_env.baselines.simple import *\ndef policy(seen): return 0\ndef add(a, b): pass",
        "import types\ndef helper(x): return 1\nmine = types.SimpleNamespace(act=lambda board: 0)",
    ],
)
def test_a_file_with_one_player_needs_no_name(code):
    Path("one.py").write_text(code)
    assert evaluate("one.py", 2).games == evaluate(lambda observation: 0, 2).games


@pytest.mark.parametrize("player", ["greedy", "dqn"])
def test_each_level_is_played_equally_often_and_its_seed_plays_it_again(player):
    levels = ["4x4", "5x5", "6x4", "pillars"]
    result = evaluate(player, each_level=3, seed=7, levels=levels)
    assert sorted(game.level for game in result.games) == sorted([0, 1, 2, 3] * 3)
    assert result.to_dict()["games"]["seed"] == [game.seed for game in result.games]
    for game in result.games[-3:]:
        assert evaluate(player, 1, game.seed, levels=levels).games == (game,)


def test_a_test_level_that_repeats_a_training_level_does_not_count():
    def maps(first):
        return [snake_env.generate_level("blocks", first + n, 4, 4) for n in range(20)]

    assert set(maps(0)) >= set(maps(10**9))  # so small a board has too few maps to split
    pool = {"levels": "blocks", "num_levels": 20, "start_level": 10**9, "width": 4, "height": 4}
    with pytest.raises(ValueError, match="is a training level"):
        evaluate("greedy", each_level=True, **pool)


def test_two_players_get_their_paired_difference():
    flags = ["eval", "search", "greedy", "--size", "4", "--episodes", 30]
    first, second = json.loads(cli(*flags, "--json").stdout)
    test = stats.ttest_rel(first["games"]["score"], second["games"]["score"])
    found = first["paired_difference"]
    interval = found["score"]["low"], found["score"]["high"]
    assert interval == pytest.approx(tuple(test.confidence_interval()), rel=0.003)
    wins = first["win_rate"]["mean"] - second["win_rate"]["mean"]
    assert found["win_rate"]["low"] < wins == pytest.approx(found["win_rate"]["mean"])
    assert "search minus greedy, paired over the same 30 games" in cli(*flags).stdout


def test_flags_become_options():
    Path("map.txt").write_text("....\n.@..\n...f\n", "utf-16", newline="\r\n")
    flags = (
        "--level map.txt --wrap --solid-tail --starve-after Never --reward-step -1 --reverse FATAL"
    )
    options = json.loads(cli("eval", "greedy", "--episodes", 1, "--json", *flags.split()).stdout)[
        0
    ]["options"]
    expected = {"level": "....\n.@..\n...F", "wrap": True, "solid_tail": True, "starve_after": None}
    assert options.items() >= (expected | {"reward_step": -1, "reverse": "fatal"}).items()


def test_watching_with_no_screen_plays_one_game():
    result = cli("watch", "--seed", 1, "--size", "6x4", "--record", "g.json")
    steps = Replay.load("g.json").result["steps"]
    assert f"planner, seed 1. Won: the board is full after {steps} steps" in result.stdout


@pytest.mark.parametrize(
    ("module", "arguments", "extra"),
    [
        ("matplotlib", "eval greedy --plot p.png", "plot"),
        ("ray", "eval greedy --ray", "ray"),
        ("minari", "dataset greedy --id snake/g-v0", "data"),
    ],
)
def test_a_missing_extra_says_how_to_install_it(module, arguments, extra):
    code = f"import sys; sys.modules[{module!r}] = None; from snake_env.cli import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", code, *arguments.split()], capture_output=True, text=True
    )
    assert done.returncode == 1
    assert f'pip install ".[{extra}]"' in done.stderr
    assert "Traceback" not in done.stderr


def test_a_lost_game_holds_its_own_level_and_its_players_name():
    levels = [snake_env.generate_level("blocks", number, 8, 8) for number in range(100)]
    result = evaluate("greedy", 2, levels=levels, start="random", save_lost="lost")
    for game in result.games:
        path = Path(f"lost/seed-{game.seed}.json")
        replay = Replay.load(path)
        assert (replay.player, replay.result["score"]) == ("greedy", game.score)
        assert replay.rules.level.split() == levels[game.level].split()
        assert path.stat().st_size < 2000


@pytest.mark.parametrize("sample", [False, True])
def test_a_network_sees_what_the_wrappers_give(sample):
    def blind(env):
        return gym.wrappers.TransformObservation(env, np.zeros_like, env.observation_space)

    how = {"sample": sample, "width": 6, "height": 6}
    assert evaluate("ppo-muon", 5, wrappers=[gym.Wrapper], **how).score.mean > 25
    assert evaluate("ppo-muon", 5, wrappers=[blind], **how).score.mean < 12
    with pytest.warns(UserWarning, match="reads the board"):
        evaluate("ppo-muon", 1, wrappers=[blind], starve_after=9, **how)


def test_a_network_uses_one_thread_and_leaves_the_others_as_they_were():
    def threads():
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    class Spy(np.ndarray):
        def __rmatmul__(self, inputs):
            seen.update(threads())
            return inputs @ np.asarray(self)

    seen = set()
    weights = snake_env.baselines.load("ppo").weights
    weights.arrays["weight1"] = weights.arrays["weight1"].view(Spy)
    with threadpool_limits(2):
        evaluate(Network(weights), 2, max_episode_steps=3)
        assert (min(seen), threads()) == (1, {2})
