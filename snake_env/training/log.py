"""What a session reports as it learns: log.csv, and the points that it makes for the curve."""

import csv
import io
from pathlib import Path

from snake_env.base import files, tables
from snake_env.base.files import Json

FILE_NAME = "log.csv"
_MAX_BYTES = 2**30
# The curve's name for each figure that is a mean over the games that ended.
_MEANS = {"score": "training_score", "win_rate": "training_wins"}


class Log:
    def __init__(self, folder: Path, steps: int) -> None:
        """A resumed run keeps its rows up to the `steps` of its checkpoint."""
        self._path = folder / FILE_NAME
        self._rows: list[Json] = []
        if self._path.exists():
            with files.naming(self._path):
                self._rows = [row for row in _read(self._path) if row["steps"] <= steps]
        self._first_of_point = len(self._rows)

    def add(self, record: Json) -> None:
        self._rows.append(record)

    def take_point(self) -> dict[str, float]:
        """Sum up the records since the last point."""
        records = self._rows[self._first_of_point :]
        self._first_of_point = len(self._rows)
        if not records:
            return {}
        point = {"moves": records[-1]["moves"]}
        for key, name in _MEANS.items():
            known = [record for record in records if record[key] is not None]
            if known:
                total = sum(record[key] * record["games"] for record in known)
                point[name] = round(total / sum(record["games"] for record in known), 3)
        if "width" in records[-1]:
            point["training_side"] = records[-1]["width"]
        return point

    def save(self) -> None:
        if self._rows:
            tables.save(self._path, list(self._rows[-1]), self._rows)


def _read(path: Path) -> list[Json]:
    """With numbers, since a table would mark a text such as "-200.0" as no formula."""
    rows = csv.DictReader(io.StringIO(files.read_text(path, _MAX_BYTES), newline=""))
    try:
        return [
            {name: _number(text) for name, text in row.items()} | {"steps": int(row["steps"])}
            for row in rows
        ]
    except (KeyError, TypeError, ValueError):
        advice = "Move it away, and a new one begins"
        raise ValueError(f"it is no longer as the run wrote it. {advice}") from None


def _number(text: str) -> float | None:
    text = str.removeprefix(text, "'")  # which 0.2.0 left in the logs of runs that it resumed
    return None if text == "" else int(text) if text.isdigit() else float(text)
