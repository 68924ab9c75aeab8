"""A player to improve.

Score it:  snake-env eval my_agent.py:MyAgent greedy
Watch it:  snake-env watch my_agent.py:MyAgent
"""

from snake_env import Board

STEPS = [(0, -1), (1, 0), (0, 1), (-1, 0)]  # (dx, dy) for 0 up, 1 right, 2 down, 3 left


class MyAgent:
    def reset(self) -> None:
        """Called before each game. Clear here whatever you remember between moves."""

    def act(self, board: Board) -> int:
        """Head for the food, but prefer cells that have a free neighbour."""
        head_x, head_y = board.snake[0].tolist()
        food_x, food_y = board.food[0].tolist()

        def is_free(x: int, y: int) -> bool:
            inside = 0 <= x < board.rules.width and 0 <= y < board.rules.height
            # Not `in board.snake`: on an array, that is true if an x or a y alone matches.
            return inside and (x, y) not in board.snake_cells and not board.obstacles[y, x]

        def cost(direction: int) -> tuple[bool, int]:
            x, y = head_x + STEPS[direction][0], head_y + STEPS[direction][1]
            is_dead_end = not any(is_free(x + dx, y + dy) for dx, dy in STEPS)
            return is_dead_end, abs(x - food_x) + abs(y - food_y)

        return min(board.safe_directions, key=cost, default=board.heading)
