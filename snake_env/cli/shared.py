"""Flags and help that several commands have."""

from pathlib import Path

import click

from snake_env.baselines import NAMES

PLAYERS = f"""
PLAYER is {", ".join(NAMES[:-1])} or {NAMES[-1]}; or your own, as file.py:Name or module:Name; or
a training run's folder, a .npz, or a Stable-Baselines3 .zip (which can run code when it is loaded).
"""
SEED, COUNT = click.IntRange(min=0), click.IntRange(min=1)
step_limit = click.option("--max-episode-steps", type=COUNT, help="Cut games off at this length.")
vec_normalize = click.option(
    "--vec-normalize", type=Path, metavar="FILE", help="The statistics that an SB3 model needs."
)
