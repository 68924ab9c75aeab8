"""A player's file comes with its folder, and one resolver serves every command."""

import copy
import json
import pickle
import sys
from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import pytest
from support import DATA, cli

from snake_env import arena, baselines, evaluate
from snake_env.players.weights import Weights

# Each way for a file to get `WAY`, its direction, from what lies beside it.
LOADING = {
    "a module": ("from helper import WAY", {"helper.py": "WAY = {}"}),
    "a package": ("from lib.ways import WAY", {"lib/__init__.py": "", "lib/ways.py": "WAY = {}"}),
    "a package with no __init__": ("from lib.ways import WAY", {"lib/ways.py": "WAY = {}"}),
    "a name that is taken": ("from queue import WAY", {"queue.py": "WAY = {}"}),
    "a data file": ("WAY = int(open('way.txt').read())", {"way.txt": "{}"}),
    "importlib": ("WAY = __import__('importlib').import_module('w').WAY", {"w.py": "WAY = {}"}),
    "its own search path": (
        "import sys; sys.path.insert(0, 'src'); from helper import WAY",
        {"src/helper.py": "WAY = {}"},
    ),
}


def submit(folder, files, way):
    for name, text in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text(text.replace("{}", str(way)))


@pytest.mark.parametrize("is_lazy", [False, True], ids=["at once", "in a move"])
@pytest.mark.parametrize("kind", LOADING)
def test_two_folders_keep_their_own_things_apart(kind, is_lazy, monkeypatch):
    Path("elsewhere/lib").mkdir(parents=True)  # as beside Windows' Python
    monkeypatch.syspath_prepend("elsewhere")
    line, files = LOADING[kind]
    at_once, in_a_move = ("", line) if is_lazy else (line, "pass")
    agent = f"{at_once}\nclass Agent:\n def act(self, board, me=0):\n  {in_a_move}\n  return WAY"
    for folder, way in ("up", 0), ("down", 2):
        submit(folder, files | {"agent.py": agent}, way)
    before = Path.cwd(), list(sys.path), sys.modules.get("queue"), sys.modules["__main__"]

    done = cli("eval", "up/agent.py", "down/agent.py", "--episodes", 1, "--json")
    assert [each["games"]["steps"] for each in json.loads(done.stdout)] == [[6], [5]]
    arena.match(["up/agent.py", "down/agent.py:Agent"], 1, save=".")
    assert [set(moves) for moves in arena.Replay.load("game-0.json").moves] == [{"U"}, {"D"}]
    players = [baselines.load(f"{folder}/agent.py") for folder in ("up", "down")]
    assert [player.act(None) for player in players * 2] == [0, 2, 0, 2]

    assert before == (Path.cwd(), sys.path, sys.modules.get("queue"), sys.modules["__main__"])
    assert not {"agent", "helper", "lib", "lib.ways", "w"} & sys.modules.keys()


def test_a_module_that_one_folder_lacks_is_not_borrowed_from_another():
    agent = "import helper\ndef policy(seen): return 0"
    submit("a", {"agent.py": agent, "helper.py": ""}, 0)
    submit("b", {"agent.py": agent}, 0)
    done = cli("eval", "a/agent.py", "b/agent.py", "--episodes", 1)
    assert "can't load b/agent.py: ModuleNotFoundError: No module named 'helper'" in done.stderr
    assert "a/agent.py  1" in done.stdout


def test_it_finds_what_its_author_pickled_and_has_no_arguments_of_ours():
    code = "import argparse, pickle\nargparse.ArgumentParser().parse_args()\nclass Way: way = 2\n"
    code += "def policy(seen): return pickle.load(open('way.pkl', 'rb')).way"
    submit("a", {"agent.py": code}, 0)
    Path("a/way.pkl").write_bytes(b"c__main__\nWay\n)\x81.")  # an instance, from a script
    assert evaluate("a/agent.py", 1).games[0].moves == 5


@pytest.mark.parametrize(
    "command",
    ["eval {} --report r.html", "eval {} --isolate", "watch {}", "match {} space --games 2"],
)
def test_a_file_runs_once(command):
    log = Path("runs.txt").resolve()
    code = f"open({str(log)!r}, 'a').write('x')\nclass A:\n act = lambda self, board, me=0: 0"
    submit(".", {"agent.py": code}, 0)
    assert cli(*command.format("agent.py").split()).exit_code == 0
    assert log.read_text() == "x"


def test_an_env_with_a_file_for_its_opponent_is_copied_and_pickled():
    code = "class A:\n def act(self, board, me):\n  from helper import WAY\n  return WAY"
    submit("bot", {"agent.py": code, "helper.py": "WAY = {}"}, 3)
    env = gym.make("Snake-Duel-v0", opponent="bot/agent.py")
    env.reset(seed=0)
    env.step(0)
    for other in (copy.deepcopy(env), pickle.loads(pickle.dumps(env))):
        other.reset()
        other.step(0)
        assert other.unwrapped.board.headings[1] == 3


def test_a_fingerprint_follows_the_code_that_plays():
    def fingerprint(player):
        return evaluate(player, 1).entrant["fingerprint"]

    submit("a", {"agent.py": "def policy(seen):\n import w\n return w.WAY", "w.py": "WAY = {}"}, 0)
    first = fingerprint("a/agent.py")
    submit("a", {"notes.py": ""}, 0)
    assert fingerprint("a/agent.py") == first
    submit("a", {"w.py": "WAY = 1 + {}"}, 1)
    assert fingerprint("a/agent.py") != first

    def going(way):
        return lambda seen: way

    found = [fingerprint(each) for each in (going(0), going(0), going(1), "greedy", "search")]
    assert found[0] == found[1] and len(set(found)) == 4


COMMANDS = ["eval {}", "eval {} --isolate", "watch {}", "dataset {} --id snake/a-v0", "suite {}"]
ARENAS = ["match {} space", "serve {}", "play --against {}"]


@pytest.mark.parametrize(
    ("player", "commands", "message"),
    [
        ("broken.py", COMMANDS + ARENAS, "can't load broken.py: ZeroDivisionError"),
        ("gone.py:X", COMMANDS + ARENAS, "can't load gone.py:X: there is no file gone.py"),
        ("empty", COMMANDS + ARENAS, "can't load empty: it is no run"),
        ("http://", COMMANDS + ARENAS, "can't load http://: 'http://' is no URL"),
        ("minimax", COMMANDS, "minimax does not play here: it plays in the arena"),
        ("duellist.py", COMMANDS[:4], "duellist.py does not play here: it plays in the arena"),
        ("planner", ARENAS, "planner does not play here: it plays alone"),
        (DATA / "run-v1", ARENAS, "run-v1 does not play here: it plays alone"),
        (DATA / "sb3-grid-cnn.zip", ARENAS, "it plays alone"),
    ],
    ids=lambda value: Path(value).name if isinstance(value, str | Path) else "",
)
def test_every_command_names_the_same_cause(player, commands, message):
    Path("broken.py").write_text("1 / 0")
    Path("duellist.py").write_text("class A:\n act = lambda self, board, me: 0")
    Path("empty").mkdir()
    for command in commands:
        done = cli(*(word.format(player) for word in command.split()))
        assert (done.exit_code, message in done.stderr) == (1, True), (command, done.stderr)


def test_the_loaders_take_what_the_commands_do():
    Path("bot.py").write_text("class A:\n act = lambda self, board, me: 2")
    Path("policy.py").write_text("def policy(grid):\n return grid.shape[0] - 1")
    board = gym.make_vec("Snake-v0").unwrapped
    board.reset(seed=0)
    assert arena.load("bot.py").act(None, 0) == 2
    assert baselines.load("policy.py").act(board.boards[0]) == 3
    assert evaluate(baselines.load("GREEDY"), 2).games == evaluate("Greedy", 2).games
    assert evaluate(baselines.load("ppo-blocks"), 2).games == evaluate("ppo-blocks", 2).games


# What a player keeps, and how a move changes that and tells whether it is the game's first.
MEMORIES = {
    "a flag": ("False", "was, self.memory = self.memory, True"),
    "a list": ("[]", "was = bool(self.memory); self.memory.append(1)"),
    "flags in a list": ("[False]", "was, self.memory[0] = self.memory[0], True"),
    "bytes": ("bytearray(1)", "was, self.memory[0] = self.memory[0], 1"),
    "a queue": ("queue.Queue()", "was = self.memory.qsize(); self.memory.put(1)"),
}


@pytest.mark.parametrize(
    ("memory", "name"), [*((memory, "A") for memory in MEMORIES), ("a flag", "a"), ("a list", "a")]
)
def test_a_player_with_no_reset_begins_each_game_as_it_was_made(memory, name):
    empty, move = MEMORIES[memory]
    Path("agent.py").write_text(
        f"import queue\nclass A:\n def __init__(self): self.memory = {empty}\n"
        f" def act(self, board, me=0):\n  {move}\n  return 1 if was else 0\na = A()"
    )
    assert [game.moves for game in evaluate(f"agent.py:{name}", 3).games] == [6] * 3
    arena.match([f"agent.py:{name}", "space"], 3, save=".")
    assert arena.Replay.load("game-2.json").moves[0].startswith("UR")


def test_a_player_that_only_sets_attributes_is_made_once():
    class Slow:
        def __init__(self):
            made.append(self)

        def act(self, board):
            self.last = board
            return 0

    made = []
    evaluate(Slow, 3)
    assert len(made) == 1


@pytest.mark.parametrize(
    "code",
    [
        "from snake_env.baselines import load\ng = load('dqn')\ndef policy(seen): return g and 0",
        "from brain import A",
    ],
)
def test_the_player_of_a_file_is_the_one_that_its_author_meant(code):
    submit(".", {"agent.py": code, "brain.py": "class A:\n act = lambda self, board: 0"}, 0)
    assert evaluate("agent.py", 1).games[0].moves == 6


@pytest.mark.parametrize("kind", [kind for kind in LOADING if kind != "importlib"])
def test_a_fingerprint_follows_all_that_a_file_names(kind):
    line, files = LOADING[kind]
    found = []
    for way in (0, 0, 1):
        submit("a", files | {"agent.py": line}, way)
        found.append(baselines.resolve("a/agent.py").fingerprint)
    assert found[0] == found[1] != found[2]


def test_a_fingerprint_follows_a_package_a_switch_and_the_settings_of_weights():
    def fingerprints():
        sources = "pkg.ways:policy", "player.npz", lambda seen: switch
        return {baselines.resolve(source).fingerprint for source in sources}

    weights = Weights.load(DATA / "run-v1-ppo-muon" / "player.npz")
    found = set()
    for switch in (False, True):
        submit("pkg", {"__init__.py": "", "ways.py": "policy = lambda seen: {}"}, switch)
        replace(weights, settings=weights.settings | {"masked": switch}).save("player.npz")
        found |= fingerprints()
    assert len(found) == 6


def test_a_file_that_fails_leaves_the_callers_python_as_it_was():
    submit("a", {"broken.py": "1 / 0"}, 0)
    before = Path.cwd(), list(sys.path), sys.modules["__main__"]
    assert cli("serve", "a/broken.py").exit_code == 1
    entrant = baselines.resolve("a/broken.py")
    for _ in range(2):
        with pytest.raises(ValueError, match="ZeroDivisionError"):
            entrant.make()
    assert before == (Path.cwd(), sys.path, sys.modules["__main__"])
