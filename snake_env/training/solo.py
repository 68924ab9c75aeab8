"""The built-in learner alone on the board: from small boards to the real one."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from itertools import groupby

from gymnasium.vector import VectorActionWrapper, VectorEnv

from snake_env.api.wrapping import VectorWrappers, wrapped, wrappers_round
from snake_env.base.files import Json
from snake_env.engine import levels
from snake_env.players.networks import network_of
from snake_env.players.weights import Weights
from snake_env.rules import Rules, make_rules
from snake_env.training.curriculum import shrunk
from snake_env.training.learner import recipes
from snake_env.training.learner.session import Session
from snake_env.training.run import EVALUATION_GAMES, Run
from snake_env.vector import batch_of

_LARGE_BOARD = 400
_GAMES_ON_A_LARGE_BOARD = 20
_MOST_MOVES = 200_000


class Solo(Session):
    MEASURES = "win_rate", "score"

    def __init__(self, record: Json, wrappers: VectorWrappers | None, saved: Weights | None):
        self._rules = make_rules(**record["options"])
        super().__init__(record, wrappers, saved)
        self._scored_at = self.steps

    @staticmethod
    def plan(
        options: Json, changes: Json, wrappers: VectorWrappers
    ) -> tuple[Json, Json, list[str]]:
        """The options and settings of a new run, and what in its game no recipe was tuned for."""
        recipe = recipes.choose(make_rules(**options), changes.get("steps"))
        recipe = recipes.changed(recipe, changes)
        recipe = recipes.as_played(recipe, options)
        played = recipes.game_options(options, recipe)
        if "mask" not in changes and _renumbers_actions(wrappers, played):
            recipe = replace(recipe, mask=False)  # it would forbid the wrong ones
        if recipe.skip_forced and (wrappers or not recipe.mask):
            played["skip_forced"] = True  # any other player has the same games without it
        rules = make_rules(**played)
        levels.warn_of_flaws(rules)
        if not wrappers and not any(getattr(rules, name) for name in recipes.REWARDS):
            raise ValueError("every reward is 0, so there is nothing to learn from")
        if recipe.curriculum and not _looks_the_same_when_shrunk(rules, recipe, wrappers):
            if "curriculum" in changes:
                raise ValueError("a curriculum needs a view that has one shape on every board")
            recipe = replace(recipe, curriculum=False)
        return played, asdict(recipe), recipes.untuned_for(options)

    def make_batch(self, count: int, board: Rules | None = None) -> VectorEnv:
        board = board or self._rules
        board = board.but(
            skip_forced=self.recipe.skip_forced,
            reward_starve=float(self.options.get("reward_starve", board.reward_death)),
        )
        return batch_of(board, count, self.record.get("max_episode_steps"))

    def rounds(self) -> Iterator[Json]:
        for board, stages in groupby(self._stages(), lambda stage: stage[0]):
            until = max(end for _, end in stages) * self.recipe.steps
            if self.steps < until:
                for record in self.learn_from(self.make_batch(self.recipe.games, board), until):
                    yield record | {"width": board.width, "height": board.height}

    def results(self, run: Run, weights: Weights, is_last: bool) -> dict[str, float]:
        rules = self._rules
        # A game's moves grow with the square of the board, and scoring must not outlast learning.
        steps_a_score = 50 * rules.open_cells**2
        if not is_last and self.steps // steps_a_score == self._scored_at // steps_a_score:
            return {}
        self._scored_at = self.steps
        games = _GAMES_ON_A_LARGE_BOARD if rules.open_cells > _LARGE_BOARD else EVALUATION_GAMES
        limit = self.record.get("max_episode_steps")
        limit = limit or min(_MOST_MOVES, 2 * rules.open_cells**2)  # as the usual starving allows
        results = run.evaluate(network_of(weights), games, limit, self.wrappers)
        if is_last:
            board = "its training levels" if rules.levels else f"{rules.width}x{rules.height}"
            run.say(
                f"It won {results['win_rate']:.1%} of {games} new games on {board}, with a mean "
                f"score of {results['score']:.1f} in {results['moves_a_game']:,.0f} moves."
            )
            if results["moves_a_game"] > _MOST_MOVES / 2:
                run.say(f"Games were stopped at {_MOST_MOVES:,} moves.")
        return results

    def _stages(self) -> Iterator[tuple[Rules, float]]:
        """Each board in turn, and the share of the run at which it is left."""
        recipe = self.recipe
        if not recipe.curriculum:
            yield self._rules, 1
            return
        ends = [share for share, _ in recipe.boards[1:]] + [1]
        for (start, side), end in zip(recipe.boards, ends, strict=True):
            needs_own_map = end == 1 and bool(self._rules.level or self._rules.levels)
            board = self._rules if needs_own_map else shrunk(self._rules, side)
            if start < recipe.walled_until and not (board.level or board.levels):
                board = _between_walls(board)
            yield board, end


def _renumbers_actions(wrappers: VectorWrappers, options: Json) -> bool:
    envs = wrapped(batch_of(make_rules(**options), 1, None), wrappers)
    return any(isinstance(each, VectorActionWrapper) for each in wrappers_round(envs))


def _between_walls(rules: Rules) -> Rules:
    length = min(rules.start_length, rules.width // 2 + 1)
    walled: Json = {"wrap": False, "start_length": length}
    return make_rules(**rules.options | walled)


def _looks_the_same_when_shrunk(
    rules: Rules, recipe: recipes.Recipe, wrappers: VectorWrappers
) -> bool:
    def shape_on(board: Rules) -> tuple[int, ...]:
        return wrapped(batch_of(board, 1, None), wrappers).reset(seed=0)[0].shape

    real = shape_on(rules)
    try:
        return shape_on(shrunk(rules, recipe.boards[0][1])) == real
    except (ValueError, IndexError):  # a user's view that is made for the real board alone
        return False
