"""What is declared about one option, and how a name or a value for it is checked."""

import typing
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from types import NoneType, UnionType
from typing import Any, Literal

from snake_env.base import checks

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


@dataclass(frozen=True)
class Option:
    default: object
    about: str  # its first sentence is the flag's help; all of it goes in the docs' table
    changes: Literal["game", "rewards", "view", "steps"] = "game"
    least: Any = (
        None  # the limits of a number. A whole one is at least 1, unless this says otherwise
    )
    most: Any = None
    usually: object = None  # what a default of None comes to, for the docs
    aliases: str = ""  # what other Snake packages call it, for hints

    # These follow from the option's name and type.
    name: str = ""
    kind: type = str
    words: tuple[str, ...] = ()
    allows_none: bool = False

    def check(self, value: object) -> object:
        """Return the value as a plain Python one, or raise ValueError."""
        if value is None and self.allows_none:
            return None
        if self.kind is bool:
            return checks.flag(self.name, value)
        if self.kind is float:
            return checks.real_number(self.name, value, self.least, self.most)
        if self.kind is int:
            return self._number_or_word(value)
        if self.words and self.kind is str:
            return checks.choice(self.name, value, self.words)
        return value  # free text and lists are checked where they are read

    def _number_or_word(self, value: object) -> object:
        if isinstance(value, str) and value in self.words:
            return str(value)
        label = self.name
        if self.words:
            label += f", unless {', '.join(map(repr, self.words))} or None,"
        return checks.whole_number(label, value, self.least, self.most)


def declared_in(annotated: type) -> dict[str, Option]:
    """Read a TypedDict whose entries are `name: Annotated[type, Option(...)]`."""
    options = {}
    for name, annotation in annotated.__annotations__.items():
        hint, option = typing.get_args(annotation)
        is_union = typing.get_origin(hint) in (typing.Union, UnionType)
        parts = typing.get_args(hint) if is_union else (hint,)
        literals = [part for part in parts if typing.get_origin(part) is Literal]
        kind = _kind(parts[0])
        options[name] = replace(
            option,
            name=name,
            kind=kind,
            least=1 if kind is int and option.least is None else option.least,
            words=typing.get_args(literals[0]) if literals else (),
            allows_none=NoneType in parts,
        )
    return options


def _kind(hint: type) -> type:
    if typing.get_origin(hint) is Sequence:
        return list
    return hint if hint in (bool, int, float) else str


class UnknownOptionError(TypeError, ValueError):
    """TorchRL and others probe for arguments, and expect Python's own TypeError and its words."""


def refuse_unknown(names: Iterable[str], options: Mapping[str, Option]) -> None:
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
