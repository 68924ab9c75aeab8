"""What a game is: its options, its terrain and its positions. Nothing here is compiled."""

from snake_env.rules.board import Board, Ending, State
from snake_env.rules.options import Options
from snake_env.rules.ruleset import Rules, make_rules
from snake_env.rules.terrain import Terrain

__all__ = ["Board", "Ending", "Options", "Rules", "State", "Terrain", "make_rules"]
