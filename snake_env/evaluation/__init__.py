"""One honest way to score any player."""

from snake_env.evaluation.across_runs import interquartile_mean
from snake_env.evaluation.outcome import PlayerError
from snake_env.evaluation.results import Evaluation
from snake_env.evaluation.running import evaluate

__all__ = ["Evaluation", "PlayerError", "evaluate", "interquartile_mean"]
