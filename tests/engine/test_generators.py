"""Generated levels never change, can be won, and are split into training and test."""

import json
import zlib

import numpy as np
import pytest
from support import DATA

from snake_env import Terrain, generate_level
from snake_env.baselines.hamiltonian.mazes import cycle_of

FAMILIES = ["blocks", "scatter"]
TEST = 10**9


def obstacles(family, number, width=12, height=12):
    rows = generate_level(family, number, width, height).split("\n")
    return np.array([list(row) for row in rows]) == "#"


def digest(family, width, height):
    numbers = [*range(20), *range(TEST - 3, TEST + 20), 2**62 - 1]
    return zlib.crc32("".join(generate_level(family, n, width, height) for n in numbers).encode())


def test_levels_are_the_same_for_ever():
    for name, pinned in json.loads((DATA / "generated-levels.json").read_text()).items():
        family, width, height = name.split()
        assert digest(family, int(width), int(height)) == pinned["digest"], name
        if "level 7" in pinned:
            assert generate_level(family, 7, int(width), int(height)).split() == pinned["level 7"]


def assert_is_a_hamiltonian_cycle(links, blocked):
    """Walk the links, a bit for each direction, knowing nothing of how they were found."""
    width = blocked.shape[1]
    steps = [(0, -1), (1, 0), (0, 1), (-1, 0)]
    open_cells = {(x, y) for y, x in np.argwhere(~blocked).tolist()}
    walk, before = [min(open_cells)], None
    for _ in open_cells:
        x, y = walk[-1]
        bits = links[y * width + x]
        linked = [(x + dx, y + dy) for way, (dx, dy) in enumerate(steps) if bits >> way & 1]
        walk.append(next(cell for cell in linked if cell != before))
        before = x, y
    assert walk[0] == walk[-1]
    assert set(walk) == open_cells


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(
    ("width", "height", "count"),
    [
        (12, 12, 1500),
        (20, 20, 100),
        (4, 4, 50),
        (5, 4, 50),
        (4, 31, 50),
        (9, 7, 200),
        (128, 128, 2),
    ],
)
def test_every_level_has_a_hamiltonian_cycle(family, width, height, count):
    for number in range(TEST - count // 2, TEST + count // 2):
        blocked = obstacles(family, number, width, height)
        assert blocked.shape == (height, width)
        links = cycle_of(Terrain(width, height, False, blocked.tobytes()))
        assert_is_a_hamiltonian_cycle(links.tolist(), blocked)


def test_blocks_are_a_fifth_of_the_board_and_scatter_leaves_no_room_to_grow():
    for number in range(100):
        blocks = obstacles("blocks", number)
        np.testing.assert_array_equal(blocks, blocks[::2, ::2].repeat(2, 0).repeat(2, 1))
        assert blocks.sum() == 4 * 7
    assert 2 < np.mean([obstacles("scatter", number).sum() for number in range(100)]) < 20


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("side", [8, 12])  # at 8x8, maps would soon repeat if they were not split
def test_no_test_map_is_a_training_map_even_turned_or_mirrored(family, side):
    training = {obstacles(family, number, side, side).tobytes() for number in range(2000)}
    assert len(training) > (1800 if side == 12 else 100)
    for number in range(TEST, TEST + 500):
        blocked = obstacles(family, number, side, side)
        forms = [np.rot90(each, turns) for each in (blocked, blocked.T) for turns in range(4)]
        assert not training & {form.tobytes() for form in forms}


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (("block", 0), "Did you mean 'blocks'"),
        (("blocks", -1), "level's number"),
        (("blocks", 2**62), "level's number"),
        (("scatter", 0, 3), "width must be a whole number from 4 to 128"),
        (("scatter", 0, 12, 129), "height must be"),
    ],
)
def test_bad_arguments_are_named(arguments, reason):
    with pytest.raises(ValueError, match=reason):
        generate_level(*arguments)
