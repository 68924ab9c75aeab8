"""The rules of Snake, compiled. `stamps.py` says how a position is stored."""

import numpy as np

from snake_env.compiler.jit import Record, compiled, helper, holding_gil, inlined, unsigned
from snake_env.compiler.rng import draw, draw_below, scramble
from snake_env.engine import stamps
from snake_env.engine.batch import Batch, Report, neighbour, rules_of, xy_of
from snake_env.engine.pool import enter_level
from snake_env.engine.stamps import CLOCK_LIMIT, EMPTY, FOOD, WALL
from snake_env.rules import Ending
from snake_env.rules.geometry import TURNS
from snake_env.rules.positions import Position
from snake_env.rules.ruleset import FORCED_LAPS

_TURNS = np.array([*TURNS, 0])  # four entries, so that any two bits are an index

CHOICE = -1  # in place of a forced direction
FORCED = 4  # among recorded directions: a move that `skip_forced` made

# Reading a position


@inlined
def direction_of(rules: Record, game: Record, action: int) -> int:
    action &= 3  # it was checked, but another thread may have written to the caller's array since
    return (game.heading + _TURNS[action]) & 3 if rules.action_type_is_relative else action


@inlined
def _is_blocked(game: Record, stamp: int, tail_gives_way: bool) -> bool:
    return bool(stamps.moves_until_free(stamp, stamps.cleared_until(game)) > tail_gives_way)


@inlined
def _is_reversal(game: Record, beside: np.ndarray, direction: int) -> bool:
    neck = beside[unsigned(game.heading ^ 2)]
    return (game.length > 1) & (beside[unsigned(direction)] == neck)


@inlined
def safe_directions(batch: Batch, i: int) -> int:
    """A bit for each direction that is no reversal and does not kill at once."""
    rules = rules_of(batch, i)
    game = batch.games[i]
    cells = batch.cells[i]
    tail_is_safe = (not rules.solid_tail) & (game.length != 2)  # at that length, it is the neck
    safe = 0
    for direction in range(4):
        stamp = cells[unsigned(neighbour(batch, rules, game.head, direction))]
        safe |= (not _is_blocked(game, stamp, tail_is_safe)) << direction
    return safe


@inlined
def mark_safe_actions(batch: Batch, i: int, mask: np.ndarray) -> None:
    rules = rules_of(batch, i)
    game = batch.games[i]
    safe = safe_directions(batch, i)
    if rules.action_type_is_relative:
        for action in range(3):
            mask[action] = safe >> direction_of(rules, game, action) & 1
    else:
        for action in range(4):
            mask[action] = safe >> action & 1


@inlined
def forced_direction(batch: Batch, i: int) -> int:
    """The only direction that the mask allows, straight on if it allows none, or else CHOICE."""
    game = batch.games[i]
    safe = safe_directions(batch, i)
    if rules_of(batch, i).action_type_is_relative:  # no action turns back, even at length 1
        safe &= ~(1 << (game.heading ^ 2))
    if safe & (safe - 1):
        return CHOICE
    return (safe >> 1) - (safe >> 3) if safe else game.heading  # 1, 2, 4, 8 to 0, 1, 2, 3


@inlined
def is_terminated(rules: Record, game: Record) -> bool:
    return (game.ending != Ending.NONE.value) & (not _is_cut_off_by_hunger(rules, game))


@inlined
def is_truncated(rules: Record, game: Record) -> bool:
    return _is_cut_off_by_hunger(rules, game) | (game.steps >= rules.max_steps)


@inlined
def _is_cut_off_by_hunger(rules: Record, game: Record) -> bool:
    return (game.ending == Ending.STARVED.value) & (not rules.starve_terminates)


@inlined
def is_over(rules: Record, game: Record) -> bool:
    return (game.ending != Ending.NONE.value) | (game.steps >= rules.max_steps)


@inlined
def offset(rules: Record, origin: int, cell: int) -> tuple[int, int]:
    """The shortest (dx, dy) from one cell to another."""
    x, y = xy_of(rules, cell)
    origin_x, origin_y = xy_of(rules, origin)
    dx, dy = x - origin_x, y - origin_y
    if rules.wrap:
        dx = (dx + rules.width // 2) % rules.width - rules.width // 2
        dy = (dy + rules.height // 2) % rules.height - rules.height // 2
    return dx, dy


@helper
def nearest_food(rules: Record, food: np.ndarray, origin: int) -> tuple[int, int, int]:
    """(dx, dy, distance), obstacles and body aside; zeros when there is no food."""
    nearest = 0, 0, 0
    for slot in range(len(food)):
        dx, dy = offset(rules, origin, food[slot])
        if slot == 0 or abs(dx) + abs(dy) < nearest[2]:
            nearest = dx, dy, abs(dx) + abs(dy)
    return nearest


# Changing a position


@helper
def _direction_to(neighbours: np.ndarray, origin: int, cell: int) -> int:
    direction = 0
    while neighbours[origin, direction] != cell:
        direction += 1
    return direction


@inlined
def _extend_head(game: Record, cells: np.ndarray, cell: int, direction: int) -> None:
    clock = game.clock
    cells[unsigned(game.head)] = stamps.stamp_of(clock, direction)
    cells[unsigned(cell)] = stamps.stamp_of(clock + 1, 0)
    game.head = cell
    game.clock = clock + 1


@inlined
def _put_food(game: Record, cells: np.ndarray, food: np.ndarray, cell: int) -> None:
    cells[cell] = FOOD - game.foods
    food[game.foods] = cell
    game.foods += 1


@helper
def _top_up_food(
    rules: Record, game: Record, cells: np.ndarray, food: np.ndarray, places: np.ndarray
) -> None:
    # Drawing until a cell is free is uniform, and takes ln(cells) draws a food over a whole game.
    while game.foods < min(rules.num_food, rules.open_cells - game.length):
        cell = places[unsigned(rules.first_place + draw_below(game, rules.open_cells))]
        if stamps.is_free(game, cells[unsigned(cell)]):
            _put_food(game, cells, food, cell)


@inlined
def _take_food(game: Record, cells: np.ndarray, food: np.ndarray, cell: int) -> None:
    slot = FOOD - cells[cell]
    game.foods -= 1
    food[slot] = food[game.foods]
    cells[food[slot]] = FOOD - slot


@inlined
def move(batch: Batch, i: int, direction: int) -> float:
    """Play one move in a running game and return its reward."""
    rules = rules_of(batch, i)
    game = batch.games[i]
    cells = batch.cells[i]
    beside = batch.neighbours[unsigned(rules.first_neighbour + game.head)]
    reverses = _is_reversal(game, beside, direction)
    # Arithmetic in place of an `if`, which the processor would often guess wrongly.
    direction += (reverses & rules.reverse_is_ignore) * (game.heading - direction)
    target = beside[unsigned(direction)]
    stamp = cells[unsigned(target)]
    if _is_blocked(game, stamp, not rules.solid_tail) | (reverses & rules.reverse_is_fatal):
        game.ending = Ending.WALL.value if stamp == WALL else Ending.SELF.value
        return rules.reward_step + rules.reward_death

    reward = rules.reward_step
    if rules.reward_closer:
        food = batch.food[i, : game.foods]
        gained = nearest_food(rules, food, game.head)[2] - nearest_food(rules, food, target)[2]
        reward += rules.reward_closer * gained
    if game.clock > CLOCK_LIMIT:
        stamps.rewind_clock(game, cells)
    game.heading = direction
    if rules.narrow:  # one spelling for each position
        direction = _direction_to(batch.neighbours[rules.first_neighbour :], game.head, target)

    if not stamps.is_food(stamp):
        next_to_tail = neighbour(
            batch, rules, game.tail, stamps.left_by(cells[unsigned(game.tail)])
        )
        game.tail = next_to_tail if game.length > 1 else target
        _extend_head(game, cells, target, direction)
        game.hunger += 1
        if game.hunger >= rules.starve_after:
            game.ending = Ending.STARVED.value
            reward += rules.reward_starve
        return reward

    _take_food(game, cells, batch.food[i], target)
    _extend_head(game, cells, target, direction)
    game.length += 1
    game.score += 1
    game.hunger = 0
    _top_up_food(rules, game, cells, batch.food[i], batch.places)
    if game.length == rules.open_cells:
        game.ending = Ending.WON.value
        return reward + rules.reward_food + rules.reward_win
    return reward + rules.reward_food


@inlined
def play(batch: Batch, i: int, action: int) -> tuple[float, int]:
    """Play one step in a running game. Return its reward, and how many moves it made."""
    rules = rules_of(batch, i)
    game = batch.games[i]
    game.steps += 1
    direction = direction_of(rules, game, action)
    reward = 0.0
    moves = 0
    while direction != CHOICE:
        reward += move(batch, i, direction)
        moves += 1
        if not rules.skip_forced or game.ending != Ending.NONE.value:
            break
        if min(moves, game.hunger) >= FORCED_LAPS * rules.area:
            break
        direction = forced_direction(batch, i)
        if rules.counts_moves and direction != CHOICE:
            if game.steps >= rules.max_steps:
                break
            game.steps += 1
    return reward, moves


@helper
def _lay_random_snake(
    game: Record, cells: np.ndarray, neighbours: np.ndarray, open_cells: np.ndarray, length: int
) -> None:
    room = 0
    while room < length:
        pick = draw_below(game, 4 * len(open_cells))
        game.tail = open_cells[pick >> 2]
        game.heading = pick & 3
        cell = game.tail
        room = 0
        while room < length and stamps.is_free(game, cells[cell]):
            cell = neighbours[cell, game.heading]
            room += 1
            if cell == game.tail:  # all the way round a wrapped board
                break
    game.head = game.tail
    for _ in range(length - 1):
        cell = neighbours[game.head, game.heading]
        _extend_head(game, cells, cell, _direction_to(neighbours, game.head, cell))
    game.length = length


@inlined
def begin(batch: Batch, i: int, position: Position) -> None:
    """Start the game that `game.seed` stands for."""
    game = batch.games[i]
    cells = batch.cells[i]
    food = batch.food[i]
    game.steps = game.hunger = game.score = game.length = 0
    game.ending = Ending.NONE.value
    if game.clock > CLOCK_LIMIT:
        stamps.rewind_clock(game, cells)
    while game.foods:
        game.foods -= 1
        cells[food[game.foods]] = EMPTY
    snake, heading, first_food, _ = enter_level(batch.pool, batch, i, position)
    rules = rules_of(batch, i)
    neighbours = batch.neighbours[rules.first_neighbour :]
    game.random = scramble(game.seed)
    for slot in range(len(first_food)):
        _put_food(game, cells, food, first_food[slot])

    game.clock += 1
    if len(snake):
        game.head = game.tail = snake[-1]
        game.heading = heading
        game.length = len(snake)
        for index in range(len(snake) - 2, -1, -1):
            cell = snake[index]
            _extend_head(game, cells, cell, _direction_to(neighbours, game.head, cell))
    else:
        open_cells = batch.places[rules.first_place : rules.first_place + rules.open_cells]
        _lay_random_snake(game, cells, neighbours, open_cells, rules.start_length)
    cells[game.head] = stamps.stamp_of(game.clock, 0)
    _top_up_food(rules, game, cells, food, batch.places)


@inlined
def _report(batch: Batch, i: int, moves: int, out: Report, k: int) -> None:
    game = batch.games[i]
    out.moves[k] = moves
    out.terminated[k] = is_terminated(rules_of(batch, i), game)
    out.truncated[k] = is_truncated(rules_of(batch, i), game)
    out.score[k] = game.score
    out.length[k] = game.length
    out.ending[k] = game.ending
    out.is_success[k] = game.ending == Ending.WON.value
    mark_safe_actions(batch, i, out.action_mask[k])


# What Python calls for many games. Row k of every other array belongs to game `which[k]`.


@compiled
def reset(batch: Batch, which: np.ndarray, position: Position, seeded: bool) -> None:
    """Start new games. Unless just `seeded`, each draws its seed from the game before it."""
    for k in range(len(which)):
        i = unsigned(which[k])
        if not seeded:
            batch.games[i].seed = draw(batch.games[i])
        begin(batch, i, position)


@compiled
def step(
    batch: Batch,
    which: np.ndarray,
    actions: np.ndarray,
    restarts: bool,
    start: Position,
    rewards: np.ndarray,
    out: Report,
) -> None:
    """Move in each game, and report. One that is over stays so, unless it `restarts`."""
    for k in range(len(which)):
        i = unsigned(which[k])
        rules = rules_of(batch, i)
        game = batch.games[i]
        reward = 0.0
        moves = 0
        if not is_over(rules, game):
            reward, moves = play(batch, i, actions[k])
        elif restarts:
            game.seed = draw(game)
            begin(batch, i, start)
        rewards[k] = reward
        _report(batch, i, moves, out, k)


@compiled
def report(batch: Batch, which: np.ndarray, out: Report) -> None:
    for k in range(len(which)):
        _report(batch, unsigned(which[k]), 0, out, k)


# What Python calls for one game


@compiled
def follow(batch: Batch, directions: np.ndarray) -> int:
    """Move game 0 in each direction in turn, until it is over. Return how many moves that was.

    In place of each that is FORCED, it writes the direction that the move had.
    """
    i = unsigned(0)
    for done in range(len(directions)):
        if is_over(rules_of(batch, i), batch.games[i]):
            return done
        if directions[done] == FORCED:
            directions[done] = forced_direction(batch, i) & 3
        move(batch, i, int(directions[done]) & 3)
    return len(directions)


@holding_gil
def trace(batch: Batch, index: int, out: np.ndarray) -> int:
    """Write the (x, y) of the snake, head first, then of the food. Return `safe_directions`."""
    i = unsigned(index)
    rules = rules_of(batch, i)
    game = batch.games[i]
    cell = game.tail
    for row in range(game.length - 1, -1, -1):
        out[row, 0], out[row, 1] = xy_of(rules, cell)
        cell = neighbour(batch, rules, cell, stamps.left_by(batch.cells[i, cell]))
    for slot in range(game.foods):
        row = game.length + slot
        out[row, 0], out[row, 1] = xy_of(rules, batch.food[i, slot])
    return safe_directions(batch, i)
