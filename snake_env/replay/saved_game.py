"""What the replays of one snake and of the arena have in common."""

import json
import operator
import re
import threading
import zlib
from collections.abc import Iterable
from typing import Any, ClassVar, Self

from snake_env.base import checks, files
from snake_env.base.files import Json
from snake_env.engine.base_engine import BaseEngine
from snake_env.render import page
from snake_env.rules.base_rules import BaseRules

MAX_BYTES = 16 * 2**20
_LONG_NUMBERS = ("seed", "random")  # stored as text, since many JSON tools round big numbers


class SavedGame:
    KIND: ClassVar[str]
    VERSION: ClassVar[int]
    _ARGUMENTS: ClassVar[tuple[str, ...]]  # of the constructor, which are keys in the file too
    _OPTIONAL: ClassVar[tuple[str, ...]] = ()  # those of them that a file may lack

    rules: BaseRules
    options: Json
    start: Json
    moves: Any
    result: Json
    _env_rules: BaseRules
    _engine: BaseEngine
    _directions: Any  # an array with a row for each move or turn

    def __len__(self) -> int:
        """The number of boards: one more than of moves."""
        return len(self._directions) + 1

    def __getitem__(self, step: int) -> Any:
        raise NotImplementedError

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), tuple(getattr(self, name) for name in self._ARGUMENTS)

    def _repr_html_(self) -> str:
        return page.in_a_frame(page.document("Snake", [self.page_data()]))

    def page_data(self, player: object = None) -> Json:
        """What `render/page` draws. Not public."""
        raise NotImplementedError

    def save(self, path: files.PathLike) -> None:
        """Write it as JSON, which later releases will read too."""
        game = {name: getattr(self, name) for name in self._ARGUMENTS}
        game = {name: value for name, value in game.items() if value is not None}
        game["start"] = {k: str(v) if k in _LONG_NUMBERS else v for k, v in self.start.items()}
        proof = {"result": self.result, "checksum": self._checksum(self.options)}
        files.write_json(path, files.header(self.KIND, self.VERSION) | game | proof)

    def save_html(self, path: files.PathLike, player: object = None) -> None:
        """Write a page to step through the game, which explains its end.

        `player` is a network from `train`, or from `load`, whose probabilities it then shows.
        """
        data = self.page_data(player)
        files.write_text(path, page.document(data["title"], [data]))

    def save_gif(self, path: files.PathLike, size: int = 360) -> None:
        """At most 1,000 frames and about 40 seconds: a long game speeds up and skips moves."""
        from snake_env.render import gif

        size = checks.picture_size("size", size)
        with files.replacing(path) as file:
            gif.write_gif(file, self, size)

    @classmethod
    def load(cls, path: files.PathLike) -> Self:
        """Read a file, play its moves, and check that they give the result that it states."""
        with files.naming(path):
            return parse(cls, files.read_text(path, MAX_BYTES))

    def _play_to(self, step: int) -> None:
        """Play `_engine`'s game on from step `_at`."""
        raise NotImplementedError

    def _play_through(self, stride: int) -> None:
        """Keep a copy of the game every so many steps, so that going back is quick."""
        self._lock = threading.RLock()
        self._stride = stride
        self._copies = []
        self._at = 0
        for step in range(0, len(self), stride):
            self._play_to(step)
            self._copies.append(self._engine.take(self._engine.all))

    def _state_at(self, step: int) -> Any:
        step = self._checked_step(step)
        nearest = step - step % self._stride
        with self._lock:
            if not nearest <= self._at <= step:
                self._engine.put(self._engine.all, self._copies[step // self._stride])
                self._at = nearest
            self._play_to(step)
            return self._engine.get_state(0)

    def _checked_step(self, step: int) -> int:
        if not -len(self) <= operator.index(step) < len(self):
            raise IndexError(f"there is no step {step}: this replay has 0 to {len(self) - 1}")
        return step % len(self)

    def _checksum(self, names: Iterable[str]) -> int:
        """Of the checked values, so that 1.0 may be saved again as 1."""
        game = [{name: getattr(self._env_rules, name) for name in names}, self.start, self.moves]
        return zlib.crc32(json.dumps(game, sort_keys=True).encode())


def parse(kind: Any, text: str) -> Any:
    """A replay of that class."""
    if len(text) > MAX_BYTES:
        raise ValueError(f"it is larger than the limit of {MAX_BYTES:,} bytes")
    stored = files.parse_versioned(text, kind.KIND, kind.VERSION)
    for key in (*kind._ARGUMENTS, "result", "checksum"):
        if key not in stored and key not in kind._OPTIONAL:
            raise ValueError(f"it has no {key!r}")
    start = stored["start"]
    for key in _LONG_NUMBERS if isinstance(start, dict) else ():
        if re.fullmatch(r"[0-9]{1,999}", str(start.get(key))):
            start[key] = int(start[key])
    replay = kind(*(stored.get(name) for name in kind._ARGUMENTS))
    if stored["result"] != replay.result:
        raise ValueError(
            f"it has been changed: its moves give {replay.result}, "
            f"but it states {checks.show(stored['result'])}"
        )
    if stored["checksum"] != replay._checksum(stored["options"]):
        raise ValueError("it has been changed: its checksum does not match")
    return replay
