"""The arena's kernel against the official engine's games, and its chance against the rules."""

from collections import Counter

import numpy as np
import pytest
import records
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from records import cells, is_uniform, started
from scipy import stats
from support import DOWN, LEFT, RIGHT, UP

from snake_env import arena
from snake_env.arena import Cause
from snake_env.arena.rules.options import OPTIONS

CAUSES = {
    "wall-collision": Cause.WALL,
    "snake-self-collision": Cause.SELF,
    "snake-collision": Cause.BODY,
    "head-collision": Cause.HEAD,
    "out-of-health": Cause.STARVED,
    "hazard": Cause.HAZARD,
}


def test_every_recorded_turn():
    seen = set()
    for game in records.games():
        envs, before = arena.make_vec(1, **records.options_of(game)), game["before"]
        hazards = previous = before["hazards"]
        for number, turn in enumerate(game["turns"], before["turn"]):
            envs.reset(seed=number, options=records.position_of(game, before, hazards, number))
            moves = ["URDL".index(move.replace("-", "U")) for move in turn["moves"]]
            _, _, terminated, _, infos = envs.step([moves])
            board, shrank = envs.boards[0], "new_hazards" in turn
            hazards = turn.get("new_hazards", hazards)
            expected = records.position_of(game, turn, hazards, number + 1)
            assert (board.as_position()["snakes"], board.turn) == (expected["snakes"], number + 1)
            assert terminated.all() == board.is_over == turn["over"]
            for me, move in enumerate(turn["moves"]):
                out = turn["out"].get(str(me))
                cause = CAUSES[out["cause"]] if out else Cause.NONE
                by = out["by"] if cause in (Cause.BODY, Cause.HEAD) else -1
                assert move == "-" or (infos["cause"][0, me], infos["by"][0, me]) == (cause, by)
                seen.add(cause)
            assert_food_is_as_recorded(game, turn, board)
            if shrank:
                assert set(cells(board.hazards)) > set(cells(records.flipped(game, previous)))
            else:
                assert cells(board.hazards) == cells(expected["hazards"])
            before, previous = turn, hazards
    assert seen == set(Cause) - {Cause.UNKNOWN}


def assert_food_is_as_recorded(game, turn, board):
    """Chance is our own, so new food need only be as much, and where it may be."""
    new = cells(records.flipped(game, turn["new_food"]))
    old = set(cells(records.flipped(game, turn["food"]))) - set(new)
    ours = set(cells(board.food)) - old
    assert old <= set(cells(board.food))
    if len(old) < game["settings"]["min_food"]:
        assert len(ours) == len(new)
    else:
        assert len(ours) <= (game["settings"]["food_chance"] > 1)
    assert ours <= free_cells(board)


def free_cells(board):
    taken = {cell for snake in board.snakes for cell in cells(snake)}
    for x, y in (board.snakes[me][0] for me in board.alive):
        taken |= {(x + 1, y), (x - 1, y), (x, y + 1), (x, y - 1)}
    return set(np.ndindex(board.rules.width, board.rules.height)) - taken


ON_MAPS = [{"map": name, "width": 7, "height": 7} for name in ("snail_mode", "hz_columns")]
ON_MAPS += [{"map": "arcade_maze", "width": 19, "height": 21}]


@st.composite
def any_options(draw):
    return {
        "num_snakes": draw(st.integers(1, 8)),
        "ruleset": draw(st.sampled_from(OPTIONS["ruleset"].words)),
        "width": draw(st.integers(3, 8)),
        "height": draw(st.integers(3, 8)),
        "min_food": draw(st.sampled_from([0, 1, 6, 99])),
        "hazard_damage": draw(st.sampled_from([14, 0, 60, -5])),
        "shrink_every": draw(st.sampled_from([1, 4])),
        "solo": draw(st.booleans()),
        "obs_type": draw(st.sampled_from(OPTIONS["obs_type"].words)),
        "action_type": draw(st.sampled_from(OPTIONS["action_type"].words)),
    } | draw(st.sampled_from([{}, {}, *ON_MAPS]))


@settings(max_examples=60)
@given(any_options(), st.integers(0, 2**64 - 1))
def test_a_game_goes_on_as_one_that_is_set_up_anew_each_turn(options, seed):
    """The recorded turns each start from a position, and this ties whole games to those."""
    try:
        envs, fresh = arena.make_vec(1, **options), arena.make_vec(1, **options)
    except ValueError:
        assume(False)
    rng, infos = np.random.default_rng(seed), envs.reset(seed=seed)[1]
    for _ in range(40):
        mask, was_in = infos["action_mask"], infos["length"] > 0
        actions = (rng.random(mask.shape) + 0.8 * mask).argmax(axis=2)
        fresh.set_states([envs.get_states()[0]])
        before = envs.boards[0]
        observations, rewards, _, _, infos = envs.step(actions)
        same = fresh.step(actions)
        assert (same[0] == observations).all() and (same[1] == rewards).all()
        assert fresh.get_states() == envs.get_states()
        assert observations in envs.observation_space
        crashed = np.isin(infos["cause"], [Cause.WALL, Cause.SELF, Cause.BODY]) & was_in
        was_safe = np.take_along_axis(mask, actions[..., None], 2)[..., 0] == 1
        was_safe &= [len(ways) > 0 for ways in before.safe_directions]
        assert (mask.any(axis=2) == was_in).all()
        assert before.is_over or not (crashed & was_safe).any()


def test_each_recorded_start_is_one_that_ours_can_be():
    for game in records.read("starts"):
        options, before = records.options_of(game), game["before"]
        if options["num_snakes"] > 8:
            continue
        position, boards = records.position_of(game, before, [], 0), started(300, **options).boards
        heads = {tuple(snake[0]) for board in boards for snake in board.snakes}
        assert {tuple(snake["body"][0]) for snake in position["snakes"]} <= heads
        assert {len(board.food) for board in boards} >= {len(position["food"])}
        assert set(cells(position["food"])) <= {c for board in boards for c in cells(board.food)}


def test_two_snakes_start_on_corners_or_on_sides_with_food_outward():
    boards = started(num_snakes=2).boards
    corners, sides = [(1, 1), (1, 9), (9, 1), (9, 9)], [(1, 5), (5, 1), (5, 9), (9, 5)]
    pairs = [(a, b) for group in (corners, sides) for a in group for b in group if a != b]
    assert is_uniform(Counter(tuple(tuple(s[0]) for s in b.snakes) for b in boards), pairs)
    assert all(len(b.food) == 3 and (5, 5) in cells(b.food) for b in boards)
    for head, foods in [((1, 1), [(0, 2), (2, 0)]), ((9, 5), [(10, 4), (10, 6)])]:
        food = [cell for b in boards if tuple(b.snakes[0][0]) == head for cell in b.food]
        near = Counter(tuple(cell) for cell in food if np.abs(cell - head).max() == 1)
        assert is_uniform(near, foods)


def test_on_other_boards_snakes_start_on_even_cells():
    heads = Counter(tuple(b.snakes[1][0]) for b in started(num_snakes=2, width=5, height=6).boards)
    even = {(x, 5 - up) for x in range(5) for up in range(6) if (x + up) % 2 == 0}
    assert is_uniform(heads, even - {(2, 3)})


def lone(body, food=(), **position):
    return {"snakes": [{"body": body, "health": 50}], "food": food, **position}


@pytest.mark.parametrize(("chance", "share"), [(0, 0), (1, 0), (15, 0.14), (100, 0.99)])
def test_the_chance_of_food_is_off_by_one(chance, share):
    envs = started(60_000, None, num_snakes=1, width=3, height=4, min_food=0, food_chance=chance)
    before = envs.reset(seed=0)
    after = envs.step(before[1]["action_mask"].argmax(axis=2))
    foods = [(each[0][:, 0, 4] > 0).sum(axis=(1, 2)) for each in (before, after)]
    assert stats.binomtest((foods[1] - foods[0]).sum(), 60_000, share).pvalue > 1e-4


@pytest.mark.parametrize("wanted", [1, 3])
@pytest.mark.parametrize("length", [3, 10])
def test_food_falls_evenly_on_free_cells_even_across_a_wrapped_edge(length, wanted):
    body = [[1, 0], [2, 0], [3, 0], [3, 1], [3, 2], [3, 3], [2, 3], [2, 2], [2, 1], [1, 1]]
    options = {"num_snakes": 1, "width": 4, "height": 4, "ruleset": "wrapped", "min_food": wanted}
    envs = started(2000, lone(body[:length]), **options)
    envs.step(np.full((2000, 1), LEFT))
    boards = envs.boards
    assert (0, 3) in free_cells(boards[0])
    assert {len(board.food) for board in boards} == {wanted}
    assert is_uniform(Counter(c for b in boards for c in cells(b.food)), free_cells(boards[0]))


def test_royale_moves_a_random_side_in():
    ring = [[0, y] for y in range(5)]
    position = lone([[2, 2]] * 3, hazards=ring, turn=24)
    envs = started(2000, position, num_snakes=1, width=5, height=5, ruleset="royale")
    envs.step(np.full((2000, 1), UP))
    board = set(np.ndindex(5, 5))
    lines = [(0, 1), (0, 4), (1, 0), (1, 4)]
    outcomes = [frozenset(c for c in board if c[0] == 0 or c[axis] == at) for axis, at in lines]
    assert is_uniform(Counter(frozenset(cells(b.hazards)) for b in envs.boards), outcomes)


def test_rewards():
    paid = {"reward_win": 8, "reward_death": -4, "reward_draw": 2, "reward_food": 0.5}
    envs = arena.make_vec(3, num_snakes=3, reward_step=0.125, **paid)
    snakes = [{"body": [[0, y]] * 3} for y in (0, 5, 10)]
    envs.reset(options={"snakes": snakes, "food": [[1, 0]]})
    _, rewards, terminated, _, infos = envs.step(
        [[RIGHT, LEFT, LEFT], [LEFT] * 3, [DOWN, UP, LEFT]]
    )
    assert (rewards - 0.125).tolist() == [[8.5, -4, -4], [2, 2, 2], [0, 0, -4]]
    assert terminated.tolist() == [[True] * 3, [True] * 3, [False, False, True]]
    assert np.argwhere(infos["is_success"]).tolist() == [[0, 0]]
    assert envs.step([[RIGHT] * 3] * 3)[1].tolist() == [[0] * 3, [0] * 3, [0.125, 0.125, 0]]


def test_a_solo_game_has_no_winner_and_lasts_until_none_is_left():
    envs = started(1, {"snakes": [{"body": [[0, y]] * 3} for y in (0, 5)]}, num_snakes=2, solo=True)
    for actions, rewards, over in [([LEFT, UP], [-1, 0], False), ([UP, LEFT], [0, -1], True)]:
        outcome = envs.step([actions])
        assert (outcome[1][0].tolist(), outcome[2].all()) == (rewards, over)


def test_a_negative_damage_heals():
    envs = started(1, lone([[2, 2]] * 3, hazards=[[2, 1]] * 2), num_snakes=1, hazard_damage=-10)
    envs.step([[UP]])
    assert envs.boards[0].health == (69,)
