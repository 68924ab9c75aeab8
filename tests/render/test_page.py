"""The replay page and the report, in a real browser."""

import json
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from support import DATA, cli, dead_end, recorded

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
    const { bodies, food, depths } = viewer.board;
    return [bodies.map((body) => [...body]), [...food], [...depths.keys()], viewer.reach];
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
    page.click(".first")
    page.keyboard.press(" ")  # and not that button again
    playwright.expect(page.locator(".position")).not_to_contain_text("move 0 ")
    page.keyboard.press(" ")
    playwright.expect(page.locator(".play")).to_have_text("Play")
    page.select_option(".speed", "2500")
    page.click(".play")
    playwright.expect(page.locator(".scrubber")).to_have_value(str(last))


def is_marked(page, x, y, name):
    """Whether that point of the board has one of the light theme's colours."""
    colours = {"alarm": [194, 51, 31], "safe": [11, 122, 67]}
    return page.evaluate(COLOUR_AT, [x, y])[:3] == colours[name]


@pytest.mark.parametrize(
    ("options", "move", "points"),
    [
        ({}, "R", [(5.62, 2)]),
        ({"wrap": True}, "R", [(5.45, 2), (0, 2)]),  # on both sides of the edge
        ({"wrap": True, "level": "\n".join(["......", ".....#", *["......"] * 4])}, "D", [(5, 1)]),
    ],
    ids=["a wall", "its body, across the edge", "a reversal that is ignored"],
)
def test_the_fatal_move_is_drawn_with_what_it_hit(visit, options, move, points):
    body = [[5, 2], [5, 3], [0, 3], [0, 2], [0, 1]][: 5 if options else 2]
    start = {"seed": 0, "snake": body}
    snake_env.Replay({"width": 6, "height": 6} | options, start, move, "me").save_html("game.html")
    page = visit("game.html")
    assert page.title().startswith("me on 6×6")
    assert not any(is_marked(page, *point, "alarm") for point in points)
    page.click(".fatal-move")
    assert place(page) == 1 and all(is_marked(page, *point, "alarm") for point in points)


def test_in_the_arena_a_trapped_snake_has_its_cause_turn_and_killer(visit):
    dead_end().save_html("game.html")
    page = visit("game.html", permissions=["clipboard-read", "clipboard-write"])
    assert "B: Trapped since turn 2. It ran into A, on turn 10." in page.inner_text(".ending")
    assert "takes 14 health" in page.inner_text(".key")
    assert page.evaluate(COLOUR_AT, [5, 8]) != page.evaluate(COLOUR_AT, [5.25, 8])  # a stripe
    page.click(".fatal-move")
    assert place(page) == 10 and is_marked(page, 10, 1, "alarm")
    page.click(".last-chance")
    assert is_marked(page, 2, 1, "safe")
    page.wait_for_url("**#turn=1&snake=B")
    page.click(".link")
    playwright.expect(page.locator(".link")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == page.url
    page = visit("game.html", "#move=1&snake=B")
    assert page.locator("[type=radio]").nth(1).is_checked() and place(page) == 1


def test_a_review_is_the_timeline_and_each_turning_point_is_one_press_away(visit):
    game = dead_end(turn=20, default_moves=[[], [3]])
    review = game.review()
    game.save_html("game.html", review=review)
    page = visit("game.html", "#turn=23&snake=B")
    assert (place(page), page.inner_text(".position")) == (3, "Turn 23 of 30")
    assert "0% (proved), no move in time" in page.locator(".facts").nth(1).inner_text()
    assert "Chance of winning" in (key := page.inner_text(".plot-key")) and "ring" in key
    point = next(each for each in review.turning_points if each.snake == 1)
    page.click(".turning-point >> text=B went right")
    assert place(page) == point.turn - 20 == 1 and is_marked(page, 2, 1, "safe")
    page.keyboard.press("Home")
    page.keyboard.press("n")
    assert place(page) == 1
    page.click("summary")
    playwright.expect(page.locator(".body")).not_to_be_empty()
    assert json.loads(page.input_value(".body")) == game.request(21, "B")
    page.click(".snakes label >> nth=0")
    page.keyboard.press("ArrowRight")  # which the radio button does not keep to itself
    assert json.loads(page.input_value(".body")) == game.request(22, "A")


def test_deadly_hazards_are_out_of_reach_and_nothing_moves_as_a_game_plays(visit):
    maze = arena.Replay.load(DATA / "battlesnake-files" / "arcade_maze.jsonl.gz")
    maze.save_html("game.html")
    page = visit("game.html", "#turn=36&snake=D", viewport={"width": 375, "height": 667})
    assert page.locator(".facts").last.inner_text().endswith(" 0 cells in reach, trapped")
    place_of = "step => (viewers[0].go(step), document.querySelector('.ending').offsetTop)"
    assert len({page.evaluate(place_of, step) for step in range(0, len(maze), 9)}) == 1


def test_a_request_opens_on_its_own_snake_with_nothing_to_play(visit):
    Path("request.json").write_text(json.dumps(dead_end().request(1, "B")))
    cli("replay", "request.json", "--html", "game.html")
    page = visit("game.html")
    assert page.locator("[type=radio]").nth(1).is_checked()
    assert not (page.is_visible(".controls") or page.is_visible(".timeline"))


def test_a_matchs_report_has_losses_and_the_commands_that_repeat_them(visit):
    Path("my map.txt").write_text("@....\n..3..\n.....\n....@")
    flags = ["--games", 7, "--seed", 5, "--num-snakes", 2, "--map", "my map.txt", "--size", "5x4"]
    flags += ["--save", "all"]
    done = cli("match", "random", "greedy", "space", *flags, "--report", "report.html")
    page = visit("report.html")
    assert done.stdout.splitlines()[1].split()[3] in page.inner_text("table")
    assert page.locator("text=Milliseconds for a move").count() == 3
    commands = page.locator("code").all_inner_texts()
    assert len(commands) > 3
    for command in set(commands):
        assert cli(*shlex.split(command)[1:]).exit_code == 0
    assert all(each.read_text() == Path("all", each).read_text() for each in Path().glob("game-*"))


def test_a_button_leads_to_the_end_where_the_search_gave_up(visit, monkeypatch):
    monkeypatch.setattr("snake_env.replay.last_chance._BUDGET", 0)
    level = "F...###\n.>@....\n....###"
    snake_env.Replay({"level": level}, {"seed": 0}, "RRRRR").save_html("game.html")
    page = visit("game.html")
    page.click(".jumps > button")
    assert place(page) == 5


def test_a_phone_in_light_and_dark(visit):
    recorded().save_html("game.html")
    phone = {"viewport": {"width": 320, "height": 420}, "has_touch": True, "is_mobile": True}
    floors = []
    for scheme in ("light", "dark"):
        page = visit("game.html", color_scheme=scheme, **phone)
        assert page.evaluate("document.documentElement.scrollWidth") == 320
        page.tap(".forward")
        assert place(page) == 1
        page.tap(".scrubber")
        assert place(page) > 10
        page.uncheck(".shade")
        page.tap(".fatal-move")
        playwright.expect(page.locator(".board")).to_be_in_viewport(ratio=0.99)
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
    assert "seeds from 0 to 29" in (about := page.inner_text(".about")) and "width=6" in about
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


def test_a_report_piles_up_no_levels_and_calls_no_game_lost_that_was_cut_off(visit):
    flags = ["--episodes", 5, "--report", "report.html"]
    cli("eval", "random", "--levels", "rooms,5x4", *flags)
    page = visit("report.html")
    assert "when it lost" in page.inner_text(".charts") and not page.query_selector(".heat")
    cli("eval", "cycle", "--max-episode-steps", 20, *flags)
    text = visit("report.html").inner_text("main")
    assert "5 cut off" in text and "Cut off after 20 moves" in text and "lost" not in text


def test_a_report_names_its_levels_and_shows_the_slowest_wins(visit):
    cli("eval", "planner", "--levels", "4x4,8x8", "--episodes", 8, "--report", "report.html")
    page = visit("report.html")
    games = snake_env.evaluate("planner", 8, levels=["4x4", "8x8"]).games
    slowest = max(games, key=lambda game: game.moves)
    assert f"A slow win. planner on 8×8, level 8x8, seed {slowest.seed}:" in page.inner_text(
        ".title"
    )
    assert "boards of several sizes" in page.inner_text("h1")
    cli("eval", "greedy", "--levels", "rooms,maze", "--each-level", "--report", "report.html")
    about = visit("report.html").inner_text(".about")
    assert "has 2 games" in about and "play each level once" in about
    assert "Snake-v0's: levels=rooms, maze." in about


def test_a_report_tells_of_sampling_failures_interruptions_and_the_paired_difference(visit):
    flags = ["--episodes", 4, "--report", "report.html"]
    terminal = cli("eval", "ppo", "dqn", "--sample", *flags).stdout
    text = visit("report.html").inner_text("main")
    assert "Snake-v0's: none" in text and "drawn from the probabilities of ppo, dqn" in text
    assert " ".join(terminal[terminal.index("ppo minus dqn") :].split()) in " ".join(text.split())
    Path("broken.py").write_text("1 / 0")
    Path("stopped.py").write_text(
        "class A:\n games = 0\n act = lambda self, board: 0\n def reset(self):\n"
        "  self.games += 1\n  if self.games > 2: raise KeyboardInterrupt"
    )
    cli("eval", "greedy", "broken.py", "stopped.py", "search", *flags)
    text = visit("report.html").inner_text("main")
    assert "has 4 games" in text and "stopped.py was interrupted after 2 games" in text
    assert "broken.py\tfailed to load: ZeroDivisionError" in text
    assert "search\twas not played" in text


def test_on_a_phone_a_link_to_the_last_game_lands_on_it(visit):
    cli("eval", "greedy", "dqn", "--episodes", 5, "--report", "report.html")
    page = visit("report.html", "#game=6&move=3", viewport={"width": 375, "height": 667})
    playwright.expect(page.locator(".board").last).to_be_in_viewport(ratio=0.9)


def test_space_presses_the_button_in_focus_and_the_address_follows_play(visit):
    recorded("greedy").save("game.json")
    cli("replay", "game.json", "--html", "game.html", "--player", "ppo")
    page = visit("game.html")
    assert "Probabilities of ppo" in page.inner_text(".probabilities")
    page.focus(".forward")
    page.keyboard.press(" ")
    assert (place(page), page.inner_text(".play")) == (1, "Play")
    page.click(".play")
    page.wait_for_url(re.compile(r"#move=([3-9]|\d\d)$"))
    assert page.inner_text(".play") == "Pause"
