"""What a batch does behind Gymnasium's VectorEnv API, whichever game it plays."""

import copy
from typing import Any, ClassVar, Generic

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike

from snake_env.api import states as bulk
from snake_env.api.env import Members, Settings
from snake_env.api.games import Games
from snake_env.api.states import StatesT
from snake_env.base import checks, memory
from snake_env.base.files import Json
from snake_env.compiler.rng import Seeds
from snake_env.engine.base_engine import Arrays, BaseEngine, BoardT, Info, Report
from snake_env.render.modes import LIST_MODES, MODES, Display

Step = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, Info]
BATCH_METADATA: Json = {
    "render_modes": MODES + LIST_MODES,
    "autoreset_mode": AutoresetMode.NEXT_STEP,
}
memory.keep_for_reuse()


class BaseVectorEnv(Settings, VectorEnv, Generic[BoardT, StatesT]):
    _states_type: type[StatesT]
    _member_entry_point: ClassVar[str]  # the env that plays one of its games

    def __init__(self, games: Games, display: Display, autoreset_mode: AutoresetMode | str) -> None:
        self.autoreset_mode = _checked_mode(autoreset_mode)
        self.rules = games.engine.rules
        self.display = display
        self.metadata = display.metadata
        self.metadata["autoreset_mode"] = self.autoreset_mode
        self.num_envs = games.count
        self.single_observation_space = copy.copy(games.engine.observation_space)
        self.single_action_space = copy.copy(games.engine.action_space)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._members = Members(self._member_entry_point, games, display)
        self._everyone = np.ones(self.num_envs, np.bool_)
        self.games = games  # not public, like the next two. They are for our own wrappers
        self.keeps_ended = False
        self.just_ended: BaseEngine | None = None  # as they stood before SAME_STEP restarted them

    @property
    def boards(self) -> tuple[BoardT, ...]:
        """A read-only snapshot of each game."""
        return self.games.boards()

    def reset(self, *, seed: Seeds = None, options: Info | None = None) -> tuple[np.ndarray, Info]:
        """Game `i` gets `seed + i`, or entry `i` of a list. `options["reset_mask"]` picks games."""
        games = self.games
        position = games.engine.requested_position(options)
        is_chosen = reset_mask(options, self.num_envs)
        which = np.flatnonzero(is_chosen)
        seeds = chosen_seeds(seed, which.tolist(), self.num_envs)
        games.reset(which, seeds, position)
        if seeds is not None:
            self._members.note_seeds(which.tolist(), seeds)
        if isinstance(seed, int | np.integer):
            self._seed_np_random(int(seed))
        self._show(which)
        observations, infos = games.observe(games.all)
        return observations, _only_for(is_chosen, infos)

    def step(self, actions: ArrayLike) -> Step:
        games = self.games
        if self.autoreset_mode is AutoresetMode.DISABLED:
            self._refuse_if_any_is_over()
        observations, rewards, report = games.step(actions)
        terminated, truncated = report.terminated, report.truncated
        final = {}
        if self.display.mode:
            self.display.show_if_human(games)
        if self.autoreset_mode is AutoresetMode.SAME_STEP:
            terminated, truncated = terminated.copy(), truncated.copy()
            final = self._restart_ended(observations, report)
        if self.display.collects:
            self.display.collect(games, games.all)
        infos = _with_masks(games.engine.infos(games.all, report), self._everyone)
        infos.update(final)
        return observations, rewards, terminated, truncated, infos

    def action_masks(self) -> np.ndarray:
        """Int8: 1 for each action that meets no wall or body."""
        return self.games.report(self.games.all).action_mask

    def get_arrays(self, *names: str) -> Arrays:
        """Fresh arrays with a row for each game, such as "head" and "food". No names gives all."""
        with self.games as engine:
            return engine.arrays(names)

    def get_states(self, which: ArrayLike | slice | None = None) -> StatesT:
        """Save all the games, or those that `which` numbers or marks."""
        with self.games as engine:
            return bulk.save(self._states_type, engine, checks.games(which, self.num_envs))

    def set_states(
        self, states: StatesT, which: ArrayLike | slice | None = None, seeds: Seeds = None
    ) -> tuple[np.ndarray, Info]:
        """Put a state in place of each game, or each of `which`. Return all games, as `reset` does.

        `seeds` draw the future anew: state `k` gets `seeds + k`, or entry `k` of a list.
        """
        games = self.games
        chosen = checks.games(which, self.num_envs)
        loaded = bulk.load(self._states_type, states, games.engine, seeds)
        if len(loaded.all) != len(chosen):
            raise ValueError(f"expected {len(chosen)} states, one a game, not {len(loaded.all)}")
        if len(np.unique(chosen)) < len(chosen):
            raise ValueError("`which` names a game twice")
        if len(chosen) < games.count:
            games.require_start()
        with games.lock:
            games.engine.put(chosen, loaded)
            games.started = True
        self._show(chosen)
        observations, infos = games.observe(games.all)
        return observations, _with_masks(infos, self._everyone)

    def simulate(
        self, states: StatesT, actions: ArrayLike, seeds: Seeds = None
    ) -> tuple[StatesT, np.ndarray, np.ndarray, np.ndarray, Info]:
        """Like `step` for any number of states, with the states after it in place of observations.

        No live game changes. A state that is over stays so, and pays 0.
        """
        engine = bulk.load(self._states_type, states, self.games.engine, seeds)
        rewards, report = engine.blank_results(len(engine.all))
        engine.step(engine.all, engine.checked_moves(engine.all, actions), False, rewards, report)
        infos = _with_masks(engine.infos(engine.all, report), np.ones(len(rewards), np.bool_))
        after = bulk.save(self._states_type, engine)
        return after, rewards, report.terminated, report.truncated, infos

    def observe(self, states: StatesT) -> np.ndarray:
        """An observation of each state, in this batch's view."""
        engine = bulk.load(self._states_type, states, self.games.engine)
        return engine.observe(engine.all)

    def render(self) -> Any:
        """One frame a game, or in a list mode one list. A window shows the first game only."""
        if self.render_mode in (None, "human"):
            return self.display.render(self.games, 0)
        return tuple(self.display.render(self.games, i) for i in range(self.num_envs))

    def call(self, name: str, *args: object, **kwargs: object) -> tuple[Any, ...]:
        """Call a method of the single env on each game, or read an attribute of each."""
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
        if hasattr(self, "games"):  # Gymnasium also closes an env whose options were refused
            self.display.close()
            self.games.close()

    def _draw_next_seeds_from(self, generator: np.random.Generator) -> None:
        self.games.draw_next_seeds_from(generator, range(self.num_envs))

    def _show(self, which: np.ndarray) -> None:
        self.display.show_if_human(self.games)
        self.display.collect(self.games, which)

    def _refuse_if_any_is_over(self) -> None:
        over = np.flatnonzero(self.games.report(self.games.all).ended)
        if len(over):
            raise ResetNeeded(
                f"games {checks.show(over.tolist())} are over and autoreset is disabled: "
                "call reset(options={'reset_mask': ...}) first"
            )

    def _restart_ended(self, observations: np.ndarray, report: Report) -> Info:
        """Put new games in the rows of those that ended, and return what was there."""
        games = self.games
        ended = report.ended
        rows = np.flatnonzero(ended)
        if self.keeps_ended:
            with games as engine:
                self.just_ended = engine.take(rows)
        if not len(rows):
            return {}
        last = np.full(self.num_envs, None, object)
        last[rows] = np.fromiter(observations[rows], object, len(rows))
        infos = _only_for(ended, games.engine.infos(games.all, report))
        games.restart(games.all, rows, observations, report)
        return _with_masks({"final_obs": last, "final_info": infos}, ended)


def chosen_seeds(seed: Seeds, which: list[int], count: int) -> list[int | None] | None:
    if seed is None:
        return None
    if not isinstance(seed, list | tuple | range | np.ndarray):
        first = checks.whole_number("seed", seed, 0)
        return [first + i for i in which]
    if np.array(seed, object).shape != (count,):
        raise ValueError(f"expected {count} seeds, one a game, not {checks.show(seed)}")
    return [seed[i] for i in which]


def reset_mask(options: Info | None, count: int) -> np.ndarray:
    mask = (options or {}).get("reset_mask")
    is_chosen = np.ones(count, np.bool_) if mask is None else checks.as_array(mask)
    if is_chosen.dtype != np.bool_ or is_chosen.shape != (count,):
        raise ValueError(f"reset_mask must be {count} bools, not {checks.show(mask)}")
    return is_chosen


def _checked_mode(mode: object) -> AutoresetMode:
    if isinstance(mode, AutoresetMode):
        return mode
    return AutoresetMode(checks.choice("autoreset_mode", mode, [m.value for m in AutoresetMode]))


def _with_masks(infos: Info, is_present: np.ndarray) -> Info:
    """Gymnasium marks, under `_key`, the games that have each key."""
    marked = {}
    for key, column in infos.items():
        marked[key] = column
        marked["_" + key] = is_present.copy()
    return marked


def _only_for(is_present: np.ndarray, infos: Info) -> Info:
    """With zeros in the rows of the other games."""
    return _with_masks({key: (rows.T * is_present).T for key, rows in infos.items()}, is_present)
