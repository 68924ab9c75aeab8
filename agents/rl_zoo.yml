# RL Zoo's evaluation env ignores env_kwargs in this file, so docs/training.md gives them as a flag.
Snake-v0:
  policy: MlpPolicy
  policy_kwargs: "dict(net_arch=[128, 128], activation_fn=nn.ReLU)"
  n_timesteps: !!float 1e6
  n_envs: 32
  n_steps: 64
  batch_size: 512
  n_epochs: 3
  gamma: 0.97
  gae_lambda: 0.9
  ent_coef: 0.01
  learning_rate: lin_1e-3
