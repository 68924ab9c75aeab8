"""The arena on a screen: a duel by keyboard, a match to watch, and a replay."""

import itertools
import textwrap
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from snake_env.arena import Board
from snake_env.arena.game import Game
from snake_env.arena.matches.contest import Contest, compile_for
from snake_env.arena.players.loading import resolve
from snake_env.arena.players.seats import Seat
from snake_env.arena.replay import MAX_TURNS, Replay
from snake_env.arena.replay.endings import cause_in_words, verdict
from snake_env.arena.replay.outlooks import METHOD
from snake_env.arena.replay.review import Review
from snake_env.arena.rules.board import letter_of
from snake_env.arena.rules.options import make_rules
from snake_env.base import files
from snake_env.base.checks import in_one_line, printable
from snake_env.base.files import Json
from snake_env.interactive import spectator
from snake_env.interactive.controls import ARROWS, DIRECTIONS, WASD, KeyQueue
from snake_env.interactive.playing import checked_speed
from snake_env.interactive.stage import (
    FREEZE_SECONDS,
    PAUSED,
    PLAYBACK_KEYS,
    Playback,
    Quit,
    Recordings,
    open_screen,
    show,
)
from snake_env.render.screen import UNFOCUSED, Panel

HUMAN = "human"
_NO_SCREEN = "{} needs a display or a terminal"
_READY = [("Ready", "Steer A to start"), ("Ready", "Both steer to start")]  # for one person, or two
Steering = dict[int, dict[str, int]]  # for each person's snake, the direction of each key


def duel(
    rivals: Sequence[str],
    options: Json,
    seed: int,
    speed: float | None,
    terminal: bool,
    record: files.PathLike | None,
) -> None:
    """The person is snake A. One of `rivals` may be a second person."""
    people = [0] + [me for me, rival in enumerate(rivals, 1) if rival.lower() == HUMAN]
    if len(people) > 2:
        raise ValueError("one keyboard has room for two people: give --against human once")
    game = Game.alone(make_rules(num_snakes=1 + len(rivals), **options), MAX_TURNS)
    speed = checked_speed(speed) or 1000 / game.rules.tick_ms
    recordings = Recordings(record)
    names = ["you", *rivals]
    seats = [None if me in people else Seat(resolve(name)) for me, name in enumerate(names)]
    steering = {0: DIRECTIONS}
    keys = {"Arrows, WASD": "steer A"}
    if len(people) == 2:
        steering = {0: WASD, people[1]: ARROWS}
        names[0], names[people[1]] = "WASD", "arrows"
        keys = {"WASD": "steer A", "Arrows": f"steer {letter_of(people[1])}"}
    compile_for(game, seats)
    with recordings, suppress(Quit), open_screen(terminal, _NO_SCREEN.format("playing")) as screen:
        stage = _Stage(Playback(screen, speed), steering, keys, [0] * len(names))
        for own_seed in itertools.count(seed):
            contest = Contest(game, seats, names, own_seed)
            try:
                last_seen = stage.play(contest)
            finally:
                recordings.add(contest.replay)
            stage.show_the_end(contest, last_seen)


def watch(contests: Iterator[Contest], speed: float, terminal: bool) -> None:
    """Show one game after another, until they run out or the viewer quits."""
    with suppress(Quit), open_screen(terminal, _NO_SCREEN.format("--show")) as screen:
        stage = _Stage(Playback(screen, speed), {}, {}, None)
        for contest in contests:
            stage.show_the_end(contest, stage.play(contest))


def show_replay(replay: Replay, speed: float | None, terminal: bool) -> None:
    """Show a replay if there is a screen. Print how it ended."""
    headline = verdict(replay[-1])

    def figures(board: Board, speed: float) -> dict[str, object]:
        return _figures(board, replay.names)

    spectator.browse(terminal, replay, speed, figures, headline)
    _print_the_result(replay)
    for me in range(replay.rules.num_snakes):
        if explanation := replay.explanation(me):
            print(f"{letter_of(me)}: {explanation}")


def show_review(replay: Replay) -> Review:
    review = replay.review()
    _print_the_result(replay)
    print("", review, sep="\n")
    if replay.unknown_rules:
        print(printable(f"It does not know {replay.unknown_rules}, so it proves nothing."))
    return review


def _print_the_result(replay: Replay) -> None:
    players = ", ".join(f"{letter_of(me)}: {name}" for me, name in enumerate(replay.names))
    print(in_one_line(f"{players}. {verdict(replay[-1])} after {replay[-1].turn:,} turns."))


def show_position(request: Replay) -> None:
    """Print a request's board, and what each move leads to."""
    board = request[0]
    me = request.asked
    assert me is not None
    rules = board.rules
    print(f"Turn {board.turn:,} of {rules.ruleset}. A head is a capital, food *, and a hazard ~.")
    print("".join(f"{' '.join(row)}\n" for row in str(board).splitlines()), end="")
    for number, name in enumerate(request.names):
        state = f"length {len(board.snakes[number])}, health {board.health[number]}"
        you = " (you)" if number == me else ""
        print(printable(f"{letter_of(number)}{you}: {' '.join(name.split())}, {state}"))
    print("", *request.outlooks(me), "", textwrap.fill(METHOD, 79), sep="\n")
    if request.unknown_rules:
        print(printable(f"It does not know {request.unknown_rules}, so it proves nothing."))


@dataclass
class _Stage:
    playback: Playback
    steering: Steering
    steering_help: dict[str, str]
    wins: list[int] | None  # a tally to keep and show

    def play(self, contest: Contest) -> Board:
        """Return the last board on which the losers are still in."""
        playback = self.playback
        turns = {me: KeyQueue() for me in self.steering}
        board = before = contest.game.board()
        while not contest.is_over and (not turns or turns.keys() & board.alive):
            is_waiting = board.turn == 0 and not all(turns.values())
            banner = _READY[len(turns) - 1] if is_waiting else PAUSED if playback.is_paused else ()
            panel = Panel(
                self._figures(contest, board), self.steering_help | PLAYBACK_KEYS, *banner
            )
            keys = playback.show(board, panel, moves=0 if is_waiting else 1)
            playback.is_paused |= UNFOCUSED in keys and bool(turns)
            playback.is_paused &= not is_waiting
            if playback.is_paused:
                continue
            self._steer(turns, keys, board)
            if board.turn or all(turns.values()):
                contest.advance({me: turns[me].pop(board.headings[me]) for me in turns})
                before = board
                board = contest.game.board()
        next_look = time.monotonic() + FREEZE_SECONDS
        while not contest.is_over:  # the people are out, and need not wait for the rest
            contest.advance()
            if time.monotonic() > next_look:  # servers may be slow, and Esc must still work
                banner = "Out", "The rest play on"
                panel = Panel(self._figures(contest, before), PLAYBACK_KEYS, *banner)
                show(playback.screen, before, panel, 0)
                next_look = time.monotonic() + FREEZE_SECONDS
        return before

    def show_the_end(self, contest: Contest, last_seen: Board) -> None:
        board = contest.game.board()
        if self.wins is not None and board.winner is not None:
            self.wins[board.winner] += 1
        losers = [me for me in last_seen.alive if contest.lasted[me] == last_seen.turn]
        headline = verdict(board) if board.is_over else "Out of steps"
        hint = "; ".join(_end_of(contest, me) for me in losers[:2])
        keys = {"Any key": "a new game", "Esc, Q": "quit"}
        panel = Panel(self._figures(contest, last_seen), keys, headline, hint)
        for seconds in (FREEZE_SECONDS, None):
            show(self.playback.screen, last_seen, panel, seconds)

    def _steer(self, turns: dict[int, KeyQueue], keys: list[str], board: Board) -> None:
        for me, key in itertools.product(turns, keys):
            if key in self.steering[me]:
                heading = board.headings[me] if board.turn else None
                turns[me].enqueue(self.steering[me][key], heading, may_turn_back=False)

    def _figures(self, contest: Contest, board: Board) -> dict[str, object]:
        figures = _figures(board, contest.names) | {"Turn": board.turn}
        if self.wins is not None:
            figures["Wins"] = "-".join(map(str, self.wins))
        return figures


def _figures(board: Board, names: Sequence[str]) -> dict[str, object]:
    figures: dict[str, object] = {"Length, health": ""}
    for me, name in enumerate(names):
        state = f"{len(board.snakes[me])}, {board.health[me]}" if me in board.alive else "out"
        figures[f"{letter_of(me)} {printable(name).replace(chr(10), ' ')[-12:]}"] = state
    return figures


def _end_of(contest: Contest, me: int) -> str:
    end = f"{letter_of(me)} {cause_in_words(contest.game.board(), me)}"
    return f"{end}, with no safe move" if contest.trapped[me] else end
