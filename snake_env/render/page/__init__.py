"""Games as one HTML file that needs no server. Python says what happened; the page only draws."""

import base64
import html
import inspect
import json
import zlib
from collections.abc import Iterable, Sequence
from importlib import resources
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from snake_env.base import checks
from snake_env.base.files import Json
from snake_env.render import palette
from snake_env.render.palette import Skin
from snake_env.render.screen import Ground

MOVES_WITH_PROBABILITIES = 20_000  # the last so many, since each takes time and room
Bar = tuple[str, float]  # of a chart: its label and its figure
Stay = tuple[int, int, int]  # a cell, the first board that has it, and the first that does not


class FatalMove(NamedTuple):
    step: int  # the board after it
    direction: int | None  # None if it is unknown


class Track(NamedTuple):
    """One snake through a game. Its body on board n is the `spans[n]` cells up to `tips[n]`."""

    name: str
    letter: str
    skin: Skin
    trail: ArrayLike  # cells: the first body from its tail, and then each that the head entered
    tips: ArrayLike
    spans: ArrayLike
    lengths: ArrayLike
    headings: ArrayLike
    health: ArrayLike  # may be empty
    safe: ArrayLike = ()  # a bit for each direction with no wall or body; may be empty
    default_moves: Sequence[int] = ()  # the boards to which it gave no move
    probabilities: ArrayLike = ()  # in percent, four for each of the last boards; may be empty
    ending: "NamedTuple | None" = None  # its Explanation
    fatal_move: FatalMove | None = None


def game_data(
    rules: Ground,
    tracks: Sequence[Track],
    food: Iterable[Stay],
    hazards: Iterable[Stay],
    about: Json,
) -> Json:
    """`about` has the `title`, the `verdict`, the `unit` of time and the usual `speed`."""
    series = ("trail", "tips", "spans", "lengths", "headings", "health", "safe", "probabilities")
    snakes = [
        {"name": track.name, "letter": track.letter, "skin": track.skin._asdict()}
        | {"ending": track.ending and track.ending._asdict()}
        | {"fatalMove": track.fatal_move and track.fatal_move._asdict()}
        | {"defaultMoves": track.default_moves}
        | {"series": {name: _packed(getattr(track, name)) for name in series}}
        for track in tracks
    ]
    cells: Json = {
        "obstacles": np.flatnonzero(rules.obstacles),
        "food": list(food),
        "hazards": list(hazards),
    }
    board: Json = {"width": rules.width, "height": rules.height, "wrap": rules.wrap}
    board["series"] = {name: _packed(np.transpose(values)) for name, values in cells.items()}
    return about | board | {"snakes": snakes, "foodColour": palette.FOOD}


def percents(player: Any, boards: Any, *seat: int) -> np.ndarray:
    """A network's probability for each direction on the last boards, before the very last."""
    if player is None:
        return np.empty(0)
    try:
        inspect.signature(player.chances).bind("board", *seat)
    except (AttributeError, TypeError):
        source = "arena.load" if seat else "baselines.load"
        raise ValueError(
            f"player must be a network from {source}, not {checks.show(player)}"
        ) from None
    getattr(player, "reset", lambda: None)()  # it may remember frames
    steps = range(len(boards) - 1)[-MOVES_WITH_PROBABILITIES:]
    return np.rint(100 * np.array([player.chances(boards[step], *seat) for step in steps]))


def whose(player: object) -> Json:
    """What the bars of probabilities are called by."""
    return {"network": getattr(player, "__name__", "the network")}


def document(title: str, games: Sequence[Json], report: Json | None = None) -> str:
    def source(name: str) -> str:
        return resources.files(__name__).joinpath(name).read_text(encoding="utf-8")

    data = json.dumps({"title": title, "games": games, "report": report}).replace("<", "\\u003c")
    scripts = ["game.js", "drawing.js", "viewer.js", "report.js", "main.js"]
    # The files are modules for the linter's sake, and one script here.
    lines = "".join(map(source, scripts)).splitlines(keepends=True)
    code = "".join(line.removeprefix("export ") for line in lines if not line.startswith("import "))
    before, after = source("page.html").split("<!-- data -->")
    before = before.replace("<!-- style -->", f"<style>\n{source('page.css')}</style>")
    data_and_code = f'<script type="application/json" id="data">{data}</script>\n'
    data_and_code += f'<script type="module">\n{code}</script>'
    return before + data_and_code + after


def in_a_frame(page: str) -> str:
    """For a notebook. A frame keeps each replay's names, styles and keys to itself."""
    style = "width: 100%; max-width: 900px; height: 560px; border: 0"
    attributes = f'title="A game of Snake" sandbox="allow-scripts" style="{style}"'
    return f'<div><iframe {attributes} srcdoc="{html.escape(page)}"></iframe></div>'


def packed_lines(values: Iterable[Json]) -> str:
    """A line of JSON for each, deflated."""
    packer = zlib.compressobj()
    pieces = [packer.compress(f"{json.dumps(value)}\n".encode()) for value in values]
    return base64.b64encode(b"".join([*pieces, packer.flush()])).decode()


def _packed(values: ArrayLike) -> str:
    """Differences between int32 values, deflated. `unpack` in game.js undoes it."""
    differences = np.diff(np.ravel(values).astype(np.int64), prepend=0).astype("<i4")
    by_byte = differences.view(np.uint8).reshape(-1, 4).T  # the high bytes then deflate to nothing
    return base64.b64encode(zlib.compress(by_byte.tobytes())).decode()


def track_of(body: np.ndarray, notes: np.ndarray) -> Track:
    """From the first body's cells, and a `postmortem.NOTE` for each board."""
    heads = notes["head"]
    has_moved = np.diff(heads, prepend=body[0]) != 0
    return Track(
        name="Snake",
        letter="",
        skin=palette.SKIN,
        trail=np.append(body[::-1], heads[has_moved]),
        tips=len(body) - 1 + has_moved.cumsum(),
        spans=notes["length"],
        lengths=notes["length"],
        headings=notes["heading"],
        health=[],
    )


def stays_of(first_food: np.ndarray, notes: np.ndarray) -> list[Stay]:
    heads = notes["head"]
    new_food = notes["new_food"]
    since = dict.fromkeys(first_food.tolist(), 0)
    stays = []
    for meal in (np.flatnonzero(np.diff(notes["length"])) + 1).tolist():
        stays.append((heads[meal], since.pop(heads[meal]), meal))
        if new_food[meal] >= 0:
            since[new_food[meal]] = meal
    return stays + [(cell, step, len(notes)) for cell, step in since.items()]
