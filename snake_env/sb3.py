"""For Stable-Baselines3: the batched engine as a VecEnv, and a network for `grid`."""

import time
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from snake_env import checks, positions
from snake_env.display import Display
from snake_env.extras import needs_extra
from snake_env.game import Games
from snake_env.kernel import Report
from snake_env.rules import make_rules

with needs_extra("train"):
    import torch
    from stable_baselines3.common.monitor import Monitor
    from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
    from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices

__all__ = ["GridCNN", "make_vec_env"]


class SnakeVecEnv(VecEnv):
    """Behaves as a DummyVecEnv of monitored `Snake-v0` envs does, without the loop over envs."""

    def __init__(
        self,
        n_envs: int,
        *,
        render_mode: str | None = None,
        render_size: int | None = None,
        max_episode_steps: int | None = None,
        num_threads: int = 1,
        **options: Any,
    ) -> None:
        self.rules = make_rules(**options)
        self._display = Display(self.rules, render_mode, render_size)
        self._games = Games(self.rules, n_envs, max_episode_steps, num_threads)
        self.render_mode = render_mode
        super().__init__(self._games.count, *self._games.spaces())
        self.metadata: dict[str, Any] = self._display.metadata
        self._actions: Any = None
        self._returns = np.zeros(self.num_envs)
        self._lengths = np.zeros(self.num_envs, np.int64)
        self._began = time.time()

    def reset(self) -> np.ndarray:
        games = self._games
        starts = [positions.requested_position(self.rules, options) for options in self._options]
        for i, start in enumerate(starts):
            games.reset(games.all[i : i + 1], self._seeds[i : i + 1], start)
        self._reset_seeds()
        self._reset_options()
        self._returns[:] = self._lengths[:] = 0
        self.reset_infos = _infos(games.report(games.all))
        self._display.show_if_human(games)
        return games.observe(games.all)

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        games = self._games
        observations, rewards, report = games.step(self._actions)
        self._display.show_if_human(games)
        self._returns += rewards
        self._lengths += 1
        infos = _infos(report)
        for info, cut in zip(infos, (report.truncated & ~report.terminated).tolist(), strict=True):
            info["TimeLimit.truncated"] = cut
        dones = report.terminated | report.truncated
        ended = np.flatnonzero(dones)
        if len(ended):
            games.reset(ended)
            elapsed = round(time.time() - self._began, 6)
            fresh = _infos(games.report(ended))
            for i, last, first in zip(ended.tolist(), observations[ended], fresh, strict=True):
                total, length = round(float(self._returns[i]), 6), int(self._lengths[i])
                infos[i]["episode"] = {"r": total, "l": length, "t": elapsed}
                infos[i]["terminal_observation"] = last
                self.reset_infos[i] = first
            observations[ended] = games.observe(ended)
            self._returns[ended] = self._lengths[ended] = 0
        return observations, rewards.astype(np.float32), dones, infos

    def action_masks(self) -> np.ndarray:
        """Int8 (n_envs, actions): 1 for each action that does not kill at once."""
        return self._games.report(self._games.all).action_mask

    def get_images(self) -> Sequence[np.ndarray | None]:
        return [self._display.picture(self._games.board(i)) for i in range(self.num_envs)]

    def render(self, mode: str | None = None) -> Any:
        if (mode or self.render_mode) == self.render_mode in ("human", "ansi"):
            return self._display.render(self._games.board(0))
        return super().render(mode)

    def close(self) -> None:
        self._display.close()
        self._games.close()

    def has_attr(self, attr_name: str) -> bool:
        return attr_name == "board" or hasattr(self, attr_name)

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        if attr_name == "board":
            return [self._games.board(i) for i in self._chosen(indices)]
        return [getattr(self, attr_name) for _ in self._chosen(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise AttributeError(
            f"can't set {attr_name!r}: the games share one engine whose options are fixed; "
            "pass options to make_vec_env"
        )

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        chosen = self._chosen(indices)
        if method_name == "action_masks":
            return list(self._games.report(chosen).action_mask)
        if method_name == "get_state":
            return [self._games.get_state(i) for i in chosen.tolist()]
        raise AttributeError(f"no env method {method_name!r}; there are action_masks and get_state")

    def env_is_wrapped(
        self, wrapper_class: type[gym.Wrapper], indices: VecEnvIndices = None
    ) -> list[bool]:
        return [wrapper_class is Monitor for _ in self._chosen(indices)]  # we report `episode`

    def _chosen(self, indices: VecEnvIndices) -> np.ndarray:
        everyone = self._games.all
        return everyone if indices is None else everyone[list(self._get_indices(indices))]


def make_vec_env(n_envs: int = 1, *, seed: int | None = None, **options: Any) -> SnakeVecEnv:
    """Make `n_envs` games for Stable-Baselines3. Takes the options of `gym.make_vec`."""
    venv = SnakeVecEnv(n_envs, **options)
    if seed is not None:
        venv.seed(checks.whole_number("seed", seed, 0))
    return venv


class GridCNN(BaseFeaturesExtractor):
    """A features extractor for `grid` that takes any board. SB3's own needs 36x36 pictures."""

    def __init__(self, space: gym.spaces.Box, features_dim: int = 128, channels: int = 16) -> None:
        if len(space.shape) != 3 or space.shape[0] != 4:
            raise ValueError(f"GridCNN needs obs_type='grid', not observations of {space.shape}")
        super().__init__(space, features_dim)
        nn = torch.nn
        height, width = (min(side, 12) for side in space.shape[1:])  # pool larger boards to this
        shrinks = (height, width) != space.shape[1:]
        self.layers = nn.Sequential(
            nn.Conv2d(4, channels, 3),
            nn.ReLU(),
            nn.Conv2d(channels, channels, 3, padding=1),
            nn.ReLU(),
            nn.AdaptiveMaxPool2d((height, width)) if shrinks else nn.Identity(),
            nn.Flatten(),
            nn.Linear(channels * height * width, features_dim),
            nn.ReLU(),
        )

    def forward(self, grids: torch.Tensor) -> torch.Tensor:
        walled = torch.nn.functional.pad(grids, (1, 1, 1, 1))
        walled[:, 3] = torch.nn.functional.pad(grids[:, 3], (1, 1, 1, 1), value=1)
        return self.layers(walled)


def _infos(report: Report) -> list[dict[str, Any]]:
    columns = report.score, report.length, report.ending, report.is_success
    rows = zip(*(column.tolist() for column in columns), report.action_mask, strict=True)
    return [
        {"score": score, "length": length, "ending": ending, "is_success": won, "action_mask": mask}
        for score, length, ending, won, mask in rows
    ]
