"""What all training shares: flags, a run's folder, progress, checkpoints and curves."""

from snake_env.training.run import Run
from snake_env.training.scripts import importing, script

__all__ = ["Run", "importing", "script"]
