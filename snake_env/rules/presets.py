"""The five classic console games: their rules, their looks and their pace."""

from dataclasses import dataclass, field, replace

from snake_env.rules.geometry import ARROWS, LEFT, RIGHT, Cell


@dataclass(frozen=True)
class Glyphs:
    wall: str = "#"
    head: str = "@"
    body: str = ARROWS  # one glyph, or one for each direction toward the head
    food: str = "F"
    empty: str = " "
    side_wall: str | None = None
    columns: int = 1


@dataclass(frozen=True)
class Preset:
    size: tuple[int, int] | None = None
    options: dict[str, object] = field(default_factory=dict)
    head: Cell | None = None
    heading: int = RIGHT
    length: int = 3
    glyphs: Glyphs = Glyphs(empty=".")
    tick_ms: int | None = 100  # None: one move a key


NO_PRESET = Preset(tick_ms=140)  # its board is small, so walls come up fast
_CLASSIC = Preset((28, 18), {"reverse": "fatal"}, head=(14, 9), length=5, glyphs=Glyphs(body="*"))
PRESETS = {
    "classic": _CLASSIC,
    "ampersand": replace(_CLASSIC, glyphs=Glyphs(body="*", food="&")),
    "arcade": Preset(
        (28, 23),
        {"solid_tail": True, "reverse": "fatal"},
        head=(11, 11),
        heading=LEFT,
        glyphs=Glyphs(wall="-", side_wall="|", head="■", body="■", food="★", columns=2),
    ),
    "speed": Preset(
        (27, 26),
        head=(15, 4),
        length=5,
        glyphs=Glyphs(body="o", food="$", columns=2),
        tick_ms=200,
    ),
    "turns": Preset(
        (10, 10),
        {"solid_tail": True, "reverse": "fatal"},
        head=(4, 0),
        length=5,
        glyphs=Glyphs(wall="*", head="H", body="X", food="$"),
        tick_ms=None,
    ),
}
