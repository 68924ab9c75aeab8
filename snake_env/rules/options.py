"""Every option, declared once.

The checks, flags, hints, stored files, the kernel's record and the docs' table follow from here.
"""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, TypedDict

from snake_env.base.checks import MAX_STEPS
from snake_env.rules.level import MAX_SIDE, MIN_SIDE
from snake_env.rules.option import Option, declared_in

MAX_LEVEL = 2**62


class Options(TypedDict, total=False):
    """The keyword arguments that every env, `evaluate` and `train` take."""

    preset: Annotated[
        Literal["classic", "ampersand", "arcade", "speed", "turns"] | None,
        Option(
            None,
            "A classic game. Options beside it win, and on another size the snake starts in the "
            "centre.",
        ),
    ]
    width: Annotated[
        int,
        Option(10, "Columns.", least=MIN_SIDE, most=MAX_SIDE, aliases="columns cols num_cols"),
    ]
    height: Annotated[
        int,
        Option(10, "Rows.", least=MIN_SIDE, most=MAX_SIDE, aliases="rows num_rows"),
    ]
    level: Annotated[
        str | None,
        Option(
            None,
            "A text map, or a shipped level's name. It sets the size.",
            aliases="map layout obstacles",
        ),
    ]
    levels: Annotated[
        Sequence[str] | Literal["blocks", "scatter"] | None,
        Option(
            None,
            "Maps, names and sizes such as `8x6`, or a generator. Each episode "
            "[draws one](levels.md).",
        ),
    ]
    num_levels: Annotated[
        int,
        Option(0, "How many levels a generator makes. 0 is no limit.", least=0, most=10**9),
    ]
    start_level: Annotated[
        int,
        Option(0, "The number of a generator's first level.", least=0, most=MAX_LEVEL // 2),
    ]
    start: Annotated[
        Literal["center", "random"] | None,
        Option(
            None,
            "Where the snake starts. `center` puts the head at `(width // 2, height // 2)`, facing "
            "right; `random` lays a straight snake at any place and heading that fits. A level or "
            "a preset may have its own default.",
            usually="center",
            aliases="random_init random_start",
        ),
    ]
    start_length: Annotated[
        int | None,
        Option(
            None,
            "The snake's length at the start. The default shrinks to fit; a value that you give "
            "must fit.",
            usually=3,
            aliases="length snake_length snake_size init_length initial_length body_length",
        ),
    ]
    num_food: Annotated[
        int | None,
        Option(
            None,
            "Foods on the board. There are fewer once free cells run out.",
            usually=1,
            aliases="food foods n_food food_count num_apples num_fruits n_apples",
        ),
    ]
    wrap: Annotated[
        bool,
        Option(False, "Edges join.", aliases="wrap_around wrapped torus"),
    ]
    solid_tail: Annotated[
        bool,
        Option(False, "The cell that the tail is just leaving kills."),
    ]
    reverse: Annotated[
        Literal["ignore", "fatal"],
        Option("ignore", "What moving into the neck does. If ignored, the snake goes straight on."),
    ]
    starve_after: Annotated[
        int | Literal["auto"] | None,
        Option(
            "auto",
            "Moves without food before it starves. `auto` is twice the open cells; None is never.",
            most=MAX_STEPS,
            aliases="hunger max_hunger max_steps_without_food",
        ),
    ]
    starve_terminates: Annotated[
        bool,
        Option(
            False,
            "Starving sets `terminated`, as a death does, and not `truncated`.",
            changes="steps",
        ),
    ]
    action_type: Annotated[
        Literal["absolute", "relative"],
        Option(
            "absolute",
            "How actions are numbered. Absolute: 0 up, 1 right, 2 down, 3 left. Relative: "
            "0 straight, 1 left, 2 right.",
            changes="view",
            aliases="action_mode",
        ),
    ]
    skip_forced: Annotated[
        bool,
        Option(
            False,
            "A step plays on until the agent has a choice. See "
            "[forced moves](environment.md#forced-moves).",
            changes="steps",
        ),
    ]
    obs_type: Annotated[
        Literal["grid", "cells", "egocentric", "features", "pixels", "local", "centred"],
        Option(
            "grid",
            "What an agent sees.",
            changes="view",
            aliases="obs_mode observation observation_type observation_mode",
        ),
    ]
    view_radius: Annotated[
        int,
        Option(
            5,
            "How far `egocentric` and `local` see.",
            changes="view",
            most=MAX_SIDE,
            aliases="radius vision vision_range",
        ),
    ]
    hide_body: Annotated[
        bool,
        Option(
            False, "The view leaves out the body and the tail. `features` can't.", changes="view"
        ),
    ]
    reward_food: Annotated[
        float,
        Option(1.0, "Reward for a food.", changes="rewards", aliases="apple_reward eat_reward"),
    ]
    reward_death: Annotated[
        float,
        Option(
            -1.0,
            "Reward for dying. Starving is not a death.",
            changes="rewards",
            aliases="death_penalty collision_penalty reward_corpse reward_loss",
        ),
    ]
    reward_starve: Annotated[
        float,
        Option(0.0, "Reward for starving.", changes="rewards"),
    ]
    reward_win: Annotated[
        float,
        Option(
            1.0,
            "Reward for a full board. It comes on top of the last food's.",
            changes="rewards",
        ),
    ]
    reward_step: Annotated[
        float,
        Option(
            0.0,
            "Reward for every move, the last included.",
            changes="rewards",
            aliases="step_penalty living_bonus",
        ),
    ]
    reward_closer: Annotated[
        float,
        Option(
            0.0,
            "Reward for each cell nearer the nearest food. Obstacles and body are left aside, and "
            "a loop nets nothing. Its cost grows with `num_food`.",
            changes="rewards",
            aliases="dist_reward distance_reward",
        ),
    ]


OPTIONS = declared_in(Options)
GAME_OPTIONS = tuple(name for name, option in OPTIONS.items() if option.changes == "game")
VIEW_OPTIONS = tuple(name for name, option in OPTIONS.items() if option.changes == "view")
VIEWS_OF_FIXED_SIZE = ("egocentric", "features", "local")  # the same on every board

# These only lay a game out, and all that follows from them can be read from its board.
LAYOUT_OPTIONS = (
    *("preset", "width", "height", "level", "levels", "num_levels", "start_level"),
    *("start", "start_length"),
)
ALWAYS_STORED = (  # never add to these: see `BaseRules`
    *("preset", "width", "height", "level", "start", "start_length", "num_food", "wrap"),
    *("solid_tail", "reverse", "starve_after", "action_type", "obs_type", "view_radius"),
    *("reward_food", "reward_death", "reward_win", "reward_step", "reward_closer"),
)


def game_in(options: Mapping[str, object]) -> dict[str, Any]:
    """Those of them that change the game."""
    return {name: value for name, value in options.items() if name in GAME_OPTIONS}
