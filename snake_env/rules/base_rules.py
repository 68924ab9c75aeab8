"""What the rules and the boards of both games have in common."""

import pkgutil
from collections.abc import Collection, Mapping
from typing import ClassVar, NoReturn

from snake_env.base import checks
from snake_env.base.files import Json
from snake_env.rules.option import Option


class BaseRules:
    """Each option's final value, as an attribute that can't be changed."""

    declared: ClassVar[Mapping[str, Option]]
    # Files of format 1 list all of these. Any other option is stored only when it is not at its
    # default, so that old files and new ones mean the same.
    always_stored: ClassVar[Collection[str]]
    drawn_by: ClassVar[str]  # a package, by name, since the rules import nothing that draws

    width: int
    height: int
    action_type: str
    obs_type: str
    view_radius: int

    @property
    def options(self) -> Json:
        """Plain JSON values that make these rules again."""
        return {
            name: list(value) if isinstance(value, tuple) else value
            for name, value in self._values().items()
            if name in self.always_stored or value != self.declared[name].default
        }

    @property
    def game_options(self) -> Json:
        """Those of `options` that change the game, as against its rewards or how it is seen."""
        options = self.options
        return {name: options[name] for name in options if self.declared[name].changes == "game"}

    @property
    def num_actions(self) -> int:
        return 3 if self.action_type == "relative" else 4

    @property
    def tick_ms(self) -> int:
        """How long a screen shows each move."""
        return 200

    def unknown_to(self, understood: Collection[str]) -> str:
        """In words, what these rules change in the game that a player or tool knows nothing of."""
        return ", ".join(
            f"{name}={checks.show(value)}"
            for name, value in self.game_options.items()
            if name not in understood and value != self.declared[name].default
        )

    def refuse_other_game(self, theirs: "BaseRules") -> None:
        """For the rules that a state was saved under."""
        for name, option in self.declared.items() if theirs is not self else ():
            if option.changes == "game" and getattr(theirs, name) != getattr(self, name):
                raise ValueError(
                    f"a state is from other rules: it has {name}="
                    f"{checks.show(getattr(theirs, name))}, not {checks.show(getattr(self, name))}"
                )

    def for_kernel(self) -> Json:
        """Every option as a number: `rules.wrap`, or for a choice `rules.reverse_is_fatal`."""
        fields: Json = {}
        for name, value in self._values().items():
            option = self.declared[name]
            if option.kind in (str, list):
                fields |= {f"{name}_is_{word}": value == word for word in option.words}
            else:
                fields[name] = checks.MAX_STEPS if value is None else value  # None: no limit
        return fields

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"rules are fixed; make a new env to change {name}")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self._values() == other._values()

    def __hash__(self) -> int:
        return hash(tuple(self._values().values()))

    def __repr__(self) -> str:
        return f"Rules({', '.join(f'{name}={value!r}' for name, value in self.options.items())})"

    def _values(self) -> Json:
        return {name: getattr(self, name) for name in self.declared}


class BaseBoard:
    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def _repr_png_(self) -> bytes:
        """For notebooks."""
        return pkgutil.resolve_name("snake_env.render.pen:png")(self)

    def _key(self) -> tuple[object, ...]:
        raise NotImplementedError
