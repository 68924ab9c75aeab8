"""What the scripts in agents/ share: flags, a run's folder, progress, checkpoints and curves."""

from snake_env.training.run import Run, importing, script

__all__ = ["Run", "importing", "script"]
