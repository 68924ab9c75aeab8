"""The built-in learner alone on the board: from small boards to the real one."""

import warnings
from collections.abc import Iterator
from dataclasses import asdict

from snake_env.baselines.trained import Network
from snake_env.baselines.weights import Weights
from snake_env.engine.observations import observer_for
from snake_env.files import Json
from snake_env.rules import make_rules
from snake_env.training.curriculum import shrunk
from snake_env.training.learner import recipes
from snake_env.training.learner.decisions import Decisions
from snake_env.training.learner.session import Session
from snake_env.training.run import Run, training_seed

_RECENT_GAMES = 100
_LARGE_BOARD = 400
_GAMES_ON_A_LARGE_BOARD = 20
_MOST_MOVES = 200_000


class Solo(Session):
    NAME = "ppo-muon"
    KIND = "network"
    STEPS_A_CHECKPOINT = 250_000
    NEXT_COMMANDS = "watch {}", "eval {}"

    def __init__(self, record: Json, saved: Weights | None) -> None:
        self._rules = self._board = make_rules(**record["options"])
        super().__init__(record, observer_for(self._rules).shape[0], saved)
        self._win_rate = 0.0  # of the latest games on `_board`, exploration included
        self._scored_at = self.steps

    @staticmethod
    def plan(steps: int | None, options: Json) -> tuple[Json, Json]:
        """The options and settings of a new run. Warn if there is no good recipe for its game."""
        recipe = recipes.choose(options, steps)
        if untuned := " or ".join(recipes.untuned_for(options)):
            message = f"the learner has no good recipe for {untuned}, so it may often lose"
            warnings.warn(message, stacklevel=4)
        return recipes.game_options(options, recipe), asdict(recipe)

    def rounds(self) -> Iterator[str]:
        recipe = self.recipe
        ends = [share for share, _ in recipe.boards[1:]] + [1]
        games = None
        for (_, side), end in zip(recipe.boards, ends, strict=True):
            needs_own_map = end == 1 and bool(self._rules.level or self._rules.levels)
            self._board = self._rules if needs_own_map else shrunk(self._rules, side)
            if games is None or games.rules != self._board:
                seed = training_seed(self.seed, self.steps)
                games = Decisions(self._board, recipe.games, seed, recipe.gamma)
            while self.steps < end * recipe.steps:
                self.learn_from(games)
                ended, won = games.take_tally()
                if ended:
                    self._win_rate += min(1, ended / _RECENT_GAMES) * (won / ended - self._win_rate)
                yield f"wins {self._win_rate:.0%} on {self._board.width}x{self._board.height}"

    def results(self, run: Run, weights: Weights) -> dict[str, float]:
        rules = self._rules
        results = {"training_side": self._board.width, "training_wins": round(self._win_rate, 3)}
        is_last = self.steps >= self.recipe.steps
        # A game's moves grow with the square of the board, and scoring must not outlast learning.
        steps_a_score = 50 * rules.open_cells**2
        games = _GAMES_ON_A_LARGE_BOARD if rules.open_cells > _LARGE_BOARD else 200
        if is_last or self.steps // steps_a_score > self._scored_at // steps_a_score:
            self._scored_at = self.steps
            results |= run.evaluate(Network(weights).choose, games, _MOST_MOVES)
        if is_last:
            board = "its training levels" if rules.levels else f"{rules.width}x{rules.height}"
            run.say(
                f"It won {results['win_rate']:.1%} of {games} new games on {board}, with a mean "
                f"score of {results['score']:.1f} in {results['moves_a_game']:,.0f} moves."
            )
            if results["moves_a_game"] > _MOST_MOVES / 2:
                run.say(f"Games were stopped at {_MOST_MOVES:,} moves.")
        return results
