"""Many arena games behind Gymnasium's VectorEnv API."""

from typing import Unpack

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode

from snake_env.api.games import Games
from snake_env.api.states import BaseStates
from snake_env.api.vector import BATCH_METADATA, BaseVectorEnv
from snake_env.arena.engine.engine import Engine
from snake_env.arena.render import METADATA
from snake_env.arena.rules.board import Board, State
from snake_env.arena.rules.options import Options, make_rules
from snake_env.render.modes import Display


class States(BaseStates[State]):
    """As `snake_env.States`, for the arena."""

    _engine_type = Engine
    _state_type = State


class ArenaVectorEnv(BaseVectorEnv[Board, States]):
    """Plays the games of `parallel_env`. Actions, rewards and flags are (games, snakes).

    A snake that is out stays `terminated` and gets 0. A game restarts once every snake is done.
    """

    metadata = METADATA | BATCH_METADATA
    _states_type = States
    _member_entry_point = "snake_env.arena.parallel:ArenaEnv"


def make_vec(
    num_envs: int = 1,
    *,
    autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    max_episode_steps: int | None = None,
    num_threads: int = 1,
    render_mode: str | None = None,
    render_size: int | None = None,
    **options: Unpack[Options],
) -> ArenaVectorEnv:
    """`num_envs` games of `parallel_env`, in one compiled loop."""
    rules = make_rules(**options)
    display = Display(rules, render_mode, render_size, is_batch=True)
    games = Games(Engine(rules, num_envs, max_episode_steps), num_threads)
    envs = ArenaVectorEnv(games, display, autoreset_mode)
    # Gymnasium would make a Box of it.
    envs.action_space = spaces.MultiDiscrete(
        np.full(envs.action_space.shape or (), rules.num_actions)
    )
    return envs
