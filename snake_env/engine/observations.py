"""What an agent sees. Each observer fills the k-th part of `out` from game `which[k]`."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from gymnasium import spaces

from snake_env.engine import stamps
from snake_env.engine.batch import Batch
from snake_env.engine.jit import Record, compiled, helper, inlined, unsigned
from snake_env.engine.kernel import nearest_food, offset, safe_directions
from snake_env.engine.stamps import WALL
from snake_env.rules import Rules
from snake_env.rules.geometry import DOWN, DX, DY, LEFT, RIGHT, UP

EMPTY_CODE, FOOD_CODE, OBSTACLE_CODE, BODY_CODE, HEAD_CODE = 0, 1, 2, 3, 7  # last two + direction
EGOCENTRIC_EXTRAS = 18
_MIN_PIXELS = 36  # the least that Stable-Baselines3's CnnPolicy takes
# Not the picture's palette: a trained agent must keep seeing the same colours.
_HEAD_RGB, _FOOD_RGB, _OBSTACLE_RGB = (255, 255, 255), (255, 160, 0), (96, 96, 96)
_DX, _DY = np.array(DX), np.array(DY)  # compiled code indexes arrays faster than tuples


class Observer(NamedTuple):
    fill: Callable[[Batch, np.ndarray, np.ndarray], None]
    shape: tuple[int, ...]
    dtype: type
    low: int
    high: int

    @property
    def bytes_each(self) -> int:
        return math.prod(self.shape) * np.dtype(self.dtype).itemsize

    def space(self) -> spaces.Box:
        return spaces.Box(self.low, self.high, self.shape, self.dtype)


def observer_for(rules: Rules) -> Observer:
    height, width = rules.height, rules.width
    scale = -(-_MIN_PIXELS // min(height, width))
    side = 2 * rules.view_radius + 1
    return {
        "grid": Observer(_grid, (4, height, width), np.float32, 0, 1),
        "cells": Observer(_cells, (height, width), np.uint8, 0, HEAD_CODE + 3),
        "local": Observer(_local, (side, side), np.uint8, 0, HEAD_CODE + 3),
        "egocentric": Observer(_egocentric, (2 * side**2 + EGOCENTRIC_EXTRAS,), np.float32, -1, 1),
        "features": Observer(_features, (11,), np.float32, 0, 1),
        "pixels": Observer(_pixels, (height * scale, width * scale, 3), np.uint8, 0, 255),
    }[rules.obs_type]


# The whole board


@compiled
def _grid(batch: Batch, which: np.ndarray, out: np.ndarray) -> None:
    area = batch.rules[0].area
    rows = out.reshape((len(which), 4 * area))  # flat rows let loops use vector instructions
    for k in range(len(which)):
        i, row = unsigned(which[k]), rows[k]
        game, cells = batch.games[i], batch.cells[i]
        for at in range(len(row)):
            row[at] = 0
        _fill_body(batch, i, row)
        row[unsigned(area + game.head)] = 1
        for slot in range(game.foods):
            row[unsigned(2 * area + batch.food[i, slot])] = 1
        if len(batch.open_cells) < area:
            obstacles = row[3 * area :]
            for cell in range(area):
                obstacles[cell] = cells[cell] == WALL


@inlined
def _fill_body(batch: Batch, i: int, plane: np.ndarray) -> None:
    rules, game, cells = batch.rules[0], batch.games[i], batch.cells[i]
    body_hides_heading = game.length == 1 or rules.narrow
    peak = np.float32((game.heading + 1) / 4 if body_hides_heading else 1)
    rise = peak / np.float32(game.length)
    if 16 * game.length < rules.area:  # walking a short snake beats sweeping the board
        part = unsigned(game.tail)
        for place in range(1, game.length):
            plane[part] = np.float32(place) * rise
            part = unsigned(batch.neighbours[part, stamps.left_by(cells[part])])
    else:
        cleared = stamps.cleared_until(game)
        for cell in range(rules.area):
            wait = stamps.moves_until_free(cells[cell], cleared)
            is_body = (wait > 0) & (cells[cell] != WALL)
            plane[cell] = np.float32(wait) * rise if is_body else np.float32(0)
    plane[unsigned(game.head)] = peak


@inlined
def _code(stamp: int, cleared: int, turn: int) -> np.uint8:
    """A cell's code, with the body's direction turned back by `turn`. The head counts as body."""
    body = np.uint8(BODY_CODE + ((stamps.left_by(stamp) - turn) & 3))
    floor = np.uint8(FOOD_CODE if stamps.is_food(stamp) else EMPTY_CODE)
    code = body if stamps.moves_until_free(stamp, cleared) > 0 else floor
    return np.uint8(OBSTACLE_CODE) if stamp == WALL else code


@compiled
def _cells(batch: Batch, which: np.ndarray, out: np.ndarray) -> None:
    rows = out.reshape((len(which), batch.rules[0].area))
    for k in range(len(which)):
        i, codes = unsigned(which[k]), rows[k]
        game, cells = batch.games[i], batch.cells[i]
        cleared = stamps.cleared_until(game)
        for cell in range(len(codes)):
            codes[cell] = _code(cells[cell], cleared, 0)
        codes[unsigned(game.head)] = HEAD_CODE + game.heading


@compiled
def _pixels(batch: Batch, which: np.ndarray, out: np.ndarray) -> None:
    width, height = batch.rules[0].width, batch.rules[0].height
    scale = out.shape[-3] // height
    rows = out.reshape((len(which), 3 * width * height * scale * scale))
    for k in range(len(which)):
        game, cells, picture = batch.games[which[k]], batch.cells[which[k]], rows[k]
        cleared = stamps.cleared_until(game)
        for at in range(len(picture)):
            picture[at] = 0
        for cell in range(width * height):
            stamp = cells[unsigned(cell)]
            wait = int(stamps.moves_until_free(stamp, cleared))
            if stamps.is_food(stamp):
                colour = _FOOD_RGB
            elif wait <= 0:
                continue
            elif wait < game.length:
                colour = (0, 64 + 160 * wait // game.length, 255)
            else:
                colour = _OBSTACLE_RGB if stamp == WALL else _HEAD_RGB
            y, x = divmod(cell, width)
            for line in range(y * scale, (y + 1) * scale):
                for pixel in range((line * width + x) * scale, (line * width + x + 1) * scale):
                    for channel in range(3):
                        picture[unsigned(3 * pixel + channel)] = colour[channel]


# Round the head


@compiled
def _features(batch: Batch, which: np.ndarray, out: np.ndarray) -> None:
    rows = out.reshape((len(which), 11))
    for k in range(len(which)):
        i, row = unsigned(which[k]), rows[k]
        game, safe = batch.games[i], safe_directions(batch, i)
        for index, turn in enumerate((0, 1, 3)):
            row[index] = ~safe >> ((game.heading + turn) & 3) & 1
        for index, direction in enumerate((LEFT, RIGHT, UP, DOWN)):
            row[3 + index] = game.heading == direction
        dx, dy, _ = nearest_food(batch.rules[0], batch.food[i, : game.foods], game.head)
        row[7], row[8] = dx < 0, dx > 0
        row[9], row[10] = dy < 0, dy > 0


@compiled
def _local(batch: Batch, which: np.ndarray, out: np.ndarray) -> None:
    rules = batch.rules[0]
    rows = out.reshape((len(which), (2 * rules.view_radius + 1) ** 2))
    for k in range(len(which)):
        i, codes = unsigned(which[k]), rows[k]
        for at in range(len(codes)):
            codes[at] = OBSTACLE_CODE
        _copy_window(rules, batch.games[i], batch.cells[i], codes, True)
        codes[len(codes) // 2] = HEAD_CODE


@compiled
def _egocentric(batch: Batch, which: np.ndarray, out: np.ndarray) -> None:
    rows = out.reshape((len(which), out.shape[-1]))
    for k in range(len(which)):
        fill_egocentric(batch, unsigned(which[k]), rows[k])


@inlined
def fill_egocentric(batch: Batch, i: int, row: np.ndarray) -> None:
    rules, game = batch.rules[0], batch.games[i]
    size = (len(row) - EGOCENTRIC_EXTRAS) // 2
    contents, waits, extras = row[:size], row[size : 2 * size], row[2 * size :]
    # First the bare stamps, so that the sums below run in vector instructions.
    window = waits.view(np.int32)
    for at in range(size):
        window[at] = WALL
    _copy_window(rules, game, batch.cells[i], window, False)
    length, cleared = game.length, stamps.cleared_until(game)
    for at in range(size):
        stamp = window[at]
        wait = min(max(stamps.moves_until_free(stamp, cleared), np.int32(0)), length)
        contents[at] = np.float32(wait > 0) - np.float32(stamps.is_food(stamp))
        waits[at] = np.float32(wait) / np.float32(length)

    dx, dy, _ = nearest_food(rules, batch.food[i, : game.foods], game.head)
    _fill_bearing(rules, game.heading, dx, dy, extras[0:4])
    dx, dy = offset(rules, game.head, game.tail)
    _fill_bearing(rules, game.heading, dx, dy, extras[4:8])
    for turn, distance in enumerate(_distances_to_edges(rules, game)):
        extras[8 + turn] = distance / max(rules.width, rules.height)
        extras[12 + turn] = distance & 1
    extras[16] = game.length / len(batch.open_cells)
    extras[17] = min(game.hunger / rules.starve_after, 1.0)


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
    y, x = divmod(game.head, rules.width)
    up, right, down, left = y, rules.width - 1 - x, rules.height - 1 - y, x
    if game.heading & 1:
        up, right, down, left = right, down, left, up
    if game.heading & 2:
        up, right, down, left = down, left, up, right
    return up, right, down, left


@inlined
def _copy_window(
    rules: Record, game: Record, cells: np.ndarray, window: np.ndarray, as_codes: bool
) -> None:
    """Copy the cells round the head, turned so that it faces up. Leave what is off the board."""
    if rules.wrap:
        _copy_wrapped_window(rules, game, cells, window, as_codes)
        return
    radius, heading, cleared = rules.view_radius, game.heading, stamps.cleared_until(game)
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
            window[unsigned(at)] = _code(stamp, cleared, heading) if as_codes else stamp
            cell += step_right


@helper
def _copy_wrapped_window(
    rules: Record, game: Record, cells: np.ndarray, window: np.ndarray, as_codes: bool
) -> None:
    radius, heading, cleared = rules.view_radius, game.heading, stamps.cleared_until(game)
    width, side, head = rules.width, 2 * radius + 1, game.head
    head_y, head_x = divmod(head, width)
    # Reading the board row by row, these are the steps through the turned window.
    per_x = -side * _DX[heading] - _DY[heading]
    per_y = -side * _DY[heading] + _DX[heading]
    first_x = (head_x - radius) % width
    for dy in range(-radius, radius + 1):
        row_start, x = (head_y + dy) % rules.height * width, first_x
        for dx in range(-radius, radius + 1):
            cell = row_start + x
            stamp = cells[unsigned(cell)]
            code = HEAD_CODE if cell == head else _code(stamp, cleared, heading)
            at = len(window) // 2 + dy * per_y + dx * per_x
            window[unsigned(at)] = code if as_codes else stamp
            x = x + 1 if x + 1 < width else 0
