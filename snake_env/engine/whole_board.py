"""Views of the whole board. A level that is smaller than the view is padded with obstacles."""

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
# Not the picture's palette: a trained agent must keep seeing the same colours.
_HEAD_RGB = (255, 255, 255)
_FOOD_RGB = (255, 160, 0)
_OBSTACLE_RGB = (96, 96, 96)


@inlined
def code_of(stamp: int, cleared: int, turn: int) -> np.uint8:
    """A cell's code, with the body's direction turned back by `turn`. The head counts as body."""
    body = np.uint8(BODY_CODE + ((stamps.left_by(stamp) - turn) & 3))
    floor = np.uint8(FOOD_CODE if stamps.is_food(stamp) else EMPTY_CODE)
    code = body if stamps.moves_until_free(stamp, cleared) > 0 else floor
    return np.uint8(OBSTACLE_CODE) if stamp == WALL else code


@helper
def _pad(plane: np.ndarray, rules: Record, width: int, filler: int) -> None:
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
                _pad(row[plane * area : (plane + 1) * area], rules, out.shape[-1], int(plane == 3))


@inlined
def _fill_body(batch: Batch, i: int, plane: np.ndarray) -> None:
    rules = rules_of(batch, i)
    game = batch.games[i]
    cells = batch.cells[i]
    body_hides_heading = game.length == 1 or rules.narrow
    peak = np.float32((game.heading + 1) / 4 if body_hides_heading else 1)
    rise = peak / np.float32(game.length)
    if 16 * game.length < rules.area:  # walking a short snake beats sweeping the board
        part = game.tail
        for place in range(1, game.length):
            plane[unsigned(part)] = np.float32(place) * rise
            part = neighbour(batch, rules, part, stamps.left_by(cells[unsigned(part)]))
    else:
        cleared = stamps.cleared_until(game)
        for cell in range(rules.area):
            wait = stamps.moves_until_free(cells[cell], cleared)
            is_body = (wait > 0) & (cells[cell] != WALL)
            plane[cell] = np.float32(wait) * rise if is_body else np.float32(0)
    plane[unsigned(game.head)] = peak


@compiled
def codes(batch: Batch, which: np.ndarray, out: np.ndarray) -> None:
    rows = out.reshape((len(which), out.shape[-2] * out.shape[-1]))
    for k in range(len(which)):
        i = unsigned(which[k])
        row = rows[k]
        rules = rules_of(batch, i)
        game = batch.games[i]
        cells = batch.cells[i]
        cleared = stamps.cleared_until(game)
        for cell in range(rules.area):
            row[cell] = code_of(cells[cell], cleared, 0)
        row[unsigned(game.head)] = HEAD_CODE + game.heading
        if rules.area < len(row):
            _pad(row, rules, out.shape[-1], OBSTACLE_CODE)


@compiled
def pixels(batch: Batch, which: np.ndarray, out: np.ndarray) -> None:
    scale = round(np.sqrt(out.shape[-3] * out.shape[-2] / (batch.cells.shape[1] - 1)))
    height, width = out.shape[-3] // scale, out.shape[-2] // scale
    rows = out.reshape((len(which), 3 * width * height * scale * scale))
    for k in range(len(which)):
        i = unsigned(which[k])
        picture = rows[k]
        rules = rules_of(batch, i)
        game = batch.games[i]
        cells = batch.cells[i]
        cleared = stamps.cleared_until(game)
        for at in range(len(picture)):
            picture[at] = 0
        for cell in range(rules.area):
            stamp = cells[unsigned(cell)]
            wait = int(stamps.moves_until_free(stamp, cleared))
            if wait > 0 or stamps.is_food(stamp):
                x, y = xy_of(rules, cell)
                _paint(picture, x, y, width, scale, _colour(game, stamp, wait))
        if rules.area == width * height:
            continue
        for cell in range(width * height):
            y, x = divmod(cell, width)
            if x >= rules.width or y >= rules.height:
                _paint(picture, x, y, width, scale, _OBSTACLE_RGB)


@inlined
def _colour(game: Record, stamp: int, wait: int) -> tuple[int, int, int]:
    if stamps.is_food(stamp):
        return _FOOD_RGB
    if wait < game.length:
        return 0, 64 + 160 * wait // game.length, 255
    return _OBSTACLE_RGB if stamp == WALL else _HEAD_RGB


@inlined
def _paint(
    picture: np.ndarray, x: int, y: int, width: int, scale: int, colour: tuple[int, int, int]
) -> None:
    """One cell of a board of that width."""
    for line in range(y * scale, (y + 1) * scale):
        for pixel in range((line * width + x) * scale, (line * width + x + 1) * scale):
            for channel in range(3):
                picture[unsigned(3 * pixel + channel)] = colour[channel]
