"""The arena on a screen: a duel by keyboard, a match to watch, and a replay."""

import itertools
import sys
from collections.abc import Iterator, Sequence

from snake_env import files
from snake_env.arena import Board, Cause
from snake_env.arena.board import letter_of
from snake_env.arena.contest import Contest
from snake_env.arena.display import TICK_MS, Display
from snake_env.arena.game import Game
from snake_env.arena.options import Rules, make_rules
from snake_env.arena.players.loading import Entrant
from snake_env.arena.players.seats import Seat
from snake_env.arena.replay import Replay
from snake_env.files import Json
from snake_env.flags import printable
from snake_env.interactive import spectator
from snake_env.interactive.person import ARROWS, FREEZE_SECONDS, WASD, Turns
from snake_env.interactive.stage import Recordings, adjusted, open_screen, stopping_gently
from snake_env.render.screen import HIDDEN, QUIT, Panel, Screen

HUMAN = "human"
USUAL_SPEED = 1000 / TICK_MS
_ENDS = {
    Cause.WALL: "{} hit a wall",
    Cause.SELF: "{} bit itself",
    Cause.BODY: "{} ran into {}",
    Cause.HEAD: "{} met {} head on",
    Cause.STARVED: "{} starved",
    Cause.HAZARD: "{} fell to a hazard",
}
_KEYS = {"Space": "pause", "+ and -": "speed", "Esc": "quit"}
Steering = dict[int, dict[str, int]]  # for each person's snake, the direction of each key


@stopping_gently()
def duel(
    rivals: Sequence[str], options: Json, seed: int, terminal: bool, record: files.PathLike | None
) -> None:
    """The person is snake A. One of `rivals` may be a second person."""
    people = [0] + [me for me, rival in enumerate(rivals, 1) if rival.lower() == HUMAN]
    if len(people) > 2:
        raise ValueError("one keyboard has room for two people: give --against human once")
    game = Game(make_rules(num_snakes=1 + len(rivals), **options), None)
    recordings, names = Recordings(record), ["you", *rivals]
    seats = [None if me in people else Seat(Entrant(name)) for me, name in enumerate(names)]
    steering, keys = {0: ARROWS | WASD}, {"Arrows, WASD": "steer A"}
    if len(people) == 2:
        steering = {0: WASD, people[1]: ARROWS}
        names[0], names[people[1]] = "WASD", "arrows"
        keys = {"WASD": "steer A", "Arrows": f"steer {letter_of(people[1])}"}
    Contest(game, seats, names, seed).advance(dict.fromkeys(people, 0))  # so that all is compiled
    wins = [0] * len(names)
    try:
        with open_screen(Display(game.rules, None, None), terminal) as screen:
            if screen is None:
                raise ValueError("playing needs a display or a terminal")
            stage = _Stage(screen, USUAL_SPEED, steering, keys)
            for own_seed in itertools.count(seed):
                contest = Contest(game, seats, names, own_seed)
                try:
                    if not stage.play(contest, wins):
                        return
                finally:
                    recordings.add(contest.replay)
    finally:
        for note in recordings.notes:
            print(printable(note), file=sys.stderr)


@stopping_gently()
def watch(contests: Iterator[Contest], rules: Rules, speed: float, terminal: bool) -> None:
    """Show one game after another, until they run out or the viewer quits."""
    with open_screen(Display(rules, None, None), terminal) as screen:
        if screen is None:
            raise ValueError("--show needs a display or a terminal")
        stage = _Stage(screen, speed, {}, {})
        for contest in contests:
            if not stage.play(contest, None):
                if contest.is_over:
                    next(contests, None)  # which counts it
                return


@stopping_gently()
def show_replay(replay: Replay, speed: float | None, terminal: bool) -> None:
    """Show a replay if there is a screen. Print how it ended."""
    last = replay[-1]
    headline = _verdict(last) if last.is_over else "The recording ends"
    with open_screen(Display(replay.rules, None, None), terminal) as screen:
        if screen:
            figures = lambda board, _: _figures(board, replay.names)  # noqa: E731
            spectator.browse(screen, replay, speed or USUAL_SPEED, figures, headline)
    players = ", ".join(f"{letter_of(me)}: {name}" for me, name in enumerate(replay.names))
    ends = "".join(f" {_end_of(last, me)}." for me, cause in enumerate(last.causes) if cause)
    print(printable(f"{players}. {headline} after {len(replay) - 1:,} turns.{ends}"))


class _Stage:
    def __init__(
        self, screen: Screen, speed: float, steering: Steering, keys: dict[str, str]
    ) -> None:
        self._screen, self._speed, self._steering = screen, speed, steering
        self._keys = keys | _KEYS

    def play(self, contest: Contest, wins: list[int] | None) -> bool:
        """Return False if the person quits. `wins` is a tally to keep and show."""
        turns = {me: Turns() for me in self._steering}
        board = before = contest.game.board
        banner = ("Ready", "Press a key to start") if turns else ("", "")
        while not contest.is_over:
            keys = self._show(contest, board, wins, *banner)
            if QUIT in keys:
                return False
            self._speed = adjusted(self._speed, keys)
            is_paused = (banner[0] == "Paused") != (
                keys.count("space") % 2 and banner[0] != "Ready"
            )
            if is_paused or HIDDEN in keys:
                banner = "Paused", "Space: carry on"
                continue
            for me, key in itertools.product(turns, keys):
                if key in self._steering[me]:
                    heading = board.headings[me] if board.turn else None
                    turns[me].push(self._steering[me][key], heading, may_turn_back=False)
            contest.advance({me: turns[me].pop(board.headings[me]) for me in turns})
            board, before, banner = contest.game.board, board, ("", "")
        if wins is not None and board.winner is not None:
            wins[board.winner] += 1
        return self._show_the_end(contest, before, wins)

    def _show_the_end(self, contest: Contest, before: Board, wins: list[int] | None) -> bool:
        """On the board before the last turn, which still has the losers."""
        board = contest.game.board
        losers = [me for me in before.alive if me not in board.alive]
        headline = _verdict(board) if board.is_over else "Out of steps"
        hint = _end_of(board, losers[0]) if losers else ""
        panel = self._panel(contest, before, wins, headline, hint)
        if QUIT in self._screen.show(before, panel, FREEZE_SECONDS):
            return False
        panel = Panel(panel.figures, {"Any key": "a new game", "Esc": "quit"}, headline, hint)
        return QUIT not in self._screen.show(before, panel, None)

    def _show(
        self, contest: Contest, board: Board, wins: list[int] | None, headline: str, hint: str
    ) -> list[str]:
        panel = self._panel(contest, board, wins, headline, hint)
        return self._screen.show(board, panel, None if headline else 1 / self._speed)

    def _panel(
        self, contest: Contest, board: Board, wins: list[int] | None, headline: str, hint: str
    ) -> Panel:
        figures = _figures(board, contest.names) | {"Turn": board.turn}
        if wins is not None:
            figures["Wins"] = "-".join(map(str, wins))
        return Panel(figures, self._keys, headline, hint)


def _figures(board: Board, names: Sequence[str]) -> dict[str, object]:
    figures: dict[str, object] = {"Length, health": ""}
    for me, name in enumerate(names):
        state = f"{len(board.snakes[me])}, {board.health[me]}" if me in board.alive else "out"
        figures[f"{letter_of(me)} {printable(name).replace(chr(10), ' ')[-12:]}"] = state
    return figures


def _verdict(board: Board) -> str:
    if board.winner is not None:
        return f"{letter_of(board.winner)} wins"
    return "Game over" if board.rules.solo else "A draw"


def _end_of(board: Board, me: int) -> str:
    return _ENDS[board.causes[me]].format(letter_of(me), letter_of(board.by[me]))
