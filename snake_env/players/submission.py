"""A user's file, which comes with its folder."""

import functools
import hashlib
import inspect
import os
import pickle
import pkgutil
import re
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any, Self

from snake_env.players.errors import LIBRARIES

_IMPORT = re.compile(r"\b(?:from|import)\b.*")
_QUOTED = re.compile(r"""(?<=["'])[^"'\n]{1,200}(?=["'])""")
_lock = threading.RLock()  # a process has one working folder, and one table of modules
_entered: list["Submission"] = []


class Submission:
    """Inside `with submission:`, Python is as it would be if the file were run from its folder.

    That is the working folder, the search path and the modules that came from there. Outside,
    nothing of it can be seen, so two folders may each have a `helper.py`.
    """

    def __init__(self, path: Path, code: bytes) -> None:
        self.path = path
        self.code = code
        self._folder = path.parent
        self._offered = {found.name for found in pkgutil.iter_modules([str(path.parent)])}
        self._offered -= {path.stem, "snake_env"}
        # The next two are swapped with the process's own, each time that it is entered or left.
        self._state = str(path.parent), [str(path.parent), *sys.path], [path.name]
        self._modules: dict[str, ModuleType] = {}
        self._callers_names: set[str] = set()  # of all the modules that are loaded outside
        self._shadowed: list[str] = []  # those of them that the folder has its own of
        self._hidden: dict[str, ModuleType] = {}
        self._module_count = 0
        self._stays = False

    def __reduce__(self) -> tuple[object, ...]:
        return Submission, (self.path, self.code)

    def __deepcopy__(self, memo: object) -> Self:
        return self

    @functools.cached_property
    def module(self) -> ModuleType:
        """The file, which runs the first time that this is read."""
        name = self.path.stem
        if not name.isidentifier() or name in sys.stdlib_module_names or name == "snake_env":
            name = f"player_{name}"
        spec = spec_from_file_location(name, self.path)
        assert spec is not None
        module = module_from_spec(spec)
        with self:
            for each in (name, "__main__"):  # where its author's pickles look for their classes
                self._hide([each])
                sys.modules[each] = self._modules[each] = module
            exec(compile(self.code, self.path, "exec"), vars(module))
        return module

    def own_modules(self) -> list[ModuleType]:
        return list(self._modules.values())

    def digests(self, with_data: bool = True) -> list[bytes]:
        """Of its code, and of what that names in its folder: modules, and files or folders."""
        paths = [self.path]
        for path in paths:
            if path.suffix == ".py":
                named = self._named_in(self.code if path == self.path else path.read_bytes())
                paths += sorted(
                    {each for each in named if with_data or each.suffix == ".py"} - set(paths)
                )
        return [self.code, *map(_digest, paths[1:])]

    def _named_in(self, code: bytes) -> Iterator[Path]:
        text = code.decode(errors="replace")
        imported = set(re.findall(r"\w+", " ".join(_IMPORT.findall(text)))) - {"snake_env"}
        names = {*imported, *(f"{name}.py" for name in imported), *_QUOTED.findall(text)}
        for path in (self._folder / name for name in names):
            with suppress(OSError, ValueError):  # most texts are no path at all
                if self._folder in path.resolve().parents:
                    found = [path] if path.is_file() else [*path.glob("*"), *path.rglob("*.py")]
                    yield from filter(Path.is_file, found)

    @contextmanager
    def staying(self) -> Iterator[None]:
        """Enter once for the whole block, so that several threads can call its code at once."""
        with self:
            self._stays = True
            try:
                yield
            finally:
                self._stays = False

    def __enter__(self) -> None:
        if not self._stays:
            _lock.acquire()
            _switch(_entered[-1] if _entered else None, self)
            _entered.append(self)

    def __exit__(self, *_: object) -> None:
        if not self._stays:
            _entered.pop()
            _switch(self, _entered[-1] if _entered else None)
            _lock.release()

    def come_in(self) -> None:
        if len(sys.modules) != len(self._callers_names):
            self._callers_names = set(sys.modules)
            self._shadowed = list(filter(self._is_shadowed, self._callers_names))
        self._hide(self._shadowed)
        self._hide(self._modules)
        sys.modules.update(self._modules)
        self._module_count = len(sys.modules)
        self._swap_state()

    def go_out(self) -> None:
        if len(sys.modules) != self._module_count:
            self._adopt_new_modules()
        self._swap_state()
        for name in self._modules:
            sys.modules.pop(name, None)
        sys.modules.update(self._hidden)
        self._hidden.clear()

    def _swap_state(self) -> None:
        folder, search_path, arguments = self._state
        self._state = os.getcwd(), sys.path, sys.argv  # noqa: PTH109, since Path.cwd is slow
        sys.path, sys.argv = search_path, arguments
        with suppress(FileNotFoundError):  # another machine of a cluster may not have the folder
            os.chdir(folder)

    def _hide(self, names: Iterable[str]) -> None:
        for name in names:
            if name in sys.modules:
                self._hidden.setdefault(name, sys.modules.pop(name))

    def _is_shadowed(self, name: str) -> bool:
        """Whether a module that is loaded is not the one that the file's author would get."""
        package = name.partition(".")[0]
        if package not in self._offered:
            return False
        origin = getattr(getattr(sys.modules.get(package), "__spec__", None), "origin", "")
        is_part_of_python = origin in ("built-in", "frozen")
        return not is_part_of_python and not _lies_in(sys.modules.get(package), [self._folder])

    def _adopt_new_modules(self) -> None:
        """Those from its folder, or from one that it has put on its search path, are its own."""
        added = set(sys.path) - set(self._state[1])
        folders = [self._folder, *((self._folder / entry).resolve() for entry in added)]
        for name in sys.modules.keys() - (self._callers_names - self._hidden.keys()):
            if _lies_in(sys.modules[name], folders):
                self._modules[name] = sys.modules[name]
        for entry in added:  # one such as "lib" is another folder for the next submission
            sys.path_importer_cache.pop(entry, None)


def _digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _switch(leaving: Submission | None, entering: Submission | None) -> None:
    if leaving is not entering:
        if leaving:
            leaving.go_out()
        if entering:
            entering.come_in()


def _lies_in(module: object, folders: list[Path]) -> bool:
    """A virtual environment in such a folder is no part of it."""
    known = getattr(module, "__dict__", {})
    # A package with no __init__.py lists its folders by the search path of the moment.
    places = [known["__file__"]] if known.get("__file__") else known.get("__path__", ())
    return any(
        not place.startswith(LIBRARIES) and Path(place).resolve().is_relative_to(folder)
        for place in map(str, places)
        for folder in folders
    )


class AtHome:
    """A submission's player, for callers who know nothing of that. Its methods run inside it."""

    def __init__(self, player: object, home: Submission) -> None:
        vars(self).update(player=player, home=home)

    def __getattr__(self, name: str) -> Any:
        found = getattr(self.player, name)
        if not inspect.isroutine(found):
            return found

        @functools.wraps(found)
        def at_home(*arguments: object, **keywords: object) -> object:
            with self.home:
                return found(*arguments, **keywords)

        return at_home

    def __setattr__(self, name: str, value: object) -> None:
        setattr(self.player, name, value)

    def __reduce__(self) -> tuple[object, ...]:
        with self.home:
            return _unpickled_at_home, (self.home, pickle.dumps(self.player))


def _unpickled_at_home(home: Submission, player: bytes) -> AtHome:
    _ = home.module
    with home:
        return AtHome(pickle.loads(player), home)
