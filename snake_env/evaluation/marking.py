"""Several players on one trial, each of which gets a row whatever becomes of the others."""

import re
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

from snake_env import baselines
from snake_env.base.files import Json
from snake_env.evaluation.report import WORST_GAMES, Report
from snake_env.evaluation.results import Evaluation, Failure
from snake_env.evaluation.running import score
from snake_env.evaluation.trial import are_of_one_game, settle
from snake_env.players.entrant import Entrant
from snake_env.players.errors import PlayerError
from snake_env.players.isolation import isolated_seat
from snake_env.players.seat import Seat, on_boards


class Marking:
    def __init__(
        self,
        players: Sequence[str],
        time_limit: float | None,
        wants_report: bool,
        *,
        env: str | None,
        options: Json,
        sample: bool,
        vec_normalize: Path | None,
        workers: int,
        ray: str | bool,
        save_lost: Path | None,
        **games: int,
    ) -> None:
        """With a `time_limit`, each is isolated. The rest are `evaluate`'s arguments."""
        self.rows: list[Evaluation | Failure] = [
            Failure(name, "was not played, since the marking was interrupted") for name in players
        ]
        self.is_interrupted = False
        self._time_limit = time_limit
        self._save_lost = save_lost
        self._how: Json = {"workers": workers, "ray": ray, "keep_worst": WORST_GAMES * wants_report}
        self._entrants: dict[int, Entrant | PlayerError] = {}  # of those who are yet to play
        for place, name in enumerate(players):
            statistics = None if name.lower() in baselines.NAMES else vec_normalize
            how = {"sample": sample, "vec_normalize": statistics}
            try:
                self._entrants[place] = baselines.resolve(name, env, options, **how)
            except PlayerError as error:
                self._entrants[place] = error
        found = [each for each in self._entrants.values() if isinstance(each, Entrant)]
        offers = [entrant.learned_with for entrant in found]
        if time_limit and not (all(offers) and are_of_one_game(offers)):
            offers = []  # no student's run sets the game of the others
        self._trial = settle(options, env, offers, **games)
        self.report = Report(self._trial)

    def play(self, on_error: Callable[[PlayerError], object]) -> None:
        """Until all have played, or Ctrl-C. Those who could not be found are told of first."""
        places = range(len(self.rows))
        for place in sorted(places, key=lambda each: isinstance(self._entrants[each], Entrant)):
            name = self.rows[place].player
            try:
                self.rows[place] = result = self._result(place)
                self.is_interrupted = result.interrupted
            except PlayerError as error:
                on_error(error)
                self.rows[place] = Failure(name, _without(name, str(error)))
            except KeyboardInterrupt:
                self.is_interrupted = True
            if self.is_interrupted:
                return

    def _result(self, place: int) -> Evaluation:
        trial = self._trial
        entrant = self._entrants.pop(place)  # so that its model is freed once it has played
        if isinstance(entrant, PlayerError):
            raise entrant
        plain_name = re.sub(r"\W+", "-", entrant.name).strip("-")[-60:]
        folder = self._save_lost and self._save_lost / plain_name
        with ExitStack() as stack:
            if self._time_limit:
                isolated = isolated_seat(entrant, trial.options, trial.max_moves, self._time_limit)
                seat = stack.enter_context(isolated)
            else:
                seat = Seat(entrant, trial.options)
            result = score(trial, seat, save_lost=folder, **self._how)
        if self._how["keep_worst"]:
            judge = None if self._time_limit else on_boards(seat)
            self.report.add(result, judge if hasattr(judge, "chances") else None)
        return result


def _without(name: str, message: str) -> str:
    """A row has its player's name already."""
    return message.removeprefix(f"{name} ").replace(f"can't load {name}:", "failed to load:")
