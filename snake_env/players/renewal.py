"""A clean start in each game, for a player that has no `reset` to make one with."""

import inspect
from contextlib import suppress
from typing import Any

from snake_env.base.files import Json
from snake_env.players.entrant import Entrant
from snake_env.players.errors import PlayerError
from snake_env.players.holdings import fingerprint, is_the_users


class Renewal:
    """It leaves alone an object that the caller holds, who may want to read what that noted."""

    def __init__(self, entrant: Entrant) -> None:
        self._entrant = entrant
        self._as_made: str | None = None  # its fingerprint then, or empty if it is left alone
        self._attributes: Json = {}

    def __getstate__(self) -> Json:
        """A submission's values can't be pickled from outside it. A copy makes its player anew."""
        return vars(self) | {"_attributes": {}}

    def renewed(self, player: Any) -> Any:
        """For each game. Making one anew may take long, so its attributes are put back first."""
        if self._as_made is None:
            return self._first(player)
        if not self._as_made:
            return player
        attributes = getattr(player, "__dict__", {})
        attributes.clear()
        attributes.update(self._attributes)
        if fingerprint(player) == self._as_made:
            return player
        return self._noted(self._entrant.make_seeded(as_a_copy=True))

    def _first(self, player: Any) -> Any:
        entrant = self._entrant
        self._as_made = ""
        is_ours = entrant.submission or inspect.isclass(entrant.origin)
        if is_ours and is_the_users(type(player)) and not hasattr(player, "reset"):
            with suppress(PlayerError):  # an object can't be copied if it holds an open file, say
                is_the_only_one = player is entrant.origin
                return self._noted(entrant.make(as_a_copy=True) if is_the_only_one else player)
        return player

    def _noted(self, player: Any) -> Any:
        self._as_made = fingerprint(player)
        self._attributes = dict(getattr(player, "__dict__", {}))
        return player
