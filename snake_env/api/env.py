"""What an env of one game does, whichever game that is, alone or as a member of a batch."""

import copy
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, ClassVar, Generic, Self

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils import seeding
from numpy.typing import ArrayLike

from snake_env.api.games import BaseGame, Games
from snake_env.base import checks
from snake_env.engine.base_engine import BoardT, Info, StateT
from snake_env.render.modes import Display


class Settings:
    """What a user can and can't change on an env or a batch, once it is made."""

    rules: Any
    display: Display
    _np_random: np.random.Generator | None = None  # these two are Gymnasium's names
    _np_random_seed: int | None = None

    @property
    def render_mode(self) -> str | None:
        return self.display.mode

    @render_mode.setter
    def render_mode(self, mode: str | None) -> None:
        self.display.set_mode(mode)

    @property
    def np_random(self) -> np.random.Generator:
        """Assign a generator, and a game's next start without a seed draws its seed from it."""
        return self._np_random or self._seed_np_random(None)

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        self._draw_next_seeds_from(generator)
        self._np_random = generator
        self._np_random_seed = -1

    def __setattr__(self, name: str, value: object) -> None:
        # A subclass may keep a copy of an option, so only another value earns the warning.
        rules = self.__dict__.get("rules")
        if rules and name in rules.declared and getattr(rules, name) != value:
            message = f"options are fixed once an env is made: setting {name} changes no game"
            warnings.warn(f"{message}. Make a new env with {name}=...", stacklevel=2)
        super().__setattr__(name, value)

    def _seed_np_random(self, seed: int | None) -> np.random.Generator:
        self._np_random, self._np_random_seed = seeding.np_random(seed)
        return self._np_random

    def _draw_next_seeds_from(self, generator: np.random.Generator) -> None:
        raise NotImplementedError


@dataclass
class _Ends:
    """Kept apart from the env, whose own attributes are slow to set."""

    is_over: bool = False
    has_warned: bool = False


class OneGame(Settings, Generic[BoardT, StateT]):
    """What Gymnasium's envs and PettingZoo's have in common."""

    _game_type: ClassVar[type[BaseGame]]
    game: Any

    @classmethod
    def over(cls, games: Games, index: int, display: Display) -> Self:
        """An env for a game that exists already, in a batch."""
        env = cls.__new__(cls)
        env._attach(games, display, index)
        return env

    @property
    def board(self) -> BoardT:
        """A read-only snapshot of the position."""
        return self.game.board()

    def get_state(self) -> StateT:
        """Everything that decides the rest of the game, future food included."""
        return self.game.get_state()

    def render(self) -> Any:
        return self.display.render(self.game.games, self.game.index)

    def close(self) -> None:
        self.display.close()

    def catch_up(self, seed: int | None) -> None:
        """Its batch has played on, and has seeded it if there is a `seed`. Not public."""
        if seed is not None:
            self._seed_np_random(int(seed))

    def _attach(self, games: Games, display: Display, index: int = 0) -> None:
        self.game = self._game_type(games, index)
        self.rules = games.engine.rules
        self.display = display
        self.metadata = display.metadata
        self._ends = _Ends()

    def _restart(self, seed: int | None, options: object) -> None:
        game = self.game
        position = None if options is None else game.engine.requested_position(options)
        if seed is not None:
            seed = checks.whole_number("seed", seed, 0)
            self._seed_np_random(seed)
        elif not game.games.started:
            seed = int(self.np_random.integers(2**63))
        game.restart(seed, position)
        if self.display.mode == "human":
            self.render()

    def _warn_of_a_step_after_the_end(self) -> None:
        if not self._ends.has_warned:
            self._ends.has_warned = True
            warnings.warn("step() after the game ended changes nothing; call reset()", stacklevel=3)

    def _draw_next_seeds_from(self, generator: np.random.Generator) -> None:
        self.game.games.draw_next_seeds_from(generator, [self.game.index])


class BaseEnv(OneGame[BoardT, StateT], gym.Env[np.ndarray, Any]):
    """One agent's game behind Gymnasium's Env API."""

    def reset(
        self, *, seed: int | None = None, options: Info | None = None
    ) -> tuple[np.ndarray, Info]:
        """Start a game. `options` may give its position."""
        self._restart(seed, options)
        self._ends.is_over = False
        return self.game.observe()

    def step(self, action: ArrayLike) -> tuple[np.ndarray, float, bool, bool, Info]:
        outcome = self.game.step(action)
        if self.display.mode == "human":
            self.render()
        if outcome[2] or outcome[3]:
            if self._ends.is_over:
                self._warn_of_a_step_after_the_end()
            self._ends.is_over = True
        return outcome

    def action_masks(self) -> np.ndarray:
        """Int8: 1 for each action that meets no wall or body. A reversal is never marked."""
        return self.game.games.report(self.game.which).action_mask[0]

    def observe(self) -> np.ndarray:
        """The observation of the game as it stands, as after `set_state`."""
        return self.game.observe()[0]

    def set_state(self, state: StateT, seed: int | None = None) -> None:
        """Go back to a saved state. With a `seed`, its future is drawn anew."""
        self.game.set_state(state, seed)
        self._ends.is_over = self.game.is_over()

    def _attach(self, games: Games, display: Display, index: int = 0) -> None:
        super()._attach(games, display, index)
        self.observation_space = copy.copy(games.engine.observation_space)
        self.action_space = copy.copy(games.engine.action_space)


class Members(Sequence[Any]):
    """Each is made when it is first asked for, since a batch may have a million."""

    def __init__(self, entry_point: str, games: Games, display: Display) -> None:
        """`entry_point` names their class, whose library may not be installed."""
        self.spec: EnvSpec | None = None
        self._entry_point = entry_point
        self._games = games
        self._display = display
        self._envs: dict[int, Any] = {}
        self._new_seeds: dict[int, int] = {}
        self._action_seed: int | None = None

    def __len__(self) -> int:
        return self._games.count

    def __getitem__(self, index: int) -> Any:  # type: ignore[override]
        i = range(len(self))[index]
        if i not in self._envs:
            self._envs[i] = resolve_name(self._entry_point).over(self._games, i, self._display)
            self._envs[i].spec = self.spec
            self._seed_action_space(i)
        self._envs[i].catch_up(self._new_seeds.pop(i, None))
        return self._envs[i]

    def note_seeds(self, which: Iterable[int], seeds: Iterable[int | None]) -> None:
        """Say how the batch has just seeded these games."""
        pairs = zip(which, seeds, strict=True)
        self._new_seeds |= {i: seed for i, seed in pairs if seed is not None}

    def seed_action_spaces(self, first_seed: int) -> None:
        self._action_seed = first_seed
        for i in self._envs:
            self._seed_action_space(i)

    def _seed_action_space(self, i: int) -> None:
        if self._action_seed is not None:
            self._envs[i].action_space.seed(self._action_seed + i)
