"""Other people's libraries, training on the arena."""

import gymnasium as gym
import numpy as np
import pytest
import supersuit
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecMonitor
from support import DOWN, LEFT, RIGHT, UP
from tensordict.nn import TensorDictModule
from torchrl.envs import PettingZooWrapper
from torchrl.modules import MaskedCategorical, ProbabilisticActor

from snake_env import arena

SMALL = {"width": 7, "height": 7, "obs_type": "egocentric", "view_radius": 1}
torch.set_num_threads(1)


def test_a_seat_has_its_own_episode_and_then_waits_for_its_game():
    venv = arena.sb3.make_vec_env(2, num_snakes=3, reward_step=0.25, max_episode_steps=3)
    venv.set_options({"snakes": [{"body": [[0, y]] * 3} for y in (0, 5, 10)]})
    assert venv.reset().shape == (6, 6, 11, 11)
    seen, rewards, dones, infos = venv.step(np.array([LEFT, RIGHT, RIGHT, LEFT, LEFT, RIGHT]))
    assert rewards.tolist() == [-0.75, 0.25, 0.25, -0.75, -0.75, 1.25]
    assert dones.tolist() == [True, False, False, True, True, True]
    assert [info.get("is_success") for info in infos] == [False, None, None, False, False, True]
    assert seen.any(axis=(1, 2, 3)).tolist() == [False, True, True, True, True, True]
    assert venv.action_masks().sum(axis=1).tolist() == [1, 3, 2, 4, 4, 4]
    _, rewards, dones, _ = venv.step(np.array([UP, RIGHT, RIGHT, DOWN, DOWN, DOWN]))
    assert (rewards[0], dones[:3].any()) == (0, False)
    seen, _, dones, infos = venv.step(np.full(6, RIGHT))
    assert dones[:3].tolist() == [False, True, True] and seen[:3].any(axis=(1, 2, 3)).all()
    assert "episode" not in infos[0] and infos[1]["TimeLimit.truncated"]
    assert (infos[1]["episode"]["r"], infos[1]["episode"]["l"]) == (0.75, 3)
    assert infos[1]["terminal_observation"][1, 5, 3] > 0  # its head


def test_a_monitor_counts_each_snakes_episode_once_and_the_games_can_be_drawn(hidden_window):
    venv = VecMonitor(arena.sb3.make_vec_env(4, num_snakes=3, seed=0, **SMALL))
    venv.reset()
    ends = 0
    for actions in np.random.default_rng(0).integers(4, size=(50, 12)):
        ends += sum("cause" in info for info in venv.step(actions)[3])
    assert venv.episode_count == ends > 50
    assert venv.render().shape[2] == 3
    for mode in ("human", "ansi"):
        venv = arena.sb3.make_vec_env(2, render_mode=mode)
        venv.reset()
        assert ("A" in (venv.render() or "")) == (mode == "ansi")
        venv.close()


def test_maskable_ppo_learns_on_every_seat():
    """It is paid to eat, and its return rises from about 1.4 to 3."""
    options = SMALL | {"num_snakes": 2, "action_type": "relative", "reward_food": 1.0}
    venv = arena.sb3.make_vec_env(32, seed=0, max_episode_steps=30, **options)
    settings = {"n_steps": 32, "batch_size": 512, "n_epochs": 4, "learning_rate": 0.005}
    model = MaskablePPO("MlpPolicy", venv, gamma=0.9, seed=0, **settings)
    before = evaluate_policy(model, venv, 256, deterministic=False)[0]
    model.learn(20_000)
    after = evaluate_policy(model, venv, 256, deterministic=False)[0]
    assert after > before + 0.4


def test_supersuits_copies_play_games_of_their_own_and_ppo_learns_on_them():
    env = arena.parallel_env(num_snakes=3, action_type="relative", reward_step=0.1, **SMALL)
    env.reset(seed=0)
    env = supersuit.pettingzoo_env_to_vec_env_v1(supersuit.black_death_v3(env))
    venv = supersuit.concat_vec_envs_v1(env, 8, base_class="stable_baselines3")
    assert len(np.unique(venv.reset().reshape(8, -1), axis=0)) > 4
    torch.manual_seed(0)
    model = PPO("MlpPolicy", venv, n_steps=32, batch_size=256, learning_rate=0.005, gamma=0.8)

    def share_of_safe_moves():
        envs = arena.make_vec(200, num_snakes=3, action_type="relative", **SMALL)
        envs.reset(seed=0)
        seen, *_, infos = envs.step(np.zeros((200, 3), int))
        actions = model.predict(seen.reshape(600, -1))[0]
        is_safe = infos["action_mask"].reshape(600, 3)[np.arange(600), actions]
        return is_safe[infos["length"].ravel() > 0].mean()

    before = share_of_safe_moves()
    model.learn(6000)
    assert share_of_safe_moves() > before + 0.05


@pytest.mark.filterwarnings("ignore:PettingZoo in TorchRL is tested")
def test_torchrl_plays_to_the_end_and_trains_with_masks_and_the_state():
    from torchrl.envs.utils import check_env_specs
    from torchrl.objectives import ClipPPOLoss

    torch.manual_seed(0)
    game = arena.parallel_env(num_snakes=3, ruleset="constrictor", **SMALL)  # all get trapped
    env = PettingZooWrapper(game, use_mask=True, return_state=True, done_on_any=False, seed=0)
    check_env_specs(env)
    assert env.rollout(150, break_when_any_done=False)["next", "done"].sum() >= 5

    network = torch.nn.Linear(game.observation_space("snake_0").shape[0], 4)
    actor = ProbabilisticActor(
        TensorDictModule(network, [("snake", "observation")], [("snake", "logits")]),
        in_keys={"logits": ("snake", "logits"), "mask": ("snake", "action_mask")},
        out_keys=[("snake", "action")],
        distribution_class=MaskedCategorical,
        return_log_prob=True,
    )
    value = torch.nn.Linear(gym.spaces.flatdim(game.state_space), 3)
    critic = TensorDictModule(
        lambda state: value(state.flatten(-3) / 255)[..., None], ["state"], [("snake", "value")]
    )
    with torch.no_grad():
        steps = env.rollout(60, actor, break_when_any_done=False)
    loss = ClipPPOLoss(actor, critic, functional=False)
    loss.set_keys(action=("snake", "action"), value=("snake", "value"), reward=("snake", "reward"))
    loss.set_keys(done=("snake", "done"), terminated=("snake", "terminated"))
    with torch.no_grad():
        loss.value_estimator(steps)
    optimizer = torch.optim.Adam([*network.parameters(), *value.parameters()], 0.003)
    totals = []
    for _ in range(10):
        losses = loss(steps.detach())
        total = losses["loss_objective"] + losses["loss_critic"]
        optimizer.zero_grad()
        total.backward()
        optimizer.step()
        totals.append(total.item())
    assert totals[-1] < totals[0]
