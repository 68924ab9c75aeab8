"""The replay page and the report, in a real browser."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from support import cli, recorded

import snake_env
from snake_env import arena
from snake_env.engine import kernel
from snake_env.render import palette

playwright = pytest.importorskip("playwright.sync_api")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
QUIET += ["--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND"]
HOSTILE = "</script><img src=x onerror=alert(1)><!-- data -->"
SHOW = """step => {
    const viewer = window.viewers[0];
    viewer.go(step);
    const { bodies, food, hazards } = viewer.board;
    return [bodies.map((body) => [...body]), [...food], [...hazards], viewer.reach];
}"""
COLOUR_AT = """([x, y]) => {
    const { pen, cell, border } = window.viewers[0].painter;
    return [...pen.getImageData(border + (x + 0.5) * cell, border + (y + 0.5) * cell, 1, 1).data];
}"""


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("the page's tests need Chromium")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def visit(browser):
    """Open a file. Any error in it, or any request to elsewhere, fails the test."""
    troubles, pages = [], []

    def open_page(name, fragment="", ready="window.viewers", **how):
        pages.append(page := browser.new_page(**how))
        page.on("pageerror", troubles.append)
        page.on("dialog", troubles.append)
        page.on("console", lambda message: message.type == "error" and troubles.append(message))
        page.on("request", lambda sent: sent.url.startswith("http") and troubles.append(sent))
        page.goto(Path(name).resolve().as_uri() + fragment)
        while not page.evaluate(f"Boolean({ready})"):
            assert not troubles
            page.wait_for_timeout(20)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not troubles


def numbers(board, cells):
    return list(dict.fromkeys((cells @ (1, board.rules.width)).tolist()))


def within_reach(board):
    taken, found = set(numbers(board, board.snake)), numbers(board, board.snake[:1])
    for cell in found:
        for beside in set(board.terrain.neighbours[cell].tolist()) - {board.terrain.area}:
            if beside not in taken:
                taken.add(beside)
                found.append(beside)
    return set(found[1:])


@pytest.mark.parametrize(
    ("player", "options"),
    [
        ("greedy", {"level": "portals", "wrap": True, "num_food": 7}),
        ("greedy", {"levels": ["rooms", "5x4"]}),
        ("cycle", {"width": 4, "height": 4, "num_food": 3}),
    ],
)
def test_the_page_has_the_boards_that_python_gives(visit, player, options):
    replay = recorded(player, **options)
    replay.save_html("game.html")
    page = visit("game.html")
    for step in np.unique(np.linspace(0, len(replay) - 1, 40).astype(int)).tolist():
        (body,), food, _, reach = page.evaluate(SHOW, step)
        board = replay[step]
        assert (body, set(food)) == (numbers(board, board.snake), set(numbers(board, board.food)))
        assert set(reach) == within_reach(board)
    page.evaluate(SHOW, 0)
    for cell, colour in [(replay[0].snake[0], palette.HEAD), (replay[0].food[0], palette.FOOD)]:
        assert page.evaluate(COLOUR_AT, cell.tolist())[:3] == list(colour)


def test_an_arena_game_with_names_that_stay_text(visit):
    arena.match(["selfplay", "greedy", "space"], 1, ruleset="royale", shrink_every=5, save=".")
    game = arena.Replay.load("game-0.json")
    game = arena.Replay(game.options, game.start, game.moves, [HOSTILE, "b", "c"])
    game.save("game.json")
    assert cli("replay", "game.json", "--html", "game.html", "--player", "selfplay").exit_code == 0
    page = visit("game.html")
    assert HOSTILE in page.inner_text(".snakes") and not page.query_selector("img")
    assert "%" in page.inner_text(".probabilities")
    for step, board in enumerate(game):
        bodies, food, hazards, _ = page.evaluate(SHOW, step)
        assert bodies == [numbers(board, snake) for snake in board.snakes]
        assert [sorted(food), sorted(hazards)] == [
            numbers(board, board.food),
            numbers(board, board.hazards),
        ]


def place(page):
    return int(page.input_value(".scrubber"))


def test_keys_mouse_and_links(visit):
    replay = recorded("dqn", seed=3)
    replay.save_html("game.html", network := snake_env.baselines.load("dqn"))
    page, last = visit("game.html", "#move=12"), len(replay) - 1
    assert place(page) == 12
    shown = [f"{round(100 * chance)}%" for chance in network.chances(replay[12])]
    assert page.locator(".bar > :last-child").all_inner_texts() == shown
    for key, step in [("ArrowRight", 13), ("Shift+ArrowLeft", 3), ("End", last), ("Home", 0)]:
        page.keyboard.press(key)
        assert place(page) == step
    page.keyboard.press(" ")
    playwright.expect(page.locator(".position")).not_to_contain_text("move 0 ")
    page.click(".play")
    paused_at = place(page)
    page.wait_for_timeout(250)
    page.click(".forward")
    assert place(page) == paused_at + 1
    page.click(".scrubber")
    assert abs(place(page) - last / 2) <= 1
    page.click(".last-chance")
    assert place(page) == replay.explanation.last_chance - 1
    assert replay.explanation.headline in page.inner_text(".ending")
    page.click(".link")
    assert page.url.endswith(f"#move={place(page)}")
    page.select_option(".speed", "2500")
    page.click(".play")
    playwright.expect(page.locator(".scrubber")).to_have_value(str(last))


def test_a_phone_in_light_and_dark(visit):
    recorded().save_html("game.html")
    phone = {"viewport": {"width": 320, "height": 640}, "has_touch": True, "is_mobile": True}
    floors = []
    for scheme in ("light", "dark"):
        page = visit("game.html", color_scheme=scheme, **phone)
        assert page.evaluate("document.documentElement.scrollWidth") == 320
        page.tap(".forward")
        assert place(page) == 1
        page.tap(".scrubber")
        assert place(page) > 10
        page.uncheck(".shade")
        page.tap(".first")
        floors.append(max(page.evaluate(COLOUR_AT, [0, 0])[:3]))
    assert floors[0] > 200 > 60 > floors[1]


def test_a_whole_large_game_is_small(visit):
    lap = "R" * 29 + ("D" + "L" * 28 + "D" + "R" * 28) * 14 + "D" + "L" * 29 + "U" * 29
    start, options = {"seed": 0, "snake": [[0, 0]]}, {"width": 30, "height": 30}
    game = snake_env.SnakeEnv(**options)
    game.reset(seed=0, options=start)
    directions = np.array(list(map("URDL".index, lap)) * 900, np.uint8)
    moves = (lap * 900)[: kernel.follow(game.game.engine.batch, directions)]
    replay = snake_env.Replay(options, start, moves)
    replay.save_html("game.html")
    assert (replay.result["ending"], len(moves) > 150_000) == ("WON", True)
    assert Path("game.html").stat().st_size < 1_000_000
    (body,), *_ = visit("game.html").evaluate(SHOW, 123_456)
    assert body == numbers(replay[0], replay[123_456].snake)


def test_replays_in_a_notebook_keep_apart(visit):
    Path("cells.html").write_text(
        "".join(recorded(seed=seed)._repr_html_() for seed in (1, 2)), "utf-8"
    )
    first, second = visit("cells.html", ready="frames.length == 2").frames[1:]
    first.click(".forward")
    second.click(".forward")
    second.press(".forward", "ArrowRight")
    assert (place(first), place(second)) == (1, 2)


def test_the_report(visit):
    name = HOSTILE.replace("/", "")
    Path(f"{name}.py").write_text("def up(observation):\n    return 0\n")
    flags = ["--episodes", 30, "--size", 6, "--report", "report.html"]
    assert cli("eval", "greedy", f"{name}.py:up", "ppo", *flags).exit_code == 0
    page = visit("report.html", "#game=2&move=4")
    assert page.locator(".player").all_inner_texts() == ["greedy", f"{name}.py:up", "ppo"]
    assert "30 trapped" in page.inner_text("table") and not page.query_selector("img")
    scores = sorted(
        game.score for game in snake_env.evaluate("greedy", 30, width=6, height=6).games
    )
    titles = page.locator(".title").all_inner_texts()
    assert [int(title.split()[-1]) for title in titles[:3]] == scores[:3]
    page.keyboard.press("ArrowRight")
    assert [each.input_value() for each in page.locator(".scrubber").all()[:3]] == ["0", "5", "0"]
    assert page.locator(".probabilities:visible").count() == 3
    strength = "heat => heat.getContext('2d').getImageData(3, 0, 1, 1).data[3]"
    assert page.locator(".heat").nth(1).evaluate(strength) == 255  # `up` always dies there
