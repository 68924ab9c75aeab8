"""The starter player. For a copy of your own to improve, run:  snake-env new my_agent.py"""

from snake_env.cli.starter_agent import MyAgent

__all__ = ["MyAgent"]
