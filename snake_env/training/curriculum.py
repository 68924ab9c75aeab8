"""Smaller boards to learn on first: a win comes sooner there, and the lesson carries over."""

from snake_env.base.files import Json
from snake_env.rules import Rules, make_rules


def shrunk(rules: Rules, side: int) -> Rules:
    """This game on a board of about that side: generated if its own are, and otherwise open.

    An odd side stays odd, since such a board is played differently.
    """
    width, height = (min(real, side + real % 2) for real in (rules.width, rules.height))
    if (width, height) == (rules.width, rules.height):
        return rules
    smaller: Json = {"width": width, "height": height, "level": None, "starve_after": "auto"}
    if rules.starve_after and not rules.levels and rules.starve_after < rules.open_cells:
        # A tight limit stays tight. The way to a food grows faster than a side does.
        shrinking = (width * height / (rules.width * rules.height)) ** 0.75
        smaller["starve_after"] = max(round(rules.starve_after * shrinking), width + height)
    if rules.listed:
        smaller["levels"] = None
    first = rules.listed[0] if rules.listed else rules
    smaller["start"] = first.start or "center"
    smaller["start_length"] = min(first.start_length, 3, width // 2 + 1)
    smaller["num_food"] = min(first.num_food, width * height // 4)
    return make_rules(**rules.options | smaller)
