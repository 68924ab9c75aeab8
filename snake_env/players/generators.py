"""Seeding all that a player may draw its random numbers from, and leaving the caller's alone."""

import hashlib
import itertools
import random
import sys
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import partial
from importlib.machinery import ModuleSpec, PathFinder
from types import FunctionType
from typing import Any

import numpy as np

from snake_env.compiler.rng import NumbasGenerator
from snake_env.players.holdings import parts_of

_LONGEST_LIST = 1000  # that is searched for generators
_KINDS = random.Random, np.random.Generator, np.random.RandomState
_JAX_KEYS = ("key<fry>", ()), ("uint32", (2,))  # their types and shapes
_GLOBAL: list[Any] = [
    vars(random)["_inst"],
    vars(np.random.mtrand)["_rand"],
    *NumbasGenerator.both(),
]
_SEED_PYTHONS = random.Random.seed


class Generators:
    """Those of Python, NumPy, numba, PyTorch and JAX: the global ones, and any that `owners` hold.

    Inside `with generators:`, `seed` sets them all, and one that is made with no seed takes its
    own from that. Afterwards, those that were there before are as they were.
    """

    def __init__(self, owners: Callable[[], Iterable[object]] = tuple) -> None:
        self._owners = owners
        self._held: list[Any] = []
        self._count = 0
        self._seed: int | bytes = 0
        self._made = itertools.count()
        self._undo = ExitStack()

    def __enter__(self) -> "Generators":
        self.adopt_new()
        for generator in (*self._held, *_global_ones()):
            self._undo.callback(_restorer(generator))

        def seed_pythons(generator: random.Random, a: Any = None, version: int = 2) -> None:
            _SEED_PYTHONS(generator, self._entropy(128) if a is None else a, version)

        for owner, name, value in (
            (np.random.bit_generator, "randbits", self._entropy),
            (random.Random, "seed", seed_pythons),
            (random, "seed", partial(seed_pythons, _GLOBAL[0])),
        ):
            self._undo.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, value)
        sys.meta_path.insert(0, self)
        self._undo.callback(sys.meta_path.remove, self)
        return self

    def __exit__(self, *_: object) -> None:
        self._undo.close()

    def seed(self, seed: int | bytes) -> None:
        self._seed = seed
        self._made = itertools.count()
        for place, generator in enumerate(self._held):
            _seed(generator, random.Random(f"held {place} {seed!r}").getrandbits(32))
        for generator in _global_ones():
            _seed(generator, seed)

    def adopt_new(self) -> bool:
        """Look for them again. Return whether there are more, which the last `seed` missed."""
        torch = sys.modules.get("torch")
        kinds = (*_KINDS, torch.Generator) if torch else _KINDS
        parts = list(parts_of(self._owners(), _LONGEST_LIST))
        self._held = [
            part
            for part in parts
            if isinstance(part, kinds) and not isinstance(part, random.SystemRandom)
        ]
        self._held += _JaxKey.all_in(parts) if "jax" in sys.modules else []
        before = self._count
        self._count = len(self._held) + len(_global_ones())
        return self._count > before

    def find_spec(self, name: str, path: Any, target: object = None) -> ModuleSpec | None:
        """For Python's imports: a file may import PyTorch and draw from it in the next line."""
        spec: Any = PathFinder.find_spec(name, path) if name == "torch" else None
        if spec:
            load = spec.loader.exec_module

            def load_and_seed(torch: Any) -> None:
                load(torch)
                self._undo.callback(_restorer(torch.default_generator))
                self.seed(self._seed)

            spec.loader.exec_module = load_and_seed
        return spec

    def _entropy(self, bits: int) -> int:
        return random.Random(f"made {next(self._made)} {self._seed!r}").getrandbits(bits)


class _JaxKey:
    """A key is only a value, so what is seeded is the attribute or the global that holds one."""

    def __init__(self, names: dict[str, Any], name: str) -> None:
        self.get_state = partial(names.get, name)
        self.set_state = partial(names.__setitem__, name)

    @classmethod
    def all_in(cls, parts: list[Any]) -> list["_JaxKey"]:
        jax = sys.modules["jax"]
        functions = [part for part in parts if isinstance(part, FunctionType)]
        spaces = [part for part in parts if type(part) is dict and len(part) < _LONGEST_LIST]
        spaces += [function.__globals__ for function in functions]
        return [
            cls(names, name)
            for names in {id(each): each for each in spaces}.values()
            for name, value in list(names.items())
            if isinstance(value, jax.Array) and (str(value.dtype), value.shape) in _JAX_KEYS
        ]

    def seed(self, seed: int) -> None:
        jax = sys.modules["jax"]
        is_raw = getattr(self.get_state(), "ndim", 0)
        self.set_state((jax.random.PRNGKey if is_raw else jax.random.key)(seed >> 1))


def seed_for_players(game_seed: int) -> bytes:
    """A player that moves at random repeats its game by this, yet can't work out the game's."""
    return hashlib.sha256(f"player {game_seed}".encode()).digest()[:4]


def _global_ones() -> list[Any]:
    """A GPU has one only once it is in use."""
    torch = sys.modules.get("torch")
    return [*_GLOBAL, torch.default_generator, *torch.cuda.default_generators] if torch else _GLOBAL


def _seed(generator: Any, seed: int | bytes) -> None:
    number = seed if isinstance(seed, int) else int.from_bytes(seed)
    if isinstance(generator, random.Random):
        generator.seed(seed)
    elif isinstance(generator, np.random.Generator):
        generator.bit_generator.state = type(generator.bit_generator)(number).state
    else:
        getattr(generator, "manual_seed", generator.seed)(number)


def _restorer(generator: Any) -> Callable[[], object]:
    """What puts it back as it is now."""
    if isinstance(generator, random.Random):
        return partial(generator.setstate, generator.getstate())
    if isinstance(generator, np.random.Generator):
        return partial(setattr, generator.bit_generator, "state", generator.bit_generator.state)
    return partial(generator.set_state, generator.get_state())
