"""One honest way to score any player: an entrant takes a trial."""

from snake_env.evaluation.results import Evaluation
from snake_env.evaluation.running import evaluate
from snake_env.evaluation.statistics import interquartile_mean
from snake_env.players.errors import PlayerError

__all__ = ["Evaluation", "PlayerError", "evaluate", "interquartile_mean"]
