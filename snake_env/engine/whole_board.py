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
            wait = stamps.moves_until_free(cells[cell], cleared)
            is_body = (wait > 0) & (cells[cell] != WALL)
            plane[cell] = np.float32(wait) * rise if is_body else np.float32(0)
    plane[unsigned(game.head)] = peak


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
        length = stamps.shown_length(rules, game)
        peak = _peak(rules, game)
        rise = peak / np.float32(length)
        planes = views[k]
        part = game.tail
        for place in range(1, length):
            _mark(rules, game, planes[0], part, np.float32(place) * rise)
            stamp = batch.cells[i, unsigned(part)]
            part = neighbour(batch, rules, part, stamps.left_by(stamp))
        _mark(rules, game, planes[0], game.head, peak)
        for slot in range(game.foods):
            _mark(rules, game, planes[1], batch.food[i, slot], np.float32(1))
        for cell in range(rules.area if rules.open_cells < rules.area else 0):
            if batch.cells[i, cell] == WALL:
                _mark(rules, game, planes[2], cell, np.float32(1))
        if not rules.wrap:
            _mark_walls(rules, game, planes[2])


@inlined
def _corner(rules: Record, game: Record, plane: np.ndarray) -> tuple[int, int]:
    """Where the board's first cell lies in a plane that has the head in its middle."""
    x, y = xy_of(rules, game.head)
    return plane.shape[1] // 2 - x, plane.shape[0] // 2 - y


@inlined
def _mark(rules: Record, game: Record, plane: np.ndarray, cell: int, value: np.float32) -> None:
    """A wrapped board repeats, so there a cell shows more than once."""
    left, top = _corner(rules, game, plane)
    x, y = xy_of(rules, cell)
    if not rules.wrap:
        plane[unsigned(top + y), unsigned(left + x)] = value
        return
    for row in range((top + y) % rules.height, plane.shape[0], rules.height):
        for column in range((left + x) % rules.width, plane.shape[1], rules.width):
            plane[row, column] = value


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
        cleared = stamps.hidden_until(rules, game)
        length = int(stamps.shown_length(rules, game))
        for at in range(len(picture)):
            picture[at] = 0
        for cell in range(rules.area):
            stamp = cells[unsigned(cell)]
            wait = int(stamps.moves_until_free(stamp, cleared))
            if wait > 0 or stamps.is_food(stamp):
                x, y = xy_of(rules, cell)
                _paint(picture, x, y, width, scale, _colour(length, stamp, wait))
        if rules.area == width * height:
            continue
        for cell in range(width * height):
            y, x = divmod(cell, width)
            if x >= rules.width or y >= rules.height:
                _paint(picture, x, y, width, scale, _OBSTACLE_RGB)


@inlined
def _colour(length: int, stamp: int, wait: int) -> tuple[int, int, int]:
    if stamps.is_food(stamp):
        return _FOOD_RGB
    if wait < length:
        return 0, 64 + 160 * wait // length, 255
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
