"""Many games behind Gymnasium's VectorEnv API."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from snake_env import checks, positions
from snake_env.board import Board
from snake_env.display import METADATA, Display
from snake_env.game import Games
from snake_env.kernel import Report
from snake_env.rules import make_rules

_INFO_KEYS = ("score", "length", "ending", "is_success", "action_mask")


class SnakeVectorEnv(VectorEnv):
    """Plays the same games as a SyncVectorEnv of `SnakeEnv`, in one compiled loop."""

    metadata = METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        num_envs: int = 1,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        num_threads: int = 1,
        render_mode: str | None = None,
        render_size: int | None = None,
        disable_env_checker: bool | None = None,  # `make_vec` passes it on; a batch has no checker
        **options: Any,
    ) -> None:
        if not isinstance(autoreset_mode, AutoresetMode):
            modes = [mode.value for mode in AutoresetMode]
            autoreset_mode = AutoresetMode(checks.choice("autoreset_mode", autoreset_mode, modes))
        rules = make_rules(**options)
        self._display = Display(rules, render_mode, render_size)
        self._games = Games(rules, num_envs, max_episode_steps, num_threads)
        self.num_envs = self._games.count
        self.autoreset_mode = autoreset_mode
        self.render_mode = render_mode
        self.metadata = self._display.metadata
        self.metadata["autoreset_mode"] = autoreset_mode
        self.single_observation_space, self.single_action_space = self._games.spaces()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._awaiting_reset = np.zeros(self.num_envs, np.bool_)
        self._everyone = np.ones(self.num_envs, np.bool_)

    @property
    def boards(self) -> tuple[Board, ...]:
        """A read-only snapshot of each game."""
        return tuple(self._games.board(i) for i in range(self.num_envs))

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Game `i` gets `seed + i`, or entry `i` of a list. `options["reset_mask"]` picks games."""
        games = self._games
        position = positions.requested_position(games.rules, options)
        chosen = self._reset_mask((options or {}).get("reset_mask"))
        which = np.flatnonzero(chosen)
        games.reset(which, self._seeds(seed, which.tolist()), position)
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
        self._awaiting_reset[chosen] = False
        self._display.show_if_human(games)
        return games.observe(games.all), _infos_of(games.report(games.all), chosen)

    def step(
        self, actions: Any
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        games = self._games
        manual = self.autoreset_mode is AutoresetMode.DISABLED
        if manual and self._awaiting_reset.any():
            raise ResetNeeded(
                f"games {checks.show(np.flatnonzero(self._awaiting_reset).tolist())} are over and "
                "autoreset is disabled: call reset(options={'reset_mask': ...}) first"
            )
        observations, rewards, report = games.step(actions)
        self._display.show_if_human(games)
        infos = _infos(report, self._everyone)
        if manual:
            self._awaiting_reset = report.terminated | report.truncated
        elif self.autoreset_mode is AutoresetMode.SAME_STEP:
            infos |= self._restart_ended(observations, report)
        return observations, rewards, report.terminated, report.truncated, infos

    def action_masks(self) -> np.ndarray:
        """Int8 (num_envs, actions): 1 for each action that does not kill at once."""
        return self._games.report(self._games.all).action_mask

    def render(self) -> Any:
        """One frame a game. A window shows the first game only."""
        if self.render_mode in ("rgb_array", "ansi"):
            return tuple(self._display.render(board) for board in self.boards)
        return self._display.render(self._games.board(0))

    def close_extras(self, **kwargs: Any) -> None:
        if hasattr(self, "_games"):  # Gymnasium also closes an env whose options were refused
            self._display.close()
            self._games.close()

    def _restart_ended(self, observations: np.ndarray, report: Report) -> dict[str, Any]:
        """Put new games in the rows of those that ended, and return what was there."""
        ended = report.terminated | report.truncated
        which = np.flatnonzero(ended)
        if not len(which):
            return {}
        last = np.full(self.num_envs, None, object)
        last[which] = np.fromiter(observations[which], object, len(which))
        final = {"final_obs": last, "_final_obs": ended, "_final_info": ended.copy()}
        final["final_info"] = _infos_of(report, ended)
        self._games.reset(which)
        observations[which] = self._games.observe(which)
        fresh = self._games.report(which)
        for key in _INFO_KEYS:
            getattr(report, key)[which] = getattr(fresh, key)
        return final

    def _seeds(self, seed: Any, which: list[int]) -> list[int | None] | None:
        if seed is None:
            return None
        if not isinstance(seed, list | tuple | range | np.ndarray):
            first = checks.whole_number("seed", seed, 0)
            return [first + i for i in which]
        if np.shape(seed) != (self.num_envs,):
            raise ValueError(f"expected {self.num_envs} seeds, one a game, not {checks.show(seed)}")
        return [seed[i] for i in which]

    def _reset_mask(self, mask: Any) -> np.ndarray:
        if mask is None:
            return self._everyone
        chosen = np.asarray(mask)
        if chosen.dtype != np.bool_ or chosen.shape != (self.num_envs,):
            raise ValueError(f"reset_mask must be {self.num_envs} bools, not {checks.show(mask)}")
        if not chosen.all():
            self._games.require_start()
        return chosen


def _infos(report: Report, present: np.ndarray) -> dict[str, Any]:
    infos = {}
    for key in _INFO_KEYS:
        infos[key], infos[f"_{key}"] = getattr(report, key), present.copy()
    return infos


def _infos_of(report: Report, present: np.ndarray) -> dict[str, Any]:
    """Infos for some games only, with zeros in the other rows."""
    return _infos(Report(*[(column.T * present).T for column in report]), present)
