"""Four tasks that each measure one thing, and comparisons of methods. See docs/suite.md."""

from snake_env.suite.comparison import Comparison, compare
from snake_env.suite.results import Result
from snake_env.suite.running import run
from snake_env.suite.tasks import TASKS, Task

__all__ = ["TASKS", "Comparison", "Result", "Task", "compare", "run"]
