"""The contract of players: for one trial and one seed, each kind plays the same games in every way.

`make test-ray` runs the cases on Ray, and `make test-torch` the others.
"""

import json
import threading
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import gymnasium as gym
import pytest
from support import cli

import snake_env

TRIAL = ["--size", 6, "--episodes", 12, "--seed", 3, "--max-episode-steps", 60]
VIEW = {"obs_type": "features", "action_type": "relative"}
WAYS = {"here": [], "workers": ["--workers", 2], "isolated": ["--isolate"], "ray": ["--ray"]}
KINDS = {
    "shipped": "random",
    "file": "folder/agent.py",
    "class": "folder/kinds.py:Remembering",
    "function": "folder/kinds.py:policy",
    "batched function": "folder/kinds.py:batched_policy",
    "run": "run",
    "weights": "run/player.npz",
    "SB3 zip": "stacked.zip",
    "recurrent": "recurrent.zip",
    "URL": "http://127.0.0.1:{port}",
}
# Each draws its random numbers in another way, or remembers something.
FILES = {
    "agent.py": """
import numpy as np

class Agent:
    def __init__(self):
        self.rng = np.random.default_rng()

    def reset(self):
        pass

    def act(self, board):
        import helper
        return helper.pick(board.safe_directions or [0], self.rng)
""",
    "helper.py": """
ODDS = float(open("odds.txt").read())

def pick(directions, rng):
    return directions[0] if rng.random() < ODDS else directions[-1]
""",
    "odds.txt": "0.5",
    "kinds.py": """
import numpy as np

class Remembering:
    moves = 0

    def act(self, board):
        self.moves += 1
        safe = board.safe_directions or [0]
        return safe[self.moves // 3 % len(safe)]

def policy(observation):
    import torch
    return int((torch.rand(3) - torch.tensor(observation[:3])).argmax())

def batched_policy(observations, masks):
    return (masks + np.random.random(masks.shape)).argmax(axis=1)
""",
}


class Bot(BaseHTTPRequestHandler):
    """A Battlesnake server that heads for the food, and so soon bites itself."""

    def do_GET(self):
        self.answer({"apiversion": "1"})

    def do_POST(self):
        state = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        head = state["you"]["head"]
        food = (state["board"]["food"] or [head])[0]
        dx, dy = food["x"] - head["x"], food["y"] - head["y"]
        self.answer({"move": "right" if dx > 0 else "left" if dx else "up" if dy > 0 else "down"})

    def answer(self, fields):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(fields).encode())

    def log_message(self, *_):
        pass


def save_models(folder):
    sb3 = pytest.importorskip("stable_baselines3")
    recurrent = pytest.importorskip("sb3_contrib").RecurrentPPO
    brief = {"n_steps": 32, "batch_size": 32, "n_epochs": 2, "learning_rate": 0.01, "seed": 0}
    venv = snake_env.sb3.make_vec_env(4, seed=0, width=6, height=6, **VIEW)
    venv = sb3.common.vec_env.VecNormalize(sb3.common.vec_env.VecFrameStack(venv, 3))
    sb3.PPO("MlpPolicy", venv, **brief).learn(512).save(folder / "stacked.zip")
    venv.save(folder / "vec_normalize.pkl")
    small = {"lstm_hidden_size": 8}
    model = recurrent("MlpLstmPolicy", gym.make("Snake-v0", **VIEW), policy_kwargs=small, **brief)
    model.learn(64).save(folder / "recurrent.zip")


@pytest.fixture(scope="module")
def games_of(tmp_path_factory):
    """The games of a kind of player in one way, which are played only once."""
    folder = tmp_path_factory.mktemp("players")
    (folder / "folder").mkdir()
    for name, text in FILES.items():
        (folder / "folder" / name).write_text(text)
    snake_env.train(20_000, out=folder / "run", width=6, height=6, skip_forced=True)
    save_models(folder)

    @cache
    def play(kind, *flags):
        player = KINDS[kind].format(port=bot.server_port)
        view = ["--env", "Snake-Features-v0"] if "function" in kind else []
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(folder)
            done = cli("eval", player, "--json", *TRIAL, *view, *flags)
            assert Path.cwd() == folder
        assert done.exit_code == 0, done.stderr
        return json.loads(done.stdout)[0]["games"]

    with ThreadingHTTPServer(("127.0.0.1", 0), Bot) as bot:
        threading.Thread(target=bot.serve_forever, daemon=True).start()
        yield play
        bot.shutdown()


@pytest.fixture(scope="module")
def ray():
    pytest.importorskip("ray")
    from snake_env.base import cluster

    with cluster.connected():
        yield


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("way", WAYS)
def test_the_games_are_the_same(games_of, way, kind, request):
    if way == "ray":
        request.getfixturevalue("ray")
    games = games_of(kind, "--seed", 3, *WAYS[way])  # with a flag, so that "here" plays again
    assert games == games_of(kind)
    assert len(games["steps"]) == 12 and max(games["steps"]) <= 60
    assert len(set(zip(games["steps"], games["score"], strict=True))) > 1
