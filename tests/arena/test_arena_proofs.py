"""What is said to win, lose or draw is held to a search that tries every move of every snake."""

import re
from collections import Counter

import numba
import numpy as np
import pytest

from snake_env import arena
from snake_env.arena.engine.batch import blank_like, copy_game
from snake_env.arena.engine.turns import play_moves
from snake_env.arena.players.native import batch_of
from snake_env.arena.replay.outlooks import Analyst

LOSS, DRAW, WIN = range(3)
MOST_TURNS = 9


@numba.njit
def secures(stack, i, turns, goal, if_unfinished, first_move):
    """Whether snake 0 has a move that gets it the `goal` or more, whatever the replies."""
    snakes = stack.snakes.shape[1]
    if not stack.snakes[i, 0].length:
        return goal <= (LOSS if stack.games[i].living else DRAW)
    if stack.games[i].living == 1 or i == turns:
        return stack.games[i].living == 1 or if_unfinished
    for mine in range(4):
        holds = i > 0 or mine == first_move
        for replies in range(4 ** (snakes - 1)):
            if holds:
                copy_game(stack, i, stack, i + 1)
                for number in range(snakes):
                    stack.snakes[i + 1, number].heading = (4 * replies + mine) >> 2 * number & 3
                play_moves(stack, i + 1)
                holds = secures(stack, i + 1, turns, goal, if_unfinished, first_move)
        if holds:
            return True
    return False


def is_true(board, outlook, turns):
    stack = blank_like(batch := batch_of(board, 0), MOST_TURNS + 1)
    for ours, given in zip(stack[-4:], batch[-4:], strict=True):
        ours[0] = given[0]

    def can(goal, if_unfinished):
        return secures(stack, 0, turns, goal, if_unfinished, outlook.direction)

    if outlook.verdict == "draws":
        return can(DRAW, False) and not can(WIN, True)
    return can(WIN, False) if outlook.verdict == "wins" else not can(DRAW, True)


def crowded_positions(count, options):
    """The last ones of games of random safe moves. Half of the snakes are then made hungry."""
    rng = np.random.default_rng(0)
    envs, env = arena.make_vec(50, min_food=3, **options), arena.make_vec(**options)
    infos = envs.reset(seed=0)[1]
    while count > 0:
        masks = infos["action_mask"]
        infos = envs.step((masks + rng.random(masks.shape)).argmax(2))[4]
        for board in envs.boards:
            if board.turn > 3 and 0 in board.alive and not board.is_over:
                position = board.as_position()
                for snake in filter(None, position["snakes"]):
                    snake["health"] = rng.choice([100, 100, 100, 1, 2, 16])
                env.reset(options=position)
                count -= 1
                yield env.boards[0]


@pytest.mark.parametrize(
    ("count", "options"),
    [
        (1000, {"width": 4, "height": 4}),
        (400, {"width": 5, "height": 4, "ruleset": "constrictor"}),
        (300, {"width": 4, "height": 3, "ruleset": "wrapped"}),
        (500, {"map": "@.#.\n.8..\n#..2\n.#.@", "hazard_damage": 50}),
        (400, {"width": 5, "height": 4, "num_snakes": 3}),
    ],
    ids=["standard", "constrictor", "wrapped", "hazards", "three snakes"],
)
def test_no_proof_is_false(count, options):
    checked = Counter()
    analyst = Analyst(area=16, knows_the_rules=True, nodes=300)
    for board in crowded_positions(count, {"num_snakes": 2} | options):
        for outlook in analyst.outlooks(board, 0):
            within = re.search(r"within (\d+)", outlook.words)
            turns = int(within[1]) if within else 1
            if outlook.verdict != "estimate" and turns <= MOST_TURNS - 4 * (len(board.alive) - 2):
                assert is_true(board, outlook, turns), (outlook, board.as_position())
                checked[outlook.verdict, turns > 1] += 1
    assert min(checked[verdict, True] for verdict in ("wins", "loses", "draws")) > 0, checked
