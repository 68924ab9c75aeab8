"""The settings of a run, and which to pick for a game."""

from dataclasses import dataclass, fields, replace

from snake_env.base import checks
from snake_env.files import Json
from snake_env.rules import Rules, make_rules
from snake_env.rules.options import LAYOUT_OPTIONS, OPTIONS
from snake_env.rules.ruleset import usual_starvation

MAX_STEPS = 10**11
MAX_RADIUS = 16
VIEW: Json = {"obs_type": "egocentric", "action_type": "relative"}
_REWARDS = [name for name, option in OPTIONS.items() if option.changes == "rewards"]
UNDERSTOOD = (*LAYOUT_OPTIONS, "num_food", "wrap", "solid_tail", "reverse", "starve_after")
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
    reward_food: float = 0.03  # small, so that no food is worth a risk
    reward_death: float = -3

    def __post_init__(self) -> None:
        """A recipe may come from a run's file, and compiled code trusts it."""
        for field in fields(self):
            if field.type is int:
                checks.whole_number(field.name, getattr(self, field.name), 1, MAX_STEPS)
            elif field.type is float:
                checks.real_number(field.name, getattr(self, field.name))
        for units in self.hidden:
            checks.whole_number("each of hidden", units, 1, 4096)
        if self.games * self.rollout % self.batch:
            raise ValueError("batch must divide games times rollout")
        if not self.boards or any(not 0 <= share < 1 or side < 4 for share, side in self.boards):
            raise ValueError("its boards are damaged")


STEADY = Recipe()
QUICK = replace(STEADY, steps=500_000, games=128, batch=512, muon_rate=0.03)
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


def recipe_from(settings: Json) -> Recipe:
    try:
        return Recipe(**settings)
    except (TypeError, IndexError):
        raise ValueError("its settings are damaged, or from a later release") from None


def choose(options: Json, steps: int | None) -> Recipe:
    """The recipe for this game and budget. Raise ValueError for a game that can't be learned."""
    rules = make_rules(**VIEW | options)
    _refuse_unlearnable(rules, options)
    is_large = max(rules.width, rules.height) > _USUAL_SIDE + 1
    is_maze = isinstance(rules.levels, str) or _has_obstacles(rules)
    recipe = MAZE if is_maze else LARGE if is_large else STEADY
    if steps is None:
        return recipe
    steps = checks.whole_number("steps", steps, 1, MAX_STEPS)
    if steps < 3 * QUICK.steps:
        recipe = replace(QUICK, boards=recipe.boards)
    elif steps >= LONG.steps and is_maze:
        recipe = LONG_MAZE
    elif steps >= LONG.steps and not is_large:
        recipe = LONG
    return replace(recipe, steps=steps)


def game_options(options: Json, recipe: Recipe) -> Json:
    """The user's options, over the view and the rewards that the recipe was tuned with."""
    tuned = {name: getattr(recipe, name) for name in ("view_radius", "reward_food", "reward_death")}
    return VIEW | tuned | options


def untuned_for(options: Json) -> list[str]:
    """The ways in which this game differs from those that the recipes win."""
    rules = make_rules(**options)
    boards = rules.listed or [rules]
    is_hungry = rules.options["starve_after"] != "auto" and any(
        (own.starve_after or 0) < usual_starvation(own.open_cells) for own in boards
    )
    found = {
        "a board with an odd side": any(own.width % 2 or own.height % 2 for own in boards),
        "obstacles": _has_obstacles(rules),
        "scatter levels": rules.levels == "scatter",
        "a wrapped board": rules.wrap,
        "a short starve_after": is_hungry,
        rules.beyond(UNDERSTOOD): bool(rules.beyond(UNDERSTOOD)),
        "your own rewards": any(name in options for name in _REWARDS),
    }
    return [difference for difference, applies in found.items() if applies]


def _has_obstacles(rules: Rules) -> bool:
    return any(own.terrain.has_obstacles for own in rules.listed or [rules])


def _refuse_unlearnable(rules: Rules, options: Json) -> None:
    if rules.obs_type != "egocentric":
        raise ValueError(
            f"the built-in learner can't learn from obs_type={rules.obs_type!r}: its small network "
            "needs 'egocentric', which is centred on the head and shows when each cell clears. "
            "For other views, use Stable-Baselines3"
        )
    if rules.action_type != "relative":
        raise ValueError(
            "the built-in learner needs action_type='relative': its view turns with the snake, "
            "so it can't tell which way is up. Its player plays in absolute games all the same"
        )
    if rules.starve_after is None:
        raise ValueError(
            "the built-in learner needs a starve_after: without one, it learns to circle for ever"
        )
    if options.get("view_radius", 1) > MAX_RADIUS:
        raise ValueError(f"the built-in learner takes a view_radius of at most {MAX_RADIUS}")
    rewarded = make_rules(**game_options(options, STEADY))
    if not any(getattr(rewarded, name) for name in _REWARDS):
        raise ValueError("every reward is 0, so there is nothing to learn from")
