"""Asking a player for one action at a time."""

import hashlib
import random
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv

from snake_env.base import checks
from snake_env.baselines.policy import DensePolicy
from snake_env.baselines.trained import softmax
from snake_env.evaluation.player_setup import PlayerSetup
from snake_env.rules import Board
from snake_env.rules.ruleset import action_toward


class Asker:
    """One game's conversation with a player, which has just been seeded."""

    def __init__(self, setup: PlayerSetup) -> None:
        self._setup = setup
        self._memory: object = None  # a recurrent policy's
        getattr(setup.player, "reset", lambda: None)()

    def action(self, board: Board, observation: Any, mask: np.ndarray) -> Any:
        setup = self._setup
        if setup.sees_board:
            return action_toward(setup.rules, board.heading, self.direction(board))
        return self.response(observation, mask)

    def response(self, observation: Any, mask: np.ndarray) -> Any:
        setup = self._setup
        observation = setup.normalizer(observation) if setup.normalizer else observation
        if not setup.predict_takes:
            return setup.player(observation)
        if setup.sample and isinstance(setup.player, DensePolicy):
            logits = setup.player.masked_logits(observation[None], mask[None] | (not mask.any()))
            return random.choices(range(len(mask)), softmax(logits[0], None).tolist())[0]
        offered = {"deterministic": not setup.sample, "state": self._memory, "action_masks": mask}
        taken = {name: value for name, value in offered.items() if name in setup.predict_takes}
        choice = setup.player.predict(observation, **taken)
        if isinstance(choice, tuple):
            choice, self._memory = choice
        return choice

    def direction(self, board: Board) -> int:
        if self._setup.sample:
            probabilities = self._setup.player.chances(board)
            return random.choices(range(4), probabilities.tolist())[0]
        direction = self._setup.player.act(board)
        if type(direction) is not int or not 0 <= direction < 4:
            direction = int(checks.actions(direction, 1, 4)[0])
        return direction


class OneAtATime:
    """Any player as the policy of a batch of one game, which is what vector wrappers need."""

    def __init__(self, setup: PlayerSetup) -> None:
        self._setup = setup

    def follow(self, envs: VectorEnv) -> VectorEnv:
        """It goes in the list of wrappers, to learn whose boards it is to read."""
        self._games = envs.unwrapped.games  # type: ignore[attr-defined]
        self._asker: Asker | None = None
        return envs

    def __call__(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        state = self._games.engine.get_state(0)
        if self._asker is None:
            seed_the_player(self._setup, state.seed)
            self._asker = Asker(self._setup)
        return np.ravel(self._asker.action(state.board, observations[0], masks[0]))


def seed_the_player(setup: PlayerSetup, seed: int) -> None:
    """A player that moves at random then repeats its game, yet can't work out the game's seed."""
    player_seed = hashlib.sha256(f"player {seed}".encode()).digest()[:4]
    if hasattr(setup.player, "seed_elsewhere"):  # it is isolated
        setup.player.seed_elsewhere(player_seed)
    else:
        seed_generators(setup, player_seed)


def seed_generators(setup: PlayerSetup, player_seed: bytes) -> None:
    random.seed(player_seed)
    np.random.seed(int.from_bytes(player_seed))
    if torch := _torch_of(setup):
        torch.manual_seed(int.from_bytes(player_seed))


def sparing_the_callers_generators(setup: PlayerSetup) -> AbstractContextManager[None]:
    return sparing_generators(_torch_of(setup))


@contextmanager
def sparing_generators(torch: Any) -> Iterator[None]:
    """Put the global generators back afterwards. `torch` is that module, or None."""
    with ExitStack() as undo:
        undo.callback(random.setstate, random.getstate())
        undo.callback(np.random.set_state, np.random.get_state())
        if torch:
            undo.enter_context(torch.random.fork_rng())
        yield


def _torch_of(setup: PlayerSetup) -> Any:
    """Seeding it takes longer than a short game, so that is only for players that may draw."""
    return sys.modules.get("torch") if setup.sample or setup.batched else None
