"""The built-in learner: PPO in NumPy and numba.

To read it, go from `rollouts` and `network` through `ppo` and `optimizers` to `session`.
"""
