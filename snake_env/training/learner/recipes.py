"""The settings of a run, and which to pick for a game."""

import json
from collections.abc import Sequence
from dataclasses import Field, dataclass, fields, replace
from typing import Any

from snake_env.base import checks
from snake_env.base.files import Json
from snake_env.rules import Rules, make_rules
from snake_env.rules.options import LAYOUT_OPTIONS, OPTIONS, VIEWS_OF_FIXED_SIZE
from snake_env.rules.ruleset import usual_starvation

MAX_STEPS = 10**11
VIEW: Json = {"obs_type": "egocentric", "action_type": "relative"}
REWARDS = [name for name, option in OPTIONS.items() if option.changes == "rewards"]
UNDERSTOOD = (*LAYOUT_OPTIONS, "num_food", "wrap", "solid_tail", "reverse", "starve_after")
_ALSO_OPTIONS = "view_radius", "reward_food", "reward_death", "skip_forced"
_USUAL_SIDE = 10


@dataclass(frozen=True)
class Recipe:
    """A step is one decision, however many moves follow from it."""

    steps: int = 2_500_000
    # From this share of the run on, no side is longer than this. Small boards are soon won.
    boards: tuple[tuple[float, int], ...] = ((0, 4), (0.15, 6), (0.65, 10))
    view_radius: int = 2
    hidden: tuple[int, ...] = (64, 64)  # units in each layer
    games: int = 256  # played at once
    rollout: int = 16  # decisions in each game between updates
    batch: int = 1024
    muon_rate: float = 0.02
    weight_decay: float = 0.05
    adam_rate: float = 0.004
    gamma: float = 0.999  # the discount for a move
    gae_lambda: float = 0.9
    entropy: float = 0.01
    value_weight: float = 10
    scale_values: bool = False  # measure them by the returns' own size, where that is not known
    reward_food: float = 0.03  # small, so that no food is worth a risk
    reward_death: float = -3  # and for starving, or circling for ever would look safe
    epochs: int = 1  # times that each decision is learned from
    optimizer: str = "muon"  # or "adam", for the hidden layers; the last always has Adam
    walled_until: float = 0  # before this share of the run, a wrapped game's boards have walls
    # The help that it gets
    mask: bool = True  # it is kept from moves that kill at once
    curriculum: bool = True  # it begins on the smaller `boards`
    skip_forced: bool = True  # it is not asked where it has no choice

    def __post_init__(self) -> None:
        """A recipe may come from a user or from a run's file, and compiled code trusts it."""
        checked = {field.name: _checked(field, getattr(self, field.name)) for field in fields(self)}
        vars(self).update(checked)

    def extended_to(self, steps: int) -> "Recipe":
        """For a longer run, whose boards change after as many steps as before."""
        scale = self.steps / steps
        boards = tuple((share * scale, side) for share, side in self.boards)
        return replace(self, steps=steps, boards=boards, walled_until=self.walled_until * scale)


def _checked(field: Field[object], value: Any) -> object:
    name = field.name
    if field.type is int:
        return checks.whole_number(name, value, 1, MAX_STEPS)
    if field.type is bool:
        return checks.flag(name, value)
    if field.type is float:
        number = checks.real_number(name, value)
        if name in ("gamma", "gae_lambda", "walled_until") and not 0 <= number <= 1:
            raise ValueError(f"{name} must be from 0 to 1, not {value}")
        if number < 0 and not name.startswith("reward"):
            raise ValueError(f"{name} can't be negative, as {value} is")
        return number
    if name == "optimizer":
        return checks.choice(name, value, ("muon", "adam"))
    if not isinstance(value, list | tuple):
        example = json.dumps(field.default)
        raise ValueError(f"{name} must be a list such as {example}, not {checks.show(value)}")
    if name == "hidden":
        return tuple(checks.whole_number("each of hidden", units, 1, 4096) for units in value)
    return _checked_boards(value)


def _checked_boards(boards: Sequence[Any]) -> tuple[tuple[float, int], ...]:
    if boards and all(isinstance(pair, list | tuple) and len(pair) == 2 for pair in boards):
        shares = [checks.real_number("each share of boards", share) for share, _ in boards]
        sides = [checks.whole_number("each side of boards", side, 4) for _, side in boards]
        if shares[0] == 0 and shares == sorted(shares) and shares[-1] < 1:
            return tuple(zip(shares, sides, strict=True))
    raise ValueError(
        "boards must be pairs of a share of the run and a side, with shares that rise from 0 "
        f"and stay under 1, not {checks.show(boards)}"
    )


STEADY = Recipe()
QUICK = replace(STEADY, steps=500_000, games=128, batch=512, muon_rate=0.03)
# On open boards with even sides it can take far larger steps.
QUICK_EVEN = replace(QUICK, boards=((0, 4), (0.15, 6), (0.5, 8), (0.75, 10)), muon_rate=0.1)
# The habits that win a small torus don't carry over to a larger one. Those between walls do.
_WRAPPED: Json = {"boards": ((0, 4), (0.15, 6), (0.45, 6), (0.65, 10)), "walled_until": 0.45}
# What wins on 14x14 wins on larger boards too, whose games are too long to learn from.
LARGE = replace(
    STEADY, steps=10_000_000, boards=((0, 4), (0.03, 6), (0.15, 10), (0.4, 14)), reward_death=-5
)
# A wider view and less patience: it learns slowly, and wins in fewer moves.
LONG = Recipe(
    steps=20_000_000,
    boards=((0, 4), (0.03, 6), (0.15, 8), (0.3, 10)),
    view_radius=3,
    hidden=(128, 128, 128),
    games=1024,
    rollout=32,
    batch=4096,
    muon_rate=0.015,
    weight_decay=0.02,
    adam_rate=0.002,
    gamma=0.997,
    gae_lambda=0.8,
    entropy=0.003,
    value_weight=15,
    reward_death=-10,
)
# Among obstacles it must see further, and 4x4 has too little room for any.
MAZE = Recipe(
    steps=6_000_000,
    boards=((0, 6), (0.15, 8), (0.45, 12)),
    view_radius=3,
    hidden=(128, 128),
    games=512,
    batch=2048,
    weight_decay=0.02,
    gae_lambda=0.8,
    entropy=0.005,
    value_weight=20,
)
LONG_MAZE = replace(
    MAZE,
    boards=((0, 6), (0.03, 8), (0.2, 10), (0.4, 12)),
    hidden=(128, 128, 128),
    games=1024,
    rollout=32,
    batch=4096,
    muon_rate=0.01,
    adam_rate=0.002,
    gamma=0.9998,  # where it often loses, a steeper discount teaches it to put the end off
    reward_death=-2,
)
# An odd board has no tour of all its cells, and its endings take long to learn. Its sides
# are one more than these. What it learns on 9x9 wins more on 11x11 than what it learns there.
ODD = replace(MAZE, steps=8_000_000, boards=((0, 4), (0.1, 6), (0.45, 8)), gae_lambda=0.9)
# For any other env: its episodes are shorter than Snake's, and its returns of any size.
GENERAL = Recipe(
    steps=500_000,
    games=64,
    rollout=32,
    batch=512,
    epochs=2,
    muon_rate=0.01,
    adam_rate=0.003,
    gamma=0.99,
    gae_lambda=0.95,
    value_weight=0.5,
    scale_values=True,
    curriculum=False,
    skip_forced=False,
)


def recipe_from(settings: Json) -> Recipe:
    try:
        return Recipe(**settings)
    except (TypeError, IndexError):
        raise ValueError("its settings are damaged, or from a later release") from None


def changed(recipe: Recipe, changes: Json) -> Recipe:
    for name in changes:
        checks.choice("each key of recipe", name, [field.name for field in fields(Recipe)])
    return replace(recipe, **changes)


def choose(rules: Rules, steps: int | None) -> Recipe:
    """The recipe for this game and budget."""
    is_large = max(rules.width, rules.height) > _USUAL_SIDE + 1
    if isinstance(rules.levels, str) or _has_obstacles(rules):
        usual, quick, long = MAZE, replace(QUICK, boards=MAZE.boards), LONG_MAZE
    elif is_large:
        usual, quick, long = LARGE, replace(QUICK, boards=LARGE.boards), LARGE
    elif _has_odd_side(rules):
        usual, quick, long = ODD, QUICK, ODD
    elif rules.wrap:
        usual, quick, long = replace(STEADY, **_WRAPPED), replace(QUICK_EVEN, **_WRAPPED), LONG
        long = replace(long, walled_until=0.15)
    elif steps is None:
        return replace(QUICK_EVEN, steps=900_000)
    else:
        usual, quick, long = STEADY, QUICK_EVEN, LONG
    if steps is None:
        return usual
    recipe = quick if steps < 3 * QUICK.steps else long if steps >= LONG.steps else usual
    return replace(recipe, steps=steps)


def options_in(changes: Json, options: Json) -> Json:
    """Those of the changes to a recipe that are options of the env too."""
    both = {name: changes[name] for name in _ALSO_OPTIONS if name in changes}
    for name, value in both.items():
        if options.get(name, value) != value:
            raise ValueError(f"{name} is given twice, as {options[name]} and as {value}")
    return both


def as_played(recipe: Recipe, options: Json) -> Recipe:
    """So that a run's settings say what it used."""
    return replace(recipe, **{name: options[name] for name in _ALSO_OPTIONS if name in options})


def game_options(options: Json, recipe: Recipe) -> Json:
    """The user's options, over the view and the rewards that the recipe was tuned with."""
    tuned = {name: getattr(recipe, name) for name in ("view_radius", "reward_food", "reward_death")}
    if options.get("obs_type", "egocentric") not in VIEWS_OF_FIXED_SIZE:
        tuned["action_type"] = "absolute"  # a view of the whole board does not turn with the snake
    return VIEW | tuned | options


def untuned_for(options: Json) -> list[str]:
    """The ways in which this game differs from those that the recipes win."""
    rules = make_rules(**VIEW | options)
    is_hungry = rules.options["starve_after"] not in ("auto", None) and any(
        (own.starve_after or 0) < usual_starvation(own.open_cells)
        for own in rules.listed or [rules]
    )
    is_large = max(rules.width, rules.height) > _USUAL_SIDE
    found = {
        "a board with an odd side": _has_odd_side(rules),
        "obstacles": _has_obstacles(rules),
        "scatter levels": rules.levels == "scatter",
        "a large wrapped board": rules.wrap and is_large,
        "a short starve_after": is_hungry,
        "a snake that never starves": rules.starve_after is None,
        f"obs_type={rules.obs_type!r}": rules.obs_type != "egocentric",
        "absolute actions": rules.action_type == "absolute",
        rules.unknown_to(UNDERSTOOD): bool(rules.unknown_to(UNDERSTOOD)),
        "your own rewards": any(name in options for name in REWARDS),
    }
    return [difference for difference, applies in found.items() if applies]


def _has_obstacles(rules: Rules) -> bool:
    return any(own.terrain.has_obstacles for own in rules.listed or [rules])


def _has_odd_side(rules: Rules) -> bool:
    return any(own.width % 2 or own.height % 2 for own in rules.listed or [rules])
