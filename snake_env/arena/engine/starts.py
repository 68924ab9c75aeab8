"""Starting a game, compiled: as Battlesnake does, or from a given position."""

from itertools import permutations

import numpy as np

from snake_env.arena.engine import food
from snake_env.arena.engine.batch import NOBODY, Batch, beside
from snake_env.arena.engine.turns import enter, remove
from snake_env.arena.rules.board import Cause
from snake_env.arena.rules.options import MAX_HEALTH, START_LENGTH
from snake_env.arena.rules.positions import Position
from snake_env.compiler.jit import Record, helper, holding_gil, inlined, unsigned
from snake_env.compiler.rng import draw_below, scramble
from snake_env.rules.geometry import UP

# Eight spots, as 0 near, 1 middle or 2 far on each axis: the corners, and then the sides.
_SPOTS = np.array([[0, 0], [0, 2], [2, 0], [2, 2], [0, 1], [1, 0], [1, 2], [2, 1]])
_ORDERS = np.array(list(permutations(range(4))))


@inlined
def begin(batch: Batch, i: int) -> None:
    """The official start that `game.seed` stands for."""
    rules = batch.rules[0]
    _clear(batch, i, 0)
    if rules.has_map:
        _lay_hazards(batch, i)
    if rules.num_starts:
        _start_on_the_map(batch, i)
    else:
        _start_as_usual(batch, i)
    if not rules.is_constrictor:
        _put_first_food(batch, i)


@inlined
def _start_as_usual(batch: Batch, i: int) -> None:
    rules = batch.rules[0]
    game = batch.games[i]
    first_group = draw_below(game, 2)
    first_order = draw_below(game, len(_ORDERS))
    second_order = draw_below(game, len(_ORDERS))
    for me in range(rules.num_snakes):
        if _has_spots(rules):
            order = first_order if me < 4 else second_order
            cell = _spot(rules, 4 * (first_group ^ (me >= 4)) + _ORDERS[order, me & 3])
        else:
            cell = _free_even_cell(batch, i)
        _place(batch, i, me, cell, START_LENGTH, MAX_HEALTH)


@helper
def _start_on_the_map(batch: Batch, i: int) -> None:
    """Each snake draws among a run of the map's starts, until it finds one that is free."""
    rules = batch.rules[0]
    game = batch.games[i]
    first_pair = draw_below(game, 4)
    for me in range(rules.num_snakes):
        if rules.starts_in_pairs:
            first, count = 2 * ((first_pair + me) & 3), 2
        elif me < rules.shuffled_starts:
            first, count = 0, rules.shuffled_starts
        else:
            first, count = me, 1
        while not batch.snakes[i, me].length:
            cell = batch.landmarks[first + draw_below(game, count)]
            if batch.cells[i, cell].owner == NOBODY:
                _place(batch, i, me, cell, START_LENGTH, MAX_HEALTH)


@helper
def _lay_hazards(batch: Batch, i: int) -> None:
    for cell in range(batch.rules[0].area):
        batch.cells[i, cell].hazards = batch.ground[cell].hazards
        if batch.ground[cell].hazards:  # with `|=` it grows, and slows every game without a map
            batch.games[i].has_hazards = True


@inlined
def _put_first_food(batch: Batch, i: int) -> None:
    rules = batch.rules[0]
    if rules.map_is_arcade_maze:
        if rules.min_food:
            food.put_food(batch, i, batch.landmarks[rules.num_starts])
    elif rules.shuffled_starts or not _has_spots(rules):
        food.scatter_food(batch, i, rules.num_snakes)
    else:
        if rules.width >= 11 or rules.num_snakes <= 4:
            for me in range(rules.num_snakes):
                _put_food_near(batch, i, batch.snakes[i, me].head)
        if batch.ground[_centre(rules)].grows_food:
            food.put_food(batch, i, _centre(rules))


@inlined
def _has_spots(rules: Record) -> bool:
    return rules.width == rules.height and rules.width >= 7


@holding_gil
def begin_at(batch: Batch, index: int, position: Position) -> None:
    i = unsigned(index)
    game = batch.games[i]
    cells = batch.cells[i]
    first = 0
    _clear(batch, i, position.turn)
    for me in range(len(position.lengths)):
        body = position.segments[first : first + position.lengths[me]]
        first += len(body)
        if len(body):
            _place(batch, i, me, body[0], len(body), position.health[me])
        snake = batch.snakes[i, me]
        for place in range(1, len(body)):
            if body[place] != snake.tail:
                enter(game, cells[body[place]], me, place)
                cells[body[place]].way = _direction_to(batch, body[place], snake.tail)
                if place == 1:
                    snake.heading = cells[body[place]].way
                snake.tail = body[place]
    for cell in position.food:
        food.put_food(batch, i, cell)
    for cell in position.hazards:
        cells[cell].hazards += 1
        game.has_hazards = True


@inlined
def _clear(batch: Batch, i: int, turn: int) -> None:
    rules = batch.rules[0]
    game = batch.games[i]
    for me in range(rules.num_snakes):
        snake = batch.snakes[i, me]
        if snake.length:
            remove(batch, i, me)
        snake.heading = UP
        snake.cause = Cause.NONE.value
        snake.by = NOBODY
        snake.has_eaten = False
    food.clear_food(batch, i)
    if game.has_hazards:
        for cell in range(rules.area):
            batch.cells[i, cell].hazards = 0
    game.has_hazards = False
    game.turn = turn
    game.steps = 0
    game.random = scramble(game.seed)


@inlined
def _place(batch: Batch, i: int, me: int, cell: int, length: int, health: int) -> None:
    """With all its segments on one cell."""
    snake = batch.snakes[i, me]
    snake.head = cell
    snake.tail = cell
    snake.length = length
    snake.health = health
    enter(batch.games[i], batch.cells[i, unsigned(cell)], me, 0)
    batch.games[i].living += 1


@inlined
def _cell_at(rules: Record, x: int, up: int) -> int:
    """Battlesnake counts rows from the bottom, which matters where a side is even."""
    return (rules.height - 1 - up) * rules.width + x


@inlined
def _centre(rules: Record) -> int:
    return _cell_at(rules, (rules.width - 1) // 2, (rules.height - 1) // 2)


@inlined
def _spot(rules: Record, number: int) -> int:
    lines = 1, (rules.width - 1) // 2, rules.width - 2
    return _cell_at(rules, lines[_SPOTS[number, 0]], lines[_SPOTS[number, 1]])


@inlined
def _free_even_cell(batch: Batch, i: int) -> int:
    rules = batch.rules[0]
    game = batch.games[i]
    while True:
        x = draw_below(game, rules.width)
        up = draw_below(game, rules.height)
        cell = _cell_at(rules, x, up)
        if (x + up) % 2 == 0 and cell != _centre(rules) and batch.cells[i, cell].owner == NOBODY:
            return cell


@inlined
def _put_food_near(batch: Batch, i: int, head: int) -> None:
    """Diagonal to the head, further from the centre on some axis, and in no corner."""
    rules = batch.rules[0]
    places = batch.places
    x = places[head, 0]
    y = places[head, 1]
    centre = _centre(rules)
    last = rules.width - 1
    allowed = 0  # two bits for each diagonal, which spares a loop of unknown length
    count = 0
    for diagonal in range(4):
        dx, dy = _diagonal(diagonal)
        is_outward = (dx * (x - places[centre, 0]) > 0) | (dy * (y - places[centre, 1]) > 0)
        is_corner = ((x + dx == 0) | (x + dx == last)) & ((y + dy == 0) | (y + dy == last))
        cell = unsigned(head + dy * rules.width + dx)
        has_room = batch.ground[cell].grows_food & (not batch.cells[i, cell].has_food)
        is_allowed = is_outward & (not is_corner) & has_room
        allowed |= diagonal * is_allowed << 2 * count
        count += is_allowed
    dx, dy = _diagonal(allowed >> 2 * draw_below(batch.games[i], count) & 3)
    food.put_food(batch, i, head + dy * rules.width + dx)


@inlined
def _diagonal(number: int) -> tuple[int, int]:
    return (number & 2) - 1, 2 * (number & 1) - 1


@inlined
def _direction_to(batch: Batch, origin: int, cell: int) -> int:
    direction = 0
    while beside(batch, origin, direction) != unsigned(cell):
        direction += 1
    return direction
