"""The real window under Xvfb, and the real terminal through a pty."""

import os
import re
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import ImageGrab
from support import COMMAND, wait_for

import snake_env
from snake_env.render import palette

pexpect = pytest.importorskip("pexpect")
pyte = pytest.importorskip("pyte")
termios = pytest.importorskip("termios")

# With no seed, a food could lie just where a test looks.
PLAY = [*COMMAND, "play", "--seed", "0"]
WATCH = [*COMMAND, "watch", "--seed", "0"]


class Window:
    def __init__(self, display, *command):
        self.env = os.environ | {"DISPLAY": display}
        self.process = subprocess.Popen(command, env=self.env, stdout=subprocess.PIPE)
        wait_for(lambda: len(self.where(palette.FOOD)))  # SDL tries out other windows first
        self.id = wait_for(lambda: self.xdotool("search", "--onlyvisible", "--class", "."))
        self.xdotool("windowfocus", "--sync", self.id)

    def xdotool(self, *arguments):
        done = subprocess.run(["xdotool", *arguments], env=self.env, capture_output=True, text=True)
        return done.stdout.strip()

    def where(self, colour):
        screen = np.array(ImageGrab.grab(xdisplay=self.env["DISPLAY"]))
        return np.argwhere((np.abs(screen - np.int16(colour)) < 4).all(axis=-1))

    def quit(self):
        self.xdotool("key", "Escape")
        output = self.process.communicate(timeout=30)[0].decode()
        assert self.process.returncode == 0
        return output


@pytest.fixture
def window(x_server):
    opened = []
    yield lambda *arguments: opened.append(Window(x_server, *arguments)) or opened[-1]
    for each in opened:
        each.process.kill()
        each.process.communicate()
        wait_for(lambda each=each: not len(each.where(palette.FOOD)))


def test_keys_steer_in_the_window(window):
    game = window(*PLAY, "--record", "g.json")
    head = game.where(palette.HEAD)
    time.sleep(0.4)
    assert np.array_equal(game.where(palette.HEAD), head)
    game.xdotool("key", "--delay", "0", "F4", "F4", "F4", "F4", "Up", "A", "s")
    wait_for(Path("g.json").exists)
    game.quit()
    assert snake_env.Replay.load("g.json").moves == "ULDDDDDD"


@pytest.mark.parametrize("size", ["5", "50", "1000x700"])
def test_the_window_fits_the_screen_and_follows_a_resize(window, size):
    game = window(*PLAY, "--size", size, "--num-food", "20" if size == "5" else "2000")
    width, height = map(
        int, re.findall(r"(\d+)x(\d+)", game.xdotool("getwindowgeometry", game.id))[0]
    )
    assert 400 <= width <= 1024
    assert 400 <= height <= 768
    game.xdotool("windowsize", game.id, "500", "300")
    wait_for(lambda: len(text := game.where(palette.TEXT)) and np.ptp(text[:, 1]) < 500)
    game.quit()


def test_watching_in_the_window(window):
    assert "planner, seed 3" in window(*COMMAND, "watch", "--seed", "3").quit()


class Terminal:
    def __init__(self, command, size=(30, 100), **variables):
        self.screen, self.raw = pyte.Screen(size[1], size[0]), b""
        self.stream = pyte.ByteStream(self.screen)
        env = os.environ | {"TERM": "xterm-256color", "LANG": "C.UTF-8"} | variables
        self.child = pexpect.spawn(command[0], command[1:], env=env, dimensions=size)
        self.child.delaybeforesend = None

    def text(self):
        try:
            data = self.child.read_nonblocking(1 << 16, 0.05)
        except (pexpect.TIMEOUT, pexpect.EOF):
            data = b""
        self.raw += data
        self.stream.feed(data)
        return "\n".join(self.screen.display)

    def wait_for(self, words):
        return wait_for(lambda: words in (text := self.text()) and text)

    def finish(self):
        wait_for(lambda: self.text() and not self.child.isalive())
        self.text()
        flags = termios.tcgetattr(self.child.child_fd)[3]
        assert flags & termios.ECHO
        assert flags & termios.ICANON
        assert self.raw.count(b"\x1b[?1049h") == self.raw.count(b"\x1b[?1049l")
        assert not self.screen.cursor.hidden
        return self.child.exitstatus


def test_keys_steer_in_the_terminal_without_flicker():
    game = Terminal([*PLAY, "--record", "g.json"])
    assert "╺━━━▶" in game.wait_for("Press a key")
    game.child.send("\x1b[AAs")
    game.wait_for("You hit a wall.")
    game.child.send("x")
    game.wait_for("Ready")
    game.child.send("\x1bOR")  # F3
    game.wait_for("12")
    game.child.send("\x1b")
    assert game.finish() == 0
    assert snake_env.Replay.load("g.json").moves == "ULDDDDDD"
    assert game.raw.count(b"\x1b[2J") == 1
    assert b"\x1b[38;" in game.raw


def test_wasd_steer_on_a_cyrillic_layout():
    game = Terminal([*PLAY, "--record", "g.json"])
    game.wait_for("Press a key")
    game.child.send("цФы")
    game.wait_for("You hit a wall.")
    game.child.send("й")
    assert game.finish() == 0
    assert snake_env.Replay.load("g.json").moves == "ULDDDDDD"


def test_ascii_and_no_colour():
    game = Terminal([*PLAY, "--preset", "arcade"], LC_ALL="C", NO_COLOR="1")
    assert "@ o o" in game.wait_for("Press a key")
    game.child.send("\x1b")
    assert game.finish() == 0
    assert game.raw.isascii()
    assert not re.search(rb"\x1b\[[39]\d[;m]", game.raw)


def test_a_terminal_that_is_too_small_says_so_and_waits():
    game = Terminal([*PLAY, "--wrap"], size=(8, 40))
    game.wait_for("too small")
    game.child.setwinsize(30, 100)
    game.screen.resize(30, 100)
    game.wait_for("Ready")
    game.child.send("d")
    wait_for(lambda: "Ready" not in game.text())
    game.child.setwinsize(8, 40)
    game.wait_for("too small")
    game.child.setwinsize(30, 100)
    game.wait_for("Paused")
    game.child.send("\x1b")
    assert game.finish() == 0


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_the_terminal_is_restored_after_a_signal(stop):
    game = Terminal([*WATCH, "greedy", "--speed", "2", "--record", "g.json"])
    game.wait_for("Steps")
    game.child.kill(stop)
    assert game.finish() != 0
    assert b"Traceback" not in game.raw
    assert snake_env.Replay.load("g.json").moves


def test_the_terminal_is_restored_after_a_crash():
    env = "gym.wrappers.TransformReward(gym.make('Snake-v0'), lambda reward: 1 / 0)"
    code = f"import gymnasium as gym, snake_env; snake_env.play({env}, terminal=True, seed=0)"
    game = Terminal([sys.executable, "-c", code])
    game.wait_for("Ready")
    game.child.send("d")
    assert game.finish() == 1
    assert b"ZeroDivisionError" in game.raw.split(b"\x1b[?1049l")[1]


def test_a_players_prints_wait_until_the_terminal_is_given_back():
    Path("chatty.py").write_text(
        "class Chatty:\n def act(self, board):\n  print('at', *board.snake[0]); return 1"
    )
    game = Terminal([*WATCH, "chatty.py:Chatty"])
    assert "at 9 5" not in game.wait_for("Hit a wall")
    game.child.send("\x1b")
    assert game.finish() == 0
    assert b"at 8 5\r\nat 9 5\r\n" in game.raw.split(b"\x1b[?1049l")[1]


def test_turns_moves_once_for_each_key_typed():
    game = Terminal([*PLAY, "--preset", "turns"])
    game.wait_for("*XXXXH")
    game.child.send("d")
    game.wait_for("* XXXXH")
    game.child.send("W")
    game.wait_for("Game Over!!")
    assert game.finish() == 0


def test_two_people_duel_in_the_terminal():
    game = Terminal([*PLAY, "--against", "human", "--record", "g.json"])
    assert "B arrows" in game.wait_for("Ready")
    game.child.send("s\x1b[Da")  # A goes down and then left, while B goes left
    game.wait_for("Any key")
    game.child.send("\x1b")
    assert game.finish() == 0
    moves = snake_env.arena.Replay.load("g.json").moves
    assert moves == ["D".ljust(len(moves[0]), "L"), "L" * len(moves[0])]


def test_a_match_is_shown_and_counted_in_the_terminal():
    game = Terminal([*COMMAND, "match", "space", "random", "--terminal", "--speed", "200"])
    game.wait_for("Any key")
    game.child.send("\x1b")
    assert game.finish() == 0
    assert re.search(rb"space +1 +1: 100", game.raw)


def test_a_person_duels_a_player_in_the_window(window):
    game = window(*PLAY, "--against", "space", "--record", "g.json")
    game.xdotool("key", "Left")
    wait_for(Path("g.json").exists)
    game.quit()
    replay = snake_env.arena.Replay.load("g.json")
    assert (set(replay.moves[0]), replay.result["winner"]) == ({"L"}, 1)


def test_the_window_pauses_when_it_loses_focus_and_q_quits(window):
    game = window(*PLAY, "--wrap")
    start = game.where(palette.HEAD)
    game.xdotool("key", "k")
    wait_for(lambda: not np.array_equal(game.where(palette.HEAD), start))
    root = game.xdotool("search", "--maxdepth", "0", "")
    game.xdotool("windowfocus", "--sync", root)

    def stands_still():
        head = game.where(palette.HEAD)
        time.sleep(0.4)
        return np.array_equal(game.where(palette.HEAD), head)

    wait_for(stands_still)
    game.xdotool("windowfocus", "--sync", game.id)
    game.xdotool("key", "q")
    assert game.process.wait(30) == 0


def test_ctrl_z_gives_the_shell_back_and_fg_finds_the_game_paused():
    shell = Terminal(["bash", "--norc", "-i"], PS1="ready> ", HISTFILE="history")
    shell.wait_for("ready>")
    shell.child.sendline(f"{shlex.join(PLAY)} --wrap --record g.json")
    shell.wait_for("Ready")
    shell.child.send("w")
    wait_for(lambda: "Ready" not in shell.text())
    shell.child.send("\x1a")
    wait_for(lambda: shell.text() and b"Stopped" in shell.raw)
    assert not shell.screen.cursor.hidden and b"\x1b[?1049l" in shell.raw
    shell.child.sendline("fg")
    shell.wait_for("Paused")
    shell.child.send("pa")
    wait_for(lambda: "◀" in shell.text())
    shell.child.send("q")
    wait_for(lambda: shell.text() and b"Saved g.json" in shell.raw)
    shell.child.close(force=True)


@pytest.mark.parametrize(("preset", "variables"), [("arcade", {}), ("speed", {"NO_COLOR": "1"})])
def test_large_presets_fit_80_by_24_in_half_blocks(preset, variables):
    game = Terminal([*PLAY, "--preset", preset], size=(24, 80), **variables)
    assert "▀" * 25 in game.wait_for("Ready")
    inks = {cell.fg for row in game.screen.buffer.values() for cell in row.values()}
    assert (len(inks) == 1) == bool(re.search("▄6|▀9", game.text())) == bool(variables)
    game.child.send("q")
    assert game.finish() == 0
