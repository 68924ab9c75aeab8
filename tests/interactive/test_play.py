"""The game loop for people, on a screen that types from a script."""

import json
import multiprocessing
import shutil
from contextlib import nullcontext
from pathlib import Path

import gymnasium as gym
import pytest
from support import DATA, cli

import snake_env
from snake_env.interactive import arena, menu, playing, spectator
from snake_env.interactive.scores import BestScore
from snake_env.rules import make_rules
from snake_env.rules.level import level_names

CORRIDOR = "..........\n>>@FF.....\n.........."


class ScriptedScreen:
    def __init__(self, script):
        self.script, self.shown = iter(script), []

    def show(self, board, panel, seconds):
        self.shown.append((board, panel, seconds))
        return next(self.script, "escape").split()

    def heads(self):
        return [board.snake[0].tolist() for board, _, _ in self.shown]


@pytest.fixture
def typing(monkeypatch):
    """Each string holds the keys pressed during one frame."""

    def prepare(*script):
        screen = ScriptedScreen(script)
        for module in (arena, menu, playing, spectator):
            monkeypatch.setattr(module, "open_screen", lambda *_, **__: nullcontext(screen))
        return screen

    return prepare


def play(**options):
    snake_env.play(gym.make("Snake-v0", **options), seed=0)


@pytest.mark.parametrize("options", [{}, {"reverse": "fatal"}, {"action_type": "relative"}])
@pytest.mark.parametrize(
    ("keys", "heads"),
    [
        ("up left", [[6, 4], [5, 4], [4, 4]]),
        ("w a s", [[6, 4], [5, 4], [5, 5]]),
        ("up down", [[6, 4], [6, 3], [6, 2]]),
        ("left up", [[6, 4], [6, 3], [6, 2]]),
        ("right right right up", [[6, 4], [6, 3], [6, 2]]),
    ],
)
def test_quick_presses_turn_once_a_tick_and_never_kill(typing, options, keys, heads):
    screen = typing("x", keys, "", "")
    play(level="F" + "\n".join(["." * 9] + ["." * 10] * 9), **options)
    assert screen.heads() == [[5, 5], [6, 5], *heads]


def test_a_lone_reversal_is_fatal_where_the_rules_say_so_but_not_as_the_first_key(typing):
    screen = typing("left", "left", "")
    play(preset="classic")
    assert screen.heads()[1] == [15, 9]
    assert screen.shown[-1][1].headline == "You hit yourself."


def test_waiting_pausing_dying_and_starting_clean(typing):
    screen = typing("d", "space", "up", "space", "up", "", "left", "x")
    play(level=CORRIDOR)
    frames = [
        (panel.headline, panel.figures["Points"], seconds) for _, panel, seconds in screen.shown
    ]
    assert frames == [
        ("Ready", 0, None),
        ("", 10, 0.14),
        ("Paused", 10, None),
        ("Paused", 10, None),
        ("", 20, 0.14),
        ("", 20, 0.14),
        ("", 20, 0.4),
        ("You hit a wall.", 20, None),
        ("Ready", 0, None),
    ]
    assert screen.shown[-1][1].figures == {
        "Points": 0,
        "Best points": 20,
        "Points a food": 10,
        "Moves a second": "7.1",
        "Length": 3,
    }


def test_at_most_three_presses_wait_in_line(typing):
    screen = typing("k h j l " * 3, *[""] * 4)
    play(level="F" + "\n".join(["." * 9] + ["." * 10] * 9))
    assert screen.heads() == [[5, 5], [5, 4], [4, 4], [4, 5], [4, 6], [4, 7]]


def test_losing_the_focus_pauses(typing):
    screen = typing("d", "unfocused")
    play(level=CORRIDOR)
    assert screen.shown[-1][1].headline == "Paused"


def test_a_snake_with_no_way_out_is_told_since_when(typing):
    screen = typing("d", *[""] * 5)
    play(level="F...###\n.>@....\n....###")
    assert screen.shown[-1][1].headline == "Trapped since move 2."


@pytest.mark.parametrize(
    ("speed", "points"), [(1, 1), (4, 2), (5, 6), (6.5, 8), (7, 10), (10, 12), (50, 14)]
)
def test_a_speed_earns_no_more_than_the_keys_would(typing, speed, points):
    screen = typing("d")
    snake_env.play(gym.make("Snake-v0", level=CORRIDOR), speed=speed)
    assert (screen.shown[-1][1].figures["Points"], screen.shown[-1][2]) == (
        points,
        pytest.approx(1 / speed),
    )


def test_the_pace_lasts_from_game_to_game(typing):
    screen = typing("+ up", "", "", "x", "d")
    play(level=CORRIDOR)
    assert screen.shown[-1][2] == 0.11


def test_the_menu_picks_a_game_a_level_and_a_speed(typing):
    BestScore(make_rules(preset="classic", level="rooms")).offer(70)
    screen = typing(
        "right", "down left", "down left left", "down down", "enter", "x", "up enter", "x"
    )
    assert cli("play").exit_code == 0
    panels = [panel for _, panel, _ in screen.shown]
    assert list(panels[3].figures.values()) == ["classic", "rooms", "10 / s", "none", 70]
    assert panels[5].figures["classic rooms"] == 70
    board, panel, _ = screen.shown[7]
    assert (board.rules.preset, panel.headline, panel.figures["Moves a second"]) == (
        "classic",
        "Ready",
        "10",
    )


def test_the_menu_picks_an_opponent_and_flags_skip_it(typing):
    screen = typing("up up right right right enter")
    cli("play")
    assert "B space" in screen.shown[-1][1].figures
    screen = typing()
    cli("play", "--seed", 2)
    assert screen.shown[0][1].headline == "Ready"
    assert "No such option" in cli("play", "--reward-food", 2).stderr


def test_every_game_of_the_menu_can_be_made(typing):
    screen = typing(*["right", "down", *["right"] * (1 + len(level_names())), "up"] * 5)
    assert cli("play").exit_code == 0
    assert len({board.rules for board, _, _ in screen.shown}) == 5 * (1 + len(level_names()))


def test_a_win_says_so(typing):
    screen = typing("down", "")
    play(level=">@\n^F")
    assert screen.shown[-1][1].headline == "You win!"


@pytest.mark.parametrize(
    ("preset", "keys", "tick", "points"),
    [
        (None, "f3", 0.11, 12),
        ("classic", "+ + +", 0.07, 12),
        (None, "f4 - - - - -", 0.26, 2),
        ("speed", "+ + + + + +", 0.08, 18),
        ("speed", "f3 f4", 0.2, 10),
    ],
)
def test_pace_changes_points_and_not_rewards(typing, preset, keys, tick, points):
    screen = typing(keys, "d")
    env = gym.wrappers.TransformReward(
        gym.make("Snake-v0", level=CORRIDOR, preset=preset), (rewards := []).append
    )
    snake_env.play(env)
    _, panel, seconds = screen.shown[-1]
    assert (seconds, panel.figures["Points"], rewards) == (tick, points, [1])


def test_a_person_never_starves_and_the_env_keeps_its_limit(typing):
    screen = typing("d", *[""] * 30)
    env = gym.make("Snake-v0", level="F...\n.>@.", wrap=True, starve_after=2)
    snake_env.play(env, record="game.json")
    assert screen.shown[-1][0].hunger == 31
    assert snake_env.Replay.load("game.json").result["steps"] == 31
    env.reset()
    assert [env.step(1)[3] for _ in range(2)] == [False, True]


def test_recordings_never_overwrite(typing):
    Path("g-2.json").write_text("precious")
    typing("up", "", "", "x", "down", "", "")
    snake_env.play(gym.make("Snake-v0", level=CORRIDOR), record="g.json")
    assert [snake_env.Replay.load(name).moves for name in ("g.json", "g-3.json")] == ["UU", "DD"]


def test_browsing_a_replay(typing):
    screen = typing("", "space", "right right", "left", "end", "space", "+", "home")
    spectator.show_replay(snake_env.Replay({}, {"seed": 0}, "RRUUL"))
    steps = [panel.figures["Step"] for _, panel, _ in screen.shown]
    assert steps == [f"{step}/5" for step in (0, 1, 1, 3, 2, 5, 0, 1, 0)]
    assert [seconds for *_, seconds in screen.shown][-3:] == pytest.approx([0.14, 0.07, None])


def test_watching_pauses_speeds_up_and_goes_on_to_the_next_seed(typing):
    screen = typing("space", "space", "+ + + + + + + + +", "", "x")
    result = cli("watch", "greedy", "--seed", 7, "--speed", 20)
    assert [panel.figures["Steps"] for _, panel, _ in screen.shown][:3] == [1, 1, 2]
    assert screen.shown[4][0].ending
    assert "greedy, seed 8" in result.stdout


def test_turns_from_a_pipe():
    result = cli("play", "--preset", "turns", "--seed", 0, input=b"\xef\xbb\xbfd S\r\nx w dddd")
    assert result.stdout.count("*" * 12) == 2 * 3
    assert result.stdout.endswith("Game Over!!\n")
    result = cli("play", "--preset", "turns", input="ds")
    assert (result.exit_code, result.stdout.count("H"), "Game Over" in result.stdout) == (
        0,
        3,
        False,
    )
    result = cli("play", "--preset", "turns", "--size", 2, "--seed", 0, input="wasd" * 9)
    assert "You win!" in result.stdout


def test_playing_needs_a_screen():
    result = cli("play")
    assert (result.exit_code, "needs a display or a terminal" in result.stderr) == (1, True)


def scores_file():
    Path("user-data").mkdir(exist_ok=True)
    return Path("user-data", "scores.json")


def test_best_scores_are_kept_for_each_set_of_rules():
    shutil.copy(DATA / "scores-v1.json", scores_file())
    BestScore(make_rules(wrap=True)).offer(50)
    BestScore(make_rules()).offer(10)
    sets = [{}, {"obs_type": "cells"}, {"wrap": True}, {"level": "maze"}, {"preset": "classic"}]
    assert [BestScore(make_rules(**options)).points for options in sets] == [120, 120, 50, 70, 0]


@pytest.mark.parametrize(
    "content",
    [b"", b"\xff\x00", b"[]", b'{"format": "snake-env scores", "version": 1, "best": {"a": "b"}}'],
)
def test_a_damaged_scores_file_is_set_aside(content):
    scores_file().write_bytes(content)
    Path("corridor.txt").write_text(CORRIDOR)
    result = cli("play", "--preset", "turns", "--level", "corridor.txt", input="d")
    assert "set aside as scores.damaged" in result.stderr
    assert Path("user-data", "scores.damaged").read_bytes() == content
    assert list(json.loads(scores_file().read_text())["best"].values()) == [10]


def test_the_menu_tells_of_a_damaged_scores_file(typing):
    scores_file().write_text("{")
    typing()
    assert "set aside" in cli("play").stderr


def test_a_newer_scores_file_is_left_alone():
    scores_file().write_text(newer := '{"format": "snake-env scores", "version": 2}')
    best = BestScore(make_rules())
    best.offer(10)
    assert (scores_file().read_text(), best.points) == (newer, 10)
    assert ["upgrade" in note for note in best.notes] == [True]


def keep_scoring(width):
    best = BestScore(make_rules(width=width))
    for points in range(1, 31):
        best.offer(points)


def test_games_at_once_lose_no_score():
    with multiprocessing.get_context("spawn").Pool(3) as pool:
        pool.map(keep_scoring, range(4, 10), 1)
    assert list(json.loads(scores_file().read_text())["best"].values()) == [30] * 6
