"""Many games behind Stable-Baselines3's VecEnv API."""

import time
from collections.abc import Sequence
from typing import Any, Unpack

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode
from numpy.typing import ArrayLike
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices

from snake_env.api.env import Members, Settings
from snake_env.api.games import Games
from snake_env.api.vector import Step
from snake_env.api.wrapping import VectorWrappers
from snake_env.base import checks
from snake_env.engine import levels
from snake_env.engine.base_engine import Info
from snake_env.render.modes import Display
from snake_env.rules import Options
from snake_env.sb3.same_step import wrapped_for_same_step
from snake_env.vector import SnakeVectorEnv


class MonitoredVecEnv(VecEnv):
    """It shows its games, and reports each episode as a `Monitor` does. The arena's is one too."""

    display: Display
    _games: Games

    def __init__(self, rows: int, observation_space: gym.Space, action_space: gym.Space) -> None:
        super().__init__(rows, observation_space, action_space)
        self.actions = np.empty(0)
        self.returns = np.zeros(rows)
        self.lengths = np.zeros(rows, np.int64)
        self._began = time.time()

    def step_async(self, actions: np.ndarray) -> None:
        self.actions = actions

    def env_is_wrapped(
        self, wrapper_class: type[gym.Wrapper], indices: VecEnvIndices = None
    ) -> list[bool]:
        return [issubclass(Monitor, wrapper_class) for _ in self._get_indices(indices)]

    def get_images(self) -> Sequence[np.ndarray | None]:
        return [self.display.picture(board) for board in self._games.boards()]

    def render(self, mode: str | None = None) -> Any:
        """A picture has all the games, and a window or a text the first."""
        if mode in (None, self.render_mode) and self.render_mode in ("human", "ansi"):
            return self.display.render(self._games, 0)
        return super().render(mode)

    def episode_of(self, row: int) -> Info:
        elapsed = round(time.time() - self._began, 6)
        return {"r": round(self.returns.item(row), 6), "l": self.lengths.item(row), "t": elapsed}


class SnakeVecEnv(Settings, MonitoredVecEnv):
    """Behaves as a DummyVecEnv of monitored `Snake-v0` envs does, without the loop over envs."""

    def __init__(
        self,
        batch: SnakeVectorEnv,
        wrappers: VectorWrappers | None,
        display: Display,
        spec: EnvSpec,
    ) -> None:
        self.rules = batch.rules
        self.display = display
        self._games = batch.games
        self._batch: Any = wrapped_for_same_step(batch, wrappers)
        self._is_wrapped = self._batch is not batch
        self._wrapped_masks = np.empty(0)  # the latest that came through the wrappers
        self.envs = Members("snake_env.env:SnakeEnv", batch.games, display)
        self.envs.spec = spec
        spaces = self.envs[0].observation_space, self.envs[0].action_space
        if self._is_wrapped:
            spaces = self._batch.single_observation_space, self._batch.single_action_space
        super().__init__(batch.num_envs, *spaces)
        self.metadata: Info = display.metadata

    def reset(self) -> np.ndarray:
        for options in self._options:
            levels.requested_position(self.rules, options)  # all are checked before any game begins
        observations, infos = self._batch.reset(seed=self._seeds)
        for i, options in enumerate(self._options):
            if options:
                seeds = [self._games.engine.get_state(i).seed] * self.num_envs
                options = {**options, "reset_mask": self._games.all == i}
                observations, fresh = self._batch.reset(seed=seeds, options=options)
                for key, column in infos.items():
                    column[i] = fresh[key][i]
        self.envs.note_seeds(range(self.num_envs), self._seeds)
        self._reset_seeds()
        self._reset_options()
        self.returns[:] = self.lengths[:] = 0
        self.reset_infos = _by_game(infos, slice(None))
        self._wrapped_masks = infos["action_mask"].copy()
        self.display.show_if_human(self._games)
        return observations

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[Info]]:
        observations, rewards, terminated, truncated, columns = self._step_all()
        self.display.show_if_human(self._games)
        self.returns += rewards
        self.lengths += 1
        infos = _by_game(columns | {"TimeLimit.truncated": truncated & ~terminated}, slice(None))
        dones = terminated | truncated
        restarted = columns.get("_final_obs", False)
        if np.any(restarted):
            self._note_restarts(columns, infos)
        if (waiting := dones & np.logical_not(restarted)).any():  # no wrappers, or one ended them
            ended = np.flatnonzero(waiting).tolist()
            lasts = observations[ended]
            observations[ended], fresh = self._restart(waiting)
            for i, last, info in zip(ended, lasts, fresh, strict=True):
                infos[i]["terminal_observation"] = last
                self.reset_infos[i] = info
        for i in np.flatnonzero(dones).tolist():
            infos[i]["episode"] = self.episode_of(i)
        self.returns[dones] = self.lengths[dones] = 0
        return observations, rewards.astype(np.float32), dones, infos

    def action_masks(self) -> np.ndarray:
        """Int8 (n_envs, actions): 1 for each action that does not kill at once."""
        masks = self._games.report(self._games.all).action_mask
        return self._wrapped_masks.copy() if self._is_wrapped else masks

    def set_level_weights(self, weights: ArrayLike | None) -> None:
        """From the next episode on, draw levels in these proportions; with None, evenly."""
        self.envs[0].set_level_weights(weights)

    def close(self) -> None:
        self.display.close()
        self._batch.close()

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
            return list(self.action_masks()[chosen])
        if method_name == "set_level_weights" and len(chosen) < self.num_envs:
            raise ValueError("the games of a batch share their level weights: give no indices")
        results = [method(*args, **kwargs) for method in self.get_attr(method_name, indices)]
        if method_name == "reset":
            self.returns[chosen] = self.lengths[chosen] = 0
        return results

    def _draw_next_seeds_from(self, generator: np.random.Generator) -> None:
        self._games.draw_next_seeds_from(generator, range(self.num_envs))

    def _step_all(self) -> Step:
        if self._is_wrapped:
            step = self._batch.step(self.actions)
            self._wrapped_masks = step[4]["action_mask"].copy()
            return step
        games = self._games  # the same, without what only Gymnasium asks for
        observations, rewards, report = games.step(self.actions)
        infos = games.engine.infos(games.all, report)
        return observations, rewards, report.terminated, report.truncated, infos

    def _note_restarts(self, columns: Info, infos: list[Info]) -> None:
        """Gymnasium's infos are of the new games, and SB3's of those that ended."""
        rows = np.flatnonzero(columns["_final_obs"])
        lasts, firsts = _by_game(columns["final_info"], rows), _by_game(columns, rows)
        for i, last, first in zip(rows.tolist(), lasts, firsts, strict=True):
            infos[i] |= last | {"terminal_observation": columns["final_obs"][i]}
            self.reset_infos[i] = first

    def _restart(self, dones: np.ndarray) -> tuple[np.ndarray, list[Info]]:
        """Return the new games' observations and infos."""
        if self._is_wrapped:
            observations, infos = self._batch.reset(options={"reset_mask": dones.copy()})
            self._wrapped_masks[dones] = infos["action_mask"][dones]
            return observations[dones], _by_game(infos, dones)
        ended = np.flatnonzero(dones)
        self._games.reset(ended)
        observations, infos = self._games.observe(ended)
        return observations, _by_game(infos, slice(None))


def _by_game(columns: Info, rows: slice | np.ndarray) -> list[Info]:
    """SB3 wants a dict for each game, where Gymnasium has an array for each key."""
    infos: list[Info] = [{} for _ in columns["score"][rows]]
    for key, column in columns.items():
        if isinstance(column, np.ndarray) and not key.startswith(("_", "final_obs")):
            values = column[rows].tolist() if column.ndim == 1 else column[rows]
            for info, value in zip(infos, values, strict=True):
                info[key] = value
    return infos


def make_vec_env(
    n_envs: int = 1,
    *,
    seed: int | None = None,
    render_mode: str | None = "rgb_array",
    render_size: int | None = None,
    max_episode_steps: int | None = None,
    num_threads: int = 1,
    vector_wrappers: VectorWrappers | None = None,
    **options: Unpack[Options],
) -> SnakeVecEnv:
    """Make `n_envs` games for Stable-Baselines3, as its own `make_vec_env("Snake-v0")` does.

    Each of `vector_wrappers` is called with the batch. It restarts games in the step that ends
    them, as with `autoreset_mode="SameStep"`.
    """
    batch = SnakeVectorEnv(
        n_envs,
        autoreset_mode=AutoresetMode.SAME_STEP,
        max_episode_steps=max_episode_steps,
        num_threads=num_threads,
        **options,
    )
    display = Display(batch.rules, render_mode, render_size)
    limit = None if max_episode_steps == -1 else max_episode_steps
    spec = EnvSpec("Snake-v0", "snake_env.env:SnakeEnv", max_episode_steps=limit)
    spec.kwargs = {"render_mode": render_mode, **options}
    venv = SnakeVecEnv(batch, vector_wrappers, display, spec)
    if seed is not None:
        seed = checks.whole_number("seed", seed, 0)
        venv.envs.seed_action_spaces(seed)
    venv.seed(seed)
    return venv
