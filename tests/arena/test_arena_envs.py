"""The arena's APIs, observations and states."""

import copy
import json
import pickle
import warnings
import zlib

import gymnasium as gym
import numpy as np
import pytest
from games import POSITION, SMALL, play_out
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env
from support import DATA, DOWN, LEFT, RIGHT, UP, assert_same, safe_action

from snake_env import arena

pettingzoo_test = pytest.importorskip("pettingzoo.test")
RULESETS = ["standard", "constrictor", "wrapped", "wrapped_constrictor", "royale"]


def at_position(**options):
    env = arena.parallel_env(**SMALL | options)
    return env, *env.reset(seed=0, options=POSITION)


@pytest.mark.parametrize("ruleset", RULESETS)
def test_pettingzoos_own_tests(ruleset):
    from pettingzoo.utils import parallel_to_aec

    options = {"ruleset": ruleset, "obs_type": "egocentric" if "wrapped" in ruleset else "grid"}
    with warnings.catch_warnings(action="error"):
        pettingzoo_test.parallel_api_test(arena.parallel_env(max_episode_steps=9, **options), 100)
        pettingzoo_test.parallel_seed_test(lambda: arena.parallel_env(**options))
    with warnings.catch_warnings(action="ignore"):
        pettingzoo_test.api_test(parallel_to_aec(arena.parallel_env(**options)), 100)


@pytest.mark.parametrize(
    "options",
    [
        {"ruleset": "royale", "shrink_every": 2, "max_episode_steps": 12},
        {"num_snakes": 1, "width": 4, "obs_type": "egocentric", "action_type": "relative"},
        {"num_snakes": 8, "ruleset": "wrapped_constrictor", "solo": True},
    ],
)
def test_the_batch_equals_parallel_env_step_for_step(options):
    envs, singles = arena.make_vec(3, **options), [arena.parallel_env(**options) for _ in range(3)]
    rng, (seen, infos) = np.random.default_rng(0), envs.reset(seed=5)
    outcomes = [env.reset(seed=5 + i) for i, env in enumerate(singles)]
    results = [seen]
    for _ in range(120):
        for i, (*columns, own_infos) in enumerate(outcomes):
            for agent, info in own_infos.items():
                me = int(agent[6:])
                assert_same(
                    [each[i, me] for each in results[: len(columns)]], [c[agent] for c in columns]
                )
                assert_same({key: infos[key][i, me] for key in info}, info)
        actions = (rng.random(infos["action_mask"].shape) + 0.9 * infos["action_mask"]).argmax(2)
        *results, infos = envs.step(actions)
        outcomes = [
            env.step(dict(zip(env.possible_agents, row, strict=True)))
            if env.agents
            else env.reset()
            for env, row in zip(singles, actions, strict=True)
        ]
        assert envs.boards == tuple(env.board for env in singles)


class Clockwise:
    """It remembers, so it would show if games shared it."""

    def reset(self):
        self.moves = 0

    def act(self, board, me):
        self.moves += 1
        return self.moves % 4


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize(
    "options",
    [
        {"opponent": "random", "max_episode_steps": 9},
        {"opponent": "selfplay", "num_snakes": 3, "obs_type": "grid"},
        {"opponent": Clockwise, "action_type": "relative"},
    ],
)
def test_the_duels_batch_equals_a_sync_batch(options, mode):
    ours = gym.make_vec("Snake-Duel-v0", 3, autoreset_mode=mode, **options)
    sync = {"vectorization_mode": "sync", "vector_kwargs": {"autoreset_mode": mode}}
    theirs, rng = gym.make_vec("Snake-Duel-v0", 3, **sync, **options), np.random.default_rng(0)
    assert (ours.observation_space, ours.action_space) == (
        theirs.observation_space,
        theirs.action_space,
    )
    assert_same(outcome := ours.reset(seed=1), theirs.reset(seed=1))
    for _ in range(100):
        actions = [
            safe_action(mask * (rng.random() < 0.9), rng) for mask in outcome[-1]["action_mask"]
        ]
        assert_same(outcome := ours.step(actions), theirs.step(actions))


def test_the_duel_passes_gymnasiums_checker(hidden_window):
    with warnings.catch_warnings(action="error"):
        check_env(gym.make("Snake-Duel-v0").unwrapped)


@pytest.mark.parametrize(
    "options",
    [
        *({"ruleset": ruleset, "shrink_every": 3} for ruleset in RULESETS),
        {"width": 6, "height": 9, "obs_type": "egocentric"},
        *({"map": name} for name in ("arcade_maze", "hz_rivers_bridges", "snail_mode")),
    ],
    ids=lambda options: options.get("ruleset") or options.get("map", "6x9"),
)
def test_a_seed_keeps_its_games(options, request):
    stored = json.loads((DATA / "arena-fingerprints.json").read_text())
    assert fingerprint(options) == stored[request.node.callspec.id]


def fingerprint(options):
    """It covers the starts, the chance, the observations and `space`, which is part of the id."""
    env, total = gym.make("Snake-Duel-v0", **{"obs_type": "grid"} | options), 0
    env.reset(seed=2026)
    for step in range(600):
        safe = env.unwrapped.board.safe_directions[0] or [0]
        observation, reward, over, *_ = env.step(safe[step * step // 7 % len(safe)])
        total = zlib.crc32(observation.tobytes() + f"{reward}{over}".encode(), total)
        if over:
            env.reset()
    return total


def test_a_position_is_kept_exactly():
    env, _, infos = at_position()
    assert env.board.as_position() == POSITION
    assert env.agents == ["snake_0", "snake_2"]
    assert infos["snake_0"]["action_mask"].tolist() == [1, 1, 0, 1]
    assert str(env.board).split() == ["#" * 7, "#~..Cc#", "#.A..c#", "#aa...#", "#..*..#", "#" * 7]
    with pytest.raises(ValueError, match="read-only"):
        env.board.snakes[0][0] = 0


def test_the_grid_shows_each_snake_its_own_side():
    def marks(planes):
        return [{(x, y): plane[y, x] for y, x in np.argwhere(plane).tolist()} for plane in planes]

    seen = at_position()[1]
    long, short = {(1, 1): 255, (1, 2): 191, (0, 2): 128}, {(3, 0): 255, (4, 0): 170, (4, 1): 85}
    shared = [{(2, 3): 255}, {(0, 0): 128}]
    assert marks(seen["snake_0"]) == [long, {(1, 1): 195}, short, {(3, 0): 100}, *shared]
    assert marks(seen["snake_2"]) == [short, {(3, 0): 255}, long, {(1, 1): 195}, *shared]


def test_the_state_is_the_whole_board():
    env, seen, _ = at_position(obs_type="egocentric")
    state, grid = env.state(), at_position()[1]["snake_0"]
    assert state in env.state_space and len(seen["snake_0"].shape) == 1
    assert (state[[0, 4, 6, 7]] == grid[[0, 2, 4, 5]]).all() and not state[2:4].any()
    assert (state[1].sum(), state[1, 1, 1], state[5, 0, 3]) == (40, 40, 100)


@pytest.mark.parametrize("action_type", ["absolute", "relative"])
def test_a_trapped_snake_has_a_mask_of_ones(action_type):
    env = arena.parallel_env(num_snakes=1, action_type=action_type)
    body = [[0, 0], [1, 0], [1, 1], [0, 1], [0, 2]]
    infos = env.reset(options={"snakes": [{"body": body}]})[1]
    assert infos["snake_0"]["action_mask"].all() and env.board.safe_directions == ((),)


def test_copies_go_on_to_games_of_their_own_unless_they_are_seeded():
    env = arena.parallel_env()
    env.reset(seed=0)
    for seed, games in [(None, 2), (1, 1)]:
        copies = [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
        for each in copies:
            each.reset(seed=seed)
            each.reset()
        assert len({each.get_state().seed for each in copies}) == games


def test_the_egocentric_view_is_centred_and_turns_with_relative_actions():
    def windows(agent, radius=2, **options):
        seen = at_position(obs_type="egocentric", view_radius=radius, **options)[1][agent]
        return seen[:-24].reshape(3, 2 * radius + 1, -1), seen[-24:]

    (contents, waits, rivals), extras = windows("snake_0")
    assert contents[1:].tolist() == [
        [1, 0, 0, 0, 1],
        [1, 0, 1, 0, 0],
        [1, 1, 1, 0, 0],
        [1, 0, 0, -1, 0],
    ]
    assert (waits[2, 2], waits[3, 1], waits[1, 1]) == pytest.approx((4 / 16, 2 / 16, -0.64))
    assert (rivals[1, 4], np.count_nonzero(rivals)) == (-1, 1)
    assert extras[:4].tolist() == pytest.approx([-0.4, 0.2, -1, 1])
    assert extras[[12, 18, 19, 20]].tolist() == pytest.approx([0.4, 1 / 8, 1, 1])
    upright, turned = windows("snake_2")[0], windows("snake_2", action_type="relative")[0]
    assert (np.rot90(upright, -1, (1, 2)) == turned).all()  # it is heading left
    wrapped = windows("snake_0", 6, ruleset="wrapped")[0]
    assert (wrapped[:, :-4, :-5] == wrapped[:, 4:, 5:]).all() and wrapped[0, 6, 6] == 1


def changed(**changes):
    return POSITION | changes


def with_snake(snake):
    return changed(snakes=[snake, *POSITION["snakes"][1:]])


@pytest.mark.parametrize(
    ("position", "message"),
    [
        ({"food": [[0, 0]]}, "needs 'snakes'"),
        (changed(snakes=POSITION["snakes"][:2]), "a list of 3"),
        (with_snake(None), "over already"),
        (with_snake([[0, 0]]), "snake 0 must be"),
        (with_snake({"body": []}), "no body"),
        (with_snake({"body": [[0, 0], [2, 0]]}), "neighbours"),
        (with_snake({"body": [[0, 0], [0, 1], [0, 0]]}), "snake 0 and snake 0"),
        (with_snake({"body": [[3, 0]]}), "snake 0 and snake 2"),
        (with_snake({"body": [[5, 0]]}), "off the board"),
        (with_snake({"body": [[0.5, 0]]}), "whole numbers"),
        (with_snake({"body": [[0, 0]] * 99}), "at most 23 fit"),
        (with_snake({"body": [[0, 0]], "health": 0}), "health"),
        (changed(food=[[1, 1]]), "food and snake 0"),
        (changed(food=[[2, 2]] * 2), "food and food"),
        (changed(hazards=[[2, 2]] * 256), "255 hazards"),
        (changed(turn=-1), "turn"),
        (with_snake({"body": [[0, 0]], "helth": 3}), "Did you mean 'health'"),
    ],
)
def test_a_bad_position_is_refused_and_changes_nothing(position, message):
    env = at_position()[0]
    state = env.get_state()
    with pytest.raises(ValueError, match=message):
        env.reset(seed=9, options=position)
    assert env.get_state() == state


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"num_snakes": 9}, "from 1 to 8"),
        ({"width": 3, "height": 3, "num_snakes": 5}, "places for 4"),
        ({"ruleset": "royal"}, "royale"),
        ({"num_agents": 2}, "num_snakes"),
        ({"max_cycles": 5}, "max_episode_steps"),
        ({"render_mode": "ascii"}, "render_mode"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        arena.parallel_env(**options)


def test_bad_actions_are_refused_and_change_nothing():
    env, envs = at_position()[0], arena.make_vec(2, num_snakes=2)
    for unstarted in (lambda: envs.step([[0, 0]] * 2), lambda: arena.parallel_env().step({})):
        with pytest.raises(ResetNeeded):
            unstarted()
    envs.reset(seed=0)
    state, states = env.get_state(), envs.get_states()
    for action in (-1, 4, 1.5, [1, 2], None):
        with pytest.raises(ValueError, match="snake_2"):
            env.step({"snake_0": 0, "snake_2": action})
        with pytest.raises(ValueError, match="action"):
            envs.step([[0, 0], [0, action]])
    for actions in ({"snake_0": 0, "snake_2": 0, "snake_7": 0}, [0, 0, 0]):
        with pytest.raises(ValueError, match="agent"):
            env.step(actions)
    assert (env.get_state(), envs.get_states()) == (state, states)
    env.step({"snake_0": np.array(1), "snake_2": [np.int8(2)]})
    assert env.board.headings[::2] == (RIGHT, DOWN)


def test_each_end_sets_one_flag_and_a_step_after_it_changes_nothing():
    env = at_position(max_episode_steps=1)[0]
    assert env.step({"snake_0": UP, "snake_2": UP})[2:4] == (
        {"snake_0": True, "snake_2": True},
        {"snake_0": False, "snake_2": False},
    )
    env.reset(options=POSITION)
    _, _, terminated, truncated, _ = env.step({"snake_0": UP, "snake_2": LEFT})
    assert not any(terminated.values()) and all(truncated.values()) and not env.agents
    with pytest.warns(UserWarning, match="call reset"):
        assert env.step({}) == ({}, {}, {}, {}, {})


def test_states_and_copies_play_on_alike(hidden_window):
    env = arena.parallel_env(ruleset="royale", shrink_every=2, food_chance=60, render_mode="human")
    env.reset(seed=3)
    env.render_mode = None
    play_out(env, turns=5)
    state, copies = env.get_state(), [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    future = play_out(env)
    assert [play_out(each) for each in copies] == [future, future]
    env.set_state(state)
    assert play_out(env) == future
    env.set_state(state, seed=1)
    assert env.board == state.board and play_out(env) != future
    with pytest.raises(ValueError, match="other rules"):
        arena.parallel_env().set_state(state)
    env.close()


def test_a_state_keeps_a_lone_heads_heading_and_a_late_turn():
    env = arena.parallel_env(num_snakes=1, food_chance=0, min_food=0)
    env.reset(options={"snakes": [{"body": [[5, 5]]}], "turn": 2**31 - 1})
    env.step({"snake_0": RIGHT})
    env.set_state(env.get_state())
    assert (env.board.headings, env.board.snakes[0].tolist()) == ((RIGHT,), [[6, 5]])


def test_simulating_agrees_with_stepping():
    envs = arena.make_vec(6, food_chance=60, action_type="relative")
    envs.reset(seed=0)
    states = pickle.loads(pickle.dumps(envs.get_states([5, 5, 0, 1, 2, 3])))
    actions = np.random.default_rng(0).integers(3, size=(6, 4))
    live = envs.get_states()
    after, *results = envs.simulate(states, actions, seeds=4)
    assert envs.get_states() == live
    envs.set_states(states, seeds=4)
    assert_same(envs.step(actions), (envs.observe(after), *results))
    assert envs.get_states() == after == arena.States([after[0], after[1:]])
    single = gym.make_vec("Snake-v0", 6)
    single.reset()
    for misuse in (lambda: single.observe(after), lambda: envs.observe(single.get_states())):
        with pytest.raises(ValueError, match="get_state"):
            misuse()
