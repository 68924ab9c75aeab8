"""The arena for one agent, behind Gymnasium's APIs. It is snake 0, and a player has the rest."""

import warnings
from typing import Any, Unpack

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import ArrayLike

from snake_env import checks
from snake_env.arena import observations
from snake_env.arena.batch import Report
from snake_env.arena.board import State
from snake_env.arena.display import METADATA, Display
from snake_env.arena.game import Game
from snake_env.arena.games import Games
from snake_env.arena.one_game import OneGame
from snake_env.arena.options import Options, Rules, make_rules
from snake_env.arena.players.loading import Entrant
from snake_env.arena.players.seats import Seat
from snake_env.arena.vector import ArenaBatch
from snake_env.engine.game import Info
from snake_env.files import Json


class _Opponents:
    def __init__(self, source: object, games: Games) -> None:
        entrant, self._games = Entrant(source), games
        self._seats = {me: Seat(entrant, games.count) for me in range(1, games.rules.num_snakes)}

    def joined_with(self, mine: np.ndarray, playing: np.ndarray) -> np.ndarray:
        """Directions for all snakes."""
        directions = mine.repeat(self._games.rules.num_snakes, axis=1)
        for me, seat in self._seats.items():
            directions[playing, me] = seat.directions(self._games, playing, me)
        return directions

    def finish(self, which: np.ndarray) -> None:
        for me, seat in self._seats.items():
            seat.finish(self._games, which, me)


class DuelEnv(OneGame, gym.Env[np.ndarray, Any]):
    """Outlast `opponent`, which is anything that `arena.load` takes, or a player.

    Observations: by default `egocentric`. Rewards: 1 for a win, -1 for going out, 0 for a draw.
    Info: `cause`, `by`, `length`, `is_success` and `action_mask`. docs/arena.md has the rest.
    """

    metadata = METADATA

    def __init__(
        self,
        *,
        opponent: object = "space",
        render_mode: str | None = None,
        render_size: int | None = None,
        **options: Unpack[Options],
    ) -> None:
        rules = _duel_rules(dict(options))
        self.game, self.display = Game(rules, None, True), Display(rules, render_mode, render_size)
        self.rules, self.metadata = rules, self.display.metadata
        self.observation_space = observations.space_of(rules)
        self.action_space = gym.spaces.Discrete(rules.actions)
        self._opponents = _Opponents(opponent, self.game.games)

    def reset(
        self, *, seed: int | None = None, options: Info | None = None
    ) -> tuple[np.ndarray, Info]:
        """Start a game. `options` may give its `snakes`, `food`, `hazards` and `turn`."""
        if seed is not None:
            seed = checks.whole_number("seed", seed, 0)
            super().reset(seed=seed)
        elif not self.game.games.started:
            seed = int(self.np_random.integers(2**63))
        if self.game.games.started:  # a wrapper may have cut the last game short
            self._opponents.finish(self.game.games.all)
        info = self.game.reset(seed, options)[0][-1]
        self.display.show_if_human(self.game.games)
        return self.observe(), info

    def step(self, action: ArrayLike) -> tuple[np.ndarray, float, bool, bool, Info]:
        games = self.game.games
        playing = games.all[:0] if self.game.is_over else games.all
        if not len(playing):
            warnings.warn("step() after the game ended changes nothing; call reset()", stacklevel=2)
        directions = self._opponents.joined_with(games.directions(action), playing)
        outcome = self.game.step(directions)[0]
        if self.game.is_over:
            self._opponents.finish(playing)
        self.display.show_if_human(games)
        return self.observe(), *outcome

    def action_masks(self) -> np.ndarray:
        """Int8: 1 for each action that meets no wall or body."""
        return self.game.games.report().action_mask[0, 0]

    def observe(self) -> np.ndarray:
        return self.game.games.observe()[0, 0]

    def set_state(self, state: State, seed: int | None = None) -> None:
        """Go back to a saved state. With a `seed`, future food and hazards are drawn anew."""
        self.game.set_state(state, seed)


class DuelVectorEnv(ArenaBatch):
    """Plays the same games as a SyncVectorEnv of `DuelEnv`."""

    def __init__(
        self,
        num_envs: int = 1,
        *,
        opponent: object = "space",
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        render_mode: str | None = None,
        render_size: int | None = None,
        disable_env_checker: bool | None = None,  # `make_vec` passes it on; a batch has no checker
        **options: Unpack[Options],
    ) -> None:
        games = Games(_duel_rules(dict(options)), num_envs, max_episode_steps, is_duel=True)
        super().__init__(games, autoreset_mode, render_mode, render_size)
        self._opponents = _Opponents(opponent, games)

    def _play(self, directions: np.ndarray) -> tuple[np.ndarray, Report]:
        games = self._games
        is_playing = ~games.report().ended
        everyones = self._opponents.joined_with(directions, np.flatnonzero(is_playing))
        rewards, report = games.step(everyones, restarts=True)
        self._opponents.finish(np.flatnonzero(is_playing & report.ended))
        # As Gymnasium's TimeLimit has it, even for a game that has just ended otherwise.
        report.truncated[:, 0] = games.batch.games["steps"] >= games.max_steps
        return rewards, report


def _duel_rules(options: Json) -> Rules:
    given: Json = {"num_snakes": 2, "obs_type": "egocentric"} | options
    return make_rules(**given)
