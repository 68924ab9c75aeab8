"""One game behind PettingZoo's Parallel API."""

import secrets
from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np
from gymnasium import spaces

from snake_env.api.games import Games
from snake_env.arena.engine import observations
from snake_env.arena.engine.engine import Engine
from snake_env.arena.game import ArenaGameEnv, Game
from snake_env.arena.render import METADATA
from snake_env.arena.rules.board import State
from snake_env.arena.rules.options import Options, make_rules
from snake_env.base import checks
from snake_env.base.extras import needs_extra
from snake_env.engine.base_engine import Info
from snake_env.render.modes import Display

with needs_extra("arena"):
    from pettingzoo import ParallelEnv

ByAgent = dict[str, Any]
_ABOUT = {"name": "snake_arena_v0", "is_parallelizable": True}


def parallel_env(
    *,
    max_episode_steps: int | None = None,
    render_mode: str | None = None,
    render_size: int | None = None,
    **options: Unpack[Options],
) -> "ArenaEnv":
    """A game of `snake_0`, `snake_1` and so on. docs/arena.md lists the options."""
    rules = make_rules(**options)
    games = Games(Engine(rules, 1, max_episode_steps))
    return ArenaEnv.over(games, 0, Display(rules, render_mode, render_size))


class ArenaEnv(ArenaGameEnv, ParallelEnv):
    metadata = METADATA | _ABOUT
    _game_type = Game
    agents: list[str]
    state_space: spaces.Box
    _numbers: dict[str, int]
    _is_a_new_copy = False

    def __setstate__(self, state: dict[str, Any]) -> None:
        """PettingZoo's libraries make their batches of copies, and expect other games of each."""
        self.__dict__.update(state, _is_a_new_copy=True)

    def observation_space(self, agent: str) -> spaces.Box:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Discrete:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: Info | None = None
    ) -> tuple[ByAgent, ByAgent]:
        """Start a game. `options` may give its `snakes`, `food`, `hazards` and `turn`."""
        if seed is None and self._is_a_new_copy and not self.game.games.seed_sources:
            seed = secrets.randbits(63)
        self._restart(seed, options)
        self._is_a_new_copy = False
        return self._standing()

    def state(self) -> np.ndarray:
        """The whole board, for a central critic: each snake's body and head, food and hazards."""
        with self.game.games as engine:
            return observations.whole_board(engine.batch, self.game.which, self.rules)

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        """Each of `agents` needs an action. Those for snakes that are out are ignored."""
        game = self.game
        game.games.require_start()
        if not self.agents:
            self._warn_of_a_step_after_the_end()
            return {}, {}, {}, {}, {}
        with game.games as engine:
            game.play(engine.directions_of(game.which, self._checked(actions)))
            views = engine.observe(game.which)
        if self.display.mode == "human":
            self.render()
        seen = {}
        rewards = {}
        terminated = {}
        truncated = {}
        infos = {}
        still_in = []
        for agent in self.agents:
            me = self._numbers[agent]
            seen[agent] = views[0, me]
            rewards[agent], terminated[agent], truncated[agent], infos[agent] = game.outcome(me)
            if not (terminated[agent] or truncated[agent]):
                still_in.append(agent)
        if len(still_in) < len(self.agents):
            self.agents = still_in
        return seen, rewards, terminated, truncated, infos

    def set_state(self, state: State, seed: int | None = None) -> tuple[ByAgent, ByAgent]:
        """Go back to a saved state, and return what `reset` does. A `seed` redraws its future."""
        self.game.set_state(state, seed)
        self.display.show_if_human(self.game.games)
        return self._standing()

    def catch_up(self, seed: int | None) -> None:
        super().catch_up(seed)
        self._is_a_new_copy = False  # its batch decides its seeds
        if self.game.games.started:
            self._standing()

    def _attach(self, games: Games, display: Display, index: int = 0) -> None:
        super()._attach(games, display, index)
        rules = self.rules
        self.metadata = display.metadata | _ABOUT
        self.possible_agents = [f"snake_{number}" for number in range(rules.num_snakes)]
        self.agents = []
        self.state_space = observations.space_of_whole_board(rules)
        self._numbers = {agent: number for number, agent in enumerate(self.possible_agents)}
        self.observation_spaces = {agent: observations.space_of(rules) for agent in self._numbers}
        self.action_spaces = {agent: spaces.Discrete(rules.num_actions) for agent in self._numbers}

    def _standing(self) -> tuple[ByAgent, ByAgent]:
        """Set `agents` to the snakes that are in, and return their observations and infos."""
        with self.game.games as engine:
            views = engine.observe(self.game.which)
        seen = {}
        infos = {}
        for agent, me in self._numbers.items():
            _, terminated, truncated, info = self.game.outcome(me)
            if not (terminated or truncated):
                seen[agent] = views[0, me]
                infos[agent] = info
        self.agents = list(seen)
        return seen, infos

    def _checked(self, actions: Mapping[str, Any]) -> np.ndarray:
        if not isinstance(actions, (dict, Mapping)):  # the first is quicker to test
            raise ValueError(f"actions must be a dict by agent, not {checks.show(actions)}")
        for agent in actions:
            if agent not in self._numbers:
                checks.choice("agent", agent, self.possible_agents)
        row = [0] * len(self._numbers)
        choices = self.game.rules.num_actions
        for agent in self.agents:
            action = actions.get(agent)
            if not (type(action) in (int, np.int64) and 0 <= action < choices):  # type: ignore[operator]
                try:
                    action = checks.actions(action, 1, choices)[0]
                except ValueError as error:
                    raise ValueError(f"{agent}: {error}") from None
            row[self._numbers[agent]] = action  # type: ignore[assignment]
        return np.array([row], np.int64)
