"""The page in Firefox and in WebKit, which Playwright can drive only in builds of its own."""

import shutil
from pathlib import Path

import pytest

from snake_env import arena

webdriver = pytest.importorskip("selenium.webdriver")
wait = pytest.importorskip("selenium.webdriver.support.wait")
ALARM = [194, 51, 31]
COLOUR_AT = """
    const { pen, cell, border } = window.viewers[0].painter;
    const [x, y] = [...arguments].map((part) => border + (part + 0.5) * cell);
    return [...pen.getImageData(x, y, 1, 1).data];
"""


def program(name):
    return shutil.which(name) or pytest.skip(f"it needs {name}")


def firefox(request):
    options = webdriver.FirefoxOptions()
    options.binary_location = shutil.which("firefox-esr") or program("firefox")
    options.add_argument("--headless")
    options.set_preference("network.dns.disabled", True)  # so that it can't call home
    return webdriver.Firefox(options, webdriver.FirefoxService(program("geckodriver")))


def webkit(request):
    service = webdriver.WebKitGTKService(program("WebKitWebDriver"))
    service.env = service.env | {"DISPLAY": request.getfixturevalue("x_server")}
    return webdriver.WebKitGTK(webdriver.WebKitGTKOptions(), service)


@pytest.mark.parametrize("start", [firefox, webkit])
def test_the_page_draws_plays_and_links(start, request):
    snakes = [{"body": [[9, 9]] * 3}, {"body": [[1, 0], [0, 0], [0, 1], [0, 2], [0, 3]]}]
    game = arena.Replay({"num_snakes": 2}, {"seed": 0, "snakes": snakes}, ["UUUUU", "RRDLU"])
    game.save_html("game.html")
    with start(request) as browser:
        until = wait.WebDriverWait(browser, 20, 0.05).until
        browser.get(Path("game.html").resolve().as_uri() + "#move=2&snake=B")
        until(lambda _: browser.execute_script("return Boolean(window.viewers)"))
        position = browser.find_element("class name", "position")
        assert position.text == "After turn 2 of 5"
        assert browser.find_elements("css selector", "[type=radio]")[1].is_selected()
        browser.find_element("class name", "first").click()
        webdriver.ActionChains(browser).send_keys(
            " "
        ).perform()  # plays, and does not press that again
        until(lambda _: position.text == "After turn 5 of 5")
        assert browser.execute_script(COLOUR_AT, 2, 0)[:3] == ALARM
        until(lambda _: browser.current_url.endswith("#move=5&snake=B"))
