"""A position, and a way to play on, that several test files share."""

import numpy as np
from support import UP

POSITION = {
    "snakes": [
        {"body": [[1, 1], [1, 2], [0, 2], [0, 2]], "health": 40},
        None,
        {"body": [[3, 0], [4, 0], [4, 1]], "health": 100},
    ],
    "food": [[2, 3]],
    "hazards": [[0, 0], [0, 0]],
    "turn": 7,
}
SMALL = {"num_snakes": 3, "width": 5, "height": 4}


def play_out(env, seed=0, turns=10**6):
    rng, boards = np.random.default_rng(seed), [env.board]
    while env.agents and len(boards) <= turns:
        ways = [ways or (UP,) for ways in env.board.safe_directions]
        env.step({agent: rng.choice(ways[int(agent[6:])]) for agent in env.agents})
        boards.append(env.board)
    return boards
