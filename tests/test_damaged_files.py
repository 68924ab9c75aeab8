"""Whatever is done to a file, its reader gives a result that works, or a ValueError with a cause.

Replays and weights have checksums, so their result must also be the same as before. The others are
typed by people or sent by other programs, and damage may turn one valid file into another.
"""

import copy
import gzip
import json
import os
import shutil
import tracemalloc
import warnings
from contextlib import contextmanager
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import DATA

import snake_env
from snake_env import arena
from snake_env.base import files
from snake_env.players import run_record
from snake_env.players.weights import Weights
from snake_env.training import running

some = settings(max_examples=int(os.environ.get("DAMAGED_FILES", 40)))
ODD_VALUES = [None, True, -1, 0, 3, 2**31, 10**40, 0.5, float("nan"), "", "x", "\ud800", [], {}]
ODD_VALUES += [[[]], [None], {"x": 0, "y": 0}]
GAME = (DATA / "battlesnake-files" / "standard-draw.jsonl").read_bytes()
MOST_BYTES = 2**24


@st.composite
def with_damaged_bytes(draw, data):
    start = draw(st.integers(0, len(data)))
    end = draw(st.sampled_from([start, start + 1, start + 9, len(data)]))
    typed = st.text('0123456789#.@F~^>,;-"{}[]: \n', max_size=3).map(str.encode)
    return data[:start] + draw(typed | st.binary(max_size=3)) + data[end:]


def places(value, path=()):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(min(len(value), 2)):
            yield (*path, key)
            yield from places(value[key], (*path, key))


@st.composite
def with_a_damaged_value(draw, data):
    """Of JSON, which may have an object on each line."""
    is_one = data.startswith(b"{\n")
    lines = [json.loads(line) for line in ([data] if is_one else data.splitlines())]
    parent = draw(st.sampled_from(lines))
    *path, last = draw(st.sampled_from(list(places(parent))))
    for key in path:
        parent = parent[key]
    if draw(st.integers(0, 9)):
        parent[last] = copy.deepcopy(draw(st.sampled_from(ODD_VALUES)))
    else:
        del parent[last]
    return "\n".join(map(json.dumps, lines)).encode()


def damaged(data):
    return with_damaged_bytes(data) | with_a_damaged_value(data)


@contextmanager
def read_or_refused(name):
    """The test's own timeout bounds the time."""
    tracemalloc.start()
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except ValueError as error:
        assert name in str(error) and len(name) + 10 < len(str(error)) < 2000
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < MOST_BYTES


@pytest.fixture(scope="module", autouse=True)
def compiled_before_memory_is_traced():
    gym.make("Snake-v0", level="rooms").reset()
    snake_env.Replay.load(DATA / "replay-v1.json")
    arena.Replay.load(DATA / "battlesnake-files" / "standard-draw.jsonl").page_data()
    running.plan("", "Snake-v0", 1, 0, {}, None)


@some
@given(with_damaged_bytes(b"A title\n\n#####\n#>@F#\n#...#\n#####\n"))
def test_a_level(data):
    with read_or_refused("level"):
        env = gym.make("Snake-v0", level=data.decode(errors="replace"))
        env.reset(seed=0)
        assert env.unwrapped.rules.level.count("#") <= data.count(b"#")


@some
@given(with_damaged_bytes(b"A title\n\n@.#.F\n..~..\nF...@\n"))
def test_a_map_of_the_arena(data):
    with read_or_refused("map"):
        envs = arena.make_vec(map=data.decode(errors="replace"), num_snakes=2)
        envs.reset(seed=0)
        assert len(envs.boards[0].hazards) == envs.rules.map.count("#")


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("replay-v1.json", snake_env.Replay),
        ("replay-v1-levels.json", snake_env.Replay),
        ("arena-replay-v1.json", arena.Replay),
    ],
)
def test_a_replay(name, kind):
    whole = kind.load(DATA / name)

    @some
    @given(damaged((DATA / name).read_bytes()))
    def check(data):
        Path("game.json").write_bytes(data)
        with read_or_refused("game.json"):
            replay = kind.load("game.json")
            assert (replay.moves, replay[-1]) == (whole.moves, whole[-1])

    check()


@some
@given(with_damaged_bytes((DATA / "run-v1" / "player.npz").read_bytes()))
def test_weights(data):
    whole = Weights.load(DATA / "run-v1" / "player.npz")
    Path("player.npz").write_bytes(data)
    with read_or_refused("player.npz"):
        np.testing.assert_equal(vars(snake_env.baselines.load("player.npz").weights), vars(whole))


with np.load(DATA / "run-v1-ppo-muon" / "player.npz") as stored:
    ARRAYS = dict(stored)
    ABOUT = json.loads(str(ARRAYS.pop("about")))


@some
@given(with_a_damaged_value(json.dumps(ABOUT).encode()))
def test_what_weights_say_of_themselves(about):
    np.savez("player.npz", about=about.decode(), **ARRAYS)
    board = snake_env.Replay({}, {"seed": 0}, "")[0]
    with read_or_refused("player.npz"):
        assert snake_env.baselines.load("player.npz").act(board) in range(4)


@some
@given(damaged((DATA / "run-v1-ppo-muon" / "run.json").read_bytes()))
def test_a_run(data):
    """As far as `--resume` goes before it learns."""
    shutil.copytree(DATA / "run-v1-ppo-muon", "run", dirs_exist_ok=True)
    Path("run/run.json").write_bytes(data)
    with read_or_refused("run"):
        record = run_record.read_record(Path("run"))
        with files.naming("run"):
            session = running.kind_of(record)(record, (), Weights.load("run/player.npz"))
        assert session.steps > 0


@some
@given(damaged(GAME.splitlines()[4]))
def test_a_request(data):
    Path("move.json").write_bytes(data)
    with read_or_refused("move.json"):
        board, me = arena.read_request("move.json")
        assert len(board.snakes[me]) and board.health[me]


@some
@given(damaged(GAME))
def test_a_game_of_the_official_cli(data):
    Path("game.jsonl").write_bytes(data)
    with read_or_refused("game.jsonl"):
        game = arena.Replay.load("game.jsonl")
        assert len(game) <= 11 and (game.asked is not None or game.page_data())


@some
@given(with_damaged_bytes(gzip.compress(GAME, mtime=0)))
def test_a_gzipped_game(data):
    Path("game.jsonl.gz").write_bytes(data)
    with read_or_refused("game.jsonl.gz"):
        assert arena.Replay.load("game.jsonl.gz").moves == ["U" * 10, "U" * 9 + "?"]
