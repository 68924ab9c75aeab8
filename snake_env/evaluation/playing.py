"""The one loop that plays a trial, here or in other processes."""

from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from snake_env.api.wrapping import wrapped
from snake_env.base import checks
from snake_env.base.pool import pool_for
from snake_env.base.process import WorkerDied
from snake_env.compiler import rng
from snake_env.engine.layout import bytes_per_game
from snake_env.engine.observations import observer_for
from snake_env.evaluation.scorekeeper import Outcome, Scorekeeper
from snake_env.evaluation.trial import Trial
from snake_env.players.adapters import Rows, Shown
from snake_env.players.entrant import Entrant
from snake_env.players.errors import PlayerError, blaming
from snake_env.players.generators import seed_for_players
from snake_env.players.seat import Seat
from snake_env.replay import Replay, replay_of
from snake_env.rules import Board
from snake_env.vector import SnakeVectorEnv, batch_of

_MOST_GAMES = 1024  # in one batch
_MOST_BYTES = 2**26


class Table:
    """Where one seat plays a trial."""

    def __init__(self, trial: Trial, seat: Seat, record: bool) -> None:
        self.trial = trial
        self.seat = seat
        self.record = record
        self.on_game: Callable[[int], object] = lambda count: None  # as that many end
        bytes_each = bytes_per_game(seat.rules) + observer_for(seat.rules).bytes_each
        most_games = 1 if seat.fit.rows == Rows.ONE else _MOST_GAMES
        self.batch_size = max(1, min(most_games, _MOST_BYTES // bytes_each))
        self._envs: SnakeVectorEnv | None = None

    def play(self, seeds: Sequence[int]) -> Generator[Outcome, None, None]:
        """Play the game of each seed to its end, and give the outcomes in the seeds' order."""
        with self.seat.generators:
            for share in _cut(seeds, self.batch_size):
                games = self.begin(share)
                games.advance(None)
                with games.blaming_the_player():
                    must_play_again = self.seat.adopt_new_generators()
                if must_play_again:
                    self.on_game(-len(share))
                    games = self.begin(share)
                    games.advance(None)
                yield from games.outcomes()

    def begin(self, seeds: Sequence[int]) -> "Round":
        """Call it inside `seat.generators`."""
        if self._envs is None or self._envs.num_envs != len(seeds):
            limit = self.trial.max_moves
            self._envs = batch_of(self.seat.rules, len(seeds), limit, counts_moves=True)
        return Round(self, Scorekeeper(self._envs, seeds, self.record, lambda: self.seat.seconds))


class Round:
    """Some games that are played together, or one."""

    def __init__(self, table: Table, keeper: Scorekeeper) -> None:
        self._table = table
        self._seat = seat = table.seat
        self._keeper = keeper
        self._wrappers = (*table.trial.wrappers, *seat.entrant.wrappers)
        self._keeps_rows = bool(self._wrappers) or seat.fit.rows == Rows.FIXED
        # Under the trial's wrappers the engine skips nothing, so we make its forced moves.
        self._is_helped = seat.entrant.options.get("skip_forced") and not seat.rules.skip_forced
        self._has_begun = False
        with self.blaming_the_player():
            self._begin()

    @property
    def is_over(self) -> bool:
        return not len(self._keeper.playing)

    def advance(self, moves: int | None) -> None:
        """Play on for so many moves of its first game, or with None until all have ended."""
        keeper = self._keeper
        stop = moves and self.moves + moves
        with self.blaming_the_player():
            while (before := len(keeper.playing)) and not (stop and self.moves >= stop):
                if self._keeps_rows:
                    self._step_all_rows()
                else:
                    actions = self._ask(Shown(keeper.engine, keeper.playing, keeper.masks))
                    keeper.move(keeper.engine.checked_moves(keeper.playing, actions))
                if len(keeper.playing) < before:
                    self._table.on_game(before - len(keeper.playing))

    def outcomes(self) -> list[Outcome]:
        return [self._keeper.outcomes[row] for row in range(self._keeper.num_envs)]

    # For those who watch: its first game.

    @property
    def board(self) -> Board:
        return self._keeper.engine.board(0)

    @property
    def moves(self) -> int:
        return self._keeper.engine.steps_made(0)

    def replay(self) -> Replay:
        return replay_of(self._seat.rules, *self._keeper.recording(0), self._seat.entrant.name)

    def blaming_the_player(self) -> Any:
        def where() -> str:
            seeds = self._keeper.seeds
            if len(seeds) > 1:
                return _games_of(seeds)
            return f"at move {self.moves * self._has_begun + 1} of the game with seed {seeds[0]}"

        return blaming(self._seat.entrant.name, where)

    def _begin(self) -> None:
        keeper = self._keeper
        player_seed = seed_for_players(keeper.seeds[0])
        self._seat.begin(player_seed)
        if self._keeps_rows:
            self._envs = wrapped(keeper, self._wrappers)
            self._seat.begin(player_seed)  # again, whatever making the wrappers drew
            observations, infos = self._envs.reset(seed=keeper.seeds[0])
            keeper.refuse_other_starts()
            self._shown = Shown(keeper.engine, keeper.games.all, infos["action_mask"], observations)
        else:
            keeper.begin()
        self._has_begun = True
        self._seat.reset(np.ones(keeper.num_envs, np.bool_))

    def _step_all_rows(self) -> None:
        observations, _, terminated, truncated, infos = self._envs.step(self._ask(self._shown))
        self._shown = self._shown._replace(masks=infos["action_mask"], wrapped=observations)
        done = terminated | truncated
        if done.any():
            self._keeper.finish(done)
            if not self.is_over:
                self._seat.reset(done)

    def _ask(self, games: Shown) -> np.ndarray:
        answer = checks.as_array(self._seat.act(games))
        masks = games.masks
        if answer.shape == masks.shape and answer.dtype.kind == "f":
            answer = self._chosen_by(answer, games)
        elif self._seat.fit.draws_from_logits:
            raise ValueError(
                f"with sample=True, a batched policy must return logits of shape {masks.shape}"
            )
        if self._is_helped:
            return np.where(masks.sum(axis=1) > 1, answer.ravel(), masks.argmax(axis=1))
        return answer

    def _chosen_by(self, logits: np.ndarray, games: Shown) -> np.ndarray:
        if not (logits < np.inf).all():
            raise ValueError("some of its logits are NaN or infinite")
        if not self._seat.fit.draws_from_logits:
            return logits.argmax(axis=1)
        records = games.engine.batch.games[games.which]
        draws = rng.side_draws(records, "sample", each_step=True, count=logits.shape[1])
        gumbel = -np.log(-np.log(np.maximum(draws, 1e-300)))
        return (logits + gumbel).argmax(axis=1)  # which draws from the logits' softmax


def _player_of_shares(trial: Trial, entrant: Entrant, record: bool) -> Callable[..., list[Outcome]]:
    """For another process."""
    table = Table(trial, Seat(entrant, trial.options, trial.wrappers), record)
    return lambda seeds: list(table.play(seeds))


def play_elsewhere(table: Table, workers: int, ray: str | bool) -> Generator[Outcome, None, None]:
    """As `table.play`, of all the trial's seeds."""
    seat = table.seat
    seeds = table.trial.seeds
    # The statistics go by value, since another machine may not have their file.
    entrant = replace(seat.entrant, vec_normalize=seat.adapter.lens.normalizer)
    make = partial(_player_of_shares, replace(table.trial, seeds=()), entrant, table.record)
    with pool_for(make, workers, ray) as pool:
        # Small enough to keep all workers busy to the end, and large enough to be worth sending.
        size = {
            Rows.ONE: min(max(1, len(seeds) // (100 * pool.size)), 200),
            Rows.ANY: min(-(-len(seeds) // pool.size), table.batch_size),
            Rows.FIXED: table.batch_size,
        }[seat.fit.rows]
        waiting = deque((share, pool.submit(share)) for share in _cut(seeds, size))
        while waiting:
            share, future = waiting.popleft()
            try:
                yield from future.result()
            except WorkerDied as reason:
                raise PlayerError(f"{entrant.name} failed {_games_of(share)}: {reason}") from None
            table.on_game(len(share))


def _cut(seeds: Sequence[int], size: int) -> Iterator[Sequence[int]]:
    return (seeds[start : start + size] for start in range(0, len(seeds), size))


def _games_of(seeds: Sequence[int]) -> str:
    return f"in the games with seeds {seeds[0]} to {seeds[-1]}"
