"""A player, with the game that it is to play and the way that it is shown that game."""

import inspect
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import gymnasium as gym

from snake_env.base import checks
from snake_env.base.checks import MAX_STEPS
from snake_env.baselines.trained import TrainedPlayer
from snake_env.engine.round_the_head import EGOCENTRIC_EXTRAS
from snake_env.evaluation import sb3_models
from snake_env.evaluation.batched import BatchPolicy
from snake_env.evaluation.loading import load_player
from snake_env.files import Json
from snake_env.recording import RecordReplays
from snake_env.rules import Rules, make_rules
from snake_env.rules.options import OPTIONS, VIEW_OPTIONS

Wrapper = Callable[[gym.Env], gym.Env]
_BOARD_OPTIONS = {"preset", "width", "height", "level", "levels"}
_GENERATOR_OPTIONS = {"levels", "num_levels", "start_level"}


class PlayerSetup:
    def __init__(
        self,
        source: object,
        options: Json,
        max_steps: int | None = None,
        wrappers: Sequence[Wrapper] = (),
        vec_normalize: object = None,
    ) -> None:
        self.name, self.player, trained_with = load_player(source)
        self.sees_board = hasattr(self.player, "act")
        if not (self.sees_board or hasattr(self.player, "predict") or callable(self.player)):
            raise ValueError(
                f"{self.name} is no player: it needs act(board) or predict(observation), "
                "or must be a function of the observation"
            )
        if not isinstance(wrappers, Sequence) or not all(map(callable, wrappers)):
            raise ValueError(f"wrappers must be a list of callables, not {checks.show(wrappers)}")
        self.wrappers = tuple(wrappers)
        self.normalizer = sb3_models.normalizer_for(self.player, source, vec_normalize)
        self.options = _overriding(trained_with, options)
        self.max_steps = _step_limit(max_steps, make_rules(**self.options))
        if not self.sees_board and hasattr(self.player, "observation_space"):
            self.options |= self._view_that_fits()
        self.rules = make_rules(**self.options)
        is_unseen = self.sees_board and not wrappers
        self.recorder, self.env = self._make_env({"obs_type": "features"} if is_unseen else {})
        predict = getattr(self.player, "predict", None)
        self.predict_takes = set(inspect.signature(predict).parameters) if predict else set()

    def batch_policy(self) -> tuple[BatchPolicy, Rules] | None:
        """A policy and rules that play this player's very games on the batch, if there are any."""
        if self.wrappers:
            return None
        if isinstance(self.player, TrainedPlayer):
            if self.rules.levels and not self.player.has_view_of_fixed_size:
                return None  # it pads each level for itself
            view = self.player.view_of(self.rules)
            may_turn_back = (view.action_type, self.rules.action_type) == ("absolute", "relative")
            is_same_game = view.starve_after == self.rules.starve_after and not may_turn_back
            is_same_game &= bool(view.levels) == bool(self.rules.levels)
            return (self.player.choose, view) if is_same_game else None
        policy = sb3_models.batch_policy(self.player, self.normalizer)
        return (policy, self.rules) if policy else None

    def _make_env(self, view: Json) -> tuple[RecordReplays, gym.Env]:
        """The recorder is innermost, so it has the true moves whatever the wrappers do."""
        options: Json = self.options | view | {"max_episode_steps": self.max_steps}
        recorder = RecordReplays(gym.make("snake_env/Snake-v0", **options))
        env: gym.Env = recorder
        for wrapper in self.wrappers:
            env = wrapper(env)
        return recorder, env

    def _view_that_fits(self) -> Json:
        """Work out a model's view and actions from its spaces, as far as they are not given."""
        model = self.player
        shape = model.observation_space.shape
        failure = None
        for view in _possible_views(self.options, shape):
            try:
                env = self._make_env(view)[1]
            except Exception as error:  # a wrapper need not suit every view
                failure = failure or error
                continue
            fits = _fits(env.observation_space, model.observation_space, view["obs_type"])
            if fits and env.action_space == model.action_space:
                return view
        rules = make_rules(**self.options)
        advice = f"a wrapper raised {failure!r}" if failure else "give its own options and wrappers"
        raise ValueError(
            f"the model takes observations of shape {shape} and actions of {model.action_space}, "
            f"which does not fit this {rules.width}x{rules.height} game; {advice}"
        )


def shared_options(sources: Sequence[object], options: Json) -> Json:
    """One game for all: the options given, over those that the trained players came from."""
    make_rules(**{name: options[name] for name in options.keys() - {"num_levels", "start_level"}})
    for source in sources:
        trained_with = load_player(source)[2]
        game = {name: value for name, value in trained_with.items() if name not in VIEW_OPTIONS}
        options = _overriding(game, options)
    return options


def _overriding(trained_with: Json, options: Json) -> Json:
    """A board in `options` replaces the one trained with, but a size alone keeps its generator."""
    given = _BOARD_OPTIONS & options.keys()
    if "levels" in given and options["levels"] == trained_with.get("levels"):
        given.remove("levels")
    dropped = _BOARD_OPTIONS | _GENERATOR_OPTIONS if given else set()
    if isinstance(trained_with.get("levels"), str) and given <= {"width", "height"}:
        dropped -= _GENERATOR_OPTIONS
    return {name: value for name, value in trained_with.items() if name not in dropped} | options


def _step_limit(wanted: int | None, rules: Rules) -> int | None:
    if wanted is not None:
        return checks.whole_number("max_episode_steps", wanted, 1, MAX_STEPS)
    if rules.starve_after is None:
        return 2 * rules.open_cells**2  # what the usual starvation limit allows
    return None


def _possible_views(given: Json, shape: tuple[int, ...] | None) -> Iterator[Json]:
    def values(name: str) -> Sequence[str]:
        return [given[name]] if name in given else OPTIONS[name].words

    last_axis = shape[-1] if shape else 0
    window_cells = max(0, last_axis - EGOCENTRIC_EXTRAS) // 2
    radii = {"local": last_axis // 2, "egocentric": math.isqrt(window_cells) // 2}
    views: list[Json] = [{"obs_type": obs_type} for obs_type in values("obs_type")]
    for obs_type, radius in radii.items():
        if obs_type in values("obs_type") and "view_radius" not in given and 0 < radius <= 100:
            views.append({"obs_type": obs_type, "view_radius": radius})
    for view in views:
        for action_type in values("action_type"):
            yield view | {"action_type": action_type}


def _fits(offered: gym.Space[Any], taken: gym.Space[Any], obs_type: str) -> bool:
    if not offered.shape or not taken.shape:
        return offered == taken
    channels_first = (offered.shape[-1], *offered.shape[:-1])  # as SB3 stores pictures
    return taken.shape == offered.shape or (obs_type == "pixels" and taken.shape == channels_first)
