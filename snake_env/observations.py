"""What an agent sees. Each observer fills the k-th part of `out` from game `which[k]`."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from snake_env.geometry import DOWN, DX, DY, LEFT, RIGHT, UP
from snake_env.jit import compiled, helper
from snake_env.kernel import (
    FOOD,
    OBSTACLE,
    Batch,
    Record,
    moves_until_free,
    nearest_food,
    offset,
    safe_directions,
    unsigned,
)
from snake_env.rules import Rules

EMPTY_CODE, FOOD_CODE, OBSTACLE_CODE, BODY_CODE, HEAD_CODE = 0, 1, 2, 3, 7  # last two + direction
EGOCENTRIC_EXTRAS = 18
_MIN_PIXELS = 36  # the least that Stable-Baselines3's CnnPolicy takes
# Not the picture's palette: a trained agent must keep seeing the same colours.
_HEAD_RGB, _FOOD_RGB, _OBSTACLE_RGB = (255, 255, 255), (255, 160, 0), (96, 96, 96)


class Observer(NamedTuple):
    fill: Callable[[Batch, np.ndarray, np.ndarray], None]
    shape: tuple[int, ...]
    dtype: type
    low: int
    high: int


def observer_for(rules: Rules) -> Observer:
    height, width = rules.height, rules.width
    scale = -(-_MIN_PIXELS // min(height, width))
    view = 2 * (2 * rules.view_radius + 1) ** 2 + EGOCENTRIC_EXTRAS
    return {
        "grid": Observer(_grid, (4, height, width), np.float32, 0, 1),
        "cells": Observer(_cells, (height, width), np.uint8, 0, HEAD_CODE + 3),
        "egocentric": Observer(_egocentric, (view,), np.float32, -1, 1),
        "features": Observer(_features, (11,), np.float32, 0, 1),
        "pixels": Observer(_pixels, (height * scale, width * scale, 3), np.uint8, 0, 255),
    }[rules.obs_type]


@compiled
def _grid(batch: Batch, which: np.ndarray, out: np.ndarray) -> None:
    rules, area = batch.rules[0], batch.rules[0].wall
    rows = out.reshape((len(which), 4 * area))  # flat rows let loops use vector instructions
    for k in range(len(which)):
        i, row = unsigned(which[k]), rows[k]
        game, cells = batch.games[i], batch.cells[i]
        for at in range(len(row)):
            row[at] = 0
        body_hides_heading = game.length == 1 or rules.narrow
        peak = np.float32((game.heading + 1) / 4 if body_hides_heading else 1)
        rise, past = peak / np.float32(game.length), np.int32(game.clock - game.length)
        if 16 * game.length < area:  # walking a short snake beats sweeping the board
            part = unsigned(game.tail)
            for wait in range(1, game.length):
                row[part] = np.float32(wait) * rise
                part = unsigned(batch.neighbours[part, cells[part] & 3])
        else:
            for cell in range(area):
                row[cell] = np.float32(max(np.int32((cells[cell] >> 2) - past), np.int32(0))) * rise
        row[unsigned(game.head)], row[unsigned(area + game.head)] = peak, 1
        for slot in range(game.foods):
            row[unsigned(2 * area + batch.food[i, slot])] = 1
        if len(batch.open_cells) < area:
            obstacles = row[3 * area :]
            for cell in range(area):
                obstacles[cell] = cells[cell] == OBSTACLE


@compiled
def _cells(batch: Batch, which: np.ndarray, out: np.ndarray) -> None:
    rows = out.reshape((len(which), batch.rules[0].wall))
    for k in range(len(which)):
        i = unsigned(which[k])
        game, cells, codes = batch.games[i], batch.cells[i], rows[k]
        tail_stamp = np.int32(4 * (game.clock - game.length + 1))
        for cell in range(len(codes)):
            stamp = cells[cell]
            floor = np.uint8(OBSTACLE_CODE if stamp == OBSTACLE else EMPTY_CODE)
            floor = np.uint8(FOOD_CODE) if stamp <= FOOD else floor
            codes[cell] = np.uint8(BODY_CODE + (stamp & 3)) if stamp >= tail_stamp else floor
        codes[unsigned(game.head)] = HEAD_CODE + game.heading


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
        row[7], row[8], row[9], row[10] = dx < 0, dx > 0, dy < 0, dy > 0


@compiled
def _egocentric(batch: Batch, which: np.ndarray, out: np.ndarray) -> None:
    rules = batch.rules[0]
    rows = out.reshape((len(which), out.shape[-1]))
    area = (out.shape[-1] - EGOCENTRIC_EXTRAS) // 2
    for k in range(len(which)):
        i, row = which[k], rows[k]
        game, extras = batch.games[i], row[2 * area :]
        _fill_window(rules, game, batch.cells[i], row[:area], row[area : 2 * area])
        dx, dy, _ = nearest_food(rules, batch.food[i, : game.foods], game.head)
        _fill_bearing(rules, game.heading, dx, dy, extras[0:4])
        dx, dy = offset(rules, game.head, game.tail)
        _fill_bearing(rules, game.heading, dx, dy, extras[4:8])
        y, x = divmod(game.head, rules.width)
        to_edge = (y, rules.width - 1 - x, rules.height - 1 - y, x)
        for turn in range(4):
            distance = to_edge[(game.heading + turn) & 3]
            extras[8 + turn] = distance / max(rules.width, rules.height)
            extras[12 + turn] = distance & 1
        extras[16] = game.length / len(batch.open_cells)
        extras[17] = min(game.hunger / rules.starve_after, 1.0)


@helper
def _fill_window(
    rules: Record, game: Record, cells: np.ndarray, contents: np.ndarray, waits: np.ndarray
) -> None:
    side, width, height = int(np.sqrt(len(contents))), rules.width, rules.height
    radius, (head_y, head_x) = side // 2, divmod(game.head, width)
    # Reading the board row by row, these are the steps through the turned window.
    per_x = -side * DX[game.heading] - DY[game.heading]
    per_y = -side * DY[game.heading] + DX[game.heading]
    left = top = -radius
    right = bottom = radius
    if not rules.wrap:
        left, right = max(left, -head_x), min(right, width - 1 - head_x)
        top, bottom = max(top, -head_y), min(bottom, height - 1 - head_y)
    contents[:] = 1
    waits[:] = 1
    length, past, first_x = game.length, game.clock - game.length, (head_x + left) % width
    for dy in range(top, bottom + 1):
        row, x = cells[((head_y + dy) % height if rules.wrap else head_y + dy) * width :], first_x
        for dx in range(left, right + 1):
            stamp, at = row[unsigned(x)], unsigned(len(waits) // 2 + dy * per_y + dx * per_x)
            wait = length if stamp == OBSTACLE else max((stamp >> 2) - past, 0)
            contents[at] = np.int32(wait > 0) - np.int32(stamp <= FOOD)
            waits[at] = np.float32(wait) / np.float32(length)
            x = x + 1 if x + 1 < width else 0


@helper
def _fill_bearing(rules: Record, heading: int, dx: int, dy: int, out: np.ndarray) -> None:
    ahead = dx * DX[heading] + dy * DY[heading]
    right = dy * DX[heading] - dx * DY[heading]
    side = max(rules.width, rules.height)
    out[0], out[1], out[2], out[3] = ahead / side, right / side, np.sign(ahead), np.sign(right)


@compiled
def _pixels(batch: Batch, which: np.ndarray, out: np.ndarray) -> None:
    width, height = batch.rules[0].width, batch.rules[0].height
    scale = out.shape[-3] // height
    rows = out.reshape((len(which), 3 * width * height * scale * scale))
    for k in range(len(which)):
        game, cells, picture = batch.games[which[k]], batch.cells[which[k]], rows[k]
        for at in range(len(picture)):
            picture[at] = 0
        for cell in range(width * height):
            stamp = cells[unsigned(cell)]
            wait = moves_until_free(game, stamp)
            if wait > 0:
                colour = (
                    _HEAD_RGB if wait == game.length else (0, 64 + 160 * wait // game.length, 255)
                )
            elif stamp < 0:
                colour = _OBSTACLE_RGB if stamp == OBSTACLE else _FOOD_RGB
            else:
                continue
            y, x = divmod(cell, width)
            for line in range(y * scale, (y + 1) * scale):
                for pixel in range((line * width + x) * scale, (line * width + x + 1) * scale):
                    for channel in range(3):
                        picture[unsigned(3 * pixel + channel)] = colour[channel]
