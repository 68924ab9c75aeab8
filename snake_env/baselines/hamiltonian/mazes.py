"""Keeping a snake on a Hamiltonian cycle where there are obstacles."""

from functools import lru_cache

import numpy as np
from cachetools import LRUCache

from snake_env.baselines.hamiltonian.links import Ground, make_cycle, make_loops
from snake_env.baselines.hamiltonian.mending import NO_WAY, find_route
from snake_env.rules import Board, Terrain, geometry
from snake_env.rules.geometry import DOWN, LEFT, RIGHT, UP

MAX_CELLS = 2**16
# Finding a cycle is hard in general, so the search is bounded: in tries, times the cells.
_WORK_FOR_A_MAP = 2**24
_WORK_FOR_A_SNAKE = 2**13
_SHORT_SNAKE = 16
_ROUTES_A_CELL = 4  # bounds on the search for a way onto a cycle
_REMEMBERED_BYTES = 2**24


class MazeCycles:
    """Remembers the cycle that each of its routes ends on, which a search might not find again."""

    def __init__(self) -> None:
        self._known: LRUCache[tuple[Terrain, int], np.ndarray] = LRUCache(_REMEMBERED_BYTES, len)

    def clear(self) -> None:
        self._known.clear()

    def cycle_along(self, terrain: Terrain, snake: np.ndarray) -> np.ndarray | None:
        """Links that the caller may change, or None if no cycle is found."""
        if (known := self._known.get((terrain, hash(snake.tobytes())))) is not None:
            return known.copy()
        if (any_cycle := cycle_of(terrain)) is None:
            return None
        links = any_cycle.copy()
        tries = _WORK_FOR_A_SNAKE // terrain.open_cells
        return links if make_cycle(_ground(terrain), links, snake, tries) else None

    def route(self, board: Board, snake: np.ndarray, food: np.ndarray, width: int) -> list[int]:
        """Cells that lead to a food and leave the snake on a cycle; none if it lies on none."""
        terrain = board.terrain
        links = self.cycle_along(terrain, snake)
        if links is None:
            return []
        may_turn_back = len(snake) == 1 and board.rules.action_type == "absolute"
        back = NO_WAY if may_turn_back else board.heading ^ 2
        if len(snake) > 1:  # across a wrapped side of 2, the heading may not tell
            back = _map_of(terrain)[0][snake[0]].tolist().index(snake[1])
        route = find_route(_ground(terrain), links, snake, back, food, width)
        after = np.concatenate([route[::-1], snake])[: len(snake) + 1]
        self._known[terrain, hash(after.tobytes())] = links
        return route.tolist()

    def way_onto_cycle(self, terrain: Terrain, snake: np.ndarray, food: np.ndarray) -> list[int]:
        """Moves that leave a short snake on a cycle, eating on none but the last. Maybe none.

        A route that lies on a cycle itself will do, once the whole snake has followed it.
        """
        routes: list[list[int]] = [[]] if len(snake) <= _SHORT_SNAKE else []
        for _ in range(_ROUTES_A_CELL * len(snake)):
            if not routes:
                break
            route = routes.pop()
            body = [*route[::-1], *snake.tolist()][: len(snake)]
            for cell in terrain.neighbours[body[0]].tolist():
                if cell == terrain.area or cell in body or cell in route:
                    continue
                if self._is_on_a_cycle(terrain, [cell, *body][: len(snake) + (cell in food)]):
                    return [*route, cell]
                if cell not in food and self._is_on_a_cycle(terrain, [*route, cell]):
                    routes.append([*route, cell])
        return []

    def _is_on_a_cycle(self, terrain: Terrain, cells: list[int]) -> bool:
        return self.cycle_along(terrain, np.array(cells, np.int32)) is not None


@lru_cache(maxsize=2048)
def cycle_of(terrain: Terrain) -> np.ndarray | None:
    """The links of some Hamiltonian cycle, if a bounded search finds one."""
    if terrain.area > MAX_CELLS:
        return None
    ground = _ground(terrain)
    links = np.zeros(terrain.area + 1, np.uint8)
    tries = _WORK_FOR_A_MAP // terrain.open_cells
    is_found = make_loops(ground, links) and make_cycle(ground, links, ground.cells[:0], tries)
    return links if is_found else None


def _ground(terrain: Terrain) -> Ground:
    """With scratch of its own, since compiled code may run in several threads."""
    return Ground(*_map_of(terrain), *np.empty((2, terrain.area + 1), np.int32))


@lru_cache(maxsize=64)
def _map_of(terrain: Terrain) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    sides = geometry.neighbour_table(terrain.obstacles, wrap=False)
    for side, directions in ((terrain.width, [LEFT, RIGHT]), (terrain.height, [UP, DOWN])):
        if side % 2 == 0 and side > 2:  # any other wrapped side would spoil the chessboard
            sides[:, directions] = terrain.neighbours[:, directions]
    cells = np.flatnonzero(~terrain.obstacles).astype(np.int32)
    right = sides[cells, RIGHT]
    down = sides[cells, DOWN]
    squares = np.stack([cells, right, sides[right, DOWN], down], axis=1)
    return sides, cells, squares[(squares < terrain.area).all(axis=1)]
