"""The games of a batch as single envs, for libraries that reach into a batch game by game."""

from collections.abc import Iterable, Sequence
from pkgutil import resolve_name
from typing import Any

from gymnasium.envs.registration import EnvSpec

from snake_env.api.games import Games
from snake_env.render.modes import Display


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
