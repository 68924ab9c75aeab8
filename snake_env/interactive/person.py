"""A person plays."""

import sys
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import gymnasium as gym

from snake_env import files
from snake_env.env import never_starving, unwrap
from snake_env.interactive.scores import BestScore
from snake_env.interactive.stage import (
    FASTER_KEYS,
    HEADLINES,
    SLOWER_KEYS,
    Recordings,
    level_figure,
    open_screen,
    stopping_gently,
)
from snake_env.recording import RecordReplays
from snake_env.render.screen import HIDDEN, QUIT, Panel, Screen
from snake_env.render.terminal import has_terminal, open_terminal
from snake_env.rules import Board, Ending
from snake_env.rules.geometry import DOWN, LEFT, RIGHT, UP
from snake_env.rules.ruleset import action_toward, preset_of

ARROWS = {"up": UP, "right": RIGHT, "down": DOWN, "left": LEFT}
WASD = {"w": UP, "d": RIGHT, "s": DOWN, "a": LEFT}
_DIRECTIONS = ARROWS | WASD
_KEYS = {"Arrows, WASD": "steer", "Space": "pause", "F3 or +": "faster", "F4 or -": "slower"}
_KEYS["Esc"] = "quit"
_END_OF_TYPING = (QUIT, "\x04")
FREEZE_SECONDS = 0.4  # a last desperate key must not skip the end screen


def play(
    env: gym.Env | None = None,
    *,
    terminal: bool = False,
    seed: int | None = None,
    record: files.PathLike | None = None,
) -> None:
    """Play `env` by keyboard until Esc: in a window, or in the terminal if there is no display.

    The snake does not starve meanwhile. `record` names a file for the replay.
    """
    env = gym.make("snake_env/Snake-v0") if env is None else env
    snake_env = unwrap(env)
    with stopping_gently(), never_starving(snake_env):
        session = _Session(RecordReplays(env), seed, Recordings(record))
        try:
            if preset_of(session.board.rules).tick_ms is None:
                session.play_by_turns()
                return
            with open_screen(snake_env.display, terminal) as screen:
                if screen is None:
                    raise ValueError(
                        "playing needs a display or a terminal; "
                        "only --preset turns reads moves from a pipe"
                    )
                session.play_on(screen)
        finally:
            for note in session.best.notes + session.recordings.notes:
                print(note, file=sys.stderr)


@dataclass
class Pace:
    tick_ms: int
    points: int = 10  # a food

    def press(self, key: str) -> None:
        if key in FASTER_KEYS and self.tick_ms > 80:
            self.tick_ms, self.points = self.tick_ms - 30, self.points + 2
        elif key in SLOWER_KEYS and self.points > 2:
            self.tick_ms, self.points = self.tick_ms + 30, self.points - 2


class Turns:
    """Presses wait in line and take effect one a tick."""

    def __init__(self) -> None:
        self._queue: deque[int] = deque()

    def __len__(self) -> int:
        return len(self._queue)

    def press(self, direction: int, board: Board, lone: bool) -> None:
        """Where reversing is fatal it takes a `lone` press: never a slip among quick ones."""
        cannot_turn_back = len(board.snake) > 1 or board.rules.action_type == "relative"
        means_it = lone and not self._queue and board.rules.reverse == "fatal"
        self.push(direction, board.heading, means_it or not cannot_turn_back)

    def push(self, direction: int, heading: int | None, may_turn_back: bool) -> None:
        """A snake that has not moved yet may have no `heading`."""
        last = self._queue[-1] if self._queue else heading
        if direction != last and (may_turn_back or direction ^ 2 != last):
            self._queue.append(direction)

    def pop(self, heading: int) -> int:
        return self._queue.popleft() if self._queue else heading


class _Session:
    """One person's games, one after another."""

    def __init__(self, env: RecordReplays, seed: int | None, recordings: Recordings) -> None:
        self.env, self.recordings = env, recordings
        self._notes: list[str] = []
        self._begin(seed)

    def play_on(self, screen: Screen) -> None:
        while True:
            with self._keeping_results():
                if not self._play_one(screen):
                    return
            hint = "Any key: a new game"
            if QUIT in screen.show(self.board, self._panel(), FREEZE_SECONDS):
                return
            if QUIT in screen.show(self.board, self._panel(self._verdict(), hint), None):
                return
            self._begin(None)

    def play_by_turns(self) -> None:
        print(self.board, end="", flush=True)
        with self._keeping_results(), _typed_keys() as keys:
            for key in keys:
                if key in _DIRECTIONS:
                    self._step(_DIRECTIONS[key])
                    if self.over:
                        break
                    print(self.board, end="", flush=True)
        if self.board.ending == Ending.WON:
            print(self.board, end="")
        if self.over:
            print(f"{self._verdict()} Score: {self.points}. Best: {self.best.points}.\nGame Over!!")

    def _play_one(self, screen: Screen) -> bool:
        """Return False if the person quits."""
        turns = Turns()
        hint = "Best scores: see the note on exit" if self.best.notes else "Press a key to start"
        keys = screen.show(self.board, self._panel("Ready", hint), None)
        started, paused = False, False
        while QUIT not in keys:
            steering = [key for key in keys if key in _DIRECTIONS]
            for key in keys:
                self.pace.press(key)
                if key == HIDDEN:
                    paused = True
                elif key == "space" and started:
                    paused = not paused
                if key in _DIRECTIONS and not paused:
                    turns.press(_DIRECTIONS[key], self.board, started and len(steering) == 1)
            if paused:
                keys = screen.show(self.board, self._panel("Paused", "Space: carry on"), None)
            elif not started and all(key in FASTER_KEYS + SLOWER_KEYS for key in keys):
                keys = screen.show(self.board, self._panel("Ready", hint), None)
            else:
                started = True
                self._step(turns.pop(self.board.heading))
                if self.over:
                    return True
                keys = screen.show(self.board, self._panel(), self.pace.tick_ms / 1000)
        return False

    def _begin(self, seed: int | None) -> None:
        self.env.reset(seed=seed)
        self.board = unwrap(self.env).board
        self.best = BestScore(self.board.rules, self._notes)  # each level has its own
        self.pace = Pace(preset_of(self.board.rules).tick_ms or 0)
        self.points, self.over = 0, False

    def _step(self, direction: int) -> None:
        before = self.board
        outcome = self.env.step(action_toward(before.rules, before.heading, direction))
        self.board, self.over = unwrap(self.env).board, outcome[2] or outcome[3]
        self.points += self.pace.points * (self.board.score - before.score)

    @contextmanager
    def _keeping_results(self) -> Iterator[None]:
        """Also for a game cut short by Esc or Ctrl-C."""
        try:
            yield
        finally:
            self.best.offer(self.points)
            self.recordings.add(self.env.replay)

    def _verdict(self) -> str:
        own_words = {Ending.WALL: "You hit a wall.", Ending.SELF: "You hit yourself."}
        own_words[Ending.WON] = "You win!"
        return own_words.get(self.board.ending, f"{HEADLINES[self.board.ending]}.")

    def _panel(self, headline: str = "", hint: str = "") -> Panel:
        figures: dict[str, object] = {
            "Score": self.points,
            "Points a food": self.pace.points,
            "Length": len(self.board.snake),
            "Best": max(self.best.points, self.points),
            **level_figure(self.board),
        }
        return Panel(figures, _KEYS, headline, hint)


@contextmanager
def _typed_keys() -> Iterator[Iterator[str]]:
    """Keys as they are typed, or characters as they are piped in."""
    if has_terminal():
        with open_terminal(full_screen=False) as terminal:

            def typed() -> Iterator[str]:
                while (key := terminal.read_key(None)) and key not in _END_OF_TYPING:
                    yield key

            yield typed()
    else:
        piped = iter(lambda: sys.stdin.buffer.read(1), b"")
        yield (byte.decode("latin-1").lower() for byte in piped)
