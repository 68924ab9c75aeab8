"""Games that stop only where there is a choice.

Late in a game most moves are forced. Playing those here keeps a choice and its result a few
steps apart, which matters more to learning than anything else.
"""

import numpy as np

from snake_env.api.games import Games
from snake_env.compiler.jit import compiled, inlined, unsigned
from snake_env.engine import kernel
from snake_env.engine.batch import Batch, rules_of
from snake_env.engine.engine import Engine
from snake_env.engine.round_the_head import fill_egocentric
from snake_env.rules import Ending, Rules
from snake_env.rules.positions import Position

ACTIONS = 3
_MOST_FORCED_LAPS = 2  # moves may be forced round a loop for ever
_GAMES, _WINS = range(2)


class Decisions:
    def __init__(self, rules: Rules, count: int, seed: int, gamma: float) -> None:
        if (rules.obs_type, rules.action_type) != ("egocentric", "relative"):
            raise ValueError("the built-in learner needs the egocentric view and relative actions")
        self.rules = rules
        self._games = Engine(rules, count)
        self._gamma = gamma
        Games(self._games).reset(self._games.all, range(seed, seed + count))
        self._tally = np.zeros(2, np.int64)

    def observe(self, observations: np.ndarray, masks: np.ndarray) -> None:
        """Fill in what each game looks like, and which actions don't kill at once."""
        _observe(self._games.batch, observations, masks)

    def play(self, actions: np.ndarray, rewards: np.ndarray, discounts: np.ndarray) -> None:
        """Play each game on to its next choice, and restart those that end.

        Fill in the discounted reward on the way, and the discount on all that comes later.
        """
        games = self._games
        _play(games.batch, games.start, self._gamma, actions, rewards, discounts, self._tally)

    def take_tally(self) -> tuple[int, int]:
        """The games that ended since the last call, and how many of them were won."""
        games, wins = self._tally.tolist()
        self._tally[:] = 0
        return games, wins


@compiled
def _observe(batch: Batch, observations: np.ndarray, masks: np.ndarray) -> None:
    for index in range(len(batch.games)):
        i = unsigned(index)
        fill_egocentric(batch, i, observations[i])
        kernel.mark_safe_actions(batch, i, masks[i])


@compiled
def _play(
    batch: Batch,
    start: Position,
    gamma: float,
    actions: np.ndarray,
    rewards: np.ndarray,
    discounts: np.ndarray,
    tally: np.ndarray,
) -> None:
    for index in range(len(batch.games)):
        i = unsigned(index)
        rules = rules_of(batch, i)
        game = batch.games[i]
        direction = kernel.direction_of(rules, game, actions[i])
        reward = 0.0
        discount = 1.0
        while direction >= 0 and not kernel.is_over(rules, game):
            reward += discount * kernel.move(batch, i, direction)
            if game.ending == Ending.STARVED.value:  # or circling for ever would look safe
                reward += discount * rules.reward_death
            discount *= gamma
            direction = _forced_direction(batch, i)
        if kernel.is_over(rules, game):
            discount = 0.0
            tally[_GAMES] += 1
            tally[_WINS] += game.ending == Ending.WON.value
            kernel.begin_next(batch, i, start)
        rewards[i] = reward
        discounts[i] = discount


@inlined
def _forced_direction(batch: Batch, i: int) -> int:
    """The only safe direction, or straight on if none is safe; -1 where there is a choice."""
    game = batch.games[i]
    if game.hunger > _MOST_FORCED_LAPS * rules_of(batch, i).area:
        return -1
    safe = kernel.safe_directions(batch, i) & ~(1 << (game.heading ^ 2))
    if safe & (safe - 1):
        return -1
    return (safe >> 1) - (safe >> 3) if safe else game.heading  # 1, 2, 4, 8 to 0, 1, 2, 3
