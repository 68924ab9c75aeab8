"""Colours. Blue against orange, with clear steps in lightness, reads under any colour blindness."""

from typing import NamedTuple

Colour = tuple[int, int, int]

BACKGROUND = (17, 22, 32)
FLOOR = (26, 33, 46)
FLOOR_ALTERNATE = (31, 39, 54)
WALL = (104, 112, 126)
TAIL = (22, 104, 188)
NECK = (96, 188, 242)
HEAD = (168, 224, 255)
EYE = (255, 255, 255)
TONGUE = (240, 110, 130)
FOOD = (245, 160, 20)
HAZARD = (150, 70, 90)
LEAF = (250, 226, 130)
TEXT = (226, 232, 240)
FAINT_TEXT = (148, 160, 178)


class Skin(NamedTuple):
    tail: Colour
    neck: Colour
    head: Colour


SKIN = Skin(TAIL, NECK, HEAD)


def blend(one: Colour, other: Colour, share: float) -> Colour:
    red, green, blue = (round(a + (b - a) * share) for a, b in zip(one, other, strict=True))
    return red, green, blue


def body_colour(share: float) -> Colour:
    """From the tail at 0 to the neck at 1."""
    return blend(TAIL, NECK, share)
