"""The games behind gymnax's API."""

import importlib.util
from dataclasses import dataclass, replace
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from snake_env.base import checks
from snake_env.jax import kernel, spaces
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

    reset_env = reset

    def step_env(
        self, key: Array, state: State, action: ArrayLike, params: Params | None = None
    ) -> tuple[Array, State, Array, Array, dict[str, Array]]:
        """A step with no restart. Its flag is `terminated`, or with `legacy` any end."""
        state, observation, reward, terminated, _, info = self.env.step(state, action)
        if self._is_legacy:
            terminated |= self.is_truncated(state, params)
        return observation, state, reward, terminated, info

    def is_truncated(self, state: State, params: Params | None = None) -> Array:
        """Whether it has starved, or made the most steps."""
        limit = (params or self.default_params).max_steps_in_episode
        return kernel.is_truncated(self.env.rules, state, limit)

    def step(
        self, key: Array, state: State, action: ArrayLike, params: Params | None = None
    ) -> tuple[Any, ...]:
        """A game that ends starts anew at once, from `key`. The state itself decides the food.

        `info["action_mask"]` goes with the observation; the rest of `info` with the move just made.
        """
        state, last, reward, terminated, _, info = self.env.step(state, action)
        truncated = self.is_truncated(state, params)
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

    def state_space(self, params: Params | None = None) -> Any:
        """A box for each of a state's arrays. What they mean is not public."""
        state = jax.eval_shape(self.env.reset, jnp.uint32(0))[0]
        boxes = {}
        for path, array in jax.tree.leaves_with_path(state):
            limits = jnp.iinfo(array.dtype)
            name = jax.tree_util.keystr(path, simple=True, separator="_")
            boxes[name] = _spaces().Box(limits.min, limits.max, array.shape, array.dtype)
        return _spaces().Dict(boxes)


def _spaces() -> Any:
    has_gymnax = importlib.util.find_spec("gymnax")  # no requirement: it pins an older Gymnasium
    return importlib.import_module("gymnax.environments.spaces" if has_gymnax else spaces.__name__)
