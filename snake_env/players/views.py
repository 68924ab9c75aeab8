"""Working out from a model's spaces which view it was trained on, and with how many frames."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import gymnasium as gym

from snake_env.api.wrapping import VectorWrappers, wrapped
from snake_env.base.files import Json
from snake_env.engine.round_the_head import EGOCENTRIC_EXTRAS
from snake_env.players import sb3_models
from snake_env.players.errors import UnsupportedBoardError
from snake_env.players.sb3_models import Frames
from snake_env.rules import make_rules
from snake_env.rules.options import OPTIONS
from snake_env.vector import batch_of

_WIDEST_RADIUS = 100
_MOST_FRAMES = 64


def fitting(model: Any, options: Json, wrappers: VectorWrappers) -> tuple[Json, Frames]:
    """The view and the actions that fit, as far as `options` leave them open."""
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
