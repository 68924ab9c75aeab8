"""How good a position is: a small network scores each snake, from its territory and its state.

The softmax of the living snakes' scores gives their chances to win. So one network serves any
number of snakes. agents/train_arena_champion.py teaches it by self-play.
"""

from typing import NamedTuple

import numpy as np

from snake_env.arena.engine.batch import Batch, distance
from snake_env.arena.players.champion import territory
from snake_env.arena.rules.options import MAX_HEALTH, MAX_SNAKES_SERVED
from snake_env.compiler.jit import Record, compiled, helper, inlined, unsigned

FEATURES = 48
HIDDEN = 32
LEAK = 0.1  # the hidden units' slope below 0
_CLEAR_LEAD = 12
# For each food eaten within a search. Without it, a food that is safely near is as good as eaten.
_APPETITE = 0.15
# In constrictor room is nearly all that counts, and the network learns from few such games.
_ALL_THE_ROOM = 30.0
_FULL = territory.FULL_WEIGHT
Layers = list[tuple[np.ndarray, np.ndarray]]


class Judge(NamedTuple):
    weights: np.ndarray  # (FEATURES + 2, HIDDEN): a row for each feature, the bias and the output
    features: np.ndarray  # of one snake
    hidden: np.ndarray
    sets: np.ndarray
    claims: np.ndarray


def new_judge(layers: Layers, area: int) -> Judge:
    """The output's bias is left out, since every snake has the same."""
    (weight, bias), (output, _) = layers
    return Judge(
        np.ascontiguousarray(np.vstack([weight.T, bias, output]), np.float32),
        np.zeros(FEATURES, np.float32),
        np.zeros(HIDDEN, np.float32),
        territory.blank_sets(area),
        np.zeros(MAX_SNAKES_SERVED, territory.CLAIM),
    )


@compiled
def describe_all(batch: Batch, judge: Judge, out: np.ndarray) -> None:
    """Write the features of each living snake in `out`, which is (games, snakes, FEATURES)."""
    territory.note_board(batch, judge.sets)
    for game in range(len(out)):
        i = unsigned(game)
        if batch.games[i].living:
            territory.note_hazards(batch.cells[i], batch.rules[0].hazard_damage, judge.sets)
            territory.share_out(batch, i, judge.sets, judge.claims)
        for rank in range(batch.games[i].living):
            _describe(batch, i, judge, rank, out[i, judge.claims[rank].snake])


@inlined
def log_odds(batch: Batch, i: int, me: int, judge: Judge) -> float:
    """That snake `me` wins. Alone on the board, it just has its score. Game 0 is the root."""
    rules = batch.rules[0]
    living = batch.games[i].living
    if rules.map_is_snail_mode:  # elsewhere, hazards don't change within a search
        territory.note_hazards(batch.cells[i], rules.hazard_damage, judge.sets)
    territory.share_out(batch, i, judge.sets, judge.claims)
    mine = 0.0
    theirs = 0.0
    for rank in range(living):
        _describe(batch, i, judge, rank, judge.features)
        score = _score(judge.weights, judge.features, judge.hidden)
        number = unsigned(judge.claims[rank].snake)
        score += _APPETITE * (batch.snakes[i, number].length - batch.snakes[0, number].length)
        if rules.is_constrictor:
            score += _ALL_THE_ROOM * judge.claims[rank].cells / rules.area
        if judge.claims[rank].snake == me:
            mine = score
        else:
            theirs += np.exp(score) if living > 2 else score
    return mine - (np.log(theirs) if living > 2 else theirs)


@helper
def _score(weights: np.ndarray, x: np.ndarray, hidden: np.ndarray) -> float:
    """With HIDDEN for the loops' end, the compiler would unroll them and not vectorise them."""
    for unit in range(len(hidden)):
        hidden[unit] = weights[FEATURES, unit]
    for at in range(0, FEATURES, 4):  # so that the sums go through memory less often
        a, b, c, d = x[at], x[at + 1], x[at + 2], x[at + 3]
        for unit in range(len(hidden)):
            first = a * weights[at, unit] + b * weights[at + 1, unit]
            second = c * weights[at + 2, unit] + d * weights[at + 3, unit]
            hidden[unit] += first + second
    for unit in range(len(hidden)):
        hidden[unit] = (
            max(hidden[unit], np.float32(LEAK) * hidden[unit]) * weights[FEATURES + 1, unit]
        )
    score = np.float32(0)
    for unit in range(0, HIDDEN, 4):  # so that few sums wait for the one before
        score += (hidden[unit] + hidden[unit + 1]) + (hidden[unit + 2] + hidden[unit + 3])
    return min(max(float(score), -100.0), 100.0)


@inlined
def _describe(batch: Batch, i: int, judge: Judge, rank: int, out: np.ndarray) -> None:
    """Each feature lies between about -1 and 1, on a board of any size."""
    claim = judge.claims[rank]
    snake = batch.snakes[i, unsigned(claim.snake)]
    hurting, deadly = territory.hazard_counts(judge.sets)
    per_cell = 1 / max(batch.rules[0].area - deadly, 1)
    _describe_room(claim, snake, per_cell, out[0:17])
    _describe_needs(batch, i, claim, snake, out[17:28])
    _describe_rivals(batch, i, judge.claims, rank, per_cell, out[28:42])
    _describe_game(batch, i, hurting * per_cell, per_cell, out[42:48])


@inlined
def _describe_room(claim: Record, snake: Record, per_cell: float, out: np.ndarray) -> None:
    per_segment = 1 / snake.length
    out[0] = 2 * claim.cells * per_cell
    out[1] = min(claim.cells * per_segment / 3, 1)
    out[2] = min(claim.cells / 16, 1)
    out[3] = claim.near / (10 * _FULL)
    out[4] = claim.far / (50 * _FULL)
    out[5] = 2 * claim.empty * per_cell
    out[6] = min(claim.empty * per_segment / 2, 1)
    out[7] = claim.stuck_at > 0
    out[8] = max(1 - claim.stuck_at / 12, 0) * (claim.stuck_at > 0)
    out[9] = max(1 - claim.spare_turns / 8, 0)
    out[10] = min(claim.waits / 8, 1)
    out[11] = min(abs(2 * claim.black - claim.empty) / 6, 1)  # a path takes each colour in turn
    out[12] = claim.links / (claim.cells + 1) - 1  # 0 for a corridor
    out[13] = min(2 * claim.shared * per_cell, 1)
    out[14] = claim.first_moves / 3
    out[15] = claim.has_own_tail
    out[16] = claim.tails


@inlined
def _describe_needs(batch: Batch, i: int, claim: Record, snake: Record, out: np.ndarray) -> None:
    """Food, health, and where the head is."""
    rules = batch.rules[0]
    head = unsigned(snake.head)
    damage = max(rules.hazard_damage, 0) * batch.games[i].has_hazards
    toll = damage * (min(claim.to_safety, 8) - 1)
    out[0] = min(claim.foods / 6, 1)
    out[1] = min(claim.food_nearness / (2 * _FULL), 2)
    out[2] = max(1 - claim.to_food / 12, 0)
    out[3] = snake.health / MAX_HEALTH
    out[4] = min(max(1 - (snake.health - toll - min(claim.to_food, 20)) / 24, 0), 1.5)
    out[5] = max(1 - snake.health / 16, 0)
    out[6] = min(toll / snake.health, 1)
    out[7] = min(batch.cells[i, head].hazards * damage / snake.health, 1)
    out[8] = min(claim.hazards * damage / (20 * claim.cells + 1), 1) * (damage < MAX_HEALTH - 1)
    x, y = batch.places[head, 0], batch.places[head, 1]
    across = min(x, rules.width - 1 - x)
    down = min(y, rules.height - 1 - y)
    out[9] = (min(across, down) == 0) * (not rules.wrap)
    out[10] = (1 - 2 * (across + down) / (rules.width + rules.height - 2)) * (not rules.wrap)


@inlined
def _describe_rivals(
    batch: Batch, i: int, claims: np.ndarray, rank: int, per_cell: float, out: np.ndarray
) -> None:
    snakes = batch.snakes[i]
    snake = snakes[unsigned(claims[rank].snake)]
    nearest = rank
    gap = territory.NEVER
    to_threat = territory.NEVER
    for other in range(batch.games[i].living):
        rival = snakes[unsigned(claims[other].snake)]
        steps = distance(batch, snake.head, rival.head) if other != rank else territory.NEVER
        if steps < gap:
            nearest = other
            gap = steps
        if rival.length >= snake.length:
            to_threat = min(to_threat, steps)
    longest = 1 if rank == 0 and batch.games[i].living > 1 else 0
    lead = snake.length - snakes[unsigned(claims[longest].snake)].length
    rival = snakes[unsigned(claims[nearest].snake)]
    upper_hand = np.sign(snake.length - rival.length)
    closeness = 2 / (gap + 1)
    out[0] = np.sign(lead)
    out[1] = min(max(lead / 3, -1), 1)
    out[2] = min(max(lead / _CLEAR_LEAD, -2), 2)
    out[3] = min(4 * snake.length * per_cell, 2)
    out[4] = upper_hand
    out[5] = closeness
    out[6] = upper_hand * closeness
    out[7] = upper_hand * (gap % 2 == 0)  # only heads an even way apart can meet
    out[8] = 2 / (to_threat + 1)
    out[9] = 2 * claims[nearest].cells * per_cell
    out[10] = claims[nearest].near / (10 * _FULL)
    out[11] = claims[nearest].stuck_at > 0
    out[12] = rival.health / MAX_HEALTH
    out[13] = min(claims[nearest].food_nearness / (2 * _FULL), 2)


@inlined
def _describe_game(batch: Batch, i: int, hurting: float, per_cell: float, out: np.ndarray) -> None:
    rules = batch.rules[0]
    segments = 0
    for number in range(batch.snakes.shape[1]):
        segments += batch.snakes[i, number].length
    out[0] = min(max(batch.games[i].living / 2 - 1, 0), 1.5)
    out[1] = rules.is_constrictor
    out[2] = rules.wrap
    out[3] = hurting
    out[4] = 2 * segments * per_cell
    out[5] = min(2 * (1 - 1 / (per_cell * rules.area)), 1)  # how much of the board is deadly
