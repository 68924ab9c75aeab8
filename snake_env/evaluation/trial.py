"""The test that players take: a game, a limit and seeds. It knows nothing of who takes it."""

import warnings
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count

from snake_env.api.wrapping import VectorWrappers, changes_to_the_game
from snake_env.base import checks
from snake_env.base.files import Json
from snake_env.engine import levels
from snake_env.engine.generators import generate_level
from snake_env.rules import Rules, ids, make_rules
from snake_env.rules.level_lists import FIRST_TEST_LEVEL
from snake_env.rules.option import refuse_unknown
from snake_env.rules.options import OPTIONS, game_in
from snake_env.vector import batch_of

MAX_EPISODES = 10_000_000
_MOST_GAMES_OF_LEVELS = 200_000
_AT_ONCE = 2**18  # cells, over all the games that are begun to see which levels they draw
_BOARD_OPTIONS = {"preset", "width", "height", "level", "levels"}
_GENERATOR_OPTIONS = {"levels", "num_levels", "start_level"}
_LIMIT = "max_episode_steps"


@dataclass(frozen=True)
class Trial:
    options: Json  # of the game, as they were given
    max_moves: int | None
    seeds: Sequence[int]
    each_level: int = 0  # if its seeds were picked to play each level so many times
    wrappers: VectorWrappers = ()

    def record(self, changes: list[str]) -> Json:
        """What a result keeps of it. `changes` are those that the wrappers really made."""
        skipping = {"skip_forced": True} if self.options.get("skip_forced") else {}
        return {
            "options": make_rules(**self.options).game_options | skipping,
            "max_moves": self.max_moves,
            "wrappers": changes,
            "seed": self.seeds[0],
            "episodes": len(self.seeds),
            "each_level": self.each_level,
        }

    def under(
        self, wrappers: VectorWrappers, view: Json, skips: bool
    ) -> tuple["Trial", VectorWrappers]:
        """With these wrappers, up to the last that changes the game. Also return the others.

        They are tried on a batch with this `view`. Forced moves that the engine makes escape a
        `StickyActions`, so under such a wrapper it is the trial that says whether it `skips`.
        """
        own = 0
        for place, wrapper in enumerate(wrappers, 1):
            with suppress(Exception):  # it needs a view that is still to be worked out
                envs = wrapper(batch_of(make_rules(**view | self.options), 1, None))
                own = place if changes_to_the_game(envs) else own
        game = {"skip_forced": skips} if own else {}
        return replace(self, options=self.options | game, wrappers=wrappers[:own]), wrappers[own:]


def settle(
    options: Json,
    env: str | None = None,
    offers: Sequence[Json] = (),
    *,
    max_episode_steps: int | None = None,
    episodes: int = 1,
    seed: int = 0,
    each_level: bool | int = False,
) -> Trial:
    """The game is that of `env`, or else the first that players offer, under the given `options`.

    An offer is what a player learned with. Options that change no game are left out.
    """
    refuse_unknown(options, OPTIONS)
    episodes = checks.whole_number("episodes", episodes, 1, MAX_EPISODES)
    seed = checks.whole_number("seed", seed, 0)
    given = game_in(options) | ({} if max_episode_steps is None else {_LIMIT: max_episode_steps})
    if env is None:
        game = _first_of(
            [_overriding(_with_limit(offer), given) for offer in offers if offer] or [given]
        )
    else:
        of_id, limit = ids.options_of(env)
        game = ids.overridden(game_in(of_id) | {_LIMIT: limit}, given)
    limit = game.pop(_LIMIT, None)
    rules = make_rules(**options | game)
    levels.warn_of_flaws(rules)
    if limit not in (None, -1):
        limit = checks.whole_number(_LIMIT, limit, 1, checks.MAX_STEPS)
    else:  # if nothing starves, as many moves as the usual starvation limit allows
        limit = None if rules.starve_after else 2 * rules.open_cells**2
    if each_level is False:
        return Trial(game, limit, range(seed, seed + episodes))
    times = checks.whole_number("each_level", 1 if each_level is True else each_level, 1)
    return Trial(game, limit, _seeds_for_each_level(rules, times, seed), times)


def _with_limit(offer: Json) -> Json:
    return game_in(offer) | {_LIMIT: offer.get(_LIMIT)}


def _overriding(offer: Json, options: Json) -> Json:
    """A board in `options` replaces the one offered, but a size alone keeps its generator."""
    given = _BOARD_OPTIONS & options.keys()
    if "levels" in given and options["levels"] == offer.get("levels"):
        given.remove("levels")
    dropped = _BOARD_OPTIONS | _GENERATOR_OPTIONS if given else set()
    if isinstance(offer.get("levels"), str) and given <= {"width", "height"}:
        dropped -= _GENERATOR_OPTIONS
    return {name: value for name, value in offer.items() if name not in dropped} | options


def _first_of(games: list[Json]) -> Json:
    if name := first_difference([_in_full(game) for game in games]):
        warnings.warn(
            f"these players learned on games that differ in {name}. All play the first one's; "
            "to choose, give --env or the game's flags",
            stacklevel=2,
        )
    return dict(games[0])


def are_of_one_game(offers: Sequence[Json]) -> bool:
    return not first_difference([_in_full(offer) for offer in offers])


def _in_full(game: Json) -> Json:
    """With the options that follow from the others."""
    return make_rules(**game_in(game)).game_options | {_LIMIT: game.get(_LIMIT)}


def first_difference(records: Sequence[Json]) -> str | None:
    """The first key whose value is not the same in all."""
    names = (name for record in records for name in record)
    return next(
        (n for n in names if any(each.get(n) != records[0].get(n) for each in records)), None
    )


def _seeds_for_each_level(rules: Rules, times: int, first_seed: int) -> list[int]:
    """The first seeds, from `first_seed` on, that draw each level so many times.

    A game is then the usual one for its seed, which alone plays it again.
    """
    if not rules.levels or levels.is_endless(rules):
        raise ValueError("each_level needs `levels`: a list, or a generator with num_levels")
    games = times * len(levels.level_numbers(rules))
    checks.whole_number("each_level times the number of levels", games, 1, _MOST_GAMES_OF_LEVELS)
    wanted = Counter(dict.fromkeys(_unseen_levels(rules), times))
    if not wanted:
        raise ValueError("on so small a board, every one of these test levels is a training level")
    games = wanted.total()
    envs = batch_of(rules.but(obs_type="features"), max(1, _AT_ONCE // rules.terrain.area), None)
    seeds: list[int] = []
    starts = count(first_seed, envs.num_envs)
    while len(seeds) < games:
        start = next(starts)
        for seed, level in enumerate(envs.reset(seed=start)[1]["level"].tolist(), start):
            if wanted[level]:
                wanted[level] -= 1
                seeds.append(seed)
    return seeds


def _unseen_levels(rules: Rules) -> list[int]:
    """All but the test levels that repeat one of as many training levels, as on tiny boards."""
    numbers = levels.level_numbers(rules)
    if numbers[0] < FIRST_TEST_LEVEL:
        return list(numbers)

    def map_of(number: int) -> str:
        return generate_level(str(rules.levels), number, rules.width, rules.height)

    training = set(map(map_of, range(len(numbers))))
    return [number for number in numbers if map_of(number) not in training]
