"""A quicker way to `local` for many games on one small walled board.

The board is turned to the snake's heading, inside a frame of walls. Each row of a window then lies
there in one piece.
"""

import numpy as np

from snake_env.compiler.blocks import BLOCK, copy_block
from snake_env.compiler.jit import Record, allocating_helper, helper, inlined, unsigned
from snake_env.engine import stamps, windows
from snake_env.engine.batch import Batch, xy_of
from snake_env.engine.bearings import distances_to_edges
from snake_env.engine.whole_board import HEAD_CODE, OBSTACLE_CODE, code_of

_FEWEST_GAMES = 64  # that repay making the table of places
_LEFT_OVER = 4  # games for the plain way, since the last row that is copied runs on into them
_UNROLLED = 4


@allocating_helper
def fill_most(batch: Batch, which: np.ndarray, side: int, out: np.ndarray) -> int:
    """Return how many of the first games it has filled in, which is none unless it suits them."""
    rules = batch.rules[0]
    is_small = rules.area <= side * side and max(side, rules.width, rules.height) <= BLOCK
    if len(which) < _FEWEST_GAMES or len(batch.rules) > 1 or rules.wrap or not is_small:
        return 0
    radius = rules.view_radius
    stride = max(rules.width, rules.height) + 2 * radius
    spare = stride * stride  # a place outside the frame, for the table's padding
    places = np.full((4, -(-rules.area // _UNROLLED) * _UNROLLED), spare, np.uint16)
    for heading in range(4):
        for cell in range(rules.area):
            x, y = xy_of(rules, cell)
            ahead, _, _, left = distances_to_edges(rules, x, y, heading)
            places[heading, cell] = (radius + ahead) * stride + radius + left
    frames = np.full((4, spare + BLOCK), OBSTACLE_CODE, np.uint8)
    codes = np.empty(windows.room_for(rules.area), np.uint8)
    _fill(batch, which[:-_LEFT_OVER], stride, places, frames, codes, out)
    return len(which) - _LEFT_OVER


@helper
def _fill(
    batch: Batch,
    which: np.ndarray,
    stride: int,
    places: np.ndarray,
    frames: np.ndarray,
    codes: np.ndarray,
    out: np.ndarray,
) -> None:
    """Rows are copied one game late, since reading bytes that were just written makes a stall."""
    radius = batch.rules[0].view_radius
    side = 2 * radius + 1
    earlier = frames[0]
    cells = batch.cells.reshape(-1)
    corner = 0
    for k in range(len(which)):
        i = unsigned(which[k])
        game = batch.games[i]
        frame = frames[unsigned(2 * (k & 1) + (game.heading & 1))]  # an oblong lies in two ways
        turned = places[unsigned(game.heading)]
        _encode(batch.rules[0], game, cells[i * unsigned(batch.cells.shape[1]) :], codes)
        for first in range(0, len(turned), _UNROLLED):
            for step in range(_UNROLLED):
                at = unsigned(first + step)
                frame[turned[at]] = codes[at]
        head = int(turned[unsigned(game.head)])
        frame[unsigned(head)] = HEAD_CODE
        _copy_rows(earlier, corner, stride, side, out, max(k - 1, 0))
        earlier = frame
        corner = head - radius * (stride + 1)
    _copy_rows(earlier, corner, stride, side, out, len(which) - 1)


@inlined
def _encode(rules: Record, game: Record, cells: np.ndarray, codes: np.ndarray) -> None:
    """It runs on into the next game's cells, so that the loop has no slow remainder."""
    cleared = stamps.hidden_until(rules, game)
    heading = game.heading
    for at in range(min(len(codes), len(cells))):
        codes[at] = code_of(cells[at], cleared, heading)


@inlined
def _copy_rows(
    frame: np.ndarray, corner: int, stride: int, side: int, out: np.ndarray, k: int
) -> None:
    at = k * side * side
    end = at + side * side
    while at < end:
        copy_block(out, at, frame, corner)
        at += side
        corner += stride
