import json
import tracemalloc
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from support import DATA, cli, recorded, safe_action

from snake_env import RecordReplays, Replay
from snake_env.render import pen

SAMPLE = (DATA / "replay-v1.json").read_text()


def test_the_released_sample_opens_whole():
    replay = Replay.load(DATA / "replay-v1.json")
    assert replay.result == json.loads(SAMPLE)["result"]
    assert replay[-1].score > 5


@pytest.mark.parametrize(
    "options", [{}, {"action_type": "relative", "start": "random", "wrap": True}]
)
def test_every_episode_of_a_run_replays_exactly(options):
    env = gym.make("Snake-v0", width=4, height=4, num_food=2, max_episode_steps=30, **options)
    env, rng, games = RecordReplays(env, "saved"), np.random.default_rng(0), []
    for episode in range(6):
        env.reset(options={"snake": np.array([[0, 0]])} if episode == 3 else None)
        games.append([env.unwrapped.board])
        over = False
        while not over:
            over = any(env.step([safe_action(env.unwrapped.action_masks(), rng)])[2:4])
            games[-1].append(env.unwrapped.board)
    assert type(gym.make(env.spec)) is RecordReplays
    for episode, boards in enumerate(games):
        assert list(Replay.load(f"saved/episode-{episode}.json")) == boards


def test_a_trigger_picks_episodes_and_nothing_is_overwritten():
    for _ in range(2):
        env = RecordReplays(gym.make("Snake-v0", max_episode_steps=1), ".", lambda n: n == 1)
        for _ in range(3):
            env.reset()
            env.step(0)
    assert sorted(map(str, Path().glob("*.json"))) == ["episode-1-2.json", "episode-1.json"]


def test_a_game_changed_behind_the_recorders_back_is_not_passed_off():
    env = RecordReplays(gym.make("Snake-v0"))
    env.reset()
    state = env.unwrapped.get_state()
    env.step(0)
    env.unwrapped.set_state(state)
    with pytest.raises(ValueError, match="set_state"):
        env.replay()


def test_seeking_both_ways():
    replay = recorded("cycle")
    boards = list(replay)
    for step in np.random.default_rng(0).integers(-len(boards), len(boards), 50):
        assert replay[step] == boards[step]


def edited(**changes):
    return json.dumps(json.loads(SAMPLE) | changes)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (SAMPLE[:200], "cut short"),
        ("[" * 100_000, "not JSON"),
        ("[]", "not a snake-env replay"),
        (edited(version=2), "version 2.*upgrade"),
        (edited(moves="RR"), "has been changed: its moves give"),
        (edited(moves="U" * 50), "the game ends"),
        (edited(moves="RX"), "move 2 is 'X'"),
        (edited(moves="R" * 5_000_001), "the limit is 5,000,000"),
        (edited(options={"width": 10**6}), "width must be"),
        (edited(start={}), "seed must be"),
        (SAMPLE.replace('"reward_win": 1.0', '"reward_win": 2.0'), "checksum"),
        (" " * 2**24 + SAMPLE, "larger than the limit"),
    ],
    ids=range(12),
)
def test_a_bad_file_is_named_with_its_cause(content, cause):
    Path("bad.json").write_text(content)
    with pytest.raises(ValueError, match=f"^bad.json: .*{cause}"):
        Replay.load("bad.json")
    result = cli("replay", "bad.json", "--gif", "out.gif")
    assert (result.exit_code, Path("out.gif").exists()) == (1, False)
    assert result.stderr.startswith("Error: bad.json: ")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_again_by_an_editor_reads_the_same(encoding):
    text = json.dumps(json.loads(SAMPLE), indent=2, sort_keys=True).replace(".0,", ",")
    Path("again.json").write_text(text, encoding, newline="\r\n")
    assert Replay.load("again.json").result == json.loads(SAMPLE)["result"]


ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=2)
    ),
    max_leaves=6,
)


@settings(max_examples=300)
@given(st.data())
def test_any_edit_is_refused_or_harmless(data):
    document = json.loads(SAMPLE)
    part = data.draw(st.sampled_from([document, document["options"], document["start"]]))
    part[data.draw(st.sampled_from([*part, "snake", "food", "self"]))] = data.draw(ANY_JSON)
    content = bytearray(json.dumps(document).encode())
    if data.draw(st.booleans()):
        content[data.draw(st.integers(0, len(content) - 1))] = data.draw(st.integers(0, 255))
    Path("fuzzed.json").write_bytes(content)
    try:
        assert Replay.load("fuzzed.json").moves == json.loads(SAMPLE)["moves"]
    except ValueError as error:
        assert str(error).startswith("fuzzed.json: ")


def test_a_gif_shows_the_game():
    replay = recorded(width=5, height=5)
    replay.save("g.json")
    assert cli("replay", "g.json", "--gif", "g.gif").exit_code == 0
    with Image.open("g.gif") as gif:
        assert gif.n_frames == len(replay)
        for step in (0, 3, len(replay) - 1):
            gif.seek(step)
            true = np.array(pen.draw(replay[step], 360), int)
            assert np.abs(np.array(gif.convert("RGB")) - true).max() < 60


def test_a_long_game_makes_a_short_gif_in_little_memory():
    replay = Replay(
        {"level": "F...\n.>@.", "wrap": True, "starve_after": None}, {"seed": 0}, "R" * 50_000
    )
    tracemalloc.start()
    replay.save_gif("long.gif", 64)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    with Image.open("long.gif") as gif:
        assert gif.n_frames <= 1000
        assert gif.n_frames * gif.info["duration"] <= 41_000
    assert peak < 10**7


def test_a_failed_write_leaves_the_old_file(monkeypatch):
    Path("g.gif").write_text("old")
    monkeypatch.setattr(pen, "draw", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        recorded().save_gif("g.gif")
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("g.gif", "old")]
