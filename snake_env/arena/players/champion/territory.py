"""Sharing the board out among the snakes: a cell goes to the head that can get there first.

Each snake's region grows by a step a turn, while bodies melt from their tails. A longer snake
takes a cell on a tie, and snakes of one length share it. A region that has run out of cells waits
for a body to melt, but for no more turns than it has cells. The idea of doing this with sets of
bits is from Jonathan Arns's Shapeshifter, and that of melting from Lars Wrenger's snork.

A set has a bit for each cell. Each record of `sets` holds 64 cells' worth of every set, and the
first and the last record stay empty.
"""

import numpy as np

from snake_env.arena.engine.batch import Batch, beside, wait_of
from snake_env.arena.rules.options import MAX_HEALTH, MAX_SNAKES_SERVED
from snake_env.compiler.jit import (
    Record,
    count_bits,
    helper,
    inlined,
    record_type,
    signed,
    unsigned,
)

HORIZON = 100  # turns
NEVER = 1000
_WORD = record_type(
    [(name, np.uint64) for name in ("board", "left_edge", "right_edge", "black")]
    + [(name, np.uint64) for name in ("hazards", "deadly", "food", "bodies", "open", "beside")]
    + [("taken", np.uint64)]  # in this turn, by the snakes of one length
    + [("regions", (np.uint64, MAX_SNAKES_SERVED))]  # by rank
    + [("freed", (np.uint64, HORIZON + 2))]  # by turn
)
CLAIM = record_type(
    [(name, np.int64) for name in ("snake", "length", "health", "cells", "first_moves")]
    + [(name, np.int64) for name in ("foods", "to_food", "to_safety")]
    + [(name, np.int64) for name in ("stuck_at", "waits", "spare_turns")]
    + [(name, np.int64) for name in ("empty", "hazards", "black", "shared", "links", "tails")]
    + [(name, np.int64) for name in ("near", "far", "food_nearness")]  # sums that fade with time
    + [("has_own_tail", np.bool_)]
)
FULL_WEIGHT = 2**16  # of a cell in those sums
_NEAR, _FAR, _FOOD_NEARNESS = (
    np.rint(FULL_WEIGHT * fading ** np.arange(HORIZON + 1)).astype(np.int64)
    for fading in (0.7, 0.92, 0.85)
)
_ONE = np.uint64(1)
_USUAL_WORDS = 2


def blank_sets(area: int) -> np.ndarray:
    return np.zeros(-(-area // 64) + 2, _WORD)


@helper
def note_board(batch: Batch, sets: np.ndarray) -> None:
    rules = batch.rules[0]
    for cell in range(rules.area):
        x, y = batch.places[cell, 0], batch.places[cell, 1]
        word = sets[_word_of(cell)]
        word.board |= _bit_of(cell)
        word.left_edge |= _bit_of(cell) * unsigned(x == 0)
        word.right_edge |= _bit_of(cell) * unsigned(x == rules.width - 1)
        word.black |= _bit_of(cell) * unsigned((x + y) % 2 == 0)


@helper
def note_hazards(cells: np.ndarray, hazard_damage: int, sets: np.ndarray) -> None:
    for word in range(len(sets)):
        sets[word].hazards = sets[word].deadly = 0
    for cell in range(len(cells)):
        damage = cells[cell].hazards * hazard_damage
        if damage > 0:
            sets[_word_of(cell)].hazards |= _bit_of(cell)
            sets[_word_of(cell)].deadly |= _bit_of(cell) * unsigned(damage >= MAX_HEALTH - 1)


@inlined
def hazard_counts(sets: np.ndarray) -> tuple[int, int]:
    """The cells that hurt, and those that kill any snake."""
    hurting = 0
    deadly = 0
    for word in range(1, len(sets) - 1):
        hurting += count_bits(sets[word].hazards & ~sets[word].deadly)
        deadly += count_bits(sets[word].deadly)
    return hurting, deadly


@inlined
def share_out(batch: Batch, i: int, sets: np.ndarray, claims: np.ndarray) -> None:
    """Fill in a claim for each living snake, the longest first."""
    rules = batch.rules[0]
    living = claims[: batch.games[i].living]
    _rank_by_length(batch.snakes[i], living)
    last_wait = 1 if rules.is_constrictor else min(living[0].length, HORIZON)
    _note_position(batch, i, sets, living, last_wait)
    _flood(rules, sets, living, last_wait)
    _find_tails(batch.snakes[i], sets, living)


@inlined
def _rank_by_length(snakes: np.ndarray, claims: np.ndarray) -> None:
    ranked = 0
    for number in range(len(snakes)):
        if snakes[number].length:
            rank = ranked
            while rank and snakes[unsigned(claims[rank - 1].snake)].length < snakes[number].length:
                claims[rank].snake = claims[rank - 1].snake
                rank -= 1
            claims[rank].snake = number
            ranked += 1
    for rank in range(ranked):
        claim = claims[rank]
        claim.length = snakes[unsigned(claim.snake)].length
        claim.health = snakes[unsigned(claim.snake)].health
        claim.cells = claim.first_moves = claim.foods = claim.stuck_at = claim.waits = 0
        claim.to_food = claim.spare_turns = claim.to_safety = NEVER
        claim.near = claim.far = claim.food_nearness = 0


@inlined
def _note_position(
    batch: Batch, i: int, sets: np.ndarray, claims: np.ndarray, last_wait: int
) -> None:
    game = batch.games[i]
    for word in range(1, len(sets) - 1):
        sets[word].food = sets[word].bodies = 0
        for rank in range(len(claims)):
            sets[word].regions[rank] = 0
        for turn in range(last_wait + 1):
            sets[word].freed[turn] = 0
    for slot in range(game.foods):
        sets[_word_of(batch.food[i, slot])].food |= _bit_of(batch.food[i, slot])
    for rank in range(len(claims)):
        snake = batch.snakes[i, unsigned(claims[rank].snake)]
        head = unsigned(snake.head)
        sets[_word_of(head)].regions[rank] = _bit_of(head)
        sets[_word_of(head)].bodies |= _bit_of(head)
        part = unsigned(snake.tail)
        wait = wait_of(game, snake, batch.cells[i, part])
        while part != head:
            sets[_word_of(part)].bodies |= _bit_of(part)
            sets[_word_of(part)].freed[unsigned(min(wait, last_wait + 1))] |= _bit_of(part)
            part = beside(batch, part, batch.cells[i, part].way)
            wait += 1
    for word in range(1, len(sets) - 1):
        closed = sets[word].bodies | sets[word].deadly & ~sets[word].food
        sets[word].open = sets[word].board & ~closed


@helper
def _flood(rules: Record, sets: np.ndarray, claims: np.ndarray, last_wait: int) -> None:
    if len(sets) == _USUAL_WORDS + 2:  # as a constant, it lets the compiler unroll the loops
        _flood_words(rules, sets, _USUAL_WORDS, claims, last_wait)
    else:
        _flood_words(rules, sets, len(sets) - 2, claims, last_wait)


@inlined
def _flood_words(
    rules: Record, sets: np.ndarray, words: int, claims: np.ndarray, last_wait: int
) -> None:
    shape = rules.width, rules.area, rules.wrap  # read once: after each write, it would be again
    damage = rules.hazard_damage
    for turn in range(1, HORIZON + 1):
        if turn <= last_wait:
            for word in range(1, words + 1):
                sets[word].open |= sets[word].freed[unsigned(turn)] & ~sets[word].deadly
        gained = 0
        for rank in range(len(claims)):
            if not claims[rank].stuck_at:
                _find_neighbours(sets, words, rank, *shape)
                gained += _grow(sets, words, rank, claims[rank], turn, damage)
            if rank == len(claims) - 1 or claims[rank + 1].length < claims[rank].length:
                for word in range(1, words + 1):
                    sets[word].open &= ~sets[word].taken
                    sets[word].taken = 0
        if not gained and turn >= last_wait:
            break
    for rank in range(len(claims)):
        _survey(sets, words, claims, rank, rules.width)


@inlined
def _find_neighbours(
    sets: np.ndarray, words: int, rank: int, width: int, area: int, wrap: bool
) -> None:
    for word in range(1, words + 1):
        left_edge = sets[word].left_edge
        right_edge = sets[word].right_edge
        found = _later(sets, word, rank, 1) & ~left_edge
        found |= _earlier(sets, word, rank, 1) & ~right_edge
        found |= _later(sets, word, rank, width) | _earlier(sets, word, rank, width)
        if wrap:
            found |= _later(sets, word, rank, width - 1) & right_edge
            found |= _earlier(sets, word, rank, width - 1) & left_edge
        sets[word].beside = found
    if wrap:
        low = sets[_word_of(area - width)]  # where the bottom row begins
        high = sets[_word_of(area - width + 64)]
        bit = (area - width) & 63
        top_row = sets[1].regions[rank] << unsigned(64 - width) >> unsigned(64 - width)
        low.beside |= top_row << unsigned(bit)
        high.beside |= top_row >> _ONE >> unsigned(63 - bit)
        sets[1].beside |= low.regions[rank] >> unsigned(bit)
        sets[1].beside |= high.regions[rank] << _ONE << unsigned(63 - bit)


@inlined
def _grow(sets: np.ndarray, words: int, rank: int, claim: Record, turn: int, damage: int) -> int:
    """Add the open cells beside a region to it, and return how many they are."""
    is_weak = (claim.health - turn <= damage) & (claim.foods == 0)
    gained = 0
    foods = 0
    safe = np.uint64(0)
    for at in range(1, words + 1):
        word = sets[at]
        hazards = word.hazards & ~word.food
        new = word.beside & word.open & ~(hazards * unsigned(is_weak))
        word.regions[rank] |= new
        word.taken |= new
        gained += count_bits(new)
        foods += count_bits(new & word.food)
        safe |= new & ~hazards
    claim.cells += gained
    claim.near += gained * _NEAR[unsigned(turn)]
    claim.far += gained * _FAR[unsigned(turn)]
    if turn == 1:
        claim.first_moves = gained
    if claim.to_safety == NEVER and safe:
        claim.to_safety = turn
    claim.foods += foods
    claim.food_nearness += foods * _FOOD_NEARNESS[unsigned(turn)]
    claim.to_food = min(claim.to_food, turn if foods else NEVER)
    if (gained == 0) & (claim.cells < claim.length):
        claim.waits += 1
        claim.spare_turns = min(claim.spare_turns, claim.cells - turn)
        claim.stuck_at = turn * (claim.cells < turn)
    return gained


@inlined
def _survey(sets: np.ndarray, words: int, claims: np.ndarray, rank: int, width: int) -> None:
    """Count what lies in a region that has finished growing."""
    claim = claims[rank]
    claim.empty = claim.hazards = claim.black = claim.shared = claim.links = 0
    for at in range(1, words + 1):
        word = sets[at]
        region = word.regions[rank]
        claim.empty += count_bits(region & ~word.bodies)
        claim.hazards += count_bits(region & word.hazards)
        claim.black += count_bits(region & ~word.bodies & word.black)
        claim.links += count_bits(region & _later(sets, at, rank, 1) & ~word.left_edge)
        claim.links += count_bits(region & _later(sets, at, rank, width))
        for other in range(len(claims)):
            if other != rank and claims[other].length == claim.length:
                claim.shared += count_bits(region & word.regions[other])


@inlined
def _find_tails(snakes: np.ndarray, sets: np.ndarray, claims: np.ndarray) -> None:
    for rank in range(len(claims)):
        claims[rank].tails = 0
        for other in range(len(claims)):
            tail = snakes[unsigned(claims[other].snake)].tail
            is_inside = sets[_word_of(tail)].regions[rank] & _bit_of(tail) != 0
            if other == rank:
                claims[rank].has_own_tail = is_inside
            else:
                claims[rank].tails += is_inside


@inlined
def _later(sets: np.ndarray, word: int, rank: int, cells: int) -> np.uint64:
    """A word of a region that is moved on by 1 to 64 cells. No one shift may be by 64."""
    own = sets[unsigned(word)].regions[rank] << _ONE << unsigned(cells - 1)
    return own | sets[unsigned(word - 1)].regions[rank] >> unsigned(64 - cells)


@inlined
def _earlier(sets: np.ndarray, word: int, rank: int, cells: int) -> np.uint64:
    own = sets[unsigned(word)].regions[rank] >> _ONE >> unsigned(cells - 1)
    return own | sets[unsigned(word + 1)].regions[rank] << unsigned(64 - cells)


@inlined
def _word_of(cell: int) -> int:
    return unsigned(1 + (signed(cell) >> 6))


@inlined
def _bit_of(cell: int) -> np.uint64:
    return _ONE << unsigned(signed(cell) & 63)
