"""A turn under Battlesnake's rules, compiled. docs/arena.md lists its stages."""

import numpy as np

from snake_env.arena.engine import food
from snake_env.arena.engine.batch import NOBODY, TURN_MASK, WALL, Batch, beside, wait_of
from snake_env.arena.rules.board import Cause
from snake_env.arena.rules.options import MAX_HEALTH
from snake_env.arena.rules.positions import MAX_HAZARDS_A_CELL
from snake_env.compiler.jit import Record, helper, inlined, unsigned
from snake_env.compiler.rng import draw_below


@inlined
def play_turn(batch: Batch, i: int) -> None:
    """Each living snake moves in its `heading`."""
    rules = batch.rules[0]
    game = batch.games[i]
    play_moves(batch, i)
    if rules.ruleset_is_royale and game.turn % rules.shrink_every == 0:
        _shrink(batch, i)
    food.spawn_food(batch, i)


@inlined
def play_moves(batch: Batch, i: int) -> None:
    """All of a turn that follows from the moves. A search sees no more than this."""
    rules = batch.rules[0]
    game = batch.games[i]
    snakes = batch.snakes[i]
    if rules.map_is_snail_mode:
        _note_slime(batch, i)
    game.turn += 1
    for me in range(len(snakes)):
        snakes[me].has_eaten = False
        if snakes[me].length:
            _move(batch, i, snakes[me])
            _live_off_the_cell(batch, i, me)
    for me in range(len(snakes)):
        head = unsigned(snakes[me].head)
        if snakes[me].has_eaten and batch.cells[i, head].has_food:
            food.take_food(batch, i, snakes[me].head)
    _remove_losers(batch, i)  # those out so far are no obstacle

    for me in range(len(snakes)):
        if snakes[me].length:
            _judge_collisions(batch, i, me)
    _remove_losers(batch, i)
    for me in range(len(snakes)):
        if snakes[me].length:
            enter(game, batch.cells[i, unsigned(snakes[me].head)], me, 0)
    if rules.is_constrictor:
        _constrict(batch, i)
    if rules.map_is_snail_mode:
        _leave_slime(batch, i)


@inlined
def enter(game: Record, cell: Record, me: int, turns_ago: int) -> None:
    cell.owner = me
    cell.entered = np.int32((game.turn - turns_ago) & TURN_MASK)


@inlined
def _move(batch: Batch, i: int, snake: Record) -> None:
    """The new head is on no cell until the collisions are judged."""
    batch.cells[i, unsigned(snake.head)].way = snake.heading
    snake.head = beside(batch, snake.head, snake.heading)
    tail = batch.cells[i, unsigned(snake.tail)]
    if wait_of(batch.games[i], snake, tail) <= 0:
        tail.owner = NOBODY
        snake.tail = beside(batch, snake.tail, tail.way)


@inlined
def _live_off_the_cell(batch: Batch, i: int, me: int) -> None:
    """Hunger, hazards, food and walls."""
    snake = batch.snakes[i, me]
    cell = batch.cells[i, unsigned(snake.head)]
    if cell.has_food:
        snake.health = MAX_HEALTH
        snake.has_eaten = True
        snake.length += 1
        if snake.tail == snake.head:  # a lone head grows onto its own cell
            cell.owner = me
        return
    damage = batch.rules[0].hazard_damage * cell.hazards
    snake.health = min(max(snake.health - 1 - damage, 0), MAX_HEALTH)
    if snake.health == 0:
        snake.cause = Cause.HAZARD.value if cell.hazards else Cause.STARVED.value
    elif cell.owner == WALL:
        snake.cause = Cause.WALL.value


@inlined
def _judge_collisions(batch: Batch, i: int, me: int) -> None:
    snakes = batch.snakes[i]
    snake = snakes[me]
    owner = batch.cells[i, unsigned(snake.head)].owner
    if owner == me:
        snake.cause = Cause.SELF.value
    elif owner != NOBODY:
        snake.cause = Cause.BODY.value
        snake.by = owner
    else:
        longest = snake.length - 1
        for other in range(len(snakes)):
            if other != me and snakes[other].head == snake.head and snakes[other].length > longest:
                snake.cause = Cause.HEAD.value
                snake.by = other
                longest = snakes[other].length


@inlined
def _remove_losers(batch: Batch, i: int) -> None:
    snakes = batch.snakes[i]
    for me in range(len(snakes)):
        if snakes[me].length and snakes[me].cause != Cause.NONE.value:
            remove(batch, i, me)


@inlined
def remove(batch: Batch, i: int, me: int) -> None:
    snake = batch.snakes[i, me]
    cells = batch.cells[i]
    part = unsigned(snake.tail)
    while cells[part].owner == me:
        cells[part].owner = NOBODY
        part = beside(batch, part, cells[part].way)
    snake.length = snake.health = 0
    batch.games[i].living -= 1


@inlined
def _constrict(batch: Batch, i: int) -> None:
    food.clear_food(batch, i)
    for me in range(batch.snakes.shape[1]):
        snake = batch.snakes[i, me]
        if snake.length:
            snake.health = MAX_HEALTH
            snake.length += wait_of(batch.games[i], snake, batch.cells[i, snake.tail]) == 1


@helper
def _note_slime(batch: Batch, i: int) -> None:
    """A tail that is about to move on leaves as many hazards as its snake is long."""
    for me in range(batch.snakes.shape[1]):
        snake = batch.snakes[i, me]
        moves_on = wait_of(batch.games[i], snake, batch.cells[i, unsigned(snake.tail)]) == 1
        snake.slime = min(snake.length, MAX_HAZARDS_A_CELL) * moves_on
        snake.slimed_cell = snake.tail


@helper
def _leave_slime(batch: Batch, i: int) -> None:
    cells = batch.cells[i]
    for cell in range(len(cells)):
        cells[cell].hazards -= cells[cell].hazards > 0
    for me in range(batch.snakes.shape[1]):
        snake = batch.snakes[i, me]
        left = cells[unsigned(snake.slimed_cell)]
        if snake.slime and left.owner == NOBODY:  # or else a head has just taken its place
            left.hazards = min(left.hazards + snake.slime, MAX_HAZARDS_A_CELL)
            batch.games[i].has_hazards = True


@helper
def _shrink(batch: Batch, i: int) -> None:
    """A map's own hazards stay."""
    game = batch.games[i]
    _fit_safe_cells(batch, i)
    side = draw_below(game, 4)
    game.left += side == 0
    game.top += side == 1
    game.right -= side == 2
    game.bottom -= side == 3
    game.has_hazards = True
    for cell in range(batch.rules[0].area):
        x, y = batch.places[cell, 0], batch.places[cell, 1]
        is_safe = game.left <= x <= game.right and game.top <= y <= game.bottom
        batch.cells[i, cell].hazards = batch.ground[cell].hazards or not is_safe


@inlined
def _fit_safe_cells(batch: Batch, i: int) -> None:
    """Find the smallest rectangle round the cells without hazards."""
    rules = batch.rules[0]
    game = batch.games[i]
    game.left, game.top, game.right, game.bottom = rules.width, rules.height, -1, -1
    for cell in range(rules.area):
        if not batch.cells[i, cell].hazards:
            x, y = batch.places[cell, 0], batch.places[cell, 1]
            game.left, game.right = min(game.left, x), max(game.right, x)
            game.top, game.bottom = min(game.top, y), max(game.bottom, y)
