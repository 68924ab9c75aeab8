"""Refusing an unknown option, with a hint where we are sure of one."""

from collections.abc import Iterable, Mapping

from snake_env.base import checks
from snake_env.rules.option import Option
from snake_env.rules.options import OPTIONS

# What is no option of the game, and the names that people try for it.
_OTHER_ADVICE = {
    "'width' and 'height'": "size grid_size board_size map_size shape dim",
    "'max_episode_steps'": (
        "max_episode_steps max_steps max_cycles max_turns step_limit time_limit max_length"
    ),
    "'render_mode'": "render_mode render",
    "'render_size'": "render_size window_size screen_size",
    "reset(seed=...)": "seed",
}


class UnknownOptionError(TypeError, ValueError):
    """TorchRL and others probe for arguments, and expect Python's own TypeError and its words."""


def refuse_unknown(names: Iterable[str], options: Mapping[str, Option] = OPTIONS) -> None:
    for name in names:
        if name not in options:
            shown = checks.show(name)
            raise UnknownOptionError(
                f"unknown option {shown}.{_hint(name, options)} Choose from: {', '.join(options)} "
                f"(got an unexpected keyword argument {shown})"
            )


def _hint(name: str, options: Mapping[str, Option]) -> str:
    known = {repr(each): f"{each} {option.aliases}" for each, option in options.items()}
    known |= _OTHER_ADVICE
    advice = {alias: words for words, aliases in known.items() for alias in aliases.split()}
    meant = checks.likely_meant(name, advice)
    if meant is None or advice[meant] == repr(name):  # the right name, but in the wrong place
        return ""
    return f" Did you mean {advice[meant]}?"
