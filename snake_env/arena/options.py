"""The arena's options, declared once, and the rules that they come to."""

from dataclasses import asdict, dataclass
from typing import Annotated, Literal, TypedDict, Unpack

import numpy as np

from snake_env import checks
from snake_env.files import Json
from snake_env.rules import hints
from snake_env.rules.option import Option, declared_in

MAX_SNAKES, MIN_SIDE, MAX_SIDE = 8, 3, 64
MAX_SNAKES_SERVED = 16  # on an official board
MAX_HEALTH, START_LENGTH = 100, 3


class Options(TypedDict, total=False):
    """The keyword arguments that every env of the arena takes."""

    num_snakes: Annotated[
        int, Option(4, "Snakes in a game.", most=MAX_SNAKES, aliases="num_agents num_players")
    ]
    ruleset: Annotated[
        Literal["standard", "constrictor", "wrapped", "wrapped_constrictor", "royale"],
        Option("standard", "Battlesnake's name for the rules.", aliases="wrap mode rules"),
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
GAME_OPTIONS = tuple(name for name, option in OPTIONS.items() if option.changes == "game")


@dataclass(frozen=True)
class Rules:
    """Each option's final value. Made by `make_rules`; read as `board.rules`."""

    num_snakes: int
    ruleset: str
    width: int
    height: int
    min_food: int
    food_chance: int
    hazard_damage: int
    shrink_every: int
    solo: bool
    action_type: str
    obs_type: str
    view_radius: int
    reward_win: float
    reward_death: float
    reward_draw: float
    reward_food: float
    reward_step: float

    def __post_init__(self) -> None:
        """Anyone can make rules, and compiled code trusts them."""
        checks.whole_number("num_snakes", self.num_snakes, 1, MAX_SNAKES_SERVED)
        for name in OPTIONS.keys() - {"num_snakes"}:
            object.__setattr__(self, name, OPTIONS[name].check(getattr(self, name)))

    @property
    def options(self) -> Json:
        return asdict(self)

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
    def actions(self) -> int:
        return 3 if self.action_type == "relative" else 4


def make_rules(**given: Unpack[Options]) -> Rules:
    """Check the options and fill in the rest."""
    hints.refuse_unknown(given, OPTIONS)
    values: Json = {name: option.default for name, option in OPTIONS.items()}
    values |= {name: OPTIONS[name].check(value) for name, value in given.items()}
    values["solo"] |= values["num_snakes"] == 1
    rules = Rules(**values)
    centre_is_a_spot = ((rules.width - 1) // 2 + (rules.height - 1) // 2) % 2 == 0
    spots = (rules.area + 1) // 2 - centre_is_a_spot
    if rules.num_snakes > spots:
        raise ValueError(
            f"num_snakes={rules.num_snakes}, but {rules.width}x{rules.height} has places for "
            f"{spots} to start"
        )
    return rules
