"""Vector wrappers round a batch that restarts games in the step that ends them, as SB3 needs.

Gymnasium's observation wrappers refuse such a batch, since they leave its final observations as
they were. So each is told of another mode, and its final observations are put through it here.
"""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv, VectorObservationWrapper, VectorWrapper
from gymnasium.vector.utils import concatenate, create_empty_array, iterate

from snake_env.api.vector import Step
from snake_env.api.wrapping import VectorWrappers, wrapped, wrappers_round
from snake_env.base import checks


def wrapped_for_same_step(envs: VectorEnv, wrappers: VectorWrappers | None) -> VectorEnv:
    for wrapper in checks.callables("vector_wrappers", wrappers):
        try:
            envs = wrapped(envs, [wrapper])
        except (ValueError, AssertionError) as refusal:  # the second, before Gymnasium 1.3
            if isinstance(refusal, ValueError) and "autoreset" not in str(refusal):
                raise
            envs = _ViewOfFinals(envs, wrapper)
    return envs


class _ViewOfFinals(VectorWrapper):
    def __init__(self, envs: VectorEnv, wrapper: Any) -> None:
        disguised = VectorWrapper(envs)
        disguised.metadata = envs.metadata | {"autoreset_mode": AutoresetMode.NEXT_STEP}
        super().__init__(wrapped(disguised, [wrapper]))
        self.metadata = envs.metadata
        layers = list(wrappers_round(self.env))
        self._views: list[Any] = layers[: layers.index(disguised)][::-1]
        for layer in self._views:
            if not isinstance(layer, VectorObservationWrapper):
                raise ValueError(
                    f"{type(layer).__name__} must work with autoreset_mode='SameStep', and have an "
                    "entry in vector_wrappers apart from any of Gymnasium's observation wrappers"
                )

    def step(self, actions: Any) -> Step:
        step = self.env.step(actions)
        infos = step[4]
        if "_final_obs" in infos:
            rows = np.flatnonzero(infos["_final_obs"])
            for view in self._views:
                finals = _seen_through(view, list(infos["final_obs"][rows]))
                infos["final_obs"][rows] = np.fromiter(finals, object, len(rows))
        return step


def _seen_through(view: Any, observations: list[Any]) -> list[Any]:
    """A view takes whole batches. These few rows must not count toward statistics that it keeps."""
    space, count = view.env.single_observation_space, view.num_envs
    padded = observations + observations[:1] * (count - len(observations))
    empty: Any = create_empty_array(space, count)
    batch = concatenate(space, padded, empty)
    is_updating = getattr(view, "update_running_mean", False)
    view.update_running_mean = False
    seen = view.observations(batch)
    view.update_running_mean = is_updating
    return list(iterate(view.observation_space, seen))[: len(observations)]
