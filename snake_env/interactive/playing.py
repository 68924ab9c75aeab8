"""A person plays."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

import gymnasium as gym

from snake_env.base import checks, files
from snake_env.base.interrupts import stopping_gently
from snake_env.env import for_a_person, unwrap
from snake_env.interactive.controls import ARROWS, DIRECTIONS, WASD, KeyQueue, Pace
from snake_env.interactive.scores import BestScore
from snake_env.interactive.stage import (
    FASTER_KEYS,
    FREEZE_SECONDS,
    NO_SCREEN,
    PAUSED,
    SLOWER_KEYS,
    Quit,
    Recordings,
    level_figure,
    open_screen,
    show,
    shown_speed,
)
from snake_env.render.screen import HIDDEN, QUIT, UNFOCUSED, Panel, Screen
from snake_env.render.terminal import has_terminal, open_terminal
from snake_env.replay import compile_a_game
from snake_env.replay.last_chance import HEADLINES, explain_recording
from snake_env.replay.recording import RecordReplays
from snake_env.rules import Ending
from snake_env.rules.ruleset import action_toward, preset_of

SLOWEST, FASTEST = 0.5, 50  # moves a second
_KEYS = {"Arrows, WASD": "steer", "Space, P": "pause", "F3 or +": "faster", "F4 or -": "slower"}
_KEYS["Esc, Q"] = "quit"
_KEYS_BY_TURNS = ARROWS | WASD
_END_OF_TYPING = (QUIT, "\x04")
_VERDICTS = {
    Ending.WALL: "You hit a wall.",
    Ending.SELF: "You hit yourself.",
    Ending.WON: "You win!",
}


def play(
    env: gym.Env | None = None,
    *,
    terminal: bool = False,
    seed: int | None = None,
    record: files.PathLike | None = None,
    speed: float | None = None,
) -> None:
    """Play `env` by keyboard until Esc: in a window, or in the terminal if there is no display.

    The snake does not starve meanwhile. `record` names a file for the replay, and `speed` is in
    moves a second.
    """
    env = gym.make("snake_env/Snake-v0") if env is None else env
    snake_env = unwrap(env)
    tick_ms = preset_of(snake_env.rules).tick_ms
    if speed is not None and tick_ms is None:
        raise ValueError("the game `turns` makes one move a key, so it has no speed")
    pace = Pace(tick_ms or 0, checked_speed(speed))
    with stopping_gently(), for_a_person(snake_env), Recordings(record) as recordings:
        session = _Session(RecordReplays(env), seed, recordings, pace)
        if tick_ms is None:
            session.play_by_turns()
            return
        compile_a_game(snake_env.rules)
        with suppress(Quit), open_screen(terminal, NO_SCREEN, snake_env.display) as screen:
            session.play_on(screen)


def checked_speed(speed: float | None) -> float | None:
    if speed is not None and not SLOWEST <= checks.real_number("speed", speed) <= FASTEST:
        raise ValueError(f"speed must be from {SLOWEST} to {FASTEST} moves a second, not {speed}")
    return speed


class _Session:
    """One person's games, one after another."""

    def __init__(
        self, env: RecordReplays, seed: int | None, recordings: Recordings, pace: Pace
    ) -> None:
        self.env = env
        self.recordings = recordings
        self.pace = pace
        self._begin(seed)

    def play_on(self, screen: Screen) -> None:
        while True:
            with self._keeping_results():
                self._play_one(screen)
            verdict = self._verdict()
            show(screen, self.board, self._panel(), FREEZE_SECONDS)  # which drops keys
            show(screen, self.board, self._panel(verdict, "Any key: a new game"), None)
            self._begin(None)

    def play_by_turns(self) -> None:
        print(self.board, end="", flush=True)
        with self._keeping_results(), _typed_keys() as keys:
            for key in keys:
                if key in _KEYS_BY_TURNS:
                    self._step(_KEYS_BY_TURNS[key])
                    if self.over:
                        break
                    print(self.board, end="", flush=True)
        if self.board.ending == Ending.WON:
            print(self.board, end="")
        if self.over:
            print(
                f"{self._verdict()} Points: {self.points}. Best: {self.best.points}.\nGame Over!!"
            )

    def _play_one(self, screen: Screen) -> None:
        turns = KeyQueue()
        hint = "See the note on exit" if self.best.has_trouble else "Press a key to start"
        keys = show(screen, self.board, self._panel("Ready", hint), None)
        started = False
        paused = False
        while True:
            steering = [key for key in keys if key in DIRECTIONS]
            for key in keys:
                self.pace.press(key)
                if key in (HIDDEN, UNFOCUSED):
                    paused = True
                elif key == "space" and started:
                    paused = not paused
                if key in DIRECTIONS and not paused:
                    turns.press(DIRECTIONS[key], self.board, started and len(steering) == 1)
            if paused:
                keys = show(screen, self.board, self._panel(*PAUSED), None)
            elif not started and all(key in FASTER_KEYS + SLOWER_KEYS for key in keys):
                keys = show(screen, self.board, self._panel("Ready", hint), None)
            else:
                started = True
                self._step(turns.pop(self.board.heading))
                if self.over:
                    return
                keys = show(screen, self.board, self._panel(), self.pace.tick_ms / 1000)

    def _begin(self, seed: int | None) -> None:
        self.env.reset(seed=seed)
        self.board = unwrap(self.env).board
        self.best = BestScore(self.board.rules, self.recordings.notes)  # each level has its own
        self.points = 0
        self.over = False

    def _step(self, direction: int) -> None:
        before = self.board
        outcome = self.env.step(action_toward(before.rules, before.heading, direction))
        self.board = unwrap(self.env).board
        self.over = outcome[2] or outcome[3]
        self.points += self.pace.points * (self.board.score - before.score)

    @contextmanager
    def _keeping_results(self) -> Iterator[None]:
        """Also for a game cut short by Esc or Ctrl-C."""
        try:
            yield
        finally:
            self.best.offer(self.points)
            self.recordings.add(partial(self.env.replay, "a person"))

    def _verdict(self) -> str:
        explanation = explain_recording(self.board, self.env.replay)
        if explanation.headline != HEADLINES[self.board.ending]:
            return f"{explanation.headline}."
        if not self.board.ending:
            return "Out of steps."
        return _VERDICTS.get(self.board.ending, f"{explanation.headline}.")

    def _panel(self, headline: str = "", hint: str = "") -> Panel:
        figures: dict[str, object] = {
            "Points": self.points,
            "Best points": max(self.best.points, self.points),
            "Points a food": self.pace.points,
            "Moves a second": shown_speed(1000 / self.pace.tick_ms),
            "Length": len(self.board.snake),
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
