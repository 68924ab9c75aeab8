"""The quick paths of the arena, held to plain ones on positions from real games."""

import numba
import numpy as np
import pytest

from snake_env import arena
from snake_env.arena.engine.batch import beside, safe_directions
from snake_env.arena.players import flood
from snake_env.compiler.jit import signed


def played(turns=200, **options):
    envs = arena.make_vec(4, obs_type="egocentric", **options)
    envs.reset(seed=0)
    games, player = envs.games, arena.load("space")
    for _ in range(turns):
        seats = range(envs.rules.num_snakes)
        moves = [player.act_in(games.engine.batch, games.all, me) for me in seats]
        yield envs, envs.step(np.stack(moves, axis=1))[0]


@numba.njit
def both_floods(batch, i, me, enough):
    sets = np.zeros((flood.SET_ROWS, 2), np.uint64)
    scratch = np.empty((2, batch.cells.shape[1]), np.int32)
    flood.note_board(batch, sets)
    last_wait = flood.note_position(batch, i, me, sets)
    found = np.zeros((2, 4, 2), np.int64)
    for way in range(4):
        if safe_directions(batch, i, me) >> way & 1:
            start = signed(beside(batch, batch.snakes[i, me].head, way))
            room, found[0, way, 1] = flood.by_words(batch, start, enough, sets, last_wait)
            found[0, way, 0] = min(room, enough)
            room, found[1, way, 1] = flood.by_queue(
                batch, i, me, start, enough, scratch[0], scratch[1]
            )
            found[1, way, 0] = min(room, enough)
    return found


@pytest.mark.parametrize(
    "options",
    [{"food_chance": 60}, {"width": 16, "height": 8, "num_snakes": 4}, {"ruleset": "constrictor"}],
)
def test_both_floods_agree(options):
    rooms = set()
    for envs, _ in played(**options):
        for i in range(4):
            for enough in (6, 128):
                by_words, by_queue = both_floods(envs.games.engine.batch, i, 0, enough)
                assert by_words.tolist() == by_queue.tolist()
                rooms.update(by_words[:, 0].tolist())
    assert len(rooms) > 5


@pytest.mark.parametrize(("ruleset", "radius"), [("royale", 2), ("standard", 8), ("wrapped", 8)])
def test_the_windows_show_the_board_round_each_head(ruleset, radius):
    side = 2 * radius + 1
    for envs, seen in played(80, ruleset=ruleset, view_radius=radius, num_snakes=3, shrink_every=9):
        board = envs.boards[0]
        for me in board.alive:
            planes = np.zeros((3, 11, 11))
            planes[1, board.hazards[:, 1], board.hazards[:, 0]] = -0.57
            planes[:, board.food[:, 1], board.food[:, 0]] = [[-1], [0], [0]]
            for number, snake in enumerate(board.snakes):
                threat = (number != me) * (1 if len(snake) >= len(board.snakes[me]) else -1)
                for wait, (x, y) in enumerate(snake[::-1], 1):
                    planes[:, y, x] = (
                        1,
                        min(wait, 16) / 16,
                        threat / (1 if wait == len(snake) else 4),
                    )
            if ruleset == "wrapped":
                padded = [np.pad(plane, radius, "wrap") for plane in planes]
            else:
                padded = [np.pad(planes[at], radius, constant_values=at < 2) for at in range(3)]
            x, y = board.snakes[me][0]
            expected = np.array(padded)[:, y : y + side, x : x + side]
            np.testing.assert_allclose(seen[0, me, :-24], expected.ravel(), atol=1e-6)
