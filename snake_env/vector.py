"""Many games behind Gymnasium's VectorEnv API."""

from typing import Any, Unpack

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike

from snake_env import checks
from snake_env.engine import frozen, levels
from snake_env.engine import states as saved
from snake_env.engine.batch import Report
from snake_env.engine.chance import Seeds
from snake_env.engine.game import Info
from snake_env.engine.games import Games
from snake_env.engine.states import States
from snake_env.env import Settings
from snake_env.members import Members
from snake_env.render.modes import LIST_MODES, METADATA, MODES, Display
from snake_env.rules import Board, Options, make_rules


class SnakeVectorEnv(Settings, VectorEnv):
    """Plays the same games as a SyncVectorEnv of `SnakeEnv`, in one compiled loop."""

    metadata = METADATA | {
        "render_modes": MODES + LIST_MODES,
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }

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
        **options: Unpack[Options],
    ) -> None:
        autoreset_mode = checked_mode(autoreset_mode)
        self.rules = make_rules(**options)
        self.display = Display(self.rules, render_mode, render_size, MODES + LIST_MODES)
        self._games = Games(self.rules, num_envs, max_episode_steps, num_threads)
        self._members = Members(self._games, self.display)
        self.num_envs = self._games.count
        self.autoreset_mode = autoreset_mode
        self.metadata = self.display.metadata
        self.metadata["autoreset_mode"] = autoreset_mode
        self.single_observation_space = self._games.observer.space()
        self.single_action_space = spaces.Discrete(self._games.actions)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._everyone = np.ones(self.num_envs, np.bool_)
        levels.warn_of_flaws(self.rules)

    @property
    def boards(self) -> tuple[Board, ...]:
        """A read-only snapshot of each game."""
        return self._games.boards()

    @property
    def np_random(self) -> np.random.Generator:
        """Assign a generator, and each game's next reset without a seed draws its seed from it."""
        return super().np_random

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        self._games.draw_next_seeds_from(generator, range(self.num_envs))
        self._np_random, self._np_random_seed = generator, -1

    def reset(self, *, seed: Seeds = None, options: Info | None = None) -> tuple[np.ndarray, Info]:
        """Game `i` gets `seed + i`, or entry `i` of a list. `options["reset_mask"]` picks games."""
        games = self._games
        position = levels.requested_position(games.rules, options)
        chosen = reset_mask((options or {}).get("reset_mask"), self.num_envs)
        which = np.flatnonzero(chosen)
        seeds = chosen_seeds(seed, which.tolist(), self.num_envs)
        games.reset(which, seeds, position)
        if seeds is not None:
            self._members.note_seeds(which.tolist(), seeds)
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
        self.display.show_if_human(games)
        self.display.collect(games, which)
        return games.observe(games.all), self._infos_of(games.report(games.all), chosen)

    def step(
        self, actions: ArrayLike
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, Info]:
        games = self._games
        if self.autoreset_mode is AutoresetMode.DISABLED:
            self._refuse_if_any_is_over()
        observations, rewards, report = games.step(actions)
        terminated, truncated = report.terminated, report.truncated
        infos = self._infos(report, self._everyone)
        if self.display.mode:
            self.display.show_if_human(games)
        if self.autoreset_mode is AutoresetMode.SAME_STEP:
            terminated, truncated = terminated.copy(), truncated.copy()
            infos |= self._restart_ended(observations, report)
        if self.display.collects:
            self.display.collect(games, games.all)
        return observations, rewards, terminated, truncated, infos

    def action_masks(self) -> np.ndarray:
        """Int8 (num_envs, actions): 1 for each action that does not kill at once."""
        return self._games.report(self._games.all).action_mask

    def get_states(self, which: ArrayLike | slice | None = None) -> States:
        """Save all the games, or those that `which` numbers or marks."""
        return frozen.take(States, self._games, checks.games(which, self.num_envs))

    def set_states(
        self, states: States, which: ArrayLike | slice | None = None, seeds: Seeds = None
    ) -> tuple[np.ndarray, Info]:
        """Put a state in place of each game, or each of `which`. Return all games, as `reset` does.

        `seeds` draw the future food anew: state `k` gets `seeds + k`, or entry `k` of a list.
        """
        games, chosen = self._games, checks.games(which, self.num_envs)
        saved.restore(games, states, chosen, seeds)
        self.display.show_if_human(games)
        self.display.collect(games, chosen)
        return games.observe(games.all), self._infos(games.report(games.all), self._everyone)

    def simulate(
        self, states: States, actions: ArrayLike, seeds: Seeds = None
    ) -> tuple[States, np.ndarray, np.ndarray, np.ndarray, Info]:
        """Like `step` for any number of states, with the states after it in place of observations.

        No live game changes. A state that is over stays so, and pays 0.
        """
        after, rewards, report, numbers = saved.simulate(self._games, states, actions, seeds)
        infos = _infos(report, numbers, np.ones(len(after), np.bool_))
        return after, rewards, report.terminated, report.truncated, infos

    def observe(self, states: States) -> np.ndarray:
        """An observation of each state, in this batch's view."""
        return saved.observe(self._games, states)

    def set_level_weights(self, weights: ArrayLike | None) -> None:
        """From the next episode on, draw levels in these proportions; with None, evenly."""
        self._games.set_level_weights(weights)

    def render(self) -> Any:
        """One frame a game, or in a list mode one list. A window shows the first game only."""
        if self.render_mode in (None, "human"):
            return self.display.render(self._games, 0)
        return tuple(self.display.render(self._games, i) for i in range(self.num_envs))

    def call(self, name: str, *args: object, **kwargs: object) -> tuple[Any, ...]:
        """Call a method of `SnakeEnv` on each game, or read an attribute of each."""
        self._members.spec = self.spec
        found = [getattr(env, name) for env in self._members]
        return tuple(each(*args, **kwargs) if callable(each) else each for each in found)

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return self.call(name)

    def set_attr(self, name: str, values: object) -> None:
        """Set an attribute of each game, to one value or to those of a list."""
        each = values if isinstance(values, list | tuple) else [values] * self.num_envs
        if len(each) != self.num_envs:
            raise ValueError(f"expected {self.num_envs} values, one a game, not {len(each)}")
        self._members.spec = self.spec
        for env, value in zip(self._members, each, strict=True):
            setattr(env, name, value)

    def close_extras(self, **kwargs: object) -> None:
        if hasattr(self, "_games"):  # Gymnasium also closes an env whose options were refused
            self.display.close()
            self._games.close()

    def _refuse_if_any_is_over(self) -> None:
        over = np.flatnonzero(self._games.report(self._games.all).ended)
        if len(over):
            raise ResetNeeded(
                f"games {checks.show(over.tolist())} are over and autoreset is disabled: "
                "call reset(options={'reset_mask': ...}) first"
            )

    def _restart_ended(self, observations: np.ndarray, report: Report) -> Info:
        """Put new games in the rows of those that ended, and return what was there."""
        ended = report.ended
        rows = np.flatnonzero(ended)
        if not len(rows):
            return {}
        last = np.full(self.num_envs, None, object)
        last[rows] = np.fromiter(observations[rows], object, len(rows))
        final: Info = {"final_obs": last, "_final_obs": ended}
        final |= {"final_info": self._infos_of(report, ended), "_final_info": ended.copy()}
        self._games.restart(self._games.all, rows, observations, report)
        if self.rules.levels:
            final["level"] = self._games.levels_of(self._games.all)
        return final

    def _infos(self, report: Report, present: np.ndarray) -> Info:
        """Of the games as they stand now."""
        games = self._games
        return _infos(report, games.levels_of(games.all) if self.rules.levels else None, present)

    def _infos_of(self, report: Report, present: np.ndarray) -> Info:
        """Infos for some games only, with zeros in the other rows."""
        return self._infos(Report(*[(column.T * present).T for column in report]), present)


def checked_mode(mode: object) -> AutoresetMode:
    if isinstance(mode, AutoresetMode):
        return mode
    return AutoresetMode(checks.choice("autoreset_mode", mode, [m.value for m in AutoresetMode]))


def chosen_seeds(seed: Seeds, which: list[int], count: int) -> list[int | None] | None:
    if seed is None:
        return None
    if not isinstance(seed, list | tuple | range | np.ndarray):
        first = checks.whole_number("seed", seed, 0)
        return [first + i for i in which]
    if np.array(seed, object).shape != (count,):
        raise ValueError(f"expected {count} seeds, one a game, not {checks.show(seed)}")
    return [seed[i] for i in which]


def reset_mask(mask: object, count: int) -> np.ndarray:
    chosen = np.ones(count, np.bool_) if mask is None else np.asarray(mask)
    if chosen.dtype != np.bool_ or chosen.shape != (count,):
        raise ValueError(f"reset_mask must be {count} bools, not {checks.show(mask)}")
    return chosen


def _infos(report: Report, level_numbers: np.ndarray | None, present: np.ndarray) -> Info:
    infos = {
        "score": report.score,
        "_score": present.copy(),
        "length": report.length,
        "_length": present.copy(),
        "ending": report.ending,
        "_ending": present.copy(),
        "is_success": report.is_success,
        "_is_success": present.copy(),
        "action_mask": report.action_mask,
        "_action_mask": present.copy(),
    }
    if level_numbers is not None:
        infos["level"] = level_numbers * present
        infos["_level"] = present.copy()
    return infos
