"""What Python calls for many games. Row k of every other array belongs to game `which[k]`."""

import numpy as np

from snake_env.arena.engine.batch import Batch, Report, beside, safe_directions, wait_of
from snake_env.arena.engine.starts import begin
from snake_env.arena.engine.turns import play_turn
from snake_env.compiler.jit import Record, compiled, holding_gil, inlined, unsigned
from snake_env.compiler.rng import draw
from snake_env.rules.geometry import TURNS

_TURNS = np.array([*TURNS, 0])  # four entries, so that any two bits are an index


@compiled
def reset(batch: Batch, which: np.ndarray, is_seeded: bool) -> None:
    """Start new games. Unless just seeded, each draws its seed from the game before it."""
    for k in range(len(which)):
        i = unsigned(which[k])
        if not is_seeded:
            batch.games[i].seed = draw(batch.games[i])
        begin(batch, i)


@compiled
def step(
    batch: Batch,
    which: np.ndarray,
    directions: np.ndarray,
    restarts: bool,
    rewards: np.ndarray,
    out: Report,
) -> None:
    """Play a turn in each game, and report. One that is over stays so, unless it `restarts`."""
    for k in range(len(which)):
        i = unsigned(which[k])
        for me in range(rewards.shape[1]):
            rewards[k, me] = 0
        if not _is_over(batch, i):
            _play(batch, i, directions[k], rewards[k])
        elif restarts:
            batch.games[i].seed = draw(batch.games[i])
            begin(batch, i)
        _report(batch, i, out, k)


@compiled
def report(batch: Batch, which: np.ndarray, out: Report) -> None:
    for k in range(len(which)):
        _report(batch, unsigned(which[k]), out, k)


@holding_gil
def trace(batch: Batch, index: int, out: np.ndarray, safe: np.ndarray) -> None:
    """Write the (x, y) of each snake in turn, head first, and its `safe_directions`."""
    i = unsigned(index)
    first = 0
    for me in range(len(safe)):
        snake = batch.snakes[i, me]
        safe[me] = safe_directions(batch, i, me)
        part = unsigned(snake.tail)
        for wait in range(1, snake.length + 1):
            if wait > wait_of(batch.games[i], snake, batch.cells[i, part]):
                part = beside(batch, part, batch.cells[i, part].way)
            row = first + snake.length - wait
            out[row, 0], out[row, 1] = batch.places[part, 0], batch.places[part, 1]
        first += snake.length


@inlined
def _is_decided(batch: Batch, i: int) -> bool:
    return batch.games[i].living < (1 if batch.rules[0].solo else 2)


@inlined
def _is_over(batch: Batch, i: int) -> bool:
    rules = batch.rules[0]
    has_lost_a_duel = rules.is_duel and batch.snakes[i, 0].length == 0
    return _is_decided(batch, i) or has_lost_a_duel or batch.games[i].steps >= rules.max_steps


@inlined
def _play(batch: Batch, i: int, directions: np.ndarray, rewards: np.ndarray) -> None:
    snakes = batch.snakes[i]
    playing = 0
    for me in range(len(snakes)):
        if snakes[me].length:
            playing |= 1 << me
            snakes[me].heading = directions[me] & 3  # another thread may have changed the array
    batch.games[i].steps += 1
    play_turn(batch, i)
    for me in range(len(rewards)):
        if playing >> me & 1:
            rewards[me] = _reward(batch.rules[0], batch.games[i], snakes[me])


@inlined
def _reward(rules: Record, game: Record, snake: Record) -> float:
    reward = rules.reward_step + rules.reward_food * snake.has_eaten
    if snake.length:
        return reward + rules.reward_win * (game.living == 1 and not rules.solo)
    is_draw = game.living == 0 and not rules.solo
    return reward + (rules.reward_draw if is_draw else rules.reward_death)


@inlined
def _report(batch: Batch, i: int, out: Report, k: int) -> None:
    is_decided = _is_decided(batch, i)
    is_out_of_steps = batch.games[i].steps >= batch.rules[0].max_steps
    for me in range(out.length.shape[1]):
        snake = batch.snakes[i, me]
        is_done = is_decided | (snake.length == 0)
        out.terminated[k, me] = is_done
        # A duel is Gymnasium's, whose TimeLimit also truncates a game that has just ended.
        out.truncated[k, me] = is_out_of_steps & (batch.rules[0].is_duel | (not is_done))
        out.cause[k, me] = snake.cause
        out.by[k, me] = snake.by
        out.length[k, me] = snake.length
        out.is_success[k, me] = is_decided & (snake.length > 0)
        mark_actions(snake, safe_directions(batch, i, me), out.action_mask[k, me])


@inlined
def mark_actions(snake: Record, directions: int, mask: np.ndarray) -> None:
    """A mask of three is of relative actions.

    A snake that is trapped must still move, and libraries can't draw from a mask of zeros, so all
    its actions are marked.
    """
    if len(mask) == 3:
        directions &= ~(1 << (snake.heading ^ 2))
    directions |= 15 * ((directions == 0) & (snake.length > 0))
    if len(mask) == 4:
        for action in range(4):
            mask[action] = directions >> action & 1
    else:
        for action in range(3):
            mask[action] = directions >> ((snake.heading + _TURNS[action]) & 3) & 1
