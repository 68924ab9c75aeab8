"""For Stable-Baselines3: the batched engine as a VecEnv, and networks for `grid`."""

from snake_env.base.extras import needs_extra

with needs_extra("train"):
    from snake_env.sb3.networks import GridCNN, HeadCentred
    from snake_env.sb3.vec_env import make_vec_env

__all__ = ["GridCNN", "HeadCentred", "make_vec_env"]
