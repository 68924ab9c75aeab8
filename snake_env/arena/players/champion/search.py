"""The champion's alpha-beta search, compiled. It can stop after any position and go on later.

Snakes move at once, so it assumes the worst: the others reply knowing its move. Even plies are its
own moves, and odd plies their replies. New food and new hazards of `royale` are left out.

Depth is counted in the choices that a line passes by, so forced lines go far. A line also loses
depth as its evaluation strays from what either side could still hope for. But each line is
followed for some turns, and for more in each pass, so enough nodes find any forced end.

A value at or beyond PROVEN comes from finished games alone, and so is a proof. The exception is a
win against several rivals, since not all their replies are tried.
"""

from typing import NamedTuple

import numpy as np

from snake_env.arena.engine.batch import Batch, blank_like, copy_game
from snake_env.arena.engine.turns import play_moves
from snake_env.arena.players.champion import ordering, territory
from snake_env.arena.players.champion.evaluation import Judge, Layers, log_odds, new_judge
from snake_env.arena.players.champion.ordering import ANY_MOVE
from snake_env.compiler.jit import Record, compiled, helper, inlined, record_type, signed, unsigned
from snake_env.compiler.rng import scramble

MAX_TURNS = 48
PER_LOG_ODDS = 1000  # values are whole numbers
WIN = 10**6  # less one for each turn until then
PROVEN = WIN - MAX_TURNS
DRAW = -2 * PER_LOG_ODDS
GO_ON = 0
_ENDLESS = 2 * WIN
_SURE = 5 * PER_LOG_ODDS  # as good as decided, in an average
_DEPTH_A_PASS = 3
_MOST_DEPTH_A_PLY = 2  # what three choices cost. Two cost 1, and an only one nothing
_STRAY_A_DEPTH = PER_LOG_ODDS // 4  # a line loses 1 for being so far outside the window
_DEPTH_A_SURE_TURN = 6  # for so much of a pass's depth, every line goes one turn further
_FRAME = record_type(
    [(name, np.int64) for name in ("alpha", "beta", "best", "best_choice", "depth", "tried")]
    + [("count", np.int64), ("key", np.uint64)]
    + [("choices", (np.int64, ordering.MOST_CHOICES))]  # what there is to try, in order
    + [("line", (np.int64, 2 * MAX_TURNS + 1))]  # the best choices from here on, up to a -1
)
PROGRESS = record_type(
    [(name, np.int64) for name in ("me", "moves", "draw", "ply", "depth", "nodes", "move")]
    + [("value", np.int64)]
    + [(name, np.bool_) for name in ("needs_value", "is_done")]
    + [("is_hoping", np.bool_)]  # every move loses to some reply, so it goes by the average reply
    + [("can_go_deeper", np.bool_)]  # some line of this pass was stopped for lack of depth
    + [("line", (np.int64, 2 * MAX_TURNS + 1))]
)


class Task(NamedTuple):
    me: int
    moves: int  # a bit for each direction to choose from; or GO_ON, with the search before
    needs_value: bool  # or else an only move needs no search
    draw: int = 0  # 1 counts one as a win, and -1 as a loss


class Search(NamedTuple):
    progress: np.ndarray  # one record
    stack: Batch  # game n is the position n turns down the line that is being searched
    frames: np.ndarray  # one for each ply
    memory: ordering.Memory
    judge: Judge


def new_search(batch: Batch, layers: Layers, nodes: int) -> Search:
    return Search(
        np.zeros(1, PROGRESS),
        blank_like(batch, MAX_TURNS + 1),
        np.zeros(2 * MAX_TURNS + 1, _FRAME),
        ordering.new_memory(batch, nodes),
        new_judge(layers, len(batch.ground)),
    )


def directions_in(line: np.ndarray, snakes: int) -> np.ndarray:
    """A line's choices as (turns, snakes)."""
    plies = line[: np.argmax(line < 0)]
    return (plies[::2] | plies[1::2])[:, None] >> 2 * np.arange(snakes) & 3


@compiled
def run(
    batch: Batch, which: np.ndarray, task: Task, nodes: int, search: Search, out: np.ndarray
) -> None:
    """Search `nodes` positions in each game, and write the best move and its value in `out`."""
    progress = search.progress[0]
    territory.note_board(batch, search.judge.sets)
    for k in range(len(which)):
        if task.moves != GO_ON:
            _begin(batch, unsigned(which[k]), task, search)
        _think(search, progress.nodes + nodes)
        out[k, 0] = progress.move
        out[k, 1] = progress.value


@inlined
def _begin(batch: Batch, i: int, task: Task, search: Search) -> None:
    progress = search.progress[0]
    me = task.me
    progress.me = me
    progress.moves = task.moves
    progress.draw = task.draw
    progress.needs_value = task.needs_value
    progress.move = batch.snakes[i, me].heading
    progress.value = -WIN
    progress.nodes = 0
    progress.is_hoping = False
    progress.is_done = batch.snakes[i, me].length == 0
    copy_game(batch, i, search.stack, unsigned(0))
    territory.note_hazards(batch.cells[i], batch.rules[0].hazard_damage, search.judge.sets)
    ordering.forget(search.memory)
    _begin_pass(progress, search.frames, 1)


@helper
def _begin_pass(progress: Record, frames: np.ndarray, depth: int) -> None:
    progress.depth = depth
    progress.can_go_deeper = False
    _open(progress, frames, 0, -_ENDLESS, _ENDLESS, depth, np.uint64(0))


@inlined
def _think(search: Search, most_nodes: int) -> None:
    """Negamax, with `frames` for a stack. The first pass is always finished."""
    progress = search.progress[0]
    _, stack, frames, memory, _ = search
    while not progress.is_done and (progress.nodes < most_nodes or progress.depth == 1):
        ply = progress.ply
        frame = frames[unsigned(ply)]
        i = unsigned(ply // 2)
        is_reply = ply % 2 == 1
        if not frame.count:
            allowed = ANY_MOVE if ply else progress.moves
            ordering.list_choices(stack, i, progress.me, is_reply, allowed, memory, frame)
        elif frame.tried == frame.count or frame.alpha >= frame.beta:
            ordering.remember(stack, i, progress.me, is_reply, memory, frame)
            _close(progress, frames)
            continue
        choice = frame.choices[unsigned(frame.tried)]
        depth = frame.depth - min(frame.count - 1, _MOST_DEPTH_A_PLY)
        if is_reply:
            before = frames[unsigned(ply - 1)]
            i = unsigned(ply // 2 + 1)
            _play(stack, i, before.choices[unsigned(before.tried)] | choice)
            progress.nodes += 1
            value, is_over = _judge(search, i)
            stray = max(value + frame.alpha, -frame.beta - value, 0)
            depth -= stray // _STRAY_A_DEPTH
            can_go_on = not is_over and i < MAX_TURNS
            is_early = signed(i) < progress.depth // _DEPTH_A_SURE_TURN
            if not (can_go_on and (depth > 0 or is_early) and progress.depth > 1):
                progress.can_go_deeper |= can_go_on
                frames[unsigned(ply + 1)].line[0] = -1
                _note(progress, frames, ply, -value)
                continue
        key = scramble(frame.key + np.uint64(choice + 1))
        _open(progress, frames, ply + 1, -frame.beta, -frame.alpha, max(depth, 0), key)


@helper
def _open(
    progress: Record,
    frames: np.ndarray,
    ply: int,
    alpha: int,
    beta: int,
    depth: int,
    key: np.uint64,
) -> None:
    frame = frames[unsigned(ply)]
    progress.ply = ply
    is_averaged = progress.is_hoping and ply == 1
    frame.alpha = -_ENDLESS if is_averaged else alpha
    frame.beta = _ENDLESS if is_averaged else beta
    frame.best = 0 if is_averaged else -_ENDLESS
    frame.best_choice = frame.tried = frame.count = 0
    frame.depth = depth
    frame.key = key


@helper
def _note(progress: Record, frames: np.ndarray, ply: int, value: int) -> None:
    """Take in the value of the choice that has just been searched."""
    frame = frames[unsigned(ply)]
    choice = frame.choices[unsigned(frame.tried)]
    progress.ply = ply
    frame.tried += 1
    if progress.is_hoping and ply == 1:
        bounded = min(max(value, -_SURE), _SURE) + max(value - PROVEN, 0)  # a late loss is better
        frame.best += bounded // frame.count
    elif value > frame.best:
        frame.best = value
        frame.best_choice = choice
        frame.alpha = max(frame.alpha, value)
        _extend_line(frame.line, choice, frames[unsigned(ply + 1)].line)
        # The last pass's best move is tried first, so even a pass that is cut short improves on it.
        if ply == 0:
            _adopt_best_move(progress, frames)
    if ply == 0 and frame.best <= -PROVEN and frame.tried < frame.count:
        progress.move = frame.choices[frame.tried] >> 2 * progress.me & 3  # not yet known to lose


@helper
def _close(progress: Record, frames: np.ndarray) -> None:
    frame = frames[unsigned(progress.ply)]
    if progress.ply:
        _note(progress, frames, progress.ply - 1, -frame.best)
        return
    _adopt_best_move(progress, frames)
    is_forced = frame.count == 1 and not progress.needs_value
    if frame.best <= -PROVEN and frame.count > 1:
        # Every move loses to some reply. But the others must guess, so go by the average reply.
        progress.is_hoping = True
        _begin_pass(progress, frames, progress.depth)
    elif abs(frame.best) >= PROVEN or is_forced or not progress.can_go_deeper:
        progress.is_done = True
    else:
        _begin_pass(progress, frames, progress.depth + _DEPTH_A_PASS)


@helper
def _adopt_best_move(progress: Record, frames: np.ndarray) -> None:
    root = frames[0]
    progress.move = root.best_choice >> 2 * progress.me & 3
    may_be_saved = root.best <= -PROVEN and root.tried < root.count
    if not (progress.is_hoping or may_be_saved):
        progress.value = root.best
        _extend_line(progress.line, root.line[0], root.line[1:])


@inlined
def _extend_line(line: np.ndarray, first: int, rest: np.ndarray) -> None:
    line[0] = first
    for at in range(len(line) - 1):
        line[at + 1] = rest[at]
        if rest[at] < 0:
            break


@inlined
def _play(stack: Batch, i: int, directions: int) -> None:
    copy_game(stack, unsigned(signed(i) - 1), stack, i)
    for number in range(stack.snakes.shape[1]):
        stack.snakes[i, number].heading = directions >> 2 * number & 3
    play_moves(stack, i)


@inlined
def _judge(search: Search, i: int) -> tuple[int, bool]:
    """The value of a position, and whether the game is over for the searching snake."""
    stack = search.stack
    me = search.progress[0].me
    has_rivals = not stack.rules[0].solo
    if not stack.snakes[i, unsigned(me)].length:
        is_draw = has_rivals and not stack.games[i].living
        outcome = search.progress[0].draw if is_draw else -1
        return (outcome * (WIN - signed(i)) if outcome else DRAW), True
    if has_rivals and stack.games[i].living == 1:
        return WIN - signed(i), True
    return int(PER_LOG_ODDS * log_odds(stack, i, me, search.judge)), False
