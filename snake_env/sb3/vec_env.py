"""Many games behind Stable-Baselines3's VecEnv API."""

import time
from collections.abc import Sequence
from typing import Any, Unpack

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec
from numpy.typing import ArrayLike
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices

from snake_env.api.env import Settings
from snake_env.api.games import Games
from snake_env.api.members import Members
from snake_env.base import checks
from snake_env.engine import levels
from snake_env.engine.base_engine import Info
from snake_env.engine.batch import Report
from snake_env.engine.engine import Engine
from snake_env.render.modes import Display
from snake_env.rules import Options, make_rules


class SnakeVecEnv(Settings, VecEnv):
    """Behaves as a DummyVecEnv of monitored `Snake-v0` envs does, without the loop over envs."""

    def __init__(self, games: Games[Engine], display: Display, spec: EnvSpec) -> None:
        self.rules = games.engine.rules
        self.display = display
        self._games = games
        self.envs = Members("snake_env.env:SnakeEnv", games, display)
        self.envs.spec = spec
        first = self.envs[0]
        super().__init__(games.count, first.observation_space, first.action_space)
        self.metadata: Info = display.metadata
        self._actions = np.empty(0)
        self._returns = np.zeros(self.num_envs)
        self._lengths = np.zeros(self.num_envs, np.int64)
        self._began = time.time()

    def reset(self) -> np.ndarray:
        games = self._games
        starts = [levels.requested_position(self.rules, options) for options in self._options]
        games.reset(games.all, self._seeds)
        for i, start in enumerate(starts):
            if start is not None:
                games.reset(games.all[i : i + 1], [games.engine.get_state(i).seed], start)
        self.envs.note_seeds(range(self.num_envs), self._seeds)
        self._reset_seeds()
        self._reset_options()
        self._returns[:] = self._lengths[:] = 0
        self.reset_infos = self._infos(games.report(games.all), games.all)
        self.display.show_if_human(games)
        return games.standing(games.all)[0]

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[Info]]:
        observations, rewards, report = self._games.step(self._actions)
        self.display.show_if_human(self._games)
        self._returns += rewards
        self._lengths += 1
        infos = self._infos(report, self._games.all)
        cut_short = report.truncated & ~report.terminated
        for info, is_cut in zip(infos, cut_short.tolist(), strict=True):
            info["TimeLimit.truncated"] = is_cut
        dones = report.ended
        if dones.any():
            self._restart(np.flatnonzero(dones), observations, report, infos)
        return observations, rewards.astype(np.float32), dones, infos

    def action_masks(self) -> np.ndarray:
        """Int8 (n_envs, actions): 1 for each action that does not kill at once."""
        return self._games.report(self._games.all).action_mask

    def set_level_weights(self, weights: ArrayLike | None) -> None:
        """From the next episode on, draw levels in these proportions; with None, evenly."""
        self.envs[0].set_level_weights(weights)

    def get_images(self) -> Sequence[np.ndarray | None]:
        return [self.display.picture(board) for board in self._games.boards()]

    def render(self, mode: str | None = None) -> Any:
        if mode in (None, self.render_mode) and self.render_mode in ("human", "ansi"):
            return self.display.render(self._games, 0)
        return super().render(mode)

    def close(self) -> None:
        self.display.close()
        self._games.close()

    def has_attr(self, attr_name: str) -> bool:
        return attr_name in dir(self.envs[0])  # without reading it: `board` needs a game

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        if attr_name == "render_mode":  # SB3 asks on making a batch; that need make no members
            return [self.render_mode for _ in self._get_indices(indices)]
        return [getattr(self.envs[i], attr_name) for i in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: object, indices: VecEnvIndices = None) -> None:
        for i in self._get_indices(indices):
            setattr(self.envs[i], attr_name, value)

    def env_method(
        self, method_name: str, *args: object, indices: VecEnvIndices = None, **kwargs: object
    ) -> list[Any]:
        everyone = self._games.all
        chosen = everyone if indices is None else everyone[list(self._get_indices(indices))]
        if method_name == "action_masks":  # MaskablePPO asks on every step
            return list(self._games.report(chosen).action_mask)
        if method_name == "set_level_weights" and len(chosen) < self.num_envs:
            raise ValueError("the games of a batch share their level weights: give no indices")
        results = [method(*args, **kwargs) for method in self.get_attr(method_name, indices)]
        if method_name == "reset":
            self._returns[chosen] = self._lengths[chosen] = 0
        return results

    def env_is_wrapped(
        self, wrapper_class: type[gym.Wrapper], indices: VecEnvIndices = None
    ) -> list[bool]:
        is_monitor = issubclass(Monitor, wrapper_class)  # we report `episode` as it does
        return [is_monitor for _ in self._get_indices(indices)]

    def _draw_next_seeds_from(self, generator: np.random.Generator) -> None:
        self._games.draw_next_seeds_from(generator, range(self.num_envs))

    def _infos(self, report: Report, which: np.ndarray) -> list[Info]:
        columns = report.score, report.length, report.ending, report.is_success
        masks = report.action_mask.copy()  # a restart writes over the report
        rows = zip(*(column.tolist() for column in columns), masks, strict=True)
        infos = [
            {"score": score, "length": size, "ending": end, "is_success": won, "action_mask": mask}
            for score, size, end, won, mask in rows
        ]
        if self.rules.levels:
            for info, level in zip(
                infos, self._games.engine.infos(which, report)["level"].tolist(), strict=True
            ):
                info["level"] = level
        return infos

    def _restart(
        self, ended: np.ndarray, observations: np.ndarray, report: Report, infos: list[Info]
    ) -> None:
        elapsed = round(time.time() - self._began, 6)
        for i, last in zip(ended.tolist(), observations[ended], strict=True):
            total = round(float(self._returns[i]), 6)
            infos[i]["episode"] = {"r": total, "l": int(self._lengths[i]), "t": elapsed}
            infos[i]["terminal_observation"] = last
        self._returns[ended] = self._lengths[ended] = 0
        self._games.restart(self._games.all, ended, observations, report)
        fresh = self._infos(Report(*[column[ended] for column in report]), ended)
        for i, info in zip(ended.tolist(), fresh, strict=True):
            self.reset_infos[i] = info


def make_vec_env(
    n_envs: int = 1,
    *,
    seed: int | None = None,
    render_mode: str | None = "rgb_array",
    render_size: int | None = None,
    max_episode_steps: int | None = None,
    num_threads: int = 1,
    **options: Unpack[Options],
) -> SnakeVecEnv:
    """Make `n_envs` games for Stable-Baselines3, as its own `make_vec_env("Snake-v0")` does."""
    rules = make_rules(**options)
    display = Display(rules, render_mode, render_size)
    games = Games(Engine(rules, n_envs, max_episode_steps), num_threads)
    limit = None if max_episode_steps == -1 else max_episode_steps
    spec = EnvSpec("Snake-v0", "snake_env.env:SnakeEnv", max_episode_steps=limit)
    spec.kwargs = {"render_mode": render_mode, **options}
    levels.warn_of_flaws(rules)
    venv = SnakeVecEnv(games, display, spec)
    if seed is not None:
        seed = checks.whole_number("seed", seed, 0)
        venv.envs.seed_action_spaces(seed)
    venv.seed(seed)
    return venv
