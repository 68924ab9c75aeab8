"""Several levels in one env: each game is the game of its level alone."""

import copy
import json
import pickle
import tracemalloc
import warnings
from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats
from support import DATA, OBS_TYPES, assert_same, cli, recorded, safe_action, started

import snake_env
from snake_env import Replay, evaluate, generate_level
from snake_env.players.weights import Weights
from snake_env.rules import make_rules

DRAWN = "#.F..\n>>@.F\n....."
LIST = ["4x6", DRAWN, "pillars", "7x2"]
POOLS = {
    "list": {"levels": LIST},
    "wrapped list": {"levels": LIST, "wrap": True, "start": "random", "reward_closer": 1},
    "blocks": {"levels": "blocks", "num_levels": 9, "start_level": 4, "width": 7, "height": 6},
    "endless": {"levels": "scatter", "width": 5, "height": 6, "num_food": 29, "start_length": 2},
}
each_pool = pytest.mark.parametrize("pool", POOLS.values(), ids=POOLS)


def alone(pool, number):
    """The options of an env that has only that level."""
    options = {name: value for name, value in pool.items() if "level" not in name}
    if isinstance(pool["levels"], str):
        level = generate_level(pool["levels"], number, pool["width"], pool["height"])
        options = {"start": "random", "start_length": 1, "level": level, **options}
        room = level.count(".") - options["start_length"]
        return options | {"num_food": min(options.get("num_food", 1), room)}
    width, is_size, height = pool["levels"][number].partition("x")
    board = {"width": int(width), "height": int(height)} if is_size else {"level": width}
    return options | board


@each_pool
@pytest.mark.parametrize("obs_type", ["grid", "cells", "egocentric", "features", "local"])
def test_a_game_is_that_of_its_level_alone_padded_with_obstacles(pool, obs_type):
    env, rng, met = started(obs_type=obs_type, **pool), np.random.default_rng(0), set()
    for _ in range(30):
        ours = env.reset()
        number = ours[-1]["level"]
        other = started(obs_type=obs_type, **alone(pool, number))
        theirs = other.reset(seed=env.get_state().seed)
        met.add(number)
        while True:
            expected = theirs[0]
            if obs_type in ("grid", "cells"):
                expected = np.full_like(ours[0], 2)
                if obs_type == "grid":
                    expected[:3], expected[3] = 0, 1
                expected[..., : other.rules.height, : other.rules.width] = theirs[0]
            assert_same(ours, (expected, *theirs[1:-1], theirs[-1] | {"level": number}))
            assert env.board == replace(other.board, level=number)
            if env.board.ending:
                break
            action = safe_action(env.action_masks(), rng)
            ours, theirs = env.step(action), other.step(action)
    assert len(met) >= 4


def test_pixels_are_padded_and_pictures_have_one_size():
    how = {"obs_type": "pixels", "render_mode": "rgb_array"}
    env = started(levels=["@.F\n...", "4x4"], **how)
    walled = started(level="@.F#\n...#\n####\n####", **how)
    assert_same(env.reset(options={"level": 0})[0], walled.reset()[0])
    assert env.render().shape == walled.render().shape


@each_pool
@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_the_batch_equals_sync_while_weights_change(pool, mode):
    ours = gym.make_vec("Snake-v0", 5, autoreset_mode=mode, num_threads=2, **pool)
    theirs = gym.make_vec("Snake-v0", 5, "sync", {"autoreset_mode": mode}, **pool)
    assert_same(ours.reset(seed=1), theirs.reset(seed=1))
    for step, actions in enumerate(np.random.default_rng(0).integers(4, size=(150, 5))):
        if step == 60 and pool["levels"] == LIST:
            ours.set_level_weights([0, 1, 0, 3])
            theirs.call("set_level_weights", [0, 1, 0, 3])
        assert_same(ours.step(actions), theirs.step(actions))


def test_sb3s_batch_knows_its_levels():
    util = pytest.importorskip("stable_baselines3.common.env_util")
    ours = snake_env.sb3.make_vec_env(4, seed=0, levels=LIST)
    theirs = util.make_vec_env("Snake-v0", 4, 0, env_kwargs={"levels": LIST})
    ours.set_level_weights([1, 1, 0, 1])
    theirs.env_method("set_level_weights", [1, 1, 0, 1])
    for venv in (ours, theirs):
        venv.set_options([{"level": 2}, {}, {}, {}])
    assert_same(ours.reset(), theirs.reset())
    assert ours.reset_infos[0]["level"] == 2
    for actions in np.random.default_rng(0).integers(4, size=(60, 4)):
        steps = [venv.step(actions) for venv in (ours, theirs)]
        assert_same(*[(step[0], [info["level"] for info in step[3]]) for step in steps])
        assert_same(ours.reset_infos, theirs.reset_infos)


def test_levels_are_drawn_by_their_weights_from_the_next_episode_on():
    envs = gym.make_vec("Snake-v0", 6000, levels=["4x4"] * 4, obs_type="cells")
    observations, infos = envs.reset(seed=0)
    assert stats.chisquare(np.bincount(infos["level"])).pvalue > 0.001
    food = (observations == 1).reshape(6000, -1).argmax(axis=1)
    table = stats.contingency.crosstab(infos["level"], food).count
    assert stats.chi2_contingency(table).pvalue > 0.001
    envs.set_level_weights([1e308, 0, 5e307, 0])
    assert_same(envs.step(np.zeros(6000, int))[4]["level"], infos["level"])
    counts = np.bincount(envs.reset()[1]["level"], minlength=4)
    assert counts[1] == counts[3] == 0
    assert stats.chisquare(counts[::2], [4000, 2000]).pvalue > 0.001
    for even in ([7] * 4, None):
        envs.set_level_weights(even)
        assert_same(envs.reset(seed=0)[1], infos)


@pytest.mark.parametrize(
    "weights", [[1], [0, 0], [1, -1], [1, np.nan], [1, np.inf], "ab", [[1], [1, 2]], ["1", "2"]]
)
def test_bad_weights_change_nothing(weights):
    env = started(levels=["4x4", "6x6"])
    env.set_level_weights([0, 1])
    with pytest.raises(ValueError, match="weights"):
        env.set_level_weights(weights)
    assert {env.reset()[1]["level"] for _ in range(20)} == {1}


@pytest.mark.parametrize("options", [{}, {"levels": "blocks"}])
def test_weights_need_a_fixed_number_of_levels(options):
    with pytest.raises(ValueError, match="level weights need"):
        started(**options).set_level_weights([1])


@pytest.mark.parametrize("env_id", ["Snake-Blocks-v0", "Snake-Scatter-v0"])
@pytest.mark.parametrize("first", [0, 10**9])
def test_the_ids_have_a_thousand_levels(env_id, first):
    envs = gym.make_vec(env_id, 20_000, start_level=first, view_radius=1)
    assert set(envs.reset(seed=0)[1]["level"].tolist()) == set(range(first, first + 1000))


def test_endless_training_levels_stop_short_of_the_test_levels():
    envs = gym.make_vec("Snake-v0", 100, levels="blocks", start_level=10**9 - 2)
    assert set(envs.reset(seed=0)[1]["level"].tolist()) == {10**9 - 2, 10**9 - 1}


def test_reset_takes_a_level_and_a_position_on_it():
    env = started(levels=LIST)
    assert env.reset(options={"level": 1})[1]["level"] == 1
    assert env.board.as_level() == DRAWN
    env.reset(options={"level": 3, "snake": [[6, 1]], "food": [[0, 0]]})
    assert env.board.as_level() == "F......\n......@"
    state = env.get_state()
    bad = [{"level": 4}, {"level": -1}, {"level": "1"}, {"snake": [[0, 0]]}]
    for options in [*bad, {"level": 3, "food": [[0, 2]]}, {"level": 1, "snake": [[0, 0]]}]:
        with pytest.raises(ValueError, match=r"level|off the board|obstacle"):
            env.reset(options=options)
    assert env.get_state() == state


@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
def test_without_levels_a_level_is_warned_of_and_not_reported(make):
    with pytest.warns(UserWarning, match="'level' is ignored"):
        assert "level" not in make("Snake-v0").reset(options={"level": 3})[1]


@each_pool
def test_states_and_copies_keep_their_level(pool):
    def future(env):
        steps = [env.step(action) for action in (0, 1, 2)]
        return steps, [env.reset() for _ in range(5)]

    env, other = started(3, **pool), started(4, **pool)
    state, copies = env.get_state(), [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    while other.reset()[1]["level"] == state.board.level:
        pass
    other.set_state(state)
    assert other.get_state() == state
    with warnings.catch_warnings(action="ignore"):  # a game may end within the three steps
        expected = future(env)
        for each in (other, *copies):
            assert_same(future(each), expected)
    started(**alone(pool, state.board.level)).set_state(state)


def test_a_state_from_other_levels_is_refused():
    env = started(levels=["4x4", "6x6"])
    for other in (started(width=4, height=4), started(levels=["5x5"]), started(**POOLS["blocks"])):
        with pytest.raises(ValueError, match=r"state's level|another board"):
            env.set_state(other.get_state())


@each_pool
def test_a_replay_knows_its_level_whatever_the_weights_were(pool):
    env = snake_env.RecordReplays(gym.make("Snake-v0", **pool))
    number = started(**pool).board.level
    env.reset(seed=9, options={"level": number})
    while not any(env.step(0)[2:4]):
        pass
    env.replay().save("game.json")
    replay = Replay.load("game.json")
    assert replay.start["level"] == replay[0].level == number
    assert replay[-1] == env.unwrapped.board
    assert f"on level {number}:" in cli("replay", "game.json").stdout


def test_a_released_replay_with_levels_opens():
    assert Replay.load(DATA / "replay-v1-levels.json").result["ending"] == "WON"


def test_a_dataset_plays_its_levels_again():
    minari = pytest.importorskip("minari")
    recorded(seed=1, levels=["4x4", "pillars"]).save("game.json")
    for name, source in ("a", "greedy --episodes 6 --levels 4x4,pillars"), ("b", "game.json"):
        assert cli("dataset", "--id", f"snake/{name}-v0", *source.split()).exit_code == 0
        dataset = minari.load_dataset(f"snake/{name}-v0")
        env = dataset.recover_environment()
        for episode in dataset:
            (about,) = dataset.storage.get_episode_metadata([episode.id])
            observation, info = env.reset(seed=about["seed"], options=about["options"])
            assert_same(observation, episode.observations[0])
            assert set(episode.infos["level"]) == {info["level"]}


def test_evaluation_knows_each_games_level_on_the_batch_and_off_it():
    batched = evaluate("ppo-muon", 8, levels=LIST, save_lost="lost")
    assert batched.games == evaluate("ppo-muon", 8, levels=LIST, wrappers=[gym.Wrapper]).games
    levels = [started(seed, levels=LIST).board.level for seed in range(8)]
    assert batched.to_dict()["games"]["level"] == levels
    lost = Replay.load(next(Path("lost").iterdir()))
    assert lost.start["level"] == levels[lost.start["seed"]]


def test_a_player_that_saw_padded_boards_is_shown_them():
    options = {"levels": ["3x4", "5x2"], "obs_type": "cells"}
    weight = np.random.default_rng(0).normal(size=(4, 20)).astype(np.float32)
    arrays = {"weight0": weight, "bias0": np.zeros(4, np.float32)}
    Weights("network", arrays, options, {"masked": False}, {}).save("player.npz")
    by_hand = evaluate(lambda cells: (weight @ cells.ravel()).argmax(), 20, **options)
    assert evaluate("player.npz", 20, **options).games == by_hand.games
    assert len(evaluate("player.npz", 2, width=4, height=4).games) == 2
    with pytest.raises(ValueError, match="trained on 5x4 walled levels"):
        evaluate("player.npz", 1, width=6, height=4)


def test_the_command_line_takes_generators_lists_and_folders():
    def options(*flags):
        return json.loads(cli("eval", *flags, "--episodes", 1, "--json").stdout)[0]["options"]

    Path("maps").mkdir()
    Path("maps/b.txt").write_text("Two\n\n@.\n..")
    Path("maps/a.CSV").write_text("@,.,.\n.,.,.")
    listed = options("greedy", "--levels", "6X4, maps,maps/b.txt")["levels"]
    assert listed == ["6x4", "@..\n...", "@.\n..", "@.\n.."]
    assert options("greedy", "--levels", "6,8")["levels"] == ["6x6", "8x8"]
    assert "Did you mean 'blocks'" in cli("eval", "greedy", "--levels", "block").stderr
    assert "Did you mean 'rooms'" in cli("eval", "greedy", "--levels", "roms").stderr
    cli("train", "--levels", "Blocks", "--num-levels", 5, "--size", 6, "--steps", 1, "--out", "run")
    tested = options("run", "--start-level", 10**9, "--size", 8)
    assert [tested[name] for name in ("levels", "num_levels", "width")] == ["blocks", 5, 8]
    assert options("run", "--levels", "blocks") == options("run")
    assert "levels" not in options("run", "--level", "rooms")
    assert "on level" in cli("watch", "run").stdout
    assert "needs a generator" in cli("eval", "greedy", "--num-levels", 3).stderr


@pytest.mark.filterwarnings("ignore:the learner has no good recipe")
def test_the_learner_trains_on_a_list():
    player = snake_env.train(500_000, levels=["4x4", "6x4", "6x6"])
    assert evaluate(player, 100, levels=["4x4", "6x4", "6x6"]).win_rate.mean > 0.8


@each_pool
@pytest.mark.parametrize("obs_type", OBS_TYPES)
def test_options_make_the_same_rules_again(pool, obs_type):
    rules = make_rules(obs_type=obs_type, **pool)
    assert make_rules(**json.loads(json.dumps(rules.options))) == rules


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"levels": []}, "one or more"),
        ({"levels": 5}, "levels must be"),
        ({"levels": "rooms"}, "give levels a list"),
        ({"levels": "scater"}, "Did you mean 'scatter'"),
        ({"levels": ["blocks"]}, "stands alone"),
        ({"levels": ["4x4", None]}, r"levels\[1\]: None is no map"),
        ({"levels": ["4x4", "..\n.x"]}, r"levels\[1\]: level line 2"),
        ({"levels": ["1x4"]}, "width must be"),
        ({"levels": ["8x8", "2x2"], "num_food": 9}, r"levels\[1\]: a snake of"),
        ({"levels": ["4x4"], "width": 5}, "the levels set it to 4"),
        ({"levels": ["4x4"], "level": "rooms"}, "not both"),
        ({"levels": ["4x4"], "num_levels": 1}, "needs a generator"),
        ({"start_level": 1}, "needs a generator"),
        ({"levels": ["2x2"] * 100_001}, "the limit is 100,000"),
        ({"levels": ["1000x1000"] * 9}, "cells in all"),
        ({"levels": "blocks", "width": 3}, "from 4 to 128"),
        ({"levels": "blocks", "start": "center"}, "must be 'random'"),
        ({"levels": "blocks", "start_length": 4}, "from 1 to 3"),
        ({"levels": "blocks", "num_food": 144}, "num_food"),
        ({"levels": "blocks", "width": 128, "num_levels": 10**9}, "fit. With num_levels=0"),
    ],
)
def test_bad_levels_are_refused(options, reason):
    with pytest.raises(ValueError, match=reason):
        gym.make_vec("Snake-v0", 2, **options)


def test_a_level_takes_under_a_kilobyte():
    gym.make_vec("Snake-Blocks-v0", 1)
    tracemalloc.start()
    gym.make_vec("Snake-Blocks-v0", 1, num_levels=10_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 10_000 * 144 < peak < 10_000 * 1000


@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
def test_a_level_that_cannot_be_won_is_warned_of(make):
    split = "..@.#..\n....#.."
    with pytest.warns(UserWarning, match=r"this level can't be won: cell \(5, 0\)"):
        make("Snake-v0", level=split)
    with pytest.warns(UserWarning, match=r"levels\[1\] can't be won"):
        make("Snake-v0", levels=["rooms", split])
    with warnings.catch_warnings(action="error"):
        make("Snake-v0", level=split, wrap=True)


def test_a_pool_of_both_training_and_test_levels_is_warned_of():
    with pytest.warns(UserWarning, match="both training and test levels"):
        gym.make("Snake-Blocks-v0", start_level=10**9 - 999)
    with warnings.catch_warnings(action="error"):
        gym.make("Snake-Blocks-v0", start_level=10**9 - 1000)


def test_a_crowded_generated_level_has_the_food_that_its_rules_say():
    env = started(levels="blocks", width=4, height=4, num_food=12, start_length=3)
    env.reset(options={"level": env.board.level, "snake": env.board.snake[:1]})
    assert len(env.board.food) == env.board.rules.num_food == 9
