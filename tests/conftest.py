import gc
import os
import random
import shutil
import signal
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")
os.environ.setdefault("OMP_NUM_THREADS", "1")
gc.set_threshold(50_000)  # each full collection walks all that numba, PyTorch and JAX have loaded
# A background job ignores Ctrl-C and nohup a hang-up. Programs that tests start would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
if hasattr(signal, "SIGHUP"):
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


@pytest.fixture(autouse=True)
def away_from_the_users_things(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SNAKE_ENV_DATA", str(tmp_path / "user-data"))
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "datasets"))
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER", "NO_COLOR", "LC_ALL"):
        monkeypatch.delenv(name, raising=False)
    if sys.platform != "linux":  # which always has a screen, where a window would wait for a key
        monkeypatch.setenv("SDL_VIDEODRIVER", "none")


@pytest.fixture(autouse=True)
def repeatable_chance(monkeypatch):
    """Games and spaces with no seed take theirs from here, so no test passes or fails by luck.

    A test that starts another process must give that one a seed.
    """
    monkeypatch.setattr(random, "_urandom", random.Random(0).randbytes)


@pytest.fixture
def hidden_window(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")


@pytest.fixture(scope="session")
def x_server():
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("the window tests need Xvfb and xdotool")
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1024x768x24"]
    command += ["-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        yield f":{server.stdout.readline().decode().strip()}"
        server.terminate()
