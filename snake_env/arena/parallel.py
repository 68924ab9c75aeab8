"""One game behind PettingZoo's Parallel API."""

import warnings
from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np
from gymnasium import spaces

from snake_env import checks
from snake_env.arena import observations
from snake_env.arena.board import State
from snake_env.arena.display import METADATA, Display
from snake_env.arena.game import Game, Outcome
from snake_env.arena.one_game import OneGame
from snake_env.arena.options import Options, make_rules
from snake_env.engine.game import Info
from snake_env.extras import needs_extra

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
    return ArenaEnv(Game(rules, max_episode_steps), Display(rules, render_mode, render_size))


class ArenaEnv(OneGame, ParallelEnv):
    metadata = METADATA | _ABOUT

    def __init__(self, game: Game, display: Display) -> None:
        self.game, self.display, self.rules = game, display, game.rules
        self.metadata = display.metadata | _ABOUT
        self.possible_agents = [f"snake_{number}" for number in range(game.rules.num_snakes)]
        self.agents: list[str] = []
        self._numbers = {agent: number for number, agent in enumerate(self.possible_agents)}
        self.observation_spaces = {
            agent: observations.space_of(game.rules) for agent in self._numbers
        }
        self.action_spaces = {agent: spaces.Discrete(game.rules.actions) for agent in self._numbers}

    def observation_space(self, agent: str) -> spaces.Box:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Discrete:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: Info | None = None
    ) -> tuple[ByAgent, ByAgent]:
        """Start a game. `options` may give its `snakes`, `food`, `hazards` and `turn`."""
        checked = None if seed is None else checks.whole_number("seed", seed, 0)
        return self._carry_on(self.game.reset(checked, options))

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        """Each of `agents` needs an action. Those for snakes that are out are ignored."""
        games, playing = self.game.games, self.agents
        games.require_start()
        if not playing:
            warnings.warn("step() after the game ended changes nothing; call reset()", stacklevel=2)
            return {}, {}, {}, {}, {}
        outcomes = self.game.step(games.directions_of(self._checked(actions)))
        if self.display.mode == "human":
            self.render()
        views, still_in = games.observe(), []
        seen, rewards, terminated, truncated, infos = {}, {}, {}, {}, {}
        for agent in playing:
            me = self._numbers[agent]
            seen[agent] = views[0, me]
            rewards[agent], terminated[agent], truncated[agent], infos[agent] = outcomes[me]
            if not (terminated[agent] or truncated[agent]):
                still_in.append(agent)
        if len(still_in) < len(playing):
            self.agents = still_in
        return seen, rewards, terminated, truncated, infos

    def set_state(self, state: State, seed: int | None = None) -> tuple[ByAgent, ByAgent]:
        """Go back to a saved state, and return what `reset` does. A `seed` draws chance anew."""
        return self._carry_on(self.game.set_state(state, seed))

    def _carry_on(self, outcomes: list[Outcome]) -> tuple[ByAgent, ByAgent]:
        views, seen, infos = self.game.games.observe(), {}, {}
        for agent, me in self._numbers.items():
            _, terminated, truncated, info = outcomes[me]
            if not (terminated or truncated):
                seen[agent], infos[agent] = views[0, me], info
        self.agents = list(seen)
        if self.display.mode == "human":
            self.render()
        return seen, infos

    def _checked(self, actions: Mapping[str, Any]) -> np.ndarray:
        if not isinstance(actions, (dict, Mapping)):  # the first is quicker to test
            raise ValueError(f"actions must be a dict by agent, not {checks.show(actions)}")
        for agent in actions:
            if agent not in self._numbers:
                checks.choice("agent", agent, self.possible_agents)
        row, choices = [0] * len(self._numbers), self.game.rules.actions
        for agent in self.agents:
            action = actions.get(agent)
            if not (type(action) in (int, np.int64) and 0 <= action < choices):  # type: ignore[operator]
                try:
                    action = checks.actions(action, 1, choices)[0]
                except ValueError as error:
                    raise ValueError(f"{agent}: {error}") from None
            row[self._numbers[agent]] = action  # type: ignore[assignment]
        return np.array([row], np.int64)
