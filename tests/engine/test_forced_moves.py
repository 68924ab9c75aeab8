"""`skip_forced`, wherever moves are counted or stored. test_kernel.py holds it to the rules."""

import gymnasium as gym
import numpy as np
import pytest
from support import RIGHT, assert_same, recorded, started

import snake_env
from snake_env import Ending, Replay, evaluate

SMALL = {"width": 4, "height": 4}
RING = "F#....\n##.##.\n##>>@."  # the food is walled off


def test_moves_that_are_forced_for_ever_still_pause():
    with pytest.warns(UserWarning):
        env = started(level=RING, starve_after=None, skip_forced=True)
    info = env.step(RIGHT)[4]
    assert info["ending"] == Ending.NONE
    assert 18 <= info["moves"] < 1000


@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
def test_a_time_limit_counts_steps(make):
    env = make("Snake-v0", width=2, height=9, skip_forced=True, max_episode_steps=1)
    assert not np.any(env.reset(seed=0, options={"snake": [[0, 1], [1, 1]]})[1]["moves"])
    _, _, terminated, truncated, info = env.step(np.zeros(env.action_space.shape, int))
    assert (bool(terminated), bool(truncated), np.sum(info["moves"])) == (False, True, 3)


def test_simulate_skips_as_step_does():
    envs = gym.make_vec("Snake-v0", 64, skip_forced=True, **SMALL)
    envs.reset(seed=0, options={"snake": [[1, 0], [2, 0], [3, 0]]})
    actions = np.arange(64) % 4
    _, *simulated = envs.simulate(envs.get_states(), actions)
    _, rewards, _, _, infos = envs.step(actions)
    assert infos["moves"].max() > 1
    assert_same((simulated[0], simulated[-1]["moves"]), (rewards, infos["moves"]))


@pytest.mark.parametrize("action_type", ["absolute", "relative"])
def test_a_replay_has_every_move(action_type):
    game = gym.make("Snake-v0", skip_forced=True, action_type=action_type, **SMALL)
    env = snake_env.RecordReplays(game)
    rng = np.random.default_rng(0)
    skipped = 0
    for seed in range(20):
        info, moves = env.reset(seed=seed)[1], 0
        while not info["ending"]:
            info = env.step((rng.random(env.action_space.n) + info["action_mask"]).argmax())[4]
            moves += info["moves"]
            skipped += info["moves"] - 1
        env.replay().save("game.json")
        replay = Replay.load("game.json")
        assert len(replay.moves) == moves
        assert replay[-1].snake.tolist() == env.unwrapped.board.snake.tolist()
        assert replay[-1].ending == info["ending"]
    assert skipped > 50


@pytest.mark.parametrize("player", ["search", "ppo-muon"])
def test_a_careful_player_plays_the_same_games_with_it(player):
    plain, skipping = (
        evaluate(player, 10, width=6, height=6, skip_forced=skips, keep_worst=10)
        for skips in (False, True)
    )
    assert [game.steps for game in skipping.games] == [game.steps for game in plain.games]
    assert [replay.moves for replay in skipping.worst] == [replay.moves for replay in plain.worst]


@pytest.mark.parametrize("side", [7, 8])
@pytest.mark.parametrize("player", ["cycle", "planner", "champion"])
def test_those_that_cannot_lose_keep_their_routes_through_it(player, side):
    assert evaluate(player, 10, width=side, height=side, skip_forced=True).win_rate.mean == 1


def test_a_replay_of_a_game_without_the_new_options_does_not_name_them():
    assert not {"skip_forced", "reward_starve"} & recorded(**SMALL).options.keys()


def test_the_planner_keeps_its_route_among_obstacles():
    assert evaluate("planner", 5, level="pillars", skip_forced=True).win_rate.mean == 1
