"""Scoring policies that take a whole batch, and scoring under vector wrappers."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.wrappers import FrameStackObservation
from scipy import stats
from support import cli

from snake_env import evaluate
from snake_env.wrappers import FrameStack, RandomSymmetry, StickyActions

GAME = {"width": 6, "height": 6, "obs_type": "features", "action_type": "relative"}


def games(result):
    return [(game.seed, game.score, game.steps, game.ending) for game in result.games]


class Counting:
    """It has a memory: the sum of all that it has seen in the episode."""

    def reset(self, done):
        self.sums = np.where(done, 0, getattr(self, "sums", 0) if not done.all() else 0)

    def __call__(self, observations, masks):
        self.sums += observations.reshape(len(masks), -1).sum(axis=1).astype(int)
        return (2 * masks + (np.arange(3) == self.sums[:, None] % 3)).argmax(axis=1)


class CountingAlone:
    def reset(self):
        self.many = Counting()
        self.many.reset(np.ones(1, bool))

    def predict(self, observation, action_masks):
        return self.many(observation[None], action_masks[None])[0]


@pytest.mark.parametrize("skip_forced", [False, True])
@pytest.mark.parametrize("workers", [1, 2])
def test_a_batched_policy_with_a_memory_plays_the_games_of_one_at_a_time(workers, skip_forced):
    how = GAME | {"skip_forced": skip_forced, "keep_worst": 3}
    together = evaluate(Counting(), 40, 7, batched=True, workers=workers, **how)
    alone = evaluate(CountingAlone(), 40, 7, **how)
    assert games(together) == games(alone)
    assert [each.moves for each in together.worst] == [each.moves for each in alone.worst]


def test_vector_wrappers_give_the_games_of_their_twins_for_one_game():
    stacked = {"vector_wrappers": [lambda envs: FrameStack(envs, 3)], **GAME}
    twin = evaluate(CountingAlone(), 20, wrappers=[lambda e: FrameStackObservation(e, 3)], **GAME)
    assert games(evaluate(Counting(), 20, batched=True, **stacked)) == games(twin)
    assert games(evaluate(CountingAlone(), 20, **stacked)) == games(twin)
    assert games(evaluate(CountingAlone(), 20, **GAME)) != games(twin)


def test_a_replay_has_the_moves_that_were_really_made():
    slippery = [RandomSymmetry, lambda envs: StickyActions(envs, 0.2)]
    result = evaluate("ppo-muon", 20, vector_wrappers=slippery, keep_worst=20)
    assert result.win_rate.mean == 0
    assert sorted(replay[-1].score for replay in result.worst) == sorted(
        game.score for game in result.games
    )


def test_sampled_actions_follow_the_logits_and_each_games_seed():
    def policy(observations, masks):
        return np.log(np.tile([0.5, 0.3, 0.2], (len(masks), 1)))

    how = {"batched": True, "sample": True, "max_episode_steps": 1, "keep_worst": 1000, **GAME}
    first_moves = [replay.moves for replay in evaluate(policy, 1000, **how).worst]
    counts = [first_moves.count(letter) for letter in "RUD"]
    assert stats.chisquare(counts, [500, 300, 200]).pvalue > 0.001
    sampled = games(evaluate("ppo-muon", 6, sample=True, width=6, height=6))
    assert games(evaluate("ppo-muon", 2, 4, sample=True, width=6, height=6)) == sampled[4:]
    assert games(evaluate("ppo-muon", 6, width=6, height=6)) != sampled


def test_an_id_sets_the_game_and_options_beside_it_win():
    by_id = evaluate("greedy", 5, env="Snake-Scatter-v0", num_levels=2)
    options = gym.spec("Snake-Scatter-v0").kwargs | {"num_levels": 2}
    assert games(by_id) == games(evaluate("greedy", 5, **options))
    assert "scatter" in cli("eval", "greedy", "--env", "Snake-Scatter-v0", "--json").stdout


@pytest.mark.parametrize(
    ("player", "how", "reason"),
    [
        ("greedy", {"batched": True}, "function of observations"),
        ("greedy", {"sample": True}, "no probabilities"),
        ("greedy", {"env": "CartPole-v1"}, "CartPole"),
        ("greedy", {"vector_wrappers": [RandomSymmetry]}, "does not turn"),
        ("greedy", {"vector_wrappers": [lambda envs: None]}, "must return a wrapper"),
        (Counting(), {"batched": True, "sample": True}, "must return logits"),
        (lambda _, masks: masks * np.nan, {"batched": True}, "NaN"),
        (lambda _, masks: 0, {"batched": True}, "action"),
    ],
)
def test_mistakes_are_named(player, how, reason):
    with pytest.raises(ValueError, match=reason):
        evaluate(player, 3, **GAME | how)
