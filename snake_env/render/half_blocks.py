"""A board at two cells to a character, for a terminal that is too small for its own glyphs."""

from collections.abc import Callable

import numpy as np

from snake_env.render import palette
from snake_env.render.palette import Colour
from snake_env.render.screen import Ground, Inks

_EMPTY, _SOLID, _FOOD, _HEAD = range(4)
# Without colour: a row for what is in the upper cell, and a column for the lower. A head is
# the ring of a 9 or a 6.
_SHAPES = {True: (" ▄.6", "▀█¡6", "°!:6", "9998"), False: (" _.6", '"#;6', "'!:6", "9998")}


def size(rules: Ground) -> tuple[int, int]:
    """Columns and rows."""
    return rules.width + 2, (rules.height + 3) // 2


def in_colour(rules: Ground, inks: Inks, paint: Callable[[Colour, Colour], str]) -> list[str]:
    """`paint` gives the escape codes for an upper and a lower colour."""
    lines = []
    for upper, lower in _pairs_of_rows(rules, inks):
        pairs = list(zip(upper, lower, strict=True))
        codes = [
            paint(*pair) if pair != before else ""
            for before, pair in zip([None, *pairs], pairs, strict=False)
        ]
        lines.append("▀".join(codes) + "▀")
    return lines


def in_shapes(rules: Ground, inks: Inks, has_unicode: bool) -> list[str]:
    kinds = dict.fromkeys((palette.FLOOR, palette.BACKGROUND, palette.HAZARD), _EMPTY)
    kinds |= {palette.FOOD: _FOOD, palette.EYE: _HEAD}
    shapes = _SHAPES[has_unicode]
    return [
        "".join(
            shapes[kinds.get(a, _SOLID)][kinds.get(b, _SOLID)] for a, b in zip(*pair, strict=True)
        )
        for pair in _pairs_of_rows(rules, inks)
    ]


def _pairs_of_rows(rules: Ground, inks: Inks) -> list[tuple[list[Colour], list[Colour]]]:
    edge = palette.BACKGROUND if rules.wrap else palette.WALL
    grounds = palette.FLOOR, palette.WALL, edge
    kinds = np.pad(
        rules.obstacles.astype(np.int8), ((1, 1 + rules.height % 2), (1, 1)), constant_values=2
    )
    rows = [[grounds[kind] for kind in row] for row in kinds.tolist()]
    for (x, y), ink in inks.items():
        rows[y][x] = ink or palette.EYE
    return list(zip(rows[::2], rows[1::2], strict=True))
