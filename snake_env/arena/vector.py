"""Many arena games behind Gymnasium's VectorEnv API."""

from typing import Any, Unpack

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike

from snake_env import checks
from snake_env.arena import observations, positions
from snake_env.arena import states as bulk
from snake_env.arena.batch import Report
from snake_env.arena.board import Board
from snake_env.arena.display import METADATA, Display
from snake_env.arena.games import Games
from snake_env.arena.options import OPTIONS, Options, make_rules
from snake_env.arena.states import States
from snake_env.engine import frozen
from snake_env.engine.chance import Seeds
from snake_env.engine.game import Info
from snake_env.env import Settings
from snake_env.render.modes import LIST_MODES, MODES
from snake_env.vector import checked_mode, chosen_seeds, reset_mask

Step = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, Info]
_INFO_KEYS = ("cause", "by", "length", "is_success", "action_mask")


class ArenaBatch(Settings, VectorEnv):
    """What `make_vec` and the duel's batch have in common."""

    declared = OPTIONS
    metadata = METADATA | {
        "render_modes": MODES + LIST_MODES,
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }

    def __init__(
        self, games: Games, autoreset_mode: object, render_mode: str | None, render_size: int | None
    ) -> None:
        self.autoreset_mode = checked_mode(autoreset_mode)
        self.display = Display(games.rules, render_mode, render_size, MODES + LIST_MODES)
        self.rules, self._games, self.num_envs = games.rules, games, games.count
        self.metadata = self.display.metadata
        self.metadata["autoreset_mode"] = self.autoreset_mode
        seen, moves = observations.space_of(games.rules), spaces.Discrete(games.rules.actions)
        self.single_observation_space = seen if games.is_duel else batch_space(seen, games.seats)
        self.single_action_space = moves if games.is_duel else batch_space(moves, games.seats)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        shape = (self.num_envs, *(self.single_action_space.shape or ()))
        self.action_space = spaces.MultiDiscrete(np.full(shape, games.rules.actions))
        self._everyone = np.ones(self.num_envs, np.bool_)

    @property
    def boards(self) -> tuple[Board, ...]:
        """A read-only snapshot of each game."""
        return tuple(self._games.board(i) for i in range(self.num_envs))

    def reset(self, *, seed: Seeds = None, options: Info | None = None) -> tuple[np.ndarray, Info]:
        """Game `i` gets `seed + i`, or entry `i` of a list. `options["reset_mask"]` picks games."""
        games = self._games
        position = positions.requested_position(games.rules, options, games.is_duel)
        chosen = reset_mask((options or {}).get("reset_mask"), self.num_envs)
        which = np.flatnonzero(chosen)
        games.reset(which, chosen_seeds(seed, which.tolist(), self.num_envs), position)
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
        self._show(which)
        return self._shaped(games.observe()), self._infos_of(games.report(), chosen)

    def step(self, actions: ArrayLike) -> Step:
        games = self._games
        games.require_start()
        if self.autoreset_mode is AutoresetMode.DISABLED and games.report().ended.any():
            raise ResetNeeded(
                "some games are over and autoreset is disabled: "
                "call reset(options={'reset_mask': ...}) first"
            )
        rewards, report = self._play(games.directions(actions))
        seen, infos = self._shaped(games.observe()), self._infos(report, self._everyone)
        if self.autoreset_mode is AutoresetMode.SAME_STEP and (ended := report.ended).any():
            last = np.full(self.num_envs, None, object)
            last[ended] = np.fromiter(seen[ended], object)
            games.reset(np.flatnonzero(ended))
            seen, infos = self._shaped(games.observe()), self._infos(games.report(), self._everyone)
            infos |= {"final_obs": last, "_final_obs": ended}
            infos |= {"final_info": self._infos_of(report, ended), "_final_info": ended.copy()}
        if self.display.mode:
            self._show(games.all)
        flags = self._shaped(report.terminated), self._shaped(report.truncated)
        return seen, self._shaped(rewards), *flags, infos

    def action_masks(self) -> np.ndarray:
        """Int8: 1 for each action that meets no wall or body."""
        return self._shaped(self._games.report().action_mask)

    def render(self) -> Any:
        """One frame a game, or in a list mode one list. A window shows the first game only."""
        if self.render_mode in (None, "human"):
            return self.display.render(self._games, 0)
        return tuple(self.display.render(self._games, i) for i in range(self.num_envs))

    def close_extras(self, **kwargs: object) -> None:
        if hasattr(self, "display"):  # Gymnasium also closes an env whose options were refused
            self.display.close()

    def _play(self, directions: np.ndarray) -> tuple[np.ndarray, Report]:
        return self._games.step(directions, restarts=True)

    def _show(self, which: np.ndarray) -> None:
        self.display.show_if_human(self._games)
        self.display.collect(self._games, which)

    def _shaped(self, array: np.ndarray) -> np.ndarray:
        """A duel has no axis for the seats."""
        return array[:, 0] if self._games.is_duel else array

    def _infos(self, report: Report, present: np.ndarray) -> Info:
        infos = {key: self._shaped(getattr(report, key)) for key in _INFO_KEYS}
        return infos | {f"_{key}": present.copy() for key in _INFO_KEYS}

    def _infos_of(self, report: Report, present: np.ndarray) -> Info:
        """Infos for some games only, with zeros in the other rows."""
        return self._infos(Report(*[(column.T * present).T for column in report]), present)


class ArenaVectorEnv(ArenaBatch):
    """Plays the games of `parallel_env`. Actions, rewards and flags are (games, snakes).

    A snake that is out stays `terminated` and gets 0. A game restarts once every snake is done.
    """

    def get_states(self, which: ArrayLike | slice | None = None) -> States:
        return frozen.take(States, self._games, checks.games(which, self.num_envs))

    def set_states(
        self, states: States, which: ArrayLike | slice | None = None, seeds: Seeds = None
    ) -> tuple[np.ndarray, Info]:
        games, chosen = self._games, checks.games(which, self.num_envs)
        frozen.put(bulk.of_batch(games, bulk.as_batch(games, states, seeds)), games, chosen)
        self._show(chosen)
        return games.observe(), self._infos(games.report(), self._everyone)

    def simulate(
        self, states: States, actions: ArrayLike, seeds: Seeds = None
    ) -> tuple[States, np.ndarray, np.ndarray, np.ndarray, Info]:
        """Like `step` for any number of states. No live game changes, and none restarts."""
        games = self._games
        batch = bulk.as_batch(games, states, seeds)
        rewards, report = games.step(games.directions(actions, batch), False, batch)
        infos = self._infos(report, np.ones(len(rewards), np.bool_))
        return bulk.of_batch(games, batch), rewards, report.terminated, report.truncated, infos

    def observe(self, states: States) -> np.ndarray:
        return self._games.observe(bulk.as_batch(self._games, states, None))


def make_vec(
    num_envs: int = 1,
    *,
    autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    max_episode_steps: int | None = None,
    render_mode: str | None = None,
    render_size: int | None = None,
    **options: Unpack[Options],
) -> ArenaVectorEnv:
    """`num_envs` games of `parallel_env`, in one compiled loop."""
    games = Games(make_rules(**options), num_envs, max_episode_steps)
    return ArenaVectorEnv(games, autoreset_mode, render_mode, render_size)
