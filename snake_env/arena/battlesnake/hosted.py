"""A game as it is downloaded from Battlesnake's hosted engine, turned into requests."""

from collections.abc import Iterator
from typing import Any, NamedTuple, TypedDict

import msgspec
from msgspec import Struct

from snake_env.arena.battlesnake.protocol import USUAL_TIMEOUT_MS
from snake_env.arena.rules.board import Cause
from snake_env.arena.rules.options import make_rules
from snake_env.base.files import Json

_USUAL = make_rules().options
_CAUSES = {
    "wall-collision": Cause.WALL,
    "snake-self-collision": Cause.SELF,
    "snake-collision": Cause.BODY,
    "head-collision": Cause.HEAD,
    "out-of-health": Cause.STARVED,
    "hazard": Cause.HAZARD,
}


class Frame(NamedTuple):
    """One board of a file, and what the file says beside it. Snakes go by their ids."""

    request: Json
    fallen: list[Json]  # snakes that are out, in a request's form, as they died
    causes: dict[str, tuple[Cause, str]]  # with who did it
    failed: set[str]  # those that gave no move to the board before


# The file's records, with their keys in lower case. Downloads differ in that.
class _Point(TypedDict):
    x: int
    y: int


class _Death(Struct):
    cause: str
    eliminatedby: str = ""


class _Snake(Struct):
    id: str
    body: list[_Point]
    health: int
    name: str = ""
    death: _Death | None = None
    latency: str | int = "0"
    error: str = ""
    shout: str = ""
    squad: str = ""
    color: str = ""
    headtype: str = ""
    tailtype: str = ""


class _Frame(Struct):
    snakes: list[_Snake]
    turn: int = 0
    food: list[_Point] = msgspec.field(default_factory=list)
    hazards: list[_Point] = msgspec.field(default_factory=list)


class _Ruleset(Struct):
    name: str = ""
    foodspawnchance: int = _USUAL["food_chance"]
    minimumfood: int = _USUAL["min_food"]
    damageperturn: int = _USUAL["hazard_damage"]
    shrinkeverynturns: int = _USUAL["shrink_every"]


class _Game(Struct):
    width: int
    height: int
    id: str = ""
    ruleset: _Ruleset = msgspec.field(default_factory=_Ruleset)
    rulesetname: str = "standard"
    map: str = "standard"
    snaketimeout: int = USUAL_TIMEOUT_MS
    source: str = ""


class _Download(Struct):
    game: _Game
    frames: list[_Frame]


def frames_of(download: Json) -> Iterator[tuple[str, Frame]]:
    """Each with its turn, in words."""
    try:
        parts = _in_lower_case(download)
        for name in parts.keys() & {"game", "frames"}:  # each may be the engine's whole answer
            if isinstance(parts[name], dict):
                parts[name] = parts[name].get(name, parts[name])
        found = msgspec.convert(parts, _Download, strict=False)
    except (msgspec.ValidationError, RecursionError) as error:
        raise ValueError(f"it is no whole game of the hosted engine: {error}") from None
    for frame in found.frames:
        if not frame.snakes or not all(snake.body for snake in frame.snakes):
            raise ValueError(f"turn {frame.turn:,} needs snakes, each with a body")
        yield f"turn {frame.turn:,}", _frame(found.game, frame)


def _in_lower_case(value: Any) -> Any:
    """A null stands for a key that is left out."""
    if isinstance(value, dict):
        given = {key: each for key, each in value.items() if each is not None}
        return {key.lower(): _in_lower_case(each) for key, each in given.items()}
    return list(map(_in_lower_case, value)) if isinstance(value, list) else value


def _frame(game: _Game, frame: _Frame) -> Frame:
    living = [_in_a_request(snake) for snake in frame.snakes if not snake.death]
    fallen = [_in_a_request(snake) for snake in frame.snakes if snake.death]
    board = {"height": game.height, "width": game.width, "snakes": living}
    request = {
        "game": _game_in_a_request(game),
        "turn": frame.turn,
        "board": board | {"food": frame.food, "hazards": frame.hazards},
        "you": (living or fallen)[0],
    }
    deaths = {snake.id: snake.death for snake in frame.snakes if snake.death}
    causes = {
        snake_id: (_CAUSES[death.cause], death.eliminatedby * (death.eliminatedby != snake_id))
        for snake_id, death in deaths.items()
        if death.cause in _CAUSES
    }
    return Frame(request, fallen, causes, {snake.id for snake in frame.snakes if snake.error})


def _game_in_a_request(game: _Game) -> Json:
    rules = game.ruleset
    settings = {
        "foodSpawnChance": rules.foodspawnchance,
        "minimumFood": rules.minimumfood,
        "hazardDamagePerTurn": rules.damageperturn,
        "royale": {"shrinkEveryNTurns": rules.shrinkeverynturns},
    }
    ruleset = {"name": rules.name or game.rulesetname, "version": "", "settings": settings}
    about = {"map": game.map, "timeout": game.snaketimeout, "source": game.source}
    return {"id": game.id, "ruleset": ruleset} | about


def _in_a_request(snake: _Snake) -> Json:
    body = snake.body
    about = {"id": snake.id, "name": snake.name, "latency": str(snake.latency)}
    state = {"health": snake.health, "body": body, "head": body[0], "length": len(body)}
    looks = {"color": snake.color, "head": snake.headtype, "tail": snake.tailtype}
    return about | state | {"shout": snake.shout, "squad": snake.squad, "customizations": looks}
