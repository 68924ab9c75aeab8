"""Many games behind Gymnasium's VectorEnv API."""

from typing import Unpack

from gymnasium.vector import AutoresetMode
from numpy.typing import ArrayLike

from snake_env.api import states as bulk
from snake_env.api.games import Games
from snake_env.api.states import BaseStates
from snake_env.api.vector import BATCH_METADATA, BaseVectorEnv
from snake_env.compiler.rng import Seeds
from snake_env.engine import levels, placing
from snake_env.engine.engine import Engine
from snake_env.render.modes import METADATA, Display
from snake_env.rules import Board, Options, Rules, State, make_rules


class States(BaseStates[State]):
    """Saved games under the same rules, from a batch's `get_states`. They never change.

    `states[3]` is a `State`. A slice, an array of indices or a mask picks `States`, as in NumPy.
    `States([...])` joins any mix of the two.
    """

    _engine_type = Engine
    _state_type = State


class SnakeVectorEnv(BaseVectorEnv[Board, States]):
    """Plays the same games as a SyncVectorEnv of `SnakeEnv`, in one compiled loop."""

    metadata = METADATA | BATCH_METADATA
    _states_type = States
    _member_entry_point = "snake_env.env:SnakeEnv"

    def __init__(
        self,
        num_envs: int = 1,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        num_threads: int = 1,
        render_mode: str | None = None,
        render_size: int | None = None,
        disable_env_checker: bool | None = None,  # `make_vec` passes it on; a batch has no checker
        **options: Unpack[Options],
    ) -> None:
        rules = make_rules(**options)
        display = Display(rules, render_mode, render_size, is_batch=True)
        games = Games(Engine(rules, num_envs, max_episode_steps), num_threads)
        super().__init__(games, display, autoreset_mode)
        levels.warn_of_flaws(rules)

    def make_states(
        self,
        snakes: ArrayLike,
        food: ArrayLike | None = None,
        *,
        level: ArrayLike | None = None,
        seeds: Seeds = 0,
    ) -> States:
        """States at positions of your own. Each is checked, and no live game changes.

        `snakes` is (N, L, 2), head first, and `food` is (N, F, 2). Both hold (x, y), and are padded
        with -1. With `levels`, give each position's `level`. Missing and future food follows from
        `seeds`: state `k` gets `seeds + k`, or entry `k` of a list.
        """
        with self.games.lock:
            games = placing.games_at(self.games.engine, snakes, food, level, seeds)
        return bulk.save(States, games)

    def set_level_weights(self, weights: ArrayLike | None) -> None:
        """From the next episode on, draw levels in these proportions; with None, evenly."""
        with self.games.lock:
            self.games.engine.set_level_weights(weights)


def batch_of(
    rules: Rules, count: int, max_steps: int | None, counts_moves: bool = False
) -> SnakeVectorEnv:
    """For rules that are made already, and whose flaws the user has been warned of."""
    envs = SnakeVectorEnv.__new__(SnakeVectorEnv)
    games = Games(Engine(rules, count, max_steps))
    games.engine.batch.rules["counts_moves"] = counts_moves
    BaseVectorEnv.__init__(envs, games, Display(rules, is_batch=True), AutoresetMode.NEXT_STEP)
    return envs
