"""Putting food on the board and taking it off, compiled."""

from snake_env.arena.engine.batch import NOBODY, Batch
from snake_env.compiler.jit import helper, inlined, unsigned
from snake_env.compiler.rng import draw_below

_QUICK_DRAWS = 8


@inlined
def put_food(batch: Batch, i: int, cell: int) -> None:
    game = batch.games[i]
    batch.cells[i, unsigned(cell)].has_food = True
    batch.food[i, unsigned(game.foods)] = cell
    game.foods += 1


@inlined
def take_food(batch: Batch, i: int, cell: int) -> None:
    game = batch.games[i]
    food = batch.food[i]
    batch.cells[i, unsigned(cell)].has_food = False
    game.foods -= 1
    for slot in range(game.foods):
        if food[slot] == cell:
            food[slot] = food[game.foods]


@inlined
def clear_food(batch: Batch, i: int) -> None:
    game = batch.games[i]
    for slot in range(game.foods):
        batch.cells[i, unsigned(batch.food[i, slot])].has_food = False
    game.foods = 0


@inlined
def spawn_food(batch: Batch, i: int) -> None:
    rules = batch.rules[0]
    game = batch.games[i]
    if rules.map_is_arcade_maze:
        _spawn_in_the_maze(batch, i)
    elif game.foods < rules.min_food:
        scatter_food(batch, i, rules.min_food - game.foods)
    elif draw_below(game, 100) < rules.food_chance - 1:  # the official engine is off by one
        scatter_food(batch, i, 1)


@helper
def _spawn_in_the_maze(batch: Batch, i: int) -> None:
    """Food is not topped up, may appear beside a head, and has odds that are one too high."""
    rules = batch.rules[0]
    game = batch.games[i]
    if not rules.food_chance or draw_below(game, 100) > rules.food_chance:
        return
    chosen = 0
    empty = 0
    for cell in batch.landmarks[rules.num_starts :]:
        if not batch.cells[i, cell].has_food and batch.cells[i, cell].owner == NOBODY:
            empty += 1
            if draw_below(game, empty) == 0:  # so each has the same odds in the end
                chosen = cell
    if empty:
        put_food(batch, i, chosen)


@helper
def scatter_food(batch: Batch, i: int, count: int) -> None:
    """On so many free cells, or on all if there are fewer."""
    area = batch.rules[0].area
    game = batch.games[i]
    for _ in range(_QUICK_DRAWS):
        cell = draw_below(game, area)
        if _is_free(batch, i, cell):
            put_food(batch, i, cell)
            count -= 1
            if not count:
                return
    # Knuth's selection sampling: each free cell in turn, with odds that keep it uniform.
    free = 0
    for cell in range(area):
        free += _is_free(batch, i, cell)
    for cell in range(area):
        if _is_free(batch, i, cell):
            if draw_below(game, free) < count:
                put_food(batch, i, cell)
                count -= 1
            free -= 1


@inlined
def _is_free(batch: Batch, i: int, cell: int) -> bool:
    """Food never appears beside a head, but across a wrapped edge does not count as beside."""
    held = batch.cells[i, unsigned(cell)]
    places = batch.places
    snakes = batch.snakes[i]
    if held.has_food or held.owner != NOBODY or not batch.ground[unsigned(cell)].grows_food:
        return False
    for number in range(len(snakes)):
        head = unsigned(snakes[number].head)
        gap = abs(places[head, 0] - places[cell, 0]) + abs(places[head, 1] - places[cell, 1])
        if snakes[number].length and gap == 1:
            return False
    return True
