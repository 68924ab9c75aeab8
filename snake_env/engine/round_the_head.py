"""Views from the snake's head, which have the same size on every board."""

import numpy as np

from snake_env.compiler.jit import Record, compiled, helper, inlined, unsigned
from snake_env.engine import stamps
from snake_env.engine.batch import Batch, neighbour, rules_of, xy_of
from snake_env.engine.kernel import nearest_food, offset, safe_directions
from snake_env.engine.stamps import WALL
from snake_env.engine.whole_board import FOOD_CODE, HEAD_CODE, OBSTACLE_CODE, code_of
from snake_env.rules.geometry import DOWN, DX, DY, LEFT, RIGHT, UP

EGOCENTRIC_EXTRAS = 18
_DX = np.array(DX)  # compiled code indexes arrays faster than tuples
_DY = np.array(DY)
_MAX_SPARSE_RADIUS = 7
# For each radius up to that, the row and the column of each place in a window.
_SIDES = 2 * np.arange(_MAX_SPARSE_RADIUS + 1, dtype=np.uint8)[:, None] + 1
_ROWS, _COLUMNS = np.divmod(np.arange(256, dtype=np.uint8), _SIDES)


@compiled
def features(batch: Batch, which: np.ndarray, out: np.ndarray) -> None:
    rows = out.reshape((len(which), 11))
    for k in range(len(which)):
        i = unsigned(which[k])
        row = rows[k]
        game = batch.games[i]
        safe = safe_directions(batch, i)
        for index, turn in enumerate((0, 1, 3)):
            row[index] = ~safe >> ((game.heading + turn) & 3) & 1
        for index, direction in enumerate((LEFT, RIGHT, UP, DOWN)):
            row[3 + index] = game.heading == direction
        dx, dy, _ = nearest_food(rules_of(batch, i), batch.food[i, : game.foods], game.head)
        row[7], row[8] = dx < 0, dx > 0
        row[9], row[10] = dy < 0, dy > 0


@compiled
def local(batch: Batch, which: np.ndarray, out: np.ndarray) -> None:
    rows = out.reshape((len(which), out.shape[-1] ** 2))
    for k in range(len(which)):
        i = unsigned(which[k])
        codes = rows[k]
        rules = rules_of(batch, i)
        game = batch.games[i]
        cells = batch.cells[i]
        if _is_sparse(rules, game):
            _paint_walls(rules, game, codes, np.uint8(OBSTACLE_CODE))
            part = game.tail
            cleared = stamps.cleared_until(game)
            for _ in range(game.length - 1):
                stamp = cells[unsigned(part)]
                codes[_place_of(rules, game, part)] = code_of(stamp, cleared, game.heading)
                part = neighbour(batch, rules, part, stamps.left_by(stamp))
            for slot in range(game.foods):
                codes[_place_of(rules, game, batch.food[i, slot])] = FOOD_CODE
        else:
            for at in range(len(codes)):
                codes[at] = OBSTACLE_CODE
            _copy_window(rules, game, cells, codes, True)
        codes[len(codes) // 2] = HEAD_CODE


@compiled
def egocentric(batch: Batch, which: np.ndarray, out: np.ndarray) -> None:
    rows = out.reshape((len(which), out.shape[-1]))
    for k in range(len(which)):
        fill_egocentric(batch, unsigned(which[k]), rows[k])


@inlined
def fill_egocentric(batch: Batch, i: int, row: np.ndarray) -> None:
    rules = rules_of(batch, i)
    game = batch.games[i]
    size = (len(row) - EGOCENTRIC_EXTRAS) // 2
    contents = row[:size]
    waits = row[size : 2 * size]
    extras = row[2 * size :]
    if _is_sparse(rules, game):
        _fill_sparse_windows(batch, i, contents, waits)
    else:
        _fill_windows(rules, game, batch.cells[i], contents, waits)
    dx, dy, _ = nearest_food(rules, batch.food[i, : game.foods], game.head)
    _fill_bearing(rules, game.heading, dx, dy, extras[0:4])
    dx, dy = offset(rules, game.head, game.tail)
    _fill_bearing(rules, game.heading, dx, dy, extras[4:8])
    for turn, distance in enumerate(_distances_to_edges(rules, game)):
        extras[8 + turn] = distance / max(rules.width, rules.height)
        extras[12 + turn] = distance & 1
    extras[16] = game.length / rules.open_cells
    extras[17] = min(game.hunger / rules.starve_after, 1.0)


@inlined
def _fill_windows(
    rules: Record, game: Record, cells: np.ndarray, contents: np.ndarray, waits: np.ndarray
) -> None:
    # First the bare stamps, so that the sums below run in vector instructions.
    window = waits.view(np.int32)
    for at in range(len(window)):
        window[at] = WALL
    _copy_window(rules, game, cells, window, False)
    length = game.length
    cleared = stamps.cleared_until(game)
    for at in range(len(window)):
        stamp = window[at]
        wait = min(max(stamps.moves_until_free(stamp, cleared), np.int32(0)), length)
        contents[at] = np.float32(wait > 0) - np.float32(stamps.is_food(stamp))
        waits[at] = np.float32(wait) / np.float32(length)


@inlined
def _fill_sparse_windows(batch: Batch, i: int, contents: np.ndarray, waits: np.ndarray) -> None:
    rules = rules_of(batch, i)
    game = batch.games[i]
    cells = batch.cells[i]
    _paint_walls(rules, game, contents, np.float32(1))
    for at in range(len(contents)):
        waits[at] = contents[at]
    for slot in range(game.foods):
        contents[_place_of(rules, game, batch.food[i, slot])] = -1
    part = game.tail
    for wait in range(1, game.length + 1):
        place = _place_of(rules, game, part)
        contents[place] = 1
        waits[place] = np.float32(wait) / np.float32(game.length)
        part = neighbour(batch, rules, part, stamps.left_by(cells[unsigned(part)]))


@inlined
def _fill_bearing(rules: Record, heading: int, dx: int, dy: int, out: np.ndarray) -> None:
    ahead = dx * _DX[heading] + dy * _DY[heading]
    right = dy * _DX[heading] - dx * _DY[heading]
    side = max(rules.width, rules.height)
    out[0], out[1] = ahead / side, right / side
    out[2], out[3] = np.sign(ahead), np.sign(right)


@inlined
def _distances_to_edges(rules: Record, game: Record) -> tuple[int, int, int, int]:
    """Ahead, right, behind and left."""
    x, y = xy_of(rules, game.head)
    up, right, down, left = y, rules.width - 1 - x, rules.height - 1 - y, x
    if game.heading & 1:
        up, right, down, left = right, down, left, up
    if game.heading & 2:
        up, right, down, left = down, left, up, right
    return up, right, down, left


@inlined
def _is_sparse(rules: Record, game: Record) -> bool:
    """Whether placing the snake and the food in a bare window beats reading each of its cells."""
    is_bare = rules.open_cells == rules.area and not rules.wrap
    radius = rules.view_radius
    return is_bare and radius <= _MAX_SPARSE_RADIUS and game.length + game.foods <= radius * radius


@inlined
def _paint_walls(rules: Record, game: Record, window: np.ndarray, wall: np.number) -> None:
    """Fill a window with 0 on the board and `wall` off it."""
    radius = rules.view_radius
    ahead, right, behind, left = _distances_to_edges(rules, game)
    top, bottom = np.uint8(max(radius - ahead, 0)), np.uint8(radius + min(behind, radius))
    first, last = np.uint8(max(radius - left, 0)), np.uint8(radius + min(right, radius))
    rows = _ROWS[radius]
    columns = _COLUMNS[radius]
    for at in range(len(window)):
        row = rows[at]
        column = columns[at]
        window[at] = wall * ((row < top) | (row > bottom) | (column < first) | (column > last))


@inlined
def _place_of(rules: Record, game: Record, cell: int) -> int:
    """A cell's place in the window. One out of sight gets the head's, which is written last."""
    radius = rules.view_radius
    heading = unsigned(game.heading)
    dx, dy = offset(rules, game.head, cell)
    ahead, right = dx * _DX[heading] + dy * _DY[heading], dy * _DX[heading] - dx * _DY[heading]
    is_in_sight = max(abs(dx), abs(dy)) <= radius
    side = 2 * radius + 1
    return unsigned(side * side // 2 + is_in_sight * (right - side * ahead))


@inlined
def _copy_window(
    rules: Record, game: Record, cells: np.ndarray, window: np.ndarray, as_codes: bool
) -> None:
    """Copy the cells round the head, turned so that it faces up. Leave what is off the board."""
    if rules.wrap:
        _copy_wrapped_window(rules, game, cells, window, as_codes)
        return
    radius = rules.view_radius
    heading = game.heading
    cleared = stamps.cleared_until(game)
    ahead, right, behind, left = _distances_to_edges(rules, game)
    ahead, behind = min(ahead, radius), min(behind, radius)
    right, left = min(right, radius), min(left, radius)
    step_ahead = _DY[heading] * rules.width + _DX[heading]
    step_right = _DX[heading] * rules.width - _DY[heading]
    corner = game.head + ahead * step_ahead - left * step_right
    for row in range(ahead + behind + 1):
        cell = corner - row * step_ahead
        first = (radius - ahead + row) * (2 * radius + 1) + radius - left
        for at in range(first, first + left + right + 1):
            stamp = cells[unsigned(cell)]
            window[unsigned(at)] = code_of(stamp, cleared, heading) if as_codes else stamp
            cell += step_right


@helper
def _copy_wrapped_window(
    rules: Record, game: Record, cells: np.ndarray, window: np.ndarray, as_codes: bool
) -> None:
    radius = rules.view_radius
    heading = game.heading
    cleared = stamps.cleared_until(game)
    width = rules.width
    side = 2 * radius + 1
    head = game.head
    head_x, head_y = xy_of(rules, head)
    # Reading the board row by row, these are the steps through the turned window.
    per_x = -side * _DX[heading] - _DY[heading]
    per_y = -side * _DY[heading] + _DX[heading]
    first_x = (head_x - radius) % width
    for dy in range(-radius, radius + 1):
        row_start = (head_y + dy) % rules.height * width
        x = first_x
        for dx in range(-radius, radius + 1):
            cell = row_start + x
            stamp = cells[unsigned(cell)]
            code = HEAD_CODE if cell == head else code_of(stamp, cleared, heading)
            at = len(window) // 2 + dy * per_y + dx * per_x
            window[unsigned(at)] = code if as_codes else stamp
            x = x + 1 if x + 1 < width else 0
