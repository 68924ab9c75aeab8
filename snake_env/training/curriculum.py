"""Smaller boards to learn on first: a win comes sooner there, and the lesson carries over."""

from snake_env.files import Json
from snake_env.rules import Rules, make_rules


def shrunk(rules: Rules, side: int) -> Rules:
    """This game on an open board of about that side. An odd side stays odd: it plays otherwise."""
    width, height = (min(real, side + real % 2) for real in (rules.width, rules.height))
    if (width, height) == (rules.width, rules.height):
        return rules
    smaller: Json = {"width": width, "height": height, "level": None, "starve_after": "auto"}
    smaller["start"] = rules.start or "center"
    smaller["start_length"] = min(rules.start_length, 3, width // 2 + 1)
    smaller["num_food"] = min(rules.num_food, width * height // 4)
    return make_rules(**rules.options | smaller)
