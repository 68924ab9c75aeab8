"""Every seat of many arena games behind Stable-Baselines3's VecEnv API, for one shared policy."""

from typing import Any, Unpack

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode

from snake_env.arena.engine import observations as views
from snake_env.arena.rules.options import Options
from snake_env.arena.vector import ArenaVectorEnv, make_vec
from snake_env.base.extras import needs_extra
from snake_env.engine.base_engine import Info

with needs_extra("train"):
    from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices

    from snake_env.sb3.vec_env import MonitoredVecEnv


class ArenaVecEnv(MonitoredVecEnv):
    """Row `game * num_snakes + seat` is one snake. Its episode ends when it is out, or has won.

    A seat whose snake is out waits for its game to end. Meanwhile it sees zeros, gets 0, and has
    one action in its mask, so nothing is learned from it. The next game's first
    observation then comes with no second `done`.
    """

    def __init__(self, batch: ArenaVectorEnv) -> None:
        self.batch = batch
        self.rules = batch.rules
        self.render_mode = batch.render_mode
        self.display = batch.display
        self._games = batch.games
        self._seats = self.rules.num_snakes
        rows = batch.num_envs * self._seats
        super().__init__(rows, views.space_of(self.rules), spaces.Discrete(self.rules.num_actions))
        self._is_waiting = np.zeros(rows, np.bool_)

    def reset(self) -> np.ndarray:
        """Game `i` gets the seed of row 0, plus `i`."""
        if any(options != self._options[0] for options in self._options):
            raise ValueError("the seats of a batch share their options: give one dict for all")
        observations, infos = self.batch.reset(seed=self._seeds[0], options=self._options[0])
        self._reset_seeds()
        self._reset_options()
        self.returns[:] = self.lengths[:] = 0
        self._is_waiting = _by_row(infos["length"]) == 0
        return self._seen(observations)

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[Info]]:
        actions = np.asarray(self.actions)
        if actions.shape != (self.num_envs,):
            raise ValueError(f"expected {self.num_envs} actions, one a seat, not {actions.shape}")
        observations, *results, columns = self.batch.step(actions.reshape(-1, self._seats))
        is_over = (results[1] | results[2]).all(axis=1)
        rewards, terminated, truncated = map(_by_row, results)
        self.returns += rewards
        self.lengths += ~self._is_waiting
        dones = (terminated | truncated) & ~self._is_waiting
        infos = self._infos(columns, dones, truncated)
        last = self._seen(observations)
        for row in np.flatnonzero(dones).tolist():
            infos[row]["terminal_observation"] = last[row].copy()
        self.returns[dones] = self.lengths[dones] = 0
        self._is_waiting = terminated & ~is_over.repeat(self._seats)
        if is_over.any():
            observations = self.batch.reset(options={"reset_mask": is_over})[0]
        return self._seen(observations), rewards.astype(np.float32), dones, infos

    def action_masks(self) -> np.ndarray:
        """Int8 (rows, actions), as `MaskablePPO` asks for them."""
        masks = _by_row(self.batch.action_masks())
        masks[self._is_waiting, 0] = 1
        return masks

    def close(self) -> None:
        self.batch.close()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """A seat is no env of its own, so all rows share the attributes of this one."""
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: object, indices: VecEnvIndices = None) -> None:
        setattr(self, attr_name, value)

    def env_method(
        self, method_name: str, *args: object, indices: VecEnvIndices = None, **kwargs: object
    ) -> list[Any]:
        if method_name != "action_masks":
            raise AttributeError(f"a seat has no method {method_name!r}; the games are in `batch`")
        return list(self.action_masks()[list(self._get_indices(indices))])

    def _seen(self, observations: np.ndarray) -> np.ndarray:
        rows = _by_row(observations)
        rows[self._is_waiting] = 0
        return rows

    def _infos(self, columns: Info, has_ended: np.ndarray, truncated: np.ndarray) -> list[Info]:
        infos: list[Info] = [{} for _ in range(self.num_envs)]
        for row in np.flatnonzero(has_ended).tolist():
            keys = "cause", "by", "length", "is_success"
            infos[row] = {key: columns[key].item(row) for key in keys}
            infos[row]["episode"] = self.episode_of(row)
            infos[row]["TimeLimit.truncated"] = truncated.item(row)
        return infos


def _by_row(by_game_and_seat: np.ndarray) -> np.ndarray:
    return by_game_and_seat.reshape(-1, *by_game_and_seat.shape[2:])


def make_vec_env(
    num_games: int = 1,
    *,
    seed: int | None = None,
    render_mode: str | None = "rgb_array",
    max_episode_steps: int | None = None,
    num_threads: int = 1,
    **options: Unpack[Options],
) -> ArenaVecEnv:
    """Make `num_games` games for Stable-Baselines3, with a row for each seat."""
    batch = make_vec(
        num_games,
        autoreset_mode=AutoresetMode.DISABLED,
        max_episode_steps=max_episode_steps,
        num_threads=num_threads,
        render_mode=render_mode,
        **options,
    )
    venv = ArenaVecEnv(batch)
    venv.seed(seed)
    return venv
