"""Alpha-beta search, compiled, deepening until a budget of positions is spent.

Snakes move at once, so it assumes the worst: the nearest rival replies knowing its move. Any
other snake goes straight on if it can. New food and hazards are left out.
"""

import numpy as np

from snake_env.arena.engine.batch import (
    NOBODY,
    WALL,
    Batch,
    beside,
    copy_game,
    nearest_rival,
    safe_directions,
    wait_of,
)
from snake_env.arena.engine.turns import play_moves
from snake_env.arena.players.scripted import tie_breaker
from snake_env.compiler.jit import Record, allocating, helper, inlined, record_type, unsigned

MAX_DEPTH = 24  # in turns. `stack` needs one more game than this
FRAME = record_type(
    [(name, np.int64) for name in ("alpha", "beta", "best", "best_move", "move", "untried")]
)
_ENDLESS = 10**9
_WIN = 10**6
_DRAW = -(10**5)
_A_TURN = 100
_A_CELL = 10
_A_SEGMENT = 200
_A_STEP_FROM_FOOD = 12
_NO_ROOM = 2000
_NO_FOOD_IN_TIME = 3000
_A_RIVAL = 2000
_ENOUGH_LEAD = 4
_CONTESTED = 126
_UNREACHED = -1


@allocating
def choose(
    batch: Batch, which: np.ndarray, me: int, nodes: int, stack: Batch, out: np.ndarray
) -> None:
    """Game n of `stack` holds the position n turns down the line that is being searched."""
    frames = np.zeros(2 * MAX_DEPTH, FRAME)
    scratch = np.empty((4, batch.cells.shape[1]), np.int32)
    for k in range(len(which)):
        i = unsigned(which[k])
        out[k] = batch.snakes[i, me].heading
        safe = safe_directions(batch, i, me)
        if not safe & (safe - 1):
            out[k] = _first_of(safe, out[k])
            continue
        copy_game(batch, i, stack, unsigned(0))
        for ply in range(len(frames)):
            frames[ply].best_move = int(4 * tie_breaker(batch, i, me, 0))
        rival = nearest_rival(batch, i, me)
        budget = nodes
        for depth in range(1, MAX_DEPTH + 1):
            budget = _search(stack, frames, me, rival, depth, budget, scratch)
            if depth > 1 and frames[0].best < -_WIN // 2:
                # Take a move that is not yet known to lose. With none, hope for a poor reply.
                open_moves = (frames[0].untried | 1 << frames[0].move) * (budget <= 0)
                is_refuted = frames[0].best > -_ENDLESS
                out[k] = _first_of(open_moves & ~(is_refuted << frames[0].best_move), out[k])
                break
            out[k] = frames[0].best_move
            if budget <= 0 or frames[0].best > _WIN // 2:
                break


@helper
def _search(
    stack: Batch,
    frames: np.ndarray,
    me: int,
    rival: int,
    depth: int,
    budget: int,
    scratch: np.ndarray,
) -> int:
    """Negamax, with `frames` for a stack: even plies are mine. Return the budget that is left.

    The best move so far comes first, so a search that is cut short still knows a good one.
    """
    ply = 0
    _open(frames[0], -_ENDLESS, _ENDLESS, _moves(stack, 0, me))
    while budget > 0 or depth == 1:
        frame = frames[ply]
        turns = ply // 2
        if not frame.untried or frame.alpha >= frame.beta:
            if ply == 0:
                break
            ply -= 1
            _note(frames[ply], -frame.best)
            continue
        frame.move = _first_of(frame.untried, frame.best_move)
        frame.untried ^= 1 << frame.move
        if ply % 2 == 0:
            ply += 1
            _open(frames[ply], -frame.beta, -frame.alpha, _moves(stack, turns, rival))
            continue
        _play(stack, turns, me, frames[ply - 1].move, rival, frame.move)
        budget -= 1
        is_on = stack.snakes[turns + 1, me].length and not _has_won(stack, turns + 1)
        if is_on and turns + 1 < depth:
            ply += 1
            _open(frames[ply], -frame.beta, -frame.alpha, _moves(stack, turns + 1, me))
        else:
            _note(frame, -_judge(stack, unsigned(turns + 1), me, scratch))
    return budget


@inlined
def _open(frame: Record, alpha: int, beta: int, moves: int) -> None:
    """`best_move` stays: what was best in a sibling is likely to be best here."""
    frame.alpha = alpha
    frame.beta = beta
    frame.best = -_ENDLESS
    frame.untried = moves


@inlined
def _note(frame: Record, value: int) -> None:
    if value > frame.best:
        frame.best = value
        frame.best_move = frame.move
        frame.alpha = max(frame.alpha, value)


@inlined
def _first_of(moves: int, favourite: int) -> int:
    for turn in range(4):
        if moves >> ((favourite + turn) & 3) & 1:
            return (favourite + turn) & 3
    return favourite


@inlined
def _moves(stack: Batch, turns: int, number: int) -> int:
    """A bit for each move worth trying. There is always one."""
    return (safe_directions(stack, turns, number) if number != NOBODY else 0) or 1


@inlined
def _has_won(stack: Batch, i: int) -> bool:
    return stack.games[i].living == 1 and not stack.rules[0].solo


@inlined
def _play(stack: Batch, turns: int, me: int, my_move: int, rival: int, reply: int) -> None:
    i = unsigned(turns + 1)
    copy_game(stack, unsigned(turns), stack, i)
    for number in range(stack.snakes.shape[1]):
        snake = stack.snakes[i, number]
        if number == me:
            snake.heading = my_move
        elif number == rival:
            snake.heading = reply
        else:
            snake.heading = _first_of(safe_directions(stack, i, number), snake.heading)
    play_moves(stack, i)


@helper
def _judge(stack: Batch, i: int, me: int, scratch: np.ndarray) -> int:
    """Ground, length and a way to food, against the others'."""
    rules = stack.rules[0]
    game = stack.games[i]
    snakes = stack.snakes[i]
    mine = snakes[me]
    turns = game.turn - stack.games[0].turn
    if not mine.length:
        return (_DRAW if game.living == 0 and not rules.solo else -_WIN) + _A_TURN * turns
    if _has_won(stack, i):
        return _WIN - _A_TURN * turns
    my_cells, their_cells, to_food = _share_out(stack, i, me, scratch)
    longest = 0
    for other in range(len(snakes)):
        longest = max(longest, snakes[other].length * (other != me))
    lead = mine.length - longest
    value = _A_CELL * (my_cells - their_cells) - _A_RIVAL * (game.living - 1)
    if rules.is_constrictor:
        return value
    value += _A_SEGMENT * min(lead, _ENOUGH_LEAD) + _A_SEGMENT // 4 * lead
    value -= _NO_ROOM * (my_cells < mine.length) - _NO_ROOM * (their_cells < longest)
    value -= _NO_FOOD_IN_TIME * (mine.health < to_food)
    return value + mine.health - _A_STEP_FROM_FOOD * min(to_food, rules.width)


@inlined
def _share_out(stack: Batch, i: int, me: int, scratch: np.ndarray) -> tuple[int, int, int]:
    """Give each cell to the head that gets there first, or to the longer if two tie.

    Return my cells, the others', and my moves to a food that is mine. Hazards count for nobody.
    """
    rules = stack.rules[0]
    game = stack.games[i]
    snakes = stack.snakes[i]
    cells = stack.cells[i]
    moves_to = scratch[0]
    claims = scratch[1]
    waits = scratch[2]
    queue = scratch[3]
    for cell in range(len(cells)):
        moves_to[cell] = _UNREACHED
        waits[cell] = 0
        owner = cells[cell].owner
        if owner != NOBODY:
            stays = owner == WALL or rules.is_constrictor
            waits[cell] = _ENDLESS if stays else wait_of(game, snakes[owner], cells[cell])
    done = 0
    queued = 0
    for number in range(len(snakes)):
        if snakes[number].length:
            head = snakes[number].head
            moves_to[head] = 0
            claims[head] = number
            queue[queued] = head
            queued += 1
    my_cells = 0
    their_cells = 0
    to_food = rules.width + rules.height
    while done < queued:
        cell = unsigned(queue[done])
        done += 1
        claim = claims[cell]
        moves = moves_to[cell] + 1
        if claim == _CONTESTED:
            continue
        is_good = cells[cell].hazards == 0
        my_cells += is_good and claim == me
        their_cells += is_good and claim != me
        if claim == me and cells[cell].has_food:
            to_food = min(to_food, moves - 1)
        for direction in range(4):
            onward = beside(stack, cell, direction)
            if moves_to[onward] == _UNREACHED:
                if waits[onward] <= moves:
                    moves_to[onward] = moves
                    claims[onward] = claim
                    queue[queued] = onward
                    queued += 1
            elif moves_to[onward] == moves and claims[onward] != claim:
                claims[onward] = _stronger(snakes, claims[onward], claim)
    return my_cells, their_cells, to_food


@inlined
def _stronger(snakes: np.ndarray, one: int, other: int) -> int:
    if one == _CONTESTED or snakes[one].length == snakes[other].length:
        return _CONTESTED
    return one if snakes[one].length > snakes[other].length else other
