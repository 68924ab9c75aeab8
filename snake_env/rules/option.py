"""What is declared about one option, and how a value for it is checked."""

import typing
from collections.abc import Sequence
from dataclasses import dataclass, replace
from types import NoneType, UnionType
from typing import Any, Literal

from snake_env.base import checks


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
