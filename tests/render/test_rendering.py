import io
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from PIL import Image
from support import OBS_TYPES, ONE_MOVE_FROM_A_WIN, RIGHT, UP, python, started

from snake_env.render import palette
from snake_env.render.pen import draw


@pytest.mark.parametrize("mode", ["rgb_array", "ansi"])
def test_the_picture_is_the_same_for_every_observation_type(mode):
    frames = [started(render_mode=mode, obs_type=obs_type).render() for obs_type in OBS_TYPES]
    assert all(np.array_equal(frame, frames[0]) for frame in frames)


def test_text():
    assert started(level="#.F\n>@.", render_mode="ansi").render() == "#####\n##.F#\n#>@.#\n#####\n"
    arcade = started(preset="arcade", level="..F\n>@.", render_mode="ansi")
    assert arcade.render() == "--------\n|    ★ |\n|■ ■   |\n--------\n"


def test_a_board_shows_in_a_notebook_and_changes_each_step():
    env, pictures = started(), set()
    for action in (UP, UP, RIGHT, UP, RIGHT):
        env.step([action])
        pictures.add(Image.open(io.BytesIO(env.board._repr_png_())).tobytes())
    assert len(pictures) == 5


@pytest.mark.parametrize("mode", ["rgb_array", "ansi", "human"])
def test_a_full_board_renders(mode, hidden_window):
    env = started(width=4, height=4, render_mode=mode, **ONE_MOVE_FROM_A_WIN)
    assert env.step(UP)[4]["is_success"]
    assert (env.render() is None) == (mode == "human")
    env.close()


def colour_at(picture, x, y):
    return picture.getpixel((round(13 + (x + 0.5) * 40), round(13 + (y + 0.5) * 40)))


def test_the_body_is_joined_in_order_and_the_head_shows_its_heading():
    snake = [[3, 1], [2, 1], [1, 1], [1, 2], [2, 2], [3, 2], [4, 2], [5, 2]]
    picture = draw(started(snake=snake, food=[[8, 8]]).board, 440)
    lightness = [sum(colour_at(picture, x, y)) for x, y in snake[:-1]]
    assert lightness == sorted(set(lightness), reverse=True)
    floors = (palette.FLOOR, palette.FLOOR_ALTERNATE)
    assert colour_at(picture, 1, 1.5) not in floors
    assert colour_at(picture, 2, 1.5) in floors
    assert colour_at(picture, 8, 8) == palette.FOOD
    assert colour_at(picture, 3.5, 1) == palette.TONGUE


def test_the_snake_slides_between_cells_and_across_a_wrapped_edge():
    env = started(snake=[[9, 1], [8, 1]], food=[[8, 8]], wrap=True)
    before = env.board
    env.step(RIGHT)
    halfway = draw(env.board, 440, before, 0.5)
    assert colour_at(halfway, 9.3, 1) == colour_at(halfway, -0.3, 1) == palette.HEAD


@pytest.mark.parametrize("size", [(2, 2), (5, 99), (200, 200), (1024, 2)])
def test_any_board_gives_a_picture_that_video_takes(size):
    frame = started(width=size[0], height=size[1], render_mode="rgb_array").render()
    assert frame.shape[0] % 2 == frame.shape[1] % 2 == 0
    assert (frame == palette.FOOD).all(axis=-1).any()


def test_record_video():
    pytest.importorskip("moviepy")
    env = gym.wrappers.RecordVideo(gym.make("Snake-v0", render_mode="rgb_array"), "videos")
    env.reset(seed=0)
    env.step(UP)
    env.close()
    assert next(Path("videos").glob("*.mp4")).stat().st_size > 1000


def test_without_pygame_only_human_fails_and_says_why():
    output = python("""
import sys; sys.modules["pygame"] = None
import gymnasium as gym
for mode in ("rgb_array", "ansi", "human"):
    env = gym.make("snake_env:Snake-v0", render_mode=mode)
    try:
        env.reset(), print(type(env.render()).__name__)
    except ImportError as error:
        print(error)
""")
    assert output.splitlines()[:2] == ["ndarray", "str"]
    assert "pip install pygame-ce" in output


def test_human_warns_once_when_there_is_no_display():
    with pytest.warns(UserWarning, match="no display") as warned:
        started(render_mode="human").step(UP)
    assert len(warned) == 1


@pytest.mark.filterwarnings("ignore:.*render_mode")
def test_an_unknown_mode_is_refused():
    with pytest.raises(ValueError, match="Did you mean 'rgb_array'"):
        gym.make("Snake-v0", render_mode="rgbarray")


def test_the_users_own_loop_gets_its_events_and_a_closed_window_stays_closed(hidden_window):
    import pygame

    env = started(render_mode="human")
    for key in (pygame.K_w, pygame.K_a):
        pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=key))
    env.step(UP)
    env.step(UP)
    assert [event.key for event in pygame.event.get(pygame.KEYDOWN)] == [pygame.K_w, pygame.K_a]
    pygame.event.post(pygame.event.Event(pygame.QUIT))
    env.step(UP)
    env.step(UP)
    assert pygame.event.get(pygame.QUIT)
    assert pygame.display.get_surface() is None
    assert env.board.snake[0].tolist() == [5, 1]


def test_events_that_nobody_reads_do_not_pile_up(hidden_window):
    import pygame

    env = started(render_mode="human")
    for _ in range(5000):
        pygame.event.post(pygame.event.Event(pygame.USEREVENT))
    env.step(UP)
    assert 0 < len(pygame.event.get()) < 500
    env.close()


def test_closing_one_env_leaves_another_drawing(hidden_window):
    import pygame

    first, second = started(render_mode="human"), started(render_mode="human")
    first.close()
    first.close()
    before = pygame.surfarray.array3d(pygame.display.get_surface())
    second.step(UP)
    assert (pygame.surfarray.array3d(pygame.display.get_surface()) != before).any()
    second.close()


def test_gymnasiums_own_play_steers_the_snake(hidden_window):
    import pygame
    from gymnasium.utils.play import play

    env, heads = gym.make("Snake-v0", render_mode="rgb_array", action_type="relative"), []

    def after_step(*_):
        heads.append(env.unwrapped.board.snake[0].tolist())
        pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=pygame.K_a))
        if len(heads) == 2:
            pygame.event.post(pygame.event.Event(pygame.QUIT))

    play(env, fps=100, callback=after_step)
    assert heads == [[6, 5], [6, 4]]


@pytest.mark.parametrize(
    ("place", "typed", "name"),
    [
        *[("W", "z", "w"), ("A", "q", "a"), ("Z", "w", "other"), ("Q", "a", "other")],  # AZERTY
        *[("W", "\u0446", "w"), ("Q", "\u0439", "escape"), ("H", "\u0440", "h")],  # Cyrillic
        *[("R", "p", "space"), ("J", "h", "h"), ("H", "d", "other")],  # Dvorak
    ],
)
def test_wasd_goes_by_the_keys_place(hidden_window, place, typed, name):
    import pygame

    env = started()
    window = env.display.window
    window.driven = True
    window.show(env.board, None, 0)
    scancode = getattr(pygame, f"KSCAN_{place}")
    pygame.event.post(
        pygame.event.Event(pygame.KEYDOWN, key=ord(typed), unicode=typed, scancode=scancode)
    )
    assert window.show(env.board, None, 0) == [name]
    env.close()


def test_human_mode_animates_in_a_notebook():
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    first = "import gymnasium as gym; env = gym.make('snake_env:Snake-v0', render_mode='human');"
    cells = [first + "_ = env.reset(seed=0)", "_ = env.reset(seed=0), env.step(0), env.step(0)"]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    (start,), (later,) = (cell.outputs for cell in nbclient.execute(notebook).cells)
    assert start.data["image/png"] != later.data["image/png"]


def test_many_foods_look_as_few_do(monkeypatch):
    board = started(width=25, height=25, num_food=400).board
    many = np.array(draw(board), int)
    monkeypatch.setattr("snake_env.render.pen._MANY_FOODS", 1000)
    assert (np.abs(np.array(draw(board)) - many).max(axis=2) > 0).mean() < 0.001
