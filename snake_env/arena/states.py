"""Arena states in bulk."""

from snake_env import checks
from snake_env.arena.batch import Batch, blank_like, per_game
from snake_env.arena.board import Board, State
from snake_env.arena.games import Games, spare_game
from snake_env.arena.options import GAME_OPTIONS
from snake_env.engine import frozen
from snake_env.engine.chance import Seeds


def _from_one(state: object) -> "States":
    if not isinstance(state, State) or not isinstance(state.board, Board):
        raise ValueError(
            f"expected a state of the arena, from get_state(), not {checks.show(state)}"
        )
    spare = spare_game(state.board.rules)
    with spare.lock:
        spare.set_state(0, state)
        return frozen.take(States, spare, spare.all)


class States(frozen.Frozen[State]):
    """As `snake_env.States`, for the arena."""

    _kind = frozen.Kind(1, GAME_OPTIONS, per_game, spare_game, _from_one, blank_like)


def as_batch(games: Games, given: States, seeds: Seeds) -> Batch:
    return frozen.in_own_batch(States, games, given, seeds)


def of_batch(games: Games, batch: Batch) -> States:
    return frozen.freeze(States, games.rules, per_game(batch))
