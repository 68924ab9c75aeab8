"""Shortest paths, with an eye on the tail. Plays under any options, and promises nothing."""

import numpy as np

from snake_env.baselines.routes import RoutePlayer, barred_cell
from snake_env.compiler.jit import allocating
from snake_env.rules import Board, positions


class SearchPlayer(RoutePlayer):
    """Takes the shortest way to food if it can reach its tail afterwards, and otherwise stalls."""

    def plan(self, board: Board) -> list[int]:
        return search_route(board)


def search_route(board: Board) -> list[int]:
    """The cells of a way to food, or of one move that stalls; none if every move kills."""
    rules = board.rules
    neighbours = board.rules.terrain.neighbours
    snake, food = positions.board_cells(board)

    def room_after(route: np.ndarray) -> tuple[bool, int]:
        eats = route[-1] in food
        after = np.concatenate([route[::-1], snake])[: len(snake) + eats]
        if len(after) == rules.open_cells:
            return True, len(neighbours)
        return _room(neighbours, after, rules.solid_tail)

    to_food = _shortest_route(neighbours, snake, food, rules.solid_tail, barred_cell(board))
    last_chance = rules.starve_after and board.hunger + len(to_food) + 2 > rules.starve_after
    if len(to_food) and (room_after(to_food)[0] or last_chance):
        return to_food.tolist()

    def merit(cell: int) -> tuple[bool, int, int]:
        reaches_tail, room = room_after(np.array([cell], np.int32))
        # Far from the tail leaves the most room. After a lap of that, vary, or it would circle.
        varies = reaches_tail and board.hunger > len(snake)
        return reaches_tail, hash((cell, board.hunger)) if varies else 0, room

    moves = [int(neighbours[snake[0], way]) for way in board.safe_directions]
    return [max(moves, key=merit)] if moves else []


@allocating
def _spread(
    neighbours: np.ndarray, snake: np.ndarray, food: np.ndarray, solid_tail: bool, barred: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Search breadth first from the head, entering body cells only once they have cleared.

    Return the cells reached in order, and each cell's distance and the cell before it.
    Paths end at food, since eating would change when cells clear.
    The first move may not enter `barred`.
    """
    opens_at = np.zeros(len(neighbours), np.int32)
    for index in range(len(snake)):
        opens_at[snake[index]] = len(snake) - index + (solid_tail or len(snake) == 2)
    opens_at[barred] = 2
    opens_at[-1] = 2 * len(neighbours)
    is_food = np.zeros(len(neighbours), np.bool_)
    for cell in food:
        is_food[cell] = True
    distance = np.full(len(neighbours), -1, np.int32)
    before = np.empty(len(neighbours), np.int32)
    order = np.empty(len(neighbours), np.int32)
    count = 1
    order[0] = snake[0]
    distance[snake[0]] = 0
    done = 0
    while done < count:
        cell = order[done]
        done += 1
        for beside in neighbours[cell]:
            if (
                not is_food[cell]
                and distance[beside] < 0
                and opens_at[beside] <= distance[cell] + 1
            ):
                distance[beside] = distance[cell] + 1
                before[beside] = cell
                order[count] = beside
                count += 1
    return order[:count], distance, before


def _shortest_route(
    neighbours: np.ndarray, snake: np.ndarray, food: np.ndarray, solid_tail: bool, barred: int
) -> np.ndarray:
    _, distance, before = _spread(neighbours, snake, food, solid_tail, barred)
    reached = food[distance[food] > 0]
    route = [reached[distance[reached].argmin()]] if len(reached) else []
    while route and before[route[-1]] != snake[0]:
        route.append(before[route[-1]])
    return np.array(route[::-1], np.int32)


def _room(neighbours: np.ndarray, snake: np.ndarray, solid_tail: bool) -> tuple[bool, int]:
    """Whether the head can get onto the tail's trail; then how far that is, or else the room."""
    order, distance, _ = _spread(neighbours, snake, snake[:0], solid_tail, len(neighbours) - 1)
    on_trail = distance[snake[1:]]
    if len(snake) == 1 or (on_trail > 0).any():
        return True, int(on_trail[on_trail > 0].min(initial=len(neighbours)))
    return False, len(order)
