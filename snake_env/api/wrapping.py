"""Putting a user's list of vector wrappers round a batch."""

import pickle
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from gymnasium.vector import VectorEnv, VectorWrapper

from snake_env.base import checks

VectorWrappers = Sequence[Callable[[VectorEnv], VectorEnv]]
_OTHER_FORMS = {"ArrayConversion", "DictInfoToList"}  # by name, since the first needs more packages


def wrapped(envs: VectorEnv, wrappers: VectorWrappers | None) -> VectorEnv:
    """The first of `wrappers` is the innermost."""
    for wrapper in checks.callables("vector_wrappers", wrappers):
        inner = envs
        envs = wrapper(inner)
        if not isinstance(envs, VectorEnv) or envs.unwrapped is not inner.unwrapped:
            raise ValueError(
                "each of vector_wrappers must return a wrapper round the batch that it is given, "
                f"but {checks.show(wrapper)} returned {checks.show(envs)}"
            )
    for layer in wrappers_round(envs):
        if _OTHER_FORMS.intersection(kind.__name__ for kind in type(layer).__mro__):
            raise ValueError(
                f"{type(layer).__name__} can't be among vector_wrappers, "
                "since what reads their batch needs NumPy arrays and one dict of infos"
            )
    return envs


def wrappers_round(envs: VectorEnv) -> Iterator[VectorWrapper]:
    """From the outermost in."""
    while isinstance(envs, VectorWrapper):
        yield envs
        envs = envs.env


def wrapper_names(envs: VectorEnv) -> list[str]:
    """What a run remembers of its wrappers: their classes, from the innermost out."""
    return [type(wrapper).__name__ for wrapper in wrappers_round(envs)][::-1]


def refuse_without(needed: list[str], envs: VectorEnv, who: str) -> None:
    """`needed` has the `wrapper_names` of a run. Further wrappers may lie between them."""
    given = iter(wrapper_names(envs))
    if not all(name in given for name in needed):
        listed = checks.printable(", ".join(needed))
        raise ValueError(
            f"{who} was trained under the wrappers {listed}, and needs them again in that order: "
            "give them in Python, as vector_wrappers=[...]"
        )


def wrappers_that_change_play(envs: VectorEnv) -> list[str]:
    """Those of `wrapper_names` that change what is seen, or what an action does, in a few moves."""

    def first_moves(layer: VectorEnv) -> list[bytes]:
        actions = np.arange(layer.num_envs) % getattr(layer.single_action_space, "n", 1)
        seen = [layer.reset(seed=0)[0], *(layer.step(actions)[0] for _ in range(2))]
        return [pickle.dumps(observations) for observations in seen]

    layers = list(wrappers_round(envs))
    changing = [each for each in layers if first_moves(each) != first_moves(each.env)]
    return [type(wrapper).__name__ for wrapper in reversed(changing)]


def changes_to_the_game(envs: VectorEnv) -> list[str]:
    """In the wrappers' own words, from the innermost out."""
    said = [getattr(wrapper, "changes_the_game", "") for wrapper in wrappers_round(envs)]
    return [words for words in reversed(said) if words]
