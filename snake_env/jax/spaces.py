"""Gymnasium's spaces, which also `sample(key)` as gymnax's do, for where that is not installed."""

from typing import Any

import gymnasium as gym
import jax


class Discrete(gym.spaces.Discrete):
    def sample(self, mask: Any = None, probability: Any = None) -> Any:
        if isinstance(mask, jax.Array):
            return jax.random.randint(mask, (), 0, self.n)
        return super().sample(mask, probability)


class Box(gym.spaces.Box):
    def sample(self, mask: Any = None, probability: Any = None) -> Any:
        if isinstance(mask, jax.Array):
            shares = jax.random.uniform(mask, self.shape)
            return (self.low * (1 - shares) + self.high * shares).astype(self.dtype)
        return super().sample(mask, probability)


class Dict(gym.spaces.Dict):
    def sample(self, mask: Any = None, probability: Any = None) -> Any:
        if isinstance(mask, jax.Array):
            parts = zip(self.items(), jax.random.split(mask, len(self)), strict=True)
            return {name: space.sample(key) for (name, space), key in parts}
        return super().sample(mask, probability)
