"""Picking seeds so that every level is played equally often."""

from collections import Counter
from itertools import count

from snake_env.base import checks
from snake_env.engine import levels
from snake_env.engine.generators import generate_level
from snake_env.rules import Rules
from snake_env.rules.level_lists import FIRST_TEST_LEVEL
from snake_env.vector import batch_of

_MOST_GAMES = 200_000
_AT_ONCE = 2**18  # cells, over all the games that are begun to see which levels they draw


def seeds_for_each_level(rules: Rules, times: int, first_seed: int) -> list[int]:
    """The first seeds, from `first_seed` on, that draw each level so many times.

    A game is then the usual one for its seed, which alone plays it again.
    """
    if not rules.levels or levels.is_endless(rules):
        raise ValueError("each_level needs `levels`: a list, or a generator with num_levels")
    games = times * len(levels.level_numbers(rules))
    checks.whole_number("each_level times the number of levels", games, 1, _MOST_GAMES)
    wanted = Counter(dict.fromkeys(_unseen_levels(rules), times))
    if not wanted:
        raise ValueError("on so small a board, every one of these test levels is a training level")
    games = wanted.total()
    envs = batch_of(rules.but(obs_type="features"), max(1, _AT_ONCE // rules.terrain.area), None)
    seeds: list[int] = []
    starts = count(first_seed, envs.num_envs)
    while len(seeds) < games:
        start = next(starts)
        for seed, level in enumerate(envs.reset(seed=start)[1]["level"].tolist(), start):
            if wanted[level]:
                wanted[level] -= 1
                seeds.append(seed)
    return seeds


def _unseen_levels(rules: Rules) -> list[int]:
    """All but the test levels that repeat one of as many training levels, as on tiny boards."""
    numbers = levels.level_numbers(rules)
    if numbers[0] < FIRST_TEST_LEVEL:
        return list(numbers)

    def map_of(number: int) -> str:
        return generate_level(str(rules.levels), number, rules.width, rules.height)

    training = set(map(map_of, range(len(numbers))))
    return [number for number in numbers if map_of(number) not in training]
