"""The games behind gymnax's API."""

import importlib.util
from dataclasses import dataclass, replace
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from snake_env.base import checks
from snake_env.jax.env import Env
from snake_env.jax.kernel import State
from snake_env.jax.rng import select
from snake_env.jax.tables import MAX_COUNT


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Params:
    """The rules are fixed by `make`. Only the step limit can vary."""

    max_steps_in_episode: int

    def replace(self, **changes: int) -> "Params":
        return replace(self, **changes)


class Gymnax:
    """As gymnax 1 has it, or with `legacy` as gymnax 0 did: one `done` for the two flags."""

    name = "Snake"

    def __init__(self, env: Env, *, legacy: bool = False) -> None:
        if not isinstance(env, Env):
            raise ValueError(f"expected an env from snake_env.jax.make, not {checks.show(env)}")
        self._is_legacy = checks.flag("legacy", legacy)
        self.env = Env(env.rules, None) if env.max_episode_steps else env  # `params` has the limit
        self.default_params = Params(env.max_episode_steps or MAX_COUNT)
        self.num_actions = int(env.action_space.n)

    def reset(self, key: Array, params: Params | None = None) -> tuple[Array, State]:
        state, observation, _ = self.env.reset(jax.random.bits(key, dtype=jnp.uint32))
        return observation, state

    def step(
        self, key: Array, state: State, action: ArrayLike, params: Params | None = None
    ) -> tuple[Any, ...]:
        """A game that ends starts anew at once, from `key`. The state itself decides the food.

        `info["action_mask"]` goes with the observation; the rest of `info` with the move just made.
        """
        state, last, reward, terminated, truncated, info = self.env.step(state, action)
        truncated |= state.steps >= (params or self.default_params).max_steps_in_episode
        done = terminated | truncated
        fresh, first, fresh_info = self.env.reset(jax.random.bits(key, dtype=jnp.uint32))
        observation, state, mask = select(
            done, (first, fresh, fresh_info["action_mask"]), (last, state, info["action_mask"])
        )
        info |= {"action_mask": mask, "final_observation": last}
        info |= {"terminated": terminated, "truncated": truncated}
        if self._is_legacy:
            info["discount"] = 1 - terminated.astype(jnp.float32)
            return observation, state, reward, done, info
        return observation, state, reward, terminated, truncated, info

    def action_space(self, params: Params | None = None) -> Any:
        """gymnax's own, which learners test for; where it is not installed, Gymnasium's."""
        return _spaces().Discrete(self.num_actions)

    def observation_space(self, params: Params | None = None) -> Any:
        box = self.env.observation_space
        return _spaces().Box(box.low.min(), box.high.max(), box.shape, box.dtype)


def _spaces() -> Any:
    has_gymnax = importlib.util.find_spec("gymnax")  # no requirement: it pins an older Gymnasium
    return importlib.import_module(
        "gymnax.environments.spaces" if has_gymnax else "gymnasium.spaces"
    )
