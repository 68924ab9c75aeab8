"""The games of a batch as single envs, for libraries that reach into a batch game by game."""

from collections.abc import Iterable, Sequence

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec

from snake_env.engine.game import Game
from snake_env.engine.games import Games
from snake_env.env import SnakeEnv
from snake_env.render.modes import Display


class Members(Sequence[SnakeEnv]):
    """Each is made when it is first asked for, since a batch may have a million."""

    def __init__(self, games: Games, display: Display) -> None:
        self.spec: EnvSpec | None = None
        self._games, self._display = games, display
        self._envs: dict[int, SnakeEnv] = {}
        self._new_seeds: dict[int, int] = {}
        self._action_seed: int | None = None

    def __len__(self) -> int:
        return self._games.count

    def __getitem__(self, index: int) -> SnakeEnv:  # type: ignore[override]
        i = range(len(self))[index]
        if i not in self._envs:
            self._envs[i] = SnakeEnv.over(Game(self._games, i), self._display)
            self._envs[i].spec = self.spec
            self._seed_action_space(i)
        if (seed := self._new_seeds.pop(i, None)) is not None:
            gym.Env.reset(self._envs[i], seed=int(seed))  # seeds `np_random`, and no more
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
