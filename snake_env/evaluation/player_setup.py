"""A player, with the game that it is to play and the way that it is shown that game."""

import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from inspect import signature
from typing import Any

import gymnasium as gym

from snake_env import ids
from snake_env.api.wrapping import VectorWrappers, refuse_without, wrapped, wrappers_round
from snake_env.base import checks
from snake_env.base.checks import MAX_STEPS
from snake_env.baselines.policy import DensePolicy, Policy
from snake_env.baselines.trained import TrainedPlayer
from snake_env.engine.round_the_head import EGOCENTRIC_EXTRAS
from snake_env.evaluation import sb3_models
from snake_env.evaluation.batched import BatchPlan, BatchPolicy
from snake_env.evaluation.loading import load_player
from snake_env.files import Json
from snake_env.recording import RecordReplays
from snake_env.rules import Rules, make_rules
from snake_env.rules.options import GAME_OPTIONS, OPTIONS, VIEW_OPTIONS
from snake_env.vector import batch_of
from snake_env.wrappers import RandomSymmetry

Wrapper = Callable[[gym.Env], gym.Env]
_BOARD_OPTIONS = {"preset", "width", "height", "level", "levels"}
_GENERATOR_OPTIONS = {"levels", "num_levels", "start_level"}
_PASSED_ON = ("options", "max_steps", "wrappers", "vector_wrappers", "batched", "sample")
OWN_OPTIONS = (*VIEW_OPTIONS, "skip_forced")  # each player keeps those that it trained with


class PlayerSetup:
    def __init__(
        self,
        source: object,
        options: Json,
        max_steps: int | None = None,
        *,
        env: str | None = None,
        wrappers: Sequence[Wrapper] | None = None,
        vector_wrappers: VectorWrappers | None = None,
        vec_normalize: object = None,
        batched: bool = False,
        sample: bool = False,
    ) -> None:
        """The arguments are those of `evaluate`."""
        self.name, self.player, trained_with = load_player(source)
        self.wrappers = checks.callables("wrappers", wrappers)
        self.vector_wrappers = checks.callables("vector_wrappers", vector_wrappers)
        self.batched = checks.flag("batched", batched) and not isinstance(self.player, Policy)
        self.sample = checks.flag("sample", sample)
        self.sees_board = hasattr(self.player, "act") and not self.batched
        predict = None if self.sees_board else getattr(self.player, "predict", None)
        self.predict_takes = set(signature(predict).parameters) if predict else set()
        self._refuse_what_it_cannot_do()
        self.normalizer = sb3_models.normalizer_for(self.player, source, vec_normalize)
        if env is None:
            self.options = _overriding(trained_with, options)
        else:
            of_id, usual_limit = ids.options_of(env)
            self.options = ids.beside(of_id, _without_game(trained_with) | options)
            max_steps = usual_limit if max_steps is None else max_steps
        self.max_steps = _step_limit(max_steps, make_rules(**self.options))
        if not self.sees_board and hasattr(self.player, "observation_space"):
            self.options |= self._view_that_fits()
        self.rules = make_rules(**self.options)
        if (self.wrappers or self.vector_wrappers) and isinstance(self.player, TrainedPlayer):
            self._show_through_the_wrappers()
        self._refuse_other_wrappers()
        is_unseen = self.sees_board and not wrappers
        self.recorder, self.env = self._make_env({"obs_type": "features"} if is_unseen else {})

    def for_another_process(self) -> Callable[[object], "PlayerSetup"]:
        """It makes this setup again, from the player or from its name."""
        same = {name: getattr(self, name) for name in _PASSED_ON}
        return partial(PlayerSetup, vec_normalize=self.normalizer, **same)

    def batch_plan(self) -> BatchPlan | None:
        """A way to play this player's very games many at a time, if there is one."""
        player = self.player
        rules = self._own_view() if isinstance(player, TrainedPlayer) else self.rules
        if self.wrappers or rules is None:
            return None
        policy: BatchPolicy | None
        if isinstance(player, Policy):
            policy = player.masked_logits if self.sample else player.choose
        elif self.batched:
            policy = player
        else:
            policy = sb3_models.batch_policy(player, self.normalizer, as_logits=self.sample)
        if policy is None:
            return None
        how: Json = {"sample": self.sample, "is_stateless": not self.batched}
        return BatchPlan(policy, rules, self.max_steps, self.vector_wrappers, **how)

    def _own_view(self) -> Rules | None:
        """The same game as a trained player knows it, if a batch can show it that."""
        if self.rules.levels and not self.player.has_view_of_fixed_size:
            return None  # it pads each level for itself
        view = self.player.view_of(self.rules)
        may_turn_back = (view.action_type, self.rules.action_type) == ("absolute", "relative")
        is_same_game = view.starve_after == self.rules.starve_after and not may_turn_back
        return view if is_same_game and bool(view.levels) == bool(self.rules.levels) else None

    def _show_through_the_wrappers(self) -> None:
        """A network would otherwise read the board, and so not see what a wrapper has changed."""
        if (view := self._own_view()) is None:
            message = (
                f"in this game {self.name} reads the board, and not the wrappers' observations"
            )
            warnings.warn(message, stacklevel=4)
        elif self.wrappers:  # a batch shows it its own view already
            self.options |= {name: getattr(view, name) for name in VIEW_OPTIONS}
            self.rules = make_rules(**self.options)
            self.sees_board = False
            self.predict_takes = {"action_masks"}

    def _refuse_what_it_cannot_do(self) -> None:
        if self.batched and not callable(self.player):
            raise ValueError(
                f"with batched=True, {self.name} must be a function of observations and masks"
            )
        if not (self.sees_board or self.predict_takes or callable(self.player)):
            raise ValueError(
                f"{self.name} is no player: it needs act(board) or predict(observation), "
                "or must be a function of the observation"
            )
        if self.wrappers and (self.vector_wrappers or self.batched):
            raise ValueError("wrappers are for one game: give a batch vector_wrappers alone")
        can_draw = self.batched or "deterministic" in self.predict_takes
        can_draw |= isinstance(self.player, DensePolicy) or hasattr(self.player, "chances")
        if self.sample and not can_draw:
            raise ValueError(f"sample=True needs a network, and {self.name} has no probabilities")

    def _refuse_other_wrappers(self) -> None:
        settings = self.player.weights.settings if isinstance(self.player, Policy) else {}
        if "env" in settings:
            raise ValueError(
                f"{self.name} was trained on {checks.show(settings['env'])}, and only games "
                "of one snake are scored here. Play it yourself, through its choose(observations)"
            )
        if settings.get("wrappers") or self.vector_wrappers:
            envs = wrapped(batch_of(self.rules, 1, None), self.vector_wrappers)
            refuse_without(settings.get("wrappers", []), envs, self.name)
            is_turned = any(isinstance(each, RandomSymmetry) for each in wrappers_round(envs))
            if is_turned and self.sees_board and not self.batch_plan():
                raise ValueError(f"{self.name} reads the board, which RandomSymmetry does not turn")

    def _spaces(self, view: Json) -> tuple[gym.Space[Any], gym.Space[Any]]:
        if not self.vector_wrappers:
            env = self._make_env(view)[1]
            return env.observation_space, env.action_space
        envs = wrapped(batch_of(make_rules(**self.options | view), 1, None), self.vector_wrappers)
        return envs.single_observation_space, envs.single_action_space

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
                seen, actions = self._spaces(view)
            except Exception as error:  # a wrapper need not suit every view
                failure = failure or error
                continue
            fits = _fits(seen, model.observation_space, view["obs_type"])
            if fits and actions == model.action_space:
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
        game = {name: value for name, value in trained_with.items() if name not in OWN_OPTIONS}
        options = _overriding(game, options)
    return options


def _without_game(options: Json) -> Json:
    return {name: value for name, value in options.items() if name not in GAME_OPTIONS}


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
