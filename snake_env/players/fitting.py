"""Settling how a player of one snake is shown a game, or saying why it can't play that game."""

import math
import warnings
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import gymnasium as gym

from snake_env.api.wrapping import (
    VectorWrappers,
    changes_to_the_game,
    refuse_without,
    wrapped,
    wrapper_names,
    wrappers_round,
)
from snake_env.base import checks
from snake_env.base.files import Json
from snake_env.engine.round_the_head import EGOCENTRIC_EXTRAS
from snake_env.players import adapters, sb3_models
from snake_env.players.adapters import Adapter, Call, Rows
from snake_env.players.entrant import (
    PLAYS_IN_THE_ARENA,
    Entrant,
    can_take,
    parameters,
    takes_a_batch,
)
from snake_env.players.errors import UnsupportedBoardError
from snake_env.players.networks import TrainedPlayer
from snake_env.players.policy import Policy
from snake_env.players.sb3_models import Frames
from snake_env.rules import Rules, make_rules
from snake_env.rules.options import GAME_OPTIONS, OPTIONS, VIEW_OPTIONS
from snake_env.vector import batch_of
from snake_env.wrappers import RandomSymmetry
from snake_env.wrappers.single import SingleWrappers

_WIDEST_RADIUS = 100
_MOST_FRAMES = 64


class Fit(NamedTuple):
    """Plain JSON values, so that a player's process can report them."""

    options: Json  # of the env that the user asked for
    shown: Json  # the view, actions, skipping and rewards that the player really gets
    rows: Rows
    draws_from_logits: bool
    reads_boards: bool
    frames: int
    is_normalised: bool
    wrappers: list[str]  # their classes, from the innermost out
    changes: list[str]  # what they do to the game

    def record(self) -> Json:
        """What a result keeps of it."""
        kept = "reads_boards", "frames", "is_normalised", "wrappers"
        return {name: getattr(self, name) for name in kept} | {"options": self.shown}


def fitted(
    entrant: Entrant, player: Any, game: Json, game_wrappers: VectorWrappers, call: Call
) -> tuple[Adapter, Fit]:
    wrappers = (*game_wrappers, *entrant.wrappers)
    options = entrant.options | game
    kind = _kind_of_adapter(player, entrant.batched)
    normalizer = sb3_models.normalizer_for(player, entrant.zip_path, entrant.vec_normalize)
    frames = sb3_models.Frames()
    if kind is not adapters.BoardReader and hasattr(player, "observation_space"):
        view, frames = _view_that_fits(player, options, wrappers)
        options |= view
    rules = make_rules(**options)
    if isinstance(player, TrainedPlayer):
        if not player.is_shown_as_in_training(rules):
            kind = adapters.NetworkOfBoards
        own_view = {name: getattr(player.trained_on, name) for name in VIEW_OPTIONS}
        rules = make_rules(**options | own_view)
    if kind is adapters.NetworkOfBoards and entrant.wrappers:
        message = f"in this game {entrant.name} reads the board, and not the wrappers' observations"
        warnings.warn(message, stacklevel=2)
    samples_for_itself = "deterministic" in parameters(getattr(player, "predict", None))
    if entrant.sample and not (kind.gives_logits or samples_for_itself):
        raise ValueError("sample=True needs a network, and it has no probabilities")

    names, changes = _checked_wrappers(player, kind, rules, wrappers)
    rows = Rows.ONE if SingleWrappers.__name__ in names else kind.rows
    if rows is Rows.ANY and (wrappers or frames.count > 1):
        rows = Rows.FIXED
    if sb3_models.is_stock(player):
        player = sb3_models.StockPolicy(player)
    return kind(player, call, entrant.sample, sb3_models.Lens(normalizer, frames)), Fit(
        options=options,
        shown={name: getattr(rules, name) for name in OPTIONS if name not in GAME_OPTIONS},
        rows=rows,
        draws_from_logits=entrant.sample and kind.gives_logits,
        reads_boards=kind is adapters.BoardReader,
        frames=frames.count,
        is_normalised=normalizer is not None,
        wrappers=names,
        changes=changes,
    )


def _kind_of_adapter(player: Any, is_batched: bool) -> type[Adapter]:
    if isinstance(player, Policy) or sb3_models.is_stock(player):
        return adapters.Network
    if is_batched and not callable(player):
        raise ValueError("with batched=True, it must be a function of observations")
    if is_batched:
        return adapters.BatchFunction
    if hasattr(player, "act"):
        if not can_take(player.act, "board") and can_take(player.act, "board", "me"):
            raise UnsupportedBoardError(PLAYS_IN_THE_ARENA)
        return adapters.BoardReader
    if hasattr(player, "predict"):
        return adapters.Predictor
    if callable(player):
        needs_more = not can_take(player, "observation") and can_take(player, "seen", "masks")
        return adapters.BatchFunction if needs_more or takes_a_batch(player) else adapters.Function
    raise ValueError(
        "it is no player: it needs act(board) or predict(observation), "
        "or must be a function of the observation"
    )


def _checked_wrappers(
    player: Any, kind: type[Adapter], rules: Rules, wrappers: VectorWrappers
) -> tuple[list[str], list[str]]:
    """Return their names, and what they do to the game."""
    weights = player.weights if isinstance(player, Policy) else None
    if weights and "env" in weights.settings:
        raise UnsupportedBoardError(
            f"it was trained on {checks.show(weights.settings['env'])}, and only games of one "
            "snake are scored here. Play it yourself, through its choose(observations)"
        )
    needed = weights.view_wrappers if weights else []
    if not (needed or wrappers):
        return [], []
    envs = wrapped(batch_of(rules, 1, None), wrappers)
    refuse_without(needed, envs, "it")
    is_turned = any(isinstance(each, RandomSymmetry) for each in wrappers_round(envs))
    if is_turned and kind in (adapters.BoardReader, adapters.NetworkOfBoards):
        raise ValueError("it reads the board, which RandomSymmetry does not turn")
    return wrapper_names(envs), changes_to_the_game(envs)


def _view_that_fits(model: Any, options: Json, wrappers: VectorWrappers) -> tuple[Json, Frames]:
    """From a model's spaces: its view, actions and frames, as far as `options` leave them open."""
    taken = model.observation_space
    fits = []
    failure = None
    for view in _possible_views(options, taken.shape or (0,)):
        try:
            envs = wrapped(batch_of(make_rules(**options | view), 1, None), wrappers)
        except Exception as error:  # a wrapper need not suit every view
            failure = failure or error
            continue
        frames = _frames_between(envs.single_observation_space, taken, view["obs_type"])
        if frames and envs.single_action_space == model.action_space:
            is_stacked = frames.count > 1
            if not is_stacked or sb3_models.could_have_stacked(model, frames, view["obs_type"]):
                fits.append((view, frames))
    if not fits:
        rules = make_rules(**options)
        advice = f"a wrapper raised {failure!r}" if failure else "give its own options and wrappers"
        raise UnsupportedBoardError(
            f"it takes observations of shape {taken.shape} and actions of {model.action_space}, "
            f"which fit no view of this {rules.width}x{rules.height} game, as one frame or as "
            f"several; {advice}"
        )
    fewest = min(frames.count for _, frames in fits)
    fits = [(view, frames) for view, frames in fits if frames.count == fewest]
    kinds = sorted({view["obs_type"] for view, _ in fits})
    if len(kinds) > 1 and not wrappers:  # a wrapper may show the same whatever the view
        raise ValueError(f"it may have seen {' or '.join(kinds)}: say which, as its obs_type")
    return fits[0]


def _possible_views(given: Json, shape: tuple[int, ...]) -> Iterator[Json]:
    def values(name: str) -> Sequence[str]:
        return [given[name]] if name in given else OPTIONS[name].words

    # One frame is as long as the last axis, or as a whole part of it.
    lengths = [shape[-1] // n for n in range(1, _MOST_FRAMES + 1) if shape[-1] % n == 0]
    sides = {
        "local": {shape[0], shape[-1]},
        "egocentric": {math.isqrt(max(0, each - EGOCENTRIC_EXTRAS) // 2) for each in lengths},
    }
    for obs_type in values("obs_type"):
        radii = sorted(side // 2 for side in sides.get(obs_type, ()) if "view_radius" not in given)
        others = [{"view_radius": each} for each in radii if 0 < each <= _WIDEST_RADIUS]
        for radius in [{}, *others]:
            for action_type in values("action_type"):
                yield {"obs_type": obs_type, "action_type": action_type} | radius


def _frames_between(offered: gym.Space[Any], taken: gym.Space[Any], obs_type: str) -> Frames | None:
    """How VecFrameStack makes the one of the other, if it can."""
    if not offered.shape or not taken.shape:
        return Frames() if offered == taken else None
    shapes = [taken.shape]
    if obs_type == "pixels":
        shapes.append((*taken.shape[1:], taken.shape[0]))  # SB3 stores pictures channels first
    for shape in shapes:
        for axis in (-1, 0):
            frames = Frames(shape[axis] // offered.shape[axis], axis, taken.dtype)
            stacked = list(offered.shape)
            stacked[axis] *= frames.count
            if tuple(stacked) == shape:
                return frames
    return None
