"""The scripts in agents/, run as a user runs them."""

import importlib.util
import json
import runpy
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from unittest import mock

import gymnasium as gym
import numpy as np
import pytest
from click.testing import CliRunner
from support import COMMAND, DATA, ROOT, assert_same, cli, posix_only, wait_for

from snake_env import arena, baselines, evaluate, suite
from snake_env.players.weights import Weights
from snake_env.rules.ruleset import direction_of


def command(script, flags):
    return [sys.executable, str(ROOT / "agents" / f"{script}.py"), *flags.split()]


def train(script, flags, status=0):
    """In this process, since a new one would spend most of its time importing PyTorch."""
    arguments = command(script, flags)[1:]
    main = runpy.run_path(arguments[0])["train"]
    with mock.patch.object(sys, "argv", arguments):
        done = CliRunner().invoke(main, arguments[1:], catch_exceptions=False)
    assert done.exit_code == status, done.stderr
    return done


def curve(folder):
    path = Path(folder, "run.json")
    return json.loads(path.read_text())["curve"] if path.exists() else []


def assert_same_moves(model, player, masked):
    env = gym.make("Snake-v0", **player.weights.options)
    observation, info = env.reset(seed=0)
    for _ in range(500):
        masks = {"action_masks": info["action_mask"]} if masked else {}
        action, board = (
            int(model.predict(observation, deterministic=True, **masks)[0]),
            env.unwrapped.board,
        )
        assert player.act(board) == direction_of(board.rules, board.heading, action)
        observation, _, *flags, info = env.step(action)
        if any(flags):
            observation, info = env.reset()


def test_ppo_survives_a_kill_learns_and_exports_the_same_player():
    contrib = pytest.importorskip("sb3_contrib")
    flags = "--steps 200000 --games 64 --batch 256 --units 64 --checkpoints 3 --out run"
    flags += " --gamma 0.9 --reward-food 1 --reward-closer 0.1"  # quick, rather than strong
    with subprocess.Popen(command("train_ppo", flags), stdout=subprocess.DEVNULL) as process:
        before = wait_for(lambda: curve("run"))
        process.kill()
    assert "give no other flag" in train("train_ppo", "--resume run --steps 5", 1).stderr
    train("train_ppo", "--resume run")
    assert curve("run")[0] == before[0]
    assert 200_000 <= curve("run")[-1]["steps"] < 203_000
    assert evaluate("run", 30).score.mean > 10 + evaluate("random", 30).score.mean
    assert_same_moves(
        contrib.MaskablePPO.load("run/model.zip"), baselines.load("run/player.npz"), True
    )
    from_zip = cli("eval", "run/model.zip", "run", "--episodes", 5, "--json")
    assert "runs any code" in from_zip.stderr
    assert len({json.dumps(result["games"]) for result in json.loads(from_zip.stdout)}) == 1
    assert Path("run/curve.png").exists()
    assert list(Path("run/tensorboard").glob("events*"))


def test_fine_tuning_starts_from_the_earlier_player_and_credits_it():
    pytest.importorskip("sb3_contrib")
    earlier = baselines.load("ppo").weights
    earlier.save("earlier.npz")
    flags = "--start-from earlier.npz --out run --steps 64 --games 2 --batch 64 --checkpoints 1"
    assert "--units" in train("train_ppo", f"{flags} --units 64", 1).stderr
    assert not Path("run").exists()
    train("train_ppo", f"{flags} --learning-rate 0 --size 4")
    tuned = Weights.load("run/player.npz")
    assert_same(tuned.arrays, earlier.arrays)
    assert tuned.origin["started_from"] == earlier.origin


def test_dqn_learns_and_exports_the_same_player():
    sb3 = pytest.importorskip("stable_baselines3")
    train("train_dqn", "--steps 80000 --games 64 --gamma 0.9 --look-ahead 3 --checkpoints 1")
    assert evaluate("runs/dqn-1", 30).score.mean > 10
    player = baselines.load("runs/dqn-1/player.npz")
    assert_same_moves(sb3.DQN.load("runs/dqn-1/model.zip"), player, False)


@pytest.mark.parametrize(
    "network", ["mlp", "gru --obs-type local", "cnn --obs-type grid --action-type absolute"]
)
def test_the_torch_script_learns_with_each_network_and_resumes(network):
    pytest.importorskip("torch")
    # The default rewards suit a long run: in one this short, they teach only caution.
    rewards = "--reward-food 0.3 --reward-death -1 --reward-starve -1"
    flags = f"--size 4 --steps 100000 --gamma 0.95 {rewards} --out run"
    printed = train("train_torch", f"{flags} --network {network}").stdout
    assert ("snake-env watch run" in printed) == (network == "mlp")
    first = curve("run")[-1]
    assert first["score"] > 9
    if network == "mlp":
        assert evaluate("run", 200, 10**9).score.mean == pytest.approx(first["score"], abs=0.1)
        record = Path("run/run.json")
        record.write_text(record.read_text().replace('"steps": 100000', '"steps": 110000'))
        train("train_torch", "--resume run")
        assert curve("run")[0] == first
        assert curve("run")[1]["score"] > 9


def test_a_cnn_run_goes_straight_into_watch():
    pytest.importorskip("sb3_contrib")
    train(
        "train_ppo",
        "--cnn --obs-type grid --size 4 --steps 512 --games 16 --batch 256 --checkpoints 1",
    )
    assert "of 16." in cli("watch", "runs/ppo-1").stdout


@pytest.mark.parametrize("name", ["ppo", "dqn"])
def test_shipped_weights_choose_the_moves_that_the_trained_model_chose(name):
    with np.load(DATA / f"{name}-moves.npz") as recorded:
        seeds, moves = recorded["seeds"], recorded["moves"]
    env, player, chosen = gym.make("Snake-v0").unwrapped, baselines.load(name), []
    for seed in seeds.tolist():
        env.reset(seed=seed)
        while not env.board.ending:
            chosen.append(player.act(env.board))
            env.step(chosen[-1])
    assert chosen == moves.tolist()


@posix_only
def test_q_learning_nears_the_optimum_after_ctrl_c_and_never_overwrites_a_run():
    with subprocess.Popen(
        command("q_learning", "--steps 600000"), stderr=subprocess.PIPE
    ) as process:
        wait_for(lambda: curve("runs/q-learning-1"))
        process.send_signal(signal.SIGINT)
        assert b"--resume runs/q-learning-1" in process.communicate()[1]
    assert "already exists" in train("q_learning", "--out runs/q-learning-1", 1).stderr
    assert "optimal" in train("q_learning", "--resume runs/q-learning-1").stdout
    learned, best = (
        evaluate(name, 300, width=3, height=3) for name in ("runs/q-learning-1", "optimal")
    )
    assert learned.win_rate.mean == 1
    assert learned.steps_to_win.mean < 1.03 * best.steps_to_win.mean


def test_the_champion_trains_and_no_weights_can_make_it_lose():
    train("train_champion", "--size 6 --steps 20000 --rounds 2 --out run")
    assert len(curve("run")) == 2
    assert evaluate("run", 10).win_rate.mean == 1
    weights = Weights.load("run/player.npz")
    assert len(np.unique(weights.arrays["prices"])) > 20
    weights.arrays["prices"] *= -100
    weights.save("perverse.npz")
    assert evaluate("perverse.npz", 20, solid_tail=True).win_rate.mean == 1


def test_a_released_run_still_plays_and_resumes():
    shutil.copytree(DATA / "run-v1", "run")
    assert evaluate("run", 20).endings["WON"] == 17
    train("q_learning", "--resume run")
    assert curve("run")[: len(curve(DATA / "run-v1"))] == curve(DATA / "run-v1")


def test_a_released_ppo_run_resumes_with_its_own_settings():
    pytest.importorskip("sb3_contrib")
    shutil.copytree(DATA / "run-v1-ppo", "run")
    before = Weights.load("run/player.npz")
    train("train_ppo", "--resume run")
    after = Weights.load("run/player.npz")
    assert curve("run")[0] == curve(DATA / "run-v1-ppo")[0]
    assert 12_000 <= after.origin["steps"] < 12_600
    assert after.options == before.options
    assert 0 < np.abs(after.arrays["weight0"] - before.arrays["weight0"]).max() < 0.1


@pytest.mark.parametrize(
    "content",
    [b"", b"PK\x03\x04", (DATA / "run-v1" / "player.npz").read_bytes()[:-50]],
    ids=range(3),
)
def test_damaged_weights_are_named(content):
    Path("bad.npz").write_bytes(content)
    assert "bad.npz: it is cut short" in cli("eval", "bad.npz").stderr


@pytest.mark.skipif(not importlib.util.find_spec("rl_zoo3"), reason="needs rl_zoo3")
def test_rl_zoo_trains_from_our_hyperparameters():
    """In other processes only: importing RL Zoo patches Gymnasium's TimeLimit."""
    flags = (
        "--algo ppo --env Snake-v0 --gym-packages snake_env -n 2048 --eval-freq 1024 --conf-file"
    )
    zoo = [sys.executable, "-m", "rl_zoo3.train", *flags.split(), ROOT / "agents" / "rl_zoo.yml"]
    zoo += ["--env-kwargs", "obs_type:'egocentric'", "action_type:'relative'"]
    subprocess.run(zoo, check=True, capture_output=True)
    score = [*COMMAND, "eval", "logs/ppo/Snake-v0_1/Snake-v0.zip", "--episodes", "2", "--json"]
    assert json.loads(subprocess.check_output(score))[0]["options"]["obs_type"] == "egocentric"


def test_a_script_without_its_extra_says_how_to_install_it():
    script = ROOT / "agents" / "train_ppo.py"
    code = f"import sys, runpy; sys.modules['torch'] = None; runpy.run_path({str(script)!r})"
    errors = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert errors.startswith("Error: torch is not installed")
    assert 'pip install ".[train]"' in errors


def test_the_arenas_champion_learns_from_nothing_and_its_file_plays():
    """A search alone wins some games, so the yardstick is the same search with weights of 0."""
    train("train_arena_champion", "--out taught.npz --rounds 2 --turns 24 --nodes 1")
    untaught = Weights.load("taught.npz")
    for array in untaught.arrays.values():
        array[:] = 0
    untaught.save("untaught.npz")
    players = [arena.Champion(1, weights=f"{name}.npz") for name in ("taught", "untaught")]
    standings = arena.match(players, 40, width=7, height=7).standings
    assert standings[0].wins > 2 * standings[1].wins
    assert isinstance(arena.load("taught.npz"), arena.Champion)


@pytest.mark.parametrize(
    ("method", "task"),
    [
        ("ppo.py:ppo", "hunger"),
        ("pqn.py:pqn", "hunger"),
        ("recurrent.py:ppo", "hunger"),
        ("upright.py:upright", "levels"),
    ],
)
def test_each_baseline_of_the_suite_learns(method, task):
    pytest.importorskip("torch")
    (result,) = suite.run(f"{ROOT}/agents/suite_{method}", task, 1, budget=400_000)
    assert not result.error
    assert len(result.curve) == 10
    assert result.score > result.curve[0]["score"] + 2
