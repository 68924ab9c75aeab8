"""The champion's territory, its search, and its strength."""

import time
from itertools import product

import numpy as np
import pytest
from support import DATA, LEFT, RIGHT, UP

from snake_env import arena
from snake_env.arena.players import champion
from snake_env.arena.players.champion import search
from snake_env.rules.geometry import DX, DY


def positions(count, turns, **options):
    """From random safe moves, with plenty of food."""
    envs = arena.make_vec(count, min_food=4, **options)
    rng, infos = np.random.default_rng(0), envs.reset(seed=0)[1]
    for _ in range(turns):
        infos = envs.step(
            (infos["action_mask"] + rng.random(infos["action_mask"].shape)).argmax(2)
        )[4]
    states = envs.get_states()
    return envs, states[[not state.board.is_over for state in states]]


def plain_territory(board):
    """The size of each living snake's region, with Python's sets."""
    rules = board.rules
    bodies = {me: list(map(tuple, board.snakes[me].tolist())) for me in board.alive}
    waits = {cell: len(body) - body.index(cell) for body in bodies.values() for cell in body}
    regions = {me: {body[0]} for me, body in bodies.items()}
    growing = set(board.alive)
    for turn in range(1, 101):
        for length in sorted({len(body) for body in bodies.values()}, reverse=True):
            taken = set().union(*regions.values())
            for me in [me for me in growing if len(bodies[me]) == length]:
                near = {
                    (x + dx, y + dy) for x, y in regions[me] for dx, dy in zip(DX, DY, strict=True)
                }
                inside = {(x % rules.width, y % rules.height) for x, y in near}
                near = inside if rules.wrap else near & inside
                new = {cell for cell in near - taken if waits.get(cell, 0) <= turn}
                regions[me] |= new
                if not new and len(regions[me]) - 1 < min(turn, length):
                    growing.remove(me)
    return [len(regions[me]) - 1 for me in board.alive]


@pytest.mark.parametrize("ruleset", ["standard", "wrapped"])
@pytest.mark.parametrize("size", [(5, 4), (11, 11), (13, 15), (64, 3)])
def test_the_territory_is_what_plain_sets_give(ruleset, size):
    states = positions(8, 14, num_snakes=3, ruleset=ruleset, width=size[0], height=size[1])[1]
    assert len(states) > 2
    for state, features in zip(states, champion.features(states), strict=True):
        cells = features[list(state.board.alive), 0] * state.board.rules.area / 2
        assert np.rint(cells).tolist() == plain_territory(state.board)


def can_force_a_win(envs, state, turns):
    """By trying everything: some move of snake 0's wins against every reply."""
    after, *_, infos = envs.simulate([state] * 16, list(product(range(4), repeat=2)))
    has_won, goes_on = infos["is_success"][:, 0], (infos["length"] > 0).all(axis=1)

    def wins(row):
        return has_won[row] or (
            goes_on[row] and turns > 1 and can_force_a_win(envs, after[row], turns - 1)
        )

    return any(all(wins(4 * mine + reply) for reply in range(4)) for mine in range(4))


def test_the_wins_that_it_proves_are_those_that_trying_everything_finds():
    size = {"num_snakes": 2, "width": 4, "height": 4}
    envs = arena.make_vec(min_food=0, food_chance=0, **size)
    found = []
    for state in positions(60, 9, **size)[1]:
        envs.reset(options=state.board.as_position())
        value = arena.Champion(3000).appraise(envs.get_states())[1][0, 0] * search.PER_LOG_ODDS
        turns = search.WIN - round(value)
        if turns <= 3:
            assert can_force_a_win(envs, envs.get_states()[0], turns)
        elif turns > search.MAX_TURNS:
            assert not can_force_a_win(envs, envs.get_states()[0], 2)
        found.append(turns)
    assert {1, 2, 3} < set(found)


def test_where_every_move_can_lose_it_takes_the_gamble_and_not_the_slow_end():
    mine = [[3, 0], [3, 1], [2, 1], [1, 1], [0, 1], [0, 2], [0, 3], [0, 4], [0, 5]]
    longer = [[5, 0], [5, 1], *([x, 1] for x in range(6, 11)), *([10, y] for y in range(2, 9))]
    env = arena.parallel_env(num_snakes=2)
    env.reset(options={"snakes": [{"body": mine}, {"body": longer}]})
    player = arena.Champion(2000)
    assert all(player.outlook(env.board, 0, way)[0] < -search.PROVEN for way in (LEFT, RIGHT, UP))
    assert player.act(env.board, 0) == RIGHT


def test_a_search_in_slices_is_the_same_search():
    states = positions(6, 10, num_snakes=3)[1]
    whole = arena.Champion(2500).appraise(states)
    np.testing.assert_array_equal(arena.Champion(2500, seconds=3600).appraise(states), whole)


def test_by_seconds_it_searches_until_the_clock_says_stop(monkeypatch):
    ticks = iter(range(100))
    board = positions(2, 3, num_snakes=2)[1][0].board
    monkeypatch.setattr(time, "monotonic", lambda: next(ticks))
    assert arena.Champion(seconds=5).act(board, 0) in board.safe_directions[0]
    assert next(ticks) == 6


def test_it_beats_minimax():
    result = arena.match([arena.Champion(150), arena.Minimax(100)], 20, width=9, height=9)
    assert result.standings[0].wins >= 12


def test_alone_it_stays_alive():
    envs = arena.make_vec(4, num_snakes=1, width=7, height=7)
    envs.reset(seed=0)
    for _ in range(150):
        assert not envs.step(arena.Champion(200).appraise(envs.get_states())[0])[2].any()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"nodes": 0}, "nodes"),
        ({"seconds": 0}, "above 0"),
        ({"seconds": "1"}, "seconds"),
        ({"weights": DATA / "run-v1" / "player.npz"}, "not from agents/train_arena_champion.py"),
    ],
)
def test_bad_arguments_are_named(given, message):
    with pytest.raises(ValueError, match=message):
        arena.Champion(**given)
