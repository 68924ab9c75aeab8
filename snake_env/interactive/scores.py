"""Best scores, kept for each set of rules in the user's data folder."""

import hashlib
import json
import os
from pathlib import Path

import platformdirs
from filelock import FileLock

from snake_env.base import files
from snake_env.rules import Rules

VERSION = 1
_MAX_BYTES = 2**24
_LOCK_SECONDS = 10


class BestScore:
    """The best score under some rules. Trouble with the file goes in `notes` and stops no game."""

    def __init__(self, rules: Rules, notes: list[str] | None = None) -> None:
        folder = os.environ.get("SNAKE_ENV_DATA") or platformdirs.user_data_dir("gymnasium-snake")
        self.points = 0
        self.notes = [] if notes is None else notes
        self.has_trouble = False
        self._path = Path(folder, "scores.json")
        self._key = _key(rules)
        self.offer(0)

    def offer(self, points: int) -> None:
        """Keep `points` if they beat the best, which another game may have raised meanwhile."""
        self.points = max(self.points, points)
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(self._path.with_suffix(".lock"), timeout=_LOCK_SECONDS):
                best = self._read()
                if self.points > best.get(self._key, 0):
                    best[self._key] = self.points
                    content = files.header("scores", VERSION) | {"best": best}
                    files.write_json(self._path, content, indent=1)
                self.points = best.get(self._key, 0)
        except (OSError, ValueError) as error:
            self._note(f"Best scores are not being saved in {self._path}: {error}")

    def _note(self, text: str) -> None:
        self.has_trouble = True
        if text not in self.notes:
            self.notes.append(text)

    def _read(self) -> dict[str, int]:
        try:
            text = files.read_text(self._path, _MAX_BYTES)
            stored = files.parse_versioned(text, "scores", VERSION)
            return files.checked(stored.get("best"), dict[str, int])
        except FileNotFoundError:
            return {}
        except files.NewerFormatError:
            raise
        except ValueError as error:
            aside = files.save_as_new(self._path.with_suffix(".damaged"), self._path.replace)
            self._note(f"{self._path}: {error}. It was set aside as {aside.name}.")
            return {}


def _key(rules: Rules) -> str:
    """Part of the file format: the options that change a person's game."""
    options = rules.game_options
    del options["starve_after"]
    if rules.level:
        options["level"] = hashlib.sha256(rules.level.encode()).hexdigest()[:16]
    return " ".join(f"{name}={json.dumps(value)}" for name, value in options.items())
