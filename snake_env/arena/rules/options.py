"""The arena's options, declared once, and the rules that they come to."""

from typing import Annotated, Literal, TypedDict, Unpack

import numpy as np

from snake_env.arena.rules import maps
from snake_env.base import checks
from snake_env.base.files import Json
from snake_env.rules.base_rules import BaseRules
from snake_env.rules.option import Option, declared_in, refuse_unknown

MAX_SNAKES = 8
MIN_SIDE = 3
MAX_SIDE = 64
MAX_SNAKES_SERVED = 16  # on an official board
MAX_HEALTH = 100
START_LENGTH = 3


class Options(TypedDict, total=False):
    """The keyword arguments that every env of the arena takes."""

    num_snakes: Annotated[
        int, Option(4, "Snakes in a game.", most=MAX_SNAKES, aliases="num_agents num_players")
    ]
    ruleset: Annotated[
        Literal["standard", "constrictor", "wrapped", "wrapped_constrictor", "royale"],
        Option("standard", "Battlesnake's name for the rules.", aliases="wrap mode rules"),
    ]
    map: Annotated[
        str | None,
        Option(
            None,
            "One of Battlesnake's maps by name, or your own as text. It sets the size, unless it "
            "comes in many.",
            aliases="level",
        ),
    ]
    width: Annotated[int, Option(11, "Columns.", least=MIN_SIDE, most=MAX_SIDE)]
    height: Annotated[int, Option(11, "Rows.", least=MIN_SIDE, most=MAX_SIDE)]
    min_food: Annotated[
        int,
        Option(1, "Food is topped up to this.", least=0, most=MAX_SIDE**2, aliases="num_food"),
    ]
    food_chance: Annotated[
        int,
        Option(
            15,
            "The chance of one more food a turn, in percent. As in the official engine, it is "
            "really one less: 15 gives 14%.",
            least=0,
            most=100,
        ),
    ]
    hazard_damage: Annotated[
        int,
        Option(
            14,
            "Health that a hazard takes each turn. Below 0, it heals.",
            least=-MAX_HEALTH,
            most=MAX_HEALTH,
            aliases="damage",
        ),
    ]
    shrink_every: Annotated[
        int, Option(25, "Turns between shrinks in `royale`.", most=10**9, aliases="shrink")
    ]
    solo: Annotated[
        bool, Option(False, "The game lasts until no snake is left, as it always does with one.")
    ]
    action_type: Annotated[
        Literal["absolute", "relative"],
        Option(
            "absolute",
            "Absolute: 0 up, 1 right, 2 down, 3 left. Relative: 0 straight, 1 left, 2 right.",
            changes="view",
        ),
    ]
    obs_type: Annotated[
        Literal["grid", "egocentric"], Option("grid", "What an agent sees.", changes="view")
    ]
    view_radius: Annotated[
        int, Option(5, "How far `egocentric` sees.", changes="view", most=MAX_SIDE)
    ]
    reward_win: Annotated[float, Option(1.0, "For the last snake left.", changes="rewards")]
    reward_death: Annotated[float, Option(-1.0, "For going out.", changes="rewards")]
    reward_draw: Annotated[
        float,
        Option(0.0, "In place of that, when the last snakes go out together.", changes="rewards"),
    ]
    reward_food: Annotated[float, Option(0.0, "For a food.", changes="rewards")]
    reward_step: Annotated[float, Option(0.0, "For each turn played.", changes="rewards")]


OPTIONS = declared_in(Options)
ALWAYS_STORED = (  # never add to these: see `BaseRules`
    *("num_snakes", "ruleset", "width", "height", "min_food", "food_chance", "hazard_damage"),
    *("shrink_every", "solo", "action_type", "obs_type", "view_radius"),
    *("reward_win", "reward_death", "reward_draw", "reward_food", "reward_step"),
)


class Rules(BaseRules):
    """Each option's final value, as an attribute. Made by `make_rules`; read as `board.rules`."""

    declared = OPTIONS
    always_stored = ALWAYS_STORED
    drawn_by = "snake_env.arena.render"

    # For type checkers: the options that Python code reads.
    num_snakes: int
    ruleset: str
    map: str | None = None  # the default is for rules that were pickled without one
    hazard_damage: int
    shrink_every: int
    solo: bool

    def __init__(self, values: Json) -> None:
        """Anyone can make rules, and compiled code trusts them."""
        checked = {
            name: OPTIONS[name].check(values[name]) for name in OPTIONS.keys() - {"num_snakes"}
        }
        num_snakes = checks.whole_number("num_snakes", values["num_snakes"], 1, MAX_SNAKES_SERVED)
        vars(self).update(checked, num_snakes=num_snakes, map=maps.checked_source(values["map"]))
        if self.map:
            self._check_the_map()

    def but(self, **changes: object) -> "Rules":
        return Rules(self._values() | changes)

    @property
    def wrap(self) -> bool:
        return self.ruleset.startswith("wrapped")

    @property
    def obstacles(self) -> np.ndarray:
        """Bool (height, width). The arena has none."""
        return np.zeros((self.height, self.width), np.bool_)

    @property
    def area(self) -> int:
        return self.width * self.height

    @property
    def layout(self) -> maps.Map:
        """What `map` stands for. Not public."""
        return maps.map_for(self.map, self.width, self.height)

    @property
    def map_name(self) -> str:
        """As Battlesnake's requests give it."""
        return "standard" if self.map is None else self.map if self.map in maps.NAMES else "custom"

    def _check_the_map(self) -> None:
        name = self.map if self.map in maps.NAMES else "the map"
        height, width = self.layout.hazards.shape
        if (width, height) != (self.width, self.height):
            raise ValueError(f"{name} is {width}x{height}, not {self.width}x{self.height}")
        most = self.layout.most_snakes
        if most is not None and self.num_snakes > most:
            hint = "" if self.map in maps.NAMES else ". Mark each start with '@'"
            raise ValueError(
                f"num_snakes={self.num_snakes}, but {name} has starts for {most}{hint}"
            )
        if self.map == "snail_mode" and self.ruleset == "royale":
            raise ValueError("snail_mode and royale each set all the hazards: choose one of them")


def make_rules(**given: Unpack[Options]) -> Rules:
    """Check the options and fill in the rest."""
    refuse_unknown(given, OPTIONS)
    values: Json = {name: option.default for name, option in OPTIONS.items()}
    values |= {name: OPTIONS[name].check(value) for name, value in given.items()}
    values["solo"] |= values["num_snakes"] == 1
    if source := maps.checked_source(values["map"]):
        values |= _size_of_map(source, given)
    rules = Rules(values)
    centre_is_a_spot = ((rules.width - 1) // 2 + (rules.height - 1) // 2) % 2 == 0
    spots = (rules.area + 1) // 2 - centre_is_a_spot
    if rules.num_snakes > spots and not rules.layout.starts:
        raise ValueError(
            f"num_snakes={rules.num_snakes}, but {rules.width}x{rules.height} has places for "
            f"{spots} to start"
        )
    return rules


def _size_of_map(source: str, given: Options) -> Json:
    """The sides that were not given. Where a map comes in many squares, one side gives both."""
    side = given.get("width", given.get("height", OPTIONS["width"].default))
    height, width = maps.map_for(source, side, side).hazards.shape
    if not all(MIN_SIDE <= each <= MAX_SIDE for each in (width, height)):
        raise ValueError(f"the map is {width}x{height}; sides go from {MIN_SIDE} to {MAX_SIDE}")
    sides = {"width": width, "height": height}
    return {name: value for name, value in sides.items() if name not in given}
