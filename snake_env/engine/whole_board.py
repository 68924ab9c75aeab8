"""Views of the whole board. All but `centred` pad a smaller level with obstacles."""

import numpy as np

from snake_env.compiler.jit import Record, compiled, helper, inlined, unsigned
from snake_env.engine import stamps
from snake_env.engine.batch import Batch, neighbour, rules_of, xy_of
from snake_env.engine.stamps import WALL

EMPTY_CODE = 0
FOOD_CODE = 1
OBSTACLE_CODE = 2
BODY_CODE = 3  # plus the direction toward the head
HEAD_CODE = 7  # plus the heading


@inlined
def code_of(stamp: int, cleared: int, turn: int) -> np.uint8:
    """A cell's code, with the body's direction turned back by `turn`. The head counts as body."""
    body = np.uint8(BODY_CODE + ((stamps.left_by(stamp) - turn) & 3))
    floor = np.uint8(FOOD_CODE if stamps.is_food(stamp) else EMPTY_CODE)
    code = body if stamps.moves_until_free(stamp, cleared) > 0 else floor
    return np.uint8(OBSTACLE_CODE) if stamp == WALL else code


@helper
def pad(plane: np.ndarray, rules: Record, width: int, filler: int) -> None:
    """Spread a level's rows, which lie end to end at the start of a plane, over that width."""
    for y in range(len(plane) // width - 1, -1, -1):
        for x in range(width - 1, -1, -1):
            is_inside = x < rules.width and y < rules.height
            plane[y * width + x] = plane[y * rules.width + x] if is_inside else filler


@compiled
def grid(batch: Batch, which: np.ndarray, out: np.ndarray) -> None:
    area = out.shape[-2] * out.shape[-1]
    rows = out.reshape((len(which), 4 * area))  # flat rows let loops use vector instructions
    for k in range(len(which)):
        i = unsigned(which[k])
        row = rows[k]
        rules = rules_of(batch, i)
        game = batch.games[i]
        cells = batch.cells[i]
        for at in range(len(row)):
            row[at] = 0
        _fill_body(batch, i, row)
        row[unsigned(area + game.head)] = 1
        for slot in range(game.foods):
            row[unsigned(2 * area + batch.food[i, slot])] = 1
        if rules.open_cells < rules.area:
            obstacles = row[3 * area :]
            for cell in range(rules.area):
                obstacles[cell] = cells[cell] == WALL
        if rules.area < area:
            for plane in range(4):
                pad(row[plane * area : (plane + 1) * area], rules, out.shape[-1], int(plane == 3))


@inlined
def _fill_body(batch: Batch, i: int, plane: np.ndarray) -> None:
    rules = rules_of(batch, i)
    game = batch.games[i]
    cells = batch.cells[i]
    length = stamps.shown_length(rules, game)
    peak = _peak(rules, game)
    rise = peak / np.float32(length)
    if 16 * length < rules.area:  # walking a short snake beats sweeping the board
        part = game.tail
        for place in range(1, length):
            plane[unsigned(part)] = np.float32(place) * rise
            part = neighbour(batch, rules, part, stamps.left_by(cells[unsigned(part)]))
    else:
        cleared = stamps.hidden_until(rules, game)
        for cell in range(rules.area):
            plane[cell] = _height_of(cells[cell], cleared, rise)
    plane[unsigned(game.head)] = peak


@inlined
def _height_of(stamp: int, cleared: int, rise: np.float32) -> np.float32:
    """A cell's value in the plane of the body."""
    wait = stamps.moves_until_free(stamp, cleared)
    is_body = (wait > 0) & (stamp != WALL)
    return np.float32(wait) * rise if is_body else np.float32(0)


@inlined
def _peak(rules: Record, game: Record) -> np.float32:
    """The head's value in the plane of the body, which tells the heading where the body can't."""
    body_hides_heading = stamps.shown_length(rules, game) == 1 or rules.narrow
    return np.float32((game.heading + 1) / 4 if body_hides_heading else 1)


@compiled
def centred(batch: Batch, which: np.ndarray, out: np.ndarray) -> None:
    views = out.reshape((len(which), 3, out.shape[-2], out.shape[-1]))
    rows = out.reshape((len(which), 3 * out.shape[-2] * out.shape[-1]))
    for k in range(len(which)):
        i = unsigned(which[k])
        row = rows[k]
        for at in range(len(row)):
            row[at] = 0
        rules = rules_of(batch, i)
        game = batch.games[i]
        planes = views[k]
        left, top = _corner(rules, game, planes[0])
        _centre_the_board(batch, i, planes, left, top)
        for slot in range(game.foods):
            x, y = xy_of(rules, batch.food[i, slot])
            planes[1, unsigned(top + y), unsigned(left + x)] = 1
        if rules.wrap:
            _repeat(rules, planes, left, top)
        else:
            _mark_walls(rules, game, planes[2])


@inlined
def _centre_the_board(batch: Batch, i: int, planes: np.ndarray, left: int, top: int) -> None:
    """The body and the obstacles."""
    rules = rules_of(batch, i)
    game = batch.games[i]
    cells = batch.cells[i]
    cleared = stamps.hidden_until(rules, game)
    peak = _peak(rules, game)
    rise = peak / np.float32(stamps.shown_length(rules, game))
    width = unsigned(rules.width)
    for y in range(rules.height):
        first = unsigned(y) * width
        body = planes[0, unsigned(top + y)]
        for x in range(width):
            body[unsigned(left) + x] = _height_of(cells[first + x], cleared, rise)
    planes[0, planes.shape[1] // 2, planes.shape[2] // 2] = peak
    for y in range(rules.height if rules.open_cells < rules.area else 0):
        first = unsigned(y) * width
        obstacles = planes[2, unsigned(top + y)]
        for x in range(width):
            obstacles[unsigned(left) + x] = cells[first + x] == WALL


@inlined
def _corner(rules: Record, game: Record, plane: np.ndarray) -> tuple[int, int]:
    """Where the board's first cell lies in a plane that has the head in its middle."""
    x, y = xy_of(rules, game.head)
    return plane.shape[1] // 2 - x, plane.shape[0] // 2 - y


@helper
def _repeat(rules: Record, planes: np.ndarray, left: int, top: int) -> None:
    """Spread a wrapped board, which lies once in each plane, over all of it."""
    width, height = rules.width, rules.height
    for plane in planes:
        for y in range(top, top + height):
            for x in range(left + width, plane.shape[1]):
                plane[y, x] = plane[y, x - width]
            for x in range(left - 1, -1, -1):
                plane[y, x] = plane[y, x + width]
        for y in range(plane.shape[0]):
            source = top + (y - top) % height
            for x in range(plane.shape[1] if source != y else 0):
                plane[y, x] = plane[source, x]


@inlined
def _mark_walls(rules: Record, game: Record, plane: np.ndarray) -> None:
    """The ring round the board, as far as it is in sight."""
    left, top = _corner(rules, game, plane)
    right, bottom = left + rules.width, top + rules.height
    rows, columns = plane.shape
    for row in (top - 1, bottom):
        if 0 <= row < rows:
            for column in range(max(left - 1, 0), min(right + 1, columns)):
                plane[unsigned(row), unsigned(column)] = 1
    for column in (left - 1, right):
        if 0 <= column < columns:
            for row in range(top, bottom):
                plane[unsigned(row), unsigned(column)] = 1


@compiled
def codes(batch: Batch, which: np.ndarray, out: np.ndarray) -> None:
    rows = out.reshape((len(which), out.shape[-2] * out.shape[-1]))
    for k in range(len(which)):
        i = unsigned(which[k])
        row = rows[k]
        rules = rules_of(batch, i)
        game = batch.games[i]
        cells = batch.cells[i]
        cleared = stamps.hidden_until(rules, game)
        for cell in range(rules.area):
            row[cell] = code_of(cells[cell], cleared, 0)
        row[unsigned(game.head)] = HEAD_CODE + game.heading
        if rules.area < len(row):
            pad(row, rules, out.shape[-1], OBSTACLE_CODE)
