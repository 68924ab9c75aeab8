"""One game behind PettingZoo's Parallel API."""

import warnings
from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np
from gymnasium import spaces

from snake_env import checks
from snake_env.arena import observations
from snake_env.arena.batch import Report
from snake_env.arena.board import State
from snake_env.arena.display import METADATA, Display
from snake_env.arena.game import Game
from snake_env.arena.one_game import OneGame, infos_of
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
        self.game.reset(None if seed is None else checks.whole_number("seed", seed, 0), options)
        return self._carry_on()

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        """Each of `agents` needs an action. Those for snakes that are out are ignored."""
        games, playing = self.game.games, self.agents
        games.require_start()
        if not playing:
            warnings.warn("step() after the game ended changes nothing; call reset()", stacklevel=2)
            return {}, {}, {}, {}, {}
        rewards, report = self.game.step(games.directions_of(self._checked(actions)))
        if self.display.mode == "human":
            self.render()
        numbers = [self._numbers[agent] for agent in playing]
        columns = games.observe()[0], rewards[0].tolist(), *_flags(report), infos_of(report)
        seen, paid, terminated, truncated, infos = (
            {agent: column[number] for agent, number in zip(playing, numbers, strict=True)}
            for column in columns
        )
        if True in terminated.values() or True in truncated.values():
            self.agents = [
                agent for agent in playing if not (terminated[agent] or truncated[agent])
            ]
        return seen, paid, terminated, truncated, infos

    def set_state(self, state: State, seed: int | None = None) -> tuple[ByAgent, ByAgent]:
        """Go back to a saved state, and return what `reset` does. A `seed` draws chance anew."""
        self.game.set_state(state, seed)
        return self._carry_on()

    def _carry_on(self) -> tuple[ByAgent, ByAgent]:
        report = self.game.games.report()
        seats = zip(self.possible_agents, *_flags(report), strict=True)
        self.agents = [agent for agent, *flags in seats if not any(flags)]
        if self.display.mode == "human":
            self.render()
        seen, infos = self.game.games.observe()[0], infos_of(report)
        numbers = {agent: self._numbers[agent] for agent in self.agents}
        return {a: seen[n] for a, n in numbers.items()}, {a: infos[n] for a, n in numbers.items()}

    def _checked(self, actions: Mapping[str, Any]) -> np.ndarray:
        if not isinstance(actions, Mapping):
            raise ValueError(f"actions must be a dict by agent, not {checks.show(actions)}")
        for agent in actions.keys() - self._numbers.keys():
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


def _flags(report: Report) -> tuple[list[bool], list[bool]]:
    return report.terminated[0].tolist(), report.truncated[0].tolist()
