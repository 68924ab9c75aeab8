"""Reading Battlesnake's requests as boards. Its y points up, and ours down."""

import json
import os
import re
import textwrap
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any, NamedTuple

from snake_env.arena.engine.engine import Engine
from snake_env.arena.rules import maps, positions
from snake_env.arena.rules.board import Board
from snake_env.arena.rules.options import (
    MAX_SIDE,
    MAX_SNAKES_SERVED,
    MIN_SIDE,
    OPTIONS,
    Rules,
    make_rules,
)
from snake_env.base import checks, files
from snake_env.base.files import Json
from snake_env.rules import geometry
from snake_env.rules.geometry import Cell

MOVES = geometry.NAMES
USUAL_TIMEOUT_MS = 500
MAX_BODY_BYTES = 2**19
_LONGEST_ID = 200
SETTINGS = {
    "food_chance": "foodSpawnChance",
    "min_food": "minimumFood",
    "hazard_damage": "hazardDamagePerTurn",
}
UNDERSTOOD = ("num_snakes", "ruleset", "width", "height", "shrink_every", "solo", "map", *SETTINGS)
Cells = list[Cell]


class Request(NamedTuple):
    board: Board
    me: int  # -1 if `you` is out, and was on no board that is known
    ids: list[str]  # of the snakes, by their numbers
    names: list[str]
    has_known_ruleset: bool
    unknown: str  # in words, the ruleset and map that it names, if the board's rules lack them


def read_request(request: Json | files.PathLike) -> tuple[Board, int]:
    """The board of a `/move` request, given as a dict or a file, and the snake that it asks."""
    if isinstance(request, str | os.PathLike):
        with files.naming(request):
            return read_request(parse(files.read_text(request, MAX_BODY_BYTES)))
    return from_json(request, [])[:2]


def parse(content: str | bytes) -> Json:
    try:
        body = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"the request is not JSON: {error}") from None
    identity(body)
    return body


def head_of(snake: Json, height: int) -> Cell:
    """Of a snake that may be out, and so off the board."""
    cells = _cells(_field(snake, "body", list), height)
    if not cells:
        raise ValueError("'you' has no body")
    return cells[0]


def timeout_ms(body: Json) -> int:
    given = body["game"].get("timeout")
    return given if type(given) is int and given > 0 else USUAL_TIMEOUT_MS


def latency_ms(snake: Json) -> int:
    """Of its last answer, or 0."""
    text = str(snake.get("latency"))
    return int(text) if text.isdecimal() and len(text) < 9 else 0


def identity(body: object) -> tuple[str, str]:
    """The ids of the game and of the snake that is asked."""
    game, you = (_id_of(_field(body, name, dict)) for name in ("game", "you"))
    return game, you


def from_json(body: Json, known_ids: Sequence[str], is_to_move: bool = True) -> Request:
    """Snakes keep the numbers that `known_ids` gives them. Raise ValueError for a bad board.

    Unless `you` is to move on this board, it may be out.
    """
    given = _field(body, "board", dict)
    listed = _field(given, "snakes", list)
    snakes = {_id_of(snake): snake for snake in listed}
    ids = list(known_ids) if snakes.keys() <= set(known_ids) else list(snakes)
    you = identity(body)[1]
    if is_to_move and you not in snakes:
        raise ValueError("'you' is out: it is not among the board's snakes, so it has no move")
    if len(snakes) < len(listed) or not 0 < len(ids) <= MAX_SNAKES_SERVED:
        raise ValueError(f"a board has 1 to {MAX_SNAKES_SERVED} snakes, each with its own id")
    width, height = (
        checks.whole_number(side, given.get(side), MIN_SIDE, MAX_SIDE)
        for side in ("width", "height")
    )
    you_first = sorted(snakes, key=lambda each: each != you)
    bodies = {each: _cells(_field(snakes[each], "body", list), height) for each in you_first}
    rules, is_known = _rules(body["game"], list(bodies.values()))
    rules = rules.but(width=width, height=height, num_snakes=len(ids))
    rules = rules.but(solo=rules.solo or len(ids) == 1)
    map_name = body["game"].get("map") or "standard"
    if map_name in maps.NAMES:
        with suppress(ValueError):  # for a size that the map does not come in
            rules = rules.but(map=map_name)
    if not is_known:
        bodies = _without_overlaps(bodies, keeps_heads=not is_to_move)
    # Some maps put food under snakes, or keep notes in hazards off the board.
    taken = {cell for cells in bodies.values() for cell in cells}
    stacks = Counter(_cells(given.get("hazards") or [], height))
    hazards = [
        cell
        for cell, count in stacks.items()
        for _ in range(min(count, positions.MAX_HAZARDS_A_CELL))
    ]
    position = {
        "snakes": [
            {"body": bodies[each], "health": _field(snakes[each], "health", int)}
            if each in bodies
            else None
            for each in ids
        ],
        "food": list(set(_cells(given.get("food") or [], height)) - taken),
        "hazards": [(x, y) for x, y in hazards if 0 <= x < width and 0 <= y < height],
        "turn": body.get("turn"),
    }

    def as_sent(cell: re.Match[str]) -> str:
        return f"[{cell[1]}, {height - 1 - int(cell[2])}]"

    try:
        checked = positions.checked_position(rules, position)
    except ValueError as error:
        raise ValueError(re.sub(r"\[(-?\d+), (-?\d+)\]", as_sent, str(error))) from None
    spare = Engine.spare(rules)
    spare.set_position(0, checked)
    names = [str(snakes.get(each, {}).get("name") or each) for each in ids]
    ruleset = _part(body["game"], "ruleset").get("name")
    unknown = [] if is_known else [f"the ruleset {checks.show(ruleset)}"]
    # `royale` is also the name of a map, and `custom` is ours for one whose hazards stay put.
    if map_name not in (rules.map_name, rules.ruleset, "custom"):
        unknown.append(f"the map {checks.show(map_name)}")
    me = ids.index(you) if you in ids else -1
    return Request(spare.board(0), me, ids, names, is_known, " and ".join(unknown))


def _rules(game: Json, bodies: list[Cells]) -> tuple[Rules, bool]:
    """The nearest of our rules, and whether they are the ones that were named."""
    ruleset = _part(game, "ruleset")
    name = str(ruleset.get("name", "standard"))
    settings = _part(ruleset, "settings")
    is_known = name in (*OPTIONS["ruleset"].words, "solo")
    joints = (pair for cells in bodies for pair in pairwise(cells))
    has_gap = any(abs(a[0] - b[0]) + abs(a[1] - b[1]) > 1 for a, b in joints)
    wraps = "wrapped" in name or (has_gap and not is_known)
    options: Json = {"ruleset": "royale" if "royale" in (name, game.get("map")) else "standard"}
    if "constrictor" in name:
        options["ruleset"] = "wrapped_constrictor" if wraps else "constrictor"
    elif wraps:
        options["ruleset"] = "wrapped"
    numbers = {ours: settings.get(theirs) for ours, theirs in SETTINGS.items()}
    numbers["shrink_every"] = _part(settings, "royale").get("shrinkEveryNTurns") or None
    for ours, value in numbers.items():
        if type(value) is int:
            options[ours] = min(max(value, OPTIONS[ours].least), OPTIONS[ours].most or value)
    return make_rules(solo=name == "solo", **options), is_known


def _without_overlaps(bodies: dict[str, Cells], keeps_heads: bool) -> dict[str, Cells]:
    """In squad games, bodies cross. Cut each off where it meets an earlier one, or itself.

    So a snake whose head is on an earlier body vanishes, unless it `keeps_heads` and cuts that.
    """
    owners = {cells[0]: name for name, cells in bodies.items() if cells and keeps_heads}
    kept = {}
    for snake_id, cells in bodies.items():
        free: Cells = []
        for cell in cells:
            is_own_head = not free and owners.get(cell) == snake_id
            if cell in owners and not is_own_head and free[-1:] != [cell]:
                break
            free.append(cell)
            owners[cell] = snake_id
        if free or not cells:
            kept[snake_id] = free
    return kept


def _cells(points: object, height: int) -> Cells:
    if not isinstance(points, list):
        raise ValueError(f"expected a list of points, not {checks.show(points)}")
    return [(_field(point, "x", int), height - 1 - _field(point, "y", int)) for point in points]


def _id_of(thing: object) -> str:
    if len(found := _field(thing, "id", str)) > _LONGEST_ID:
        raise ValueError(f"an id may have at most {_LONGEST_ID} characters")
    return found


def _part(parent: Json, name: str) -> Json:
    """An object that may be left out."""
    return parent[name] if isinstance(parent.get(name), dict) else {}


def _field(parent: object, name: str, kind: type) -> Any:
    if not isinstance(parent, dict) or type(parent.get(name)) is not kind:
        word = {dict: "an object", list: "a list", str: "a text", int: "a whole number"}[kind]
        place = textwrap.shorten(checks.show(parent), 150, placeholder=" ...")
        raise ValueError(f"expected {name!r}, as {word}, in {place}")
    return parent[name]
