"""What the search tries at each ply, the most promising first.

A choice holds two bits for each snake's direction. The first choice is what was best here in the
last pass. The rest go by how often they were best anywhere, which is the history heuristic
(Schaeffer, 1983). In each reply only one rival departs from its likeliest move, so three rivals
cost little more than one.
"""

from typing import NamedTuple

import numpy as np

from snake_env.arena.engine.batch import (
    NOBODY,
    Batch,
    beside,
    distance,
    is_deadly,
    nearest_rival,
    viable_directions,
)
from snake_env.arena.rules.options import MAX_SNAKES_SERVED
from snake_env.compiler.jit import Record, count_bits, helper, inlined, signed, unsigned

ANY_MOVE = 15  # a bit for each direction
MOST_CHOICES = 1 + 3 * MAX_SNAKES_SERVED
_MOST_REMEMBERED = 2**18
_KEY_BITS = np.uint64(0xFFFF_FFFF_0000_0000)  # of an entry in `best`. The others are the choice
_WAS_BEST = 2**40
_RISKS_ITS_HEAD = -(2**30)


class Memory(NamedTuple):
    best: np.ndarray  # a choice for each line of play, by its key. Lines seldom meet again
    history: np.ndarray  # (snakes, cells, directions)
    merits: np.ndarray  # room for one snake's four


def new_memory(batch: Batch, nodes: int) -> Memory:
    size = min(2 << nodes.bit_length(), _MOST_REMEMBERED)
    history = np.zeros((batch.snakes.shape[1], batch.cells.shape[1], 4), np.int32)
    return Memory(np.zeros(size, np.uint64), history, np.zeros(4, np.int64))


@helper
def forget(memory: Memory) -> None:
    for slot in range(len(memory.best)):
        memory.best[slot] = 0
    for number in range(memory.history.shape[0]):
        for cell in range(memory.history.shape[1]):
            for direction in range(4):
                memory.history[number, cell, direction] = 0


@inlined
def remember(stack: Batch, i: int, me: int, is_reply: bool, memory: Memory, frame: Record) -> None:
    memory.best[_slot(memory, frame.key)] = ~frame.key & _KEY_BITS | unsigned(frame.best_choice)
    for number in range(stack.snakes.shape[1]):
        if (number != me) == is_reply and stack.snakes[i, number].length and frame.count > 1:
            direction = frame.best_choice >> 2 * number & 3
            counts = memory.history[number, unsigned(stack.snakes[i, number].head)]
            counts[direction] = min(counts[direction] + frame.depth, -_RISKS_ITS_HEAD // 2)


@inlined
def list_choices(
    stack: Batch, i: int, me: int, is_reply: bool, allowed: int, memory: Memory, frame: Record
) -> None:
    """Fill the frame's `choices` and `count`, with my `allowed` moves or with the others' replies.

    In a reply, all play their first move, or one plays another (Best-Reply Search+; Esser and
    others, 2014). So three rivals cost little more than one. Far rivals get no second move.
    """
    snakes = stack.snakes[i]
    earlier = _recall(memory, frame.key)
    nearest = nearest_rival(stack, i, me) if is_reply else me
    firsts = 0
    listed = 1
    frame.choices[0] = 0
    for mover in range(len(snakes)):
        if (mover != me) != is_reply or not snakes[mover].length:
            continue
        moves = _worth_trying(stack, i, me, mover) & allowed
        if not moves and allowed != ANY_MOVE:  # it was asked about a move that is fatal
            moves = allowed
        ranked, count = _ranked(stack, i, me, mover, moves, memory, earlier)
        firsts |= (ranked & 3) << 2 * mover
        gap = distance(stack, snakes[me].head, snakes[mover].head)
        if mover == nearest or gap <= 4 + frame.depth // 4:
            for k in range(1, count):
                frame.choices[listed] = ((ranked >> 2 * k ^ ranked) & 3) << 2 * mover
                listed += 1
    for k in range(listed):  # so far, each is a difference from the first
        frame.choices[k] ^= firsts
    frame.count = listed


@inlined
def _worth_trying(stack: Batch, i: int, me: int, mover: int) -> int:
    """Fatal moves are left out, unless a rival is cornered.

    One that hits a wall or starves is no obstacle on that turn, while one that bites itself is.
    So then I may live by entering its body, and in a duel its way of dying decides that.
    """
    if mover == me or stack.games[i].living == 2:
        for rival in range(stack.snakes.shape[1]):
            if rival != me and stack.snakes[i, rival].length and _is_cornered(stack, i, rival):
                return ANY_MOVE
    return viable_directions(stack, i, mover)


@inlined
def _is_cornered(stack: Batch, i: int, number: int) -> bool:
    snake = stack.snakes[i, unsigned(number)]
    moves = viable_directions(stack, i, number)
    if not moves or snake.health == 1:
        return True
    first = count_bits(np.uint64((moves & -moves) - 1))  # if that one is deadly, all are
    return is_deadly(stack, i, number, beside(stack, snake.head, first))


@inlined
def _ranked(
    stack: Batch, i: int, me: int, mover: int, moves: int, memory: Memory, earlier: int
) -> tuple[int, int]:
    """A snake's moves, two bits each with the best lowest, and their number. It always has one."""
    if not moves:
        return signed(stack.snakes[i, unsigned(mover)].heading), 1
    merits = memory.merits
    for direction in range(4):
        merit = -2 * _WAS_BEST
        if moves >> direction & 1:
            merit = _merit(stack, i, me, mover, direction, memory)
            merit += _WAS_BEST * (earlier >= 0 and earlier >> 2 * mover & 3 == direction)
        merits[direction] = 4 * merit + direction  # no two are the same
    ranked = 0
    for direction in range(4):
        place = 0
        for other in range(4):
            place += merits[other] > merits[direction]
        ranked |= direction << 2 * place
    return ranked, count_bits(np.uint64(moves))


@inlined
def _merit(stack: Batch, i: int, me: int, mover: int, direction: int, memory: Memory) -> int:
    snakes = stack.snakes[i]
    head = unsigned(snakes[unsigned(mover)].head)
    cell = beside(stack, head, direction)
    merit = signed(memory.history[unsigned(mover), head, direction])
    for onward in range(4):
        merit += stack.cells[i, beside(stack, cell, onward)].owner == NOBODY
    if stack.games[i].living > 2 or mover == me:  # a lone rival knows where my head goes
        for other in range(len(snakes)):
            is_threat = other != mover and snakes[other].length >= snakes[unsigned(mover)].length
            if is_threat and distance(stack, cell, snakes[other].head) == 1:
                merit += _RISKS_ITS_HEAD
    return merit


@inlined
def _recall(memory: Memory, key: np.uint64) -> int:
    """The best choice of an earlier pass, or -1."""
    entry = memory.best[_slot(memory, key)]
    return signed(entry & ~_KEY_BITS) if entry & _KEY_BITS == ~key & _KEY_BITS else -1


@inlined
def _slot(memory: Memory, key: np.uint64) -> np.uint64:
    return key & unsigned(len(memory.best) - 1)
