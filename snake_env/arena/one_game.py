"""What `parallel_env` and the duel have in common."""

from typing import Any

from snake_env.arena.board import Board, State
from snake_env.arena.display import Display
from snake_env.arena.game import Game
from snake_env.arena.options import OPTIONS
from snake_env.arena.replay import Replay
from snake_env.env import Settings


class OneGame(Settings):
    declared = OPTIONS
    game: Game
    display: Display

    @property
    def board(self) -> Board:
        """A read-only snapshot of the position."""
        return self.game.board

    def get_state(self) -> State:
        """Everything that decides the rest of the game, future food and hazards included."""
        return self.game.games.get_state(0)

    def replay(self) -> Replay:
        """The game since the last `reset` or `set_state`."""
        return self.game.replay()

    def render(self) -> Any:
        return self.display.render(self.game.games, 0)

    def close(self) -> None:
        self.display.close()
