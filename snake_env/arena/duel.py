"""The arena for one agent, behind Gymnasium's APIs. It is snake 0, and a player has the rest."""

from functools import partial
from typing import Any, Self, Unpack

import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import ArrayLike

from snake_env.api.env import BaseEnv
from snake_env.api.games import Games
from snake_env.api.vector import BATCH_METADATA, BaseVectorEnv
from snake_env.arena.engine.engine import Engine
from snake_env.arena.game import ArenaGameEnv, Game
from snake_env.arena.players.loading import resolve
from snake_env.arena.players.seats import Seat
from snake_env.arena.render import METADATA
from snake_env.arena.rules.board import Board, State
from snake_env.arena.rules.options import Options, Rules, make_rules
from snake_env.arena.rules.positions import Position
from snake_env.arena.vector import States
from snake_env.base import checks
from snake_env.base.files import Json
from snake_env.engine.base_engine import Info
from snake_env.render.modes import Display


class DuelEngine(Engine):
    """It asks the `opponents`, one for each snake but the first, for their moves."""

    def __init__(
        self, rules: Rules, count: int, max_steps: int | None, opponents: list[Seat]
    ) -> None:
        super().__init__(rules, count, max_steps, is_duel=True)
        self.make_again = partial(DuelEngine, rules, count, max_steps, opponents)
        self._opponents = dict(enumerate(opponents, 1))
        self._has_listeners = not all(seat.is_native for seat in opponents)
        self._is_live = True

    def blank(self, count: int) -> Self:
        other = super().blank(count)
        other._is_live = False
        return other

    def reset(self, which: np.ndarray, position: Position | None, is_seeded: bool) -> None:
        self._finish(which)  # a wrapper may have cut the last games short
        super().reset(which, position, is_seeded)

    def checked_moves(self, which: np.ndarray, actions: ArrayLike) -> np.ndarray:
        # A shipped player can be asked in a game that is over, which is quicker than finding those.
        rows = np.flatnonzero(~self.report(which).ended) if self._has_listeners else slice(None)
        directions = super().checked_moves(which, actions).repeat(self.rules.num_snakes, axis=1)
        for me, seat in self._opponents.items():
            if not (self._is_live or seat.is_native):
                raise ValueError("simulate needs a shipped opponent: states hold no memory of one")
            directions[rows, me] = seat.directions(self, which[rows], me)
        return directions

    def step(self, which: np.ndarray, *arguments: Any) -> None:
        super().step(which, *arguments)
        if self._has_listeners:
            self._finish(which[self.report(which).ended])

    def _finish(self, which: np.ndarray) -> None:
        for me, seat in self._opponents.items():
            seat.finish(self, which, me)


class _Duel(Game):
    def step(self, action: ArrayLike) -> tuple[np.ndarray, float, bool, bool, Info]:
        with self.games as engine:
            self.play(engine.checked_moves(self.which, action))
            return engine.observe(self.which)[0], *self.outcome(0)

    def observe(self) -> tuple[np.ndarray, Info]:
        with self.games as engine:
            return engine.observe(self.which)[0], self.outcome(0)[-1]


class DuelEnv(ArenaGameEnv, BaseEnv[Board, State]):
    """Outlast `opponent`, which is anything that `arena.load` takes, or a player.

    Observations: by default `egocentric`. Rewards: 1 for a win, -1 for going out, 0 for a draw.
    Info: `cause`, `by`, `length`, `is_success` and `action_mask`. docs/arena.md has the rest.
    """

    metadata = METADATA
    _game_type = _Duel

    def __init__(
        self,
        *,
        opponent: object = "space",
        render_mode: str | None = None,
        render_size: int | None = None,
        **options: Unpack[Options],
    ) -> None:
        engine = _duels(1, None, opponent, dict(options))
        self._attach(Games(engine), Display(engine.rules, render_mode, render_size))


class DuelVectorEnv(BaseVectorEnv[Board, States]):
    """Plays the same games as a SyncVectorEnv of `DuelEnv`."""

    metadata = METADATA | BATCH_METADATA
    _states_type = States
    _member_entry_point = "snake_env.arena.duel:DuelEnv"

    def __init__(
        self,
        num_envs: int = 1,
        *,
        opponent: object = "space",
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        num_threads: int = 1,
        render_mode: str | None = None,
        render_size: int | None = None,
        disable_env_checker: bool | None = None,  # `make_vec` passes it on; a batch has no checker
        **options: Unpack[Options],
    ) -> None:
        engine = _duels(num_envs, max_episode_steps, opponent, dict(options))
        display = Display(engine.rules, render_mode, render_size, is_batch=True)
        super().__init__(Games(engine, num_threads), display, autoreset_mode)


def _duels(count: int, max_steps: int | None, opponent: object, options: Json) -> DuelEngine:
    given: Json = {"num_snakes": 2, "obs_type": "egocentric"} | options
    rules = make_rules(**given)
    entrant = resolve(opponent)
    count = checks.whole_number("num_envs", count, 1)
    opponents = [Seat(entrant, count, as_a_copy=me > 1) for me in range(1, rules.num_snakes)]
    return DuelEngine(rules, count, max_steps, opponents)
