"""The same games as pure JAX functions. docs/jax.md is the manual."""

from snake_env.base.extras import needs_extra

with needs_extra("jax"):
    from snake_env.jax.env import Env, make
    from snake_env.jax.gymnax import Gymnax

__all__ = ["Env", "Gymnax", "make"]
