"""Checks on the option `levels`: a list of levels, or a generator's name."""

import re
from collections.abc import Sequence

from snake_env.base import checks
from snake_env.base.files import Json

GENERATORS = ("blocks", "scatter")
GENERATED_SIDES = 4, 128
USUAL_GENERATED_SIDE = 12
FIRST_TEST_LEVEL = 10**9
MAX_LISTED = 100_000
MAX_LISTED_CELLS = 2**23
_LONGEST_GENERATED_START = 3  # every generated level has room for this straight snake


def parse_size(text: str) -> tuple[int, int] | None:
    """The width and height in "12x8"."""
    match = re.fullmatch(r"\s*(\d{1,9})\s*[xX×]\s*(\d{1,9})\s*", text)
    return (int(match[1]), int(match[2])) if match else None


def refuse_conflicts(values: Json) -> None:
    if values["levels"] is not None and values["level"] is not None:
        raise ValueError("give level or levels, not both")
    for name in ("num_levels", "start_level"):
        if values[name] and not isinstance(values["levels"], str):
            raise ValueError(
                f"{name}={values[name]} needs a generator, levels='blocks' or 'scatter'; "
                f"without one, {name} must be 0"
            )


def settle_generator(values: Json, given: Json) -> Json:
    """The options that a generator checks, or has its own defaults for."""
    if values["levels"] not in GENERATORS:
        try:
            checks.choice("generator", values["levels"], GENERATORS)
        except ValueError as error:
            raise ValueError(f"{error}; or give levels a list of maps, names and sizes") from None
    if values["start"] == "center":
        raise ValueError("a generated level may block its centre, so start must be 'random'")
    settled: Json = {"start": "random", "num_food": values["num_food"] or 1}
    for side in ("width", "height"):
        size = given.get(side, USUAL_GENERATED_SIDE)
        settled[side] = checks.whole_number(f"a generated level's {side}", size, *GENERATED_SIDES)
    settled["start_length"] = checks.whole_number(
        "start_length on generated levels", values["start_length"] or 1, 1, _LONGEST_GENERATED_START
    )
    most_food = settled["width"] * settled["height"] - 1
    checks.whole_number("num_food on this board", settled["num_food"], 1, most_food)
    return settled


def entries(levels: object) -> Sequence[object]:
    if not isinstance(levels, list | tuple) or not levels:
        raise ValueError(
            "levels must be 'blocks', 'scatter', or a list of one or more maps, names and sizes, "
            f"not {checks.show(levels)}"
        )
    if len(levels) > MAX_LISTED:
        raise ValueError(f"levels has {len(levels):,} entries; the limit is {MAX_LISTED:,}")
    return levels


def board_options(entry: object) -> Json:
    """The options that make the board of one entry of a list."""
    if not isinstance(entry, str):
        raise ValueError(f"{checks.show(entry)} is no map, name or size such as '8x6'")
    if entry in GENERATORS:
        raise ValueError(f"a generator stands alone, not in a list: levels={entry!r}")
    size = parse_size(entry)
    return {"width": size[0], "height": size[1]} if size else {"level": entry}


def refuse_too_many_cells(cells: int) -> None:
    if cells > MAX_LISTED_CELLS:
        raise ValueError(
            f"the levels have more than the limit of {MAX_LISTED_CELLS:,} cells in all"
        )
