"""The options of a game, checked once and then fixed."""

from collections.abc import Mapping
from typing import Unpack

import numpy as np

from snake_env.base.files import Json
from snake_env.rules import geometry, level_lists
from snake_env.rules.base_rules import BaseRules
from snake_env.rules.level import Level, open_level, read_level
from snake_env.rules.opening import Opening, lay_out, settle_start
from snake_env.rules.option import refuse_unknown
from snake_env.rules.options import ALWAYS_STORED, OPTIONS, Options
from snake_env.rules.presets import NO_PRESET, PRESETS, Preset
from snake_env.rules.terrain import Terrain

STARVATION_LAPS = 2
# Moves may be forced round a loop for ever, so a step ends after so many laps without food.
FORCED_LAPS = 2


class Rules(BaseRules):
    """Each option's final value, as an attribute. Made by `make_rules`; read as `board.rules`.

    With `levels`, each game has its level's own rules. The env's then have an open terrain that
    any level fits in, and options that depend on the level stay as they were given.
    """

    declared = OPTIONS
    always_stored = ALWAYS_STORED
    drawn_by = "snake_env.render"

    terrain: Terrain
    opening: Opening
    listed: tuple["Rules", ...]  # the own rules of each level, if `levels` is a list

    # For type checkers: the options that Python code reads.
    preset: str | None
    level: str | None
    levels: tuple[str, ...] | str | None
    num_levels: int
    start_level: int
    start: str | None  # None: where the level or the preset puts the snake
    start_length: int
    num_food: int
    wrap: bool
    solid_tail: bool
    reverse: str
    starve_after: int | None
    starve_terminates: bool
    skip_forced: bool
    hide_body: bool
    reward_food: float
    reward_starve: float
    reward_death: float
    reward_win: float
    reward_step: float
    reward_closer: float

    def __init__(
        self,
        values: Mapping[str, object],
        terrain: Terrain,
        opening: Opening,
        listed: tuple["Rules", ...] = (),
    ) -> None:
        vars(self).update(values, terrain=terrain, opening=opening, listed=listed)

    @property
    def obstacles(self) -> np.ndarray:
        """Read-only bool (height, width)."""
        return self.terrain.obstacles

    @property
    def open_cells(self) -> int:
        """The length of a snake that has won."""
        return self.terrain.open_cells

    @property
    def most_food(self) -> int:
        """No game scores more."""
        return max(own.open_cells - own.opening.length for own in self.listed or [self])

    @property
    def tick_ms(self) -> int:
        return preset_of(self).tick_ms or super().tick_ms

    def but(self, **changes: object) -> "Rules":
        """These rules with other final values, for options that leave the board as it is."""
        listed = tuple(own.but(**changes) for own in self.listed)
        if changes.get("starve_after") == "auto" and not self.levels:
            changes["starve_after"] = usual_starvation(self.open_cells)
        return Rules(self._values() | changes, self.terrain, self.opening, listed)


def make_rules(**given: Unpack[Options]) -> Rules:
    """Check the options, fill in the rest, and raise ValueError if no game can be played."""
    refuse_unknown(given, OPTIONS)
    checked: Json = {name: OPTIONS[name].check(value) for name, value in given.items()}
    preset = PRESETS.get(checked.get("preset", ""), NO_PRESET)
    values: Json = {name: option.default for name, option in OPTIONS.items()}
    if preset.size:
        values["width"], values["height"] = preset.size
    values |= preset.options | checked

    if values["hide_body"] and values["obs_type"] == "features":
        raise ValueError(
            "hide_body does not go with obs_type='features', whose dangers show the body"
        )
    level_lists.refuse_conflicts(values)
    if isinstance(values["levels"], str):
        return _with_levels(values | level_lists.settle_generator(values, checked))
    if values["levels"] is not None:
        return _with_list(values, checked)
    return _with_one_level(values, checked, preset)


def _with_one_level(values: Json, given: Json, preset: Preset) -> Rules:
    level = _level(values, given)
    height, width = level.obstacles.shape
    terrain = Terrain(width, height, values["wrap"], level.obstacles.tobytes())
    start = settle_start(values["start"], level, preset)
    opening = lay_out(start, values["start_length"], level, preset, terrain.wrap)
    values.update(width=width, height=height, level=level.text or None)
    values.update(start=start, start_length=opening.length)
    values["num_food"] = _num_food(values["num_food"], terrain, opening)
    if values["starve_after"] == "auto":
        values["starve_after"] = usual_starvation(terrain.open_cells)
    return Rules(values, terrain, opening)


def _with_levels(values: Json, listed: tuple[Rules, ...] = ()) -> Rules:
    width, height = values["width"], values["height"]
    terrain = Terrain(width, height, values["wrap"], bytes(width * height))
    return Rules(values, terrain, Opening((), geometry.RIGHT, 1, ()), listed)


def _with_list(values: Json, given: Json) -> Rules:
    shared = {key: given[key] for key in given.keys() - {"levels", "level", "width", "height"}}
    listed = []
    cells = 0
    for place, entry in enumerate(level_lists.entries(values["levels"])):
        try:
            listed.append(make_rules(**shared, **level_lists.board_options(entry)))
        except ValueError as error:
            raise ValueError(f"levels[{place}]: {error}") from None
        cells += listed[-1].terrain.area
        level_lists.refuse_too_many_cells(cells)
    for side in ("width", "height"):
        values[side] = max(getattr(own, side) for own in listed)
        if given.get(side, values[side]) != values[side]:
            raise ValueError(f"{side}={given[side]}, but the levels set it to {values[side]}")
    values["levels"] = tuple(own.level or f"{own.width}x{own.height}" for own in listed)
    return _with_levels(values, tuple(listed))


def padded(rules: Rules, width: int, height: int) -> Rules:
    """Rules whose only level is this game, seen on a board of that size."""
    entry = rules.level or f"{rules.width}x{rules.height}"
    values = {name: getattr(rules, name) for name in OPTIONS}
    values.update(width=width, height=height, level=None, levels=(entry,))
    return _with_levels(values, (rules,))


def usual_starvation(open_cells: int) -> int:
    """What `starve_after="auto"` comes to: two laps of the board."""
    return STARVATION_LAPS * open_cells


def preset_of(rules: Rules) -> Preset:
    return PRESETS[rules.preset] if rules.preset else NO_PRESET


def action_toward(rules: Rules, heading: int, direction: int) -> int:
    """The action that asks for an absolute direction. Relative ones can't go back: straight."""
    if rules.action_type == "absolute":
        return direction
    turn = (direction - heading) % 4
    return geometry.TURNS.index(turn) if turn in geometry.TURNS else 0


def direction_of(rules: Rules, heading: int, action: int) -> int:
    """The absolute direction that an action asks for."""
    return action if rules.action_type == "absolute" else (heading + geometry.TURNS[action]) % 4


def _level(values: Json, given: Json) -> Level:
    if values["level"] is None:
        return open_level(values["width"], values["height"])
    level = read_level(values["level"], values["wrap"])
    for side, size in zip(("height", "width"), level.obstacles.shape, strict=True):
        if given.get(side, size) != size:
            raise ValueError(f"{side}={given[side]}, but the level sets the {side} to {size}")
    return level


def _num_food(wanted: int | None, terrain: Terrain, opening: Opening) -> int:
    num_food = wanted or max(1, len(opening.food))
    if len(opening.food) > num_food:
        raise ValueError(f"the level has {len(opening.food)} foods, but num_food is {num_food}")
    if opening.length + num_food > terrain.open_cells:
        raise ValueError(
            f"a snake of {opening.length} and num_food={num_food} need "
            f"{opening.length + num_food} open cells, but the board has {terrain.open_cells}"
        )
    return num_food
