"""Views from the snake's head, which have the same size on every board."""

import numpy as np

from snake_env.compiler.jit import Record, allocating, compiled, helper, inlined, unsigned
from snake_env.engine import framed, stamps, windows
from snake_env.engine.batch import Batch, neighbour, rules_of, xy_of
from snake_env.engine.bearings import distances_to_edges, fill_bearing, turned
from snake_env.engine.kernel import nearest_food, offset, safe_directions
from snake_env.engine.whole_board import FOOD_CODE, HEAD_CODE, OBSTACLE_CODE, code_of
from snake_env.rules.geometry import DOWN, LEFT, RIGHT, UP

EGOCENTRIC_EXTRAS = 18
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


@allocating
def local(batch: Batch, which: np.ndarray, out: np.ndarray) -> None:
    size = out.shape[-1] ** 2
    window = np.empty(windows.room_for(size), np.int32)
    flat = out.reshape(-1)
    done = framed.fill_most(batch, which, out.shape[-1], flat)
    _fill_local(batch, which[done:], size, window, flat[done * size :])


@helper
def _fill_local(
    batch: Batch, which: np.ndarray, size: int, window: np.ndarray, out: np.ndarray
) -> None:
    for k in range(len(which)):
        i = unsigned(which[k])
        game = batch.games[i]
        codes = out[k * size :]
        if _is_sparse(batch, i):
            _fill_sparse_codes(batch, i, codes[:size])
            continue
        windows.read(batch, i, window)
        cleared = stamps.hidden_until(rules_of(batch, i), game)
        heading = game.heading
        head = window[size // 2]  # on a small wrapped board it shows more than once
        for at in range(min(len(window), len(codes))):  # the next game writes over the padding
            stamp = window[at]
            codes[at] = np.uint8(HEAD_CODE) if stamp == head else code_of(stamp, cleared, heading)


@inlined
def _fill_sparse_codes(batch: Batch, i: int, codes: np.ndarray) -> None:
    rules = rules_of(batch, i)
    game = batch.games[i]
    _paint_walls(rules, game, codes, np.uint8(OBSTACLE_CODE))
    part = game.tail
    cleared = stamps.cleared_until(game)
    for _ in range(game.length - 1):
        stamp = batch.cells[i, unsigned(part)]
        codes[_place_of(rules, game, part)] = code_of(stamp, cleared, game.heading)
        part = neighbour(batch, rules, part, stamps.left_by(stamp))
    for slot in range(game.foods):
        codes[_place_of(rules, game, batch.food[i, slot])] = FOOD_CODE
    codes[len(codes) // 2] = HEAD_CODE


@allocating
def egocentric(batch: Batch, which: np.ndarray, out: np.ndarray) -> None:
    size = (out.shape[-1] - EGOCENTRIC_EXTRAS) // 2
    window = np.empty(windows.room_for(size), np.int32)
    _fill_egocentric(batch, which, size, window, out.reshape(-1))


@helper
def _fill_egocentric(
    batch: Batch, which: np.ndarray, size: int, window: np.ndarray, out: np.ndarray
) -> None:
    for k in range(len(which)):
        i = unsigned(which[k])
        contents = out[k * (2 * size + EGOCENTRIC_EXTRAS) :]
        waits = contents[size:]
        if _is_sparse(batch, i):
            _fill_sparse_windows(batch, i, contents[:size], waits)
        else:
            windows.read(batch, i, window)
            _fill_windows(rules_of(batch, i), batch.games[i], window, contents, waits)
        _fill_extras(batch, i, waits[size:])


@inlined
def _fill_windows(
    rules: Record, game: Record, window: np.ndarray, contents: np.ndarray, waits: np.ndarray
) -> None:
    """Each loop runs on through the padding, into what is written after it."""
    length = stamps.shown_length(rules, game)
    cleared = stamps.hidden_until(rules, game)
    for at in range(min(len(window), len(contents))):
        is_taken = stamps.moves_until_free(window[at], cleared) > np.int32(0)
        contents[at] = np.float32(is_taken) - np.float32(stamps.is_food(window[at]))
    for at in range(min(len(window), len(waits))):
        wait = min(max(stamps.moves_until_free(window[at], cleared), np.int32(0)), length)
        waits[at] = np.float32(wait) / np.float32(length)


@inlined
def _fill_extras(batch: Batch, i: int, extras: np.ndarray) -> None:
    rules = rules_of(batch, i)
    game = batch.games[i]
    side = np.float32(max(rules.width, rules.height))
    dx, dy, _ = nearest_food(rules, batch.food[i, : game.foods], game.head)
    fill_bearing(rules, game.heading, dx, dy, extras)
    dx, dy = offset(rules, game.head, game.head if rules.hide_body else game.tail)
    fill_bearing(rules, game.heading, dx, dy, extras[4:])
    x, y = xy_of(rules, game.head)
    for turn, distance in enumerate(distances_to_edges(rules, x, y, game.heading)):
        extras[8 + turn] = np.float32(distance) / side
        extras[12 + turn] = distance & 1
    extras[16] = game.length / rules.open_cells
    extras[17] = min(game.hunger / rules.starve_after, 1.0)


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
def _is_sparse(batch: Batch, i: int) -> bool:
    """Whether placing the snake and the food in a bare window beats reading each of its cells."""
    rules = rules_of(batch, i)
    game = batch.games[i]
    is_bare = rules.open_cells == rules.area and not rules.wrap and not rules.hide_body
    radius = rules.view_radius
    most = radius * radius // (4 if len(batch.windows) else 1)  # with a table, reading is quick
    return is_bare and radius <= _MAX_SPARSE_RADIUS and game.length + game.foods <= most


@inlined
def _paint_walls(rules: Record, game: Record, window: np.ndarray, wall: np.number) -> None:
    """Fill a window with 0 on the board and `wall` off it."""
    radius = rules.view_radius
    x, y = xy_of(rules, game.head)
    ahead, right, behind, left = distances_to_edges(rules, x, y, game.heading)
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
    dx, dy = offset(rules, game.head, cell)
    ahead, right = turned(dx, dy, game.heading)
    is_in_sight = max(abs(dx), abs(dy)) <= radius
    side = 2 * radius + 1
    return unsigned(side * side // 2 + is_in_sight * (right - side * ahead))
