"""No accident to the compiled code's cache costs more than compiling again."""

import errno
import importlib
import os
import shutil
import subprocess
import sys
import tomllib
from contextlib import ExitStack
from itertools import chain
from pathlib import Path

import numba
import numpy as np
import pytest
from packaging.requirements import Requirement
from packaging.version import Version
from support import ROOT, python

from snake_env.compiler import cache, jit, rng

HOMES = "HOME", "XDG_CACHE_HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA"  # of the user's cache


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    for name in HOMES:
        monkeypatch.setenv(name, str(tmp_path / "home"))


def cached_files():
    return sorted(
        path for path in Path().rglob("*.nbc*") if path.is_file() and path.suffix != ".lock"
    )


def compiles(value=np.uint64(1)):  # noqa: B008
    """Call a function as a new process would. Return whether it had to be compiled."""
    function = jit.compiled(rng.scramble.py_func)
    assert function(value) == 0x5692161D100B05E5
    return bool(function.stats.cache_misses)


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 3] ^= 4
    path.write_bytes(content)


DAMAGE = {
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:-100]),
    "empty": lambda path: path.write_bytes(b""),
    "zeros": lambda path: path.write_bytes(bytes(path.stat().st_size)),
    "one bit": flip_a_bit,
    "a folder": lambda path: (path.unlink(), path.mkdir()),
    "its folder is a file": lambda path: (shutil.rmtree(path.parent), path.parent.touch()),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_costs_one_compile(damage):
    assert [compiles(), compiles()] == [True, False]
    (path,) = cached_files()
    DAMAGE[damage](path)
    assert [compiles(), compiles()] == [True, False]


def test_one_signature_never_gets_anothers_code():
    assert [compiles(np.uint64(1)), compiles(np.uint8(1))] == [True, True]
    first, second = cached_files()
    contents = first.read_bytes(), second.read_bytes()
    second.write_bytes(contents[0])
    first.write_bytes(contents[1])
    assert [compiles(np.uint64(1)), compiles(np.uint8(1))] == [True, True]


def test_a_full_disk_stops_nothing_and_leaves_nothing(monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    assert [compiles(), compiles(), cached_files()] == [True, True, []]


def test_processes_that_compile_at_once_keep_each_others_code(monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", numba.config.CACHE_DIR)
    code = "import numpy, sys; from snake_env.compiler import jit, rng\n"
    code += "jit.compiled(rng.scramble.py_func)(getattr(numpy, sys.argv[1])(1))"
    kinds = ["uint8", "uint16", "uint64"]
    running = [subprocess.Popen([sys.executable, "-c", code, kind]) for kind in kinds]
    assert [process.wait() for process in running] == [0, 0, 0]
    assert not any(compiles(getattr(np, kind)(1)) for kind in kinds)


def test_of_processes_that_start_together_only_one_compiles(monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", numba.config.CACHE_DIR)
    code = """
import numpy, sys, time
from numba.core import event
from snake_env.compiler import jit
from snake_env.compiler import rng

class Slow(event.Listener):
    on_start = on_end = lambda *_: time.sleep(0.5)

function = jit.compiled(rng.scramble.py_func)
event.register("numba:compile", Slow())
print(flush=True)
sys.stdin.read()
function(numpy.uint64(1))
sys.exit(len(function.stats.cache_misses))
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with ExitStack() as stack:
        starting = [subprocess.Popen([sys.executable, "-c", code], **pipes) for _ in range(3)]
        running = list(map(stack.enter_context, starting))
        for process in running:
            process.stdout.readline()
        for process in running:
            process.stdin.close()
        assert sorted(process.wait() for process in running) == [0, 0, 1]


def test_a_read_only_install_never_runs_stale_code_and_removes_it(tmp_path):
    package = tmp_path / "snake_env"
    shutil.copytree(cache.PACKAGE, package, ignore=lambda *_: ["__pycache__"])
    (package / "__pycache__").touch()  # a file in the folder's place stops even root
    (tmp_path / "no-home").touch()
    probe = f"""
import snake_env
from snake_env.engine.engine import Engine
from snake_env.rules import make_rules
assert snake_env.__file__.startswith({str(tmp_path)!r})
games = Engine(make_rules(obs_type="features"))
print(games.observe(games.all)[0, 3:7].argmax())
"""

    def heading_feature(home):
        where = dict.fromkeys(HOMES, str(home)) | {"NUMBA_CACHE_DIR": ""}
        return int(python(probe, env=os.environ | where))

    assert heading_feature(tmp_path / "home") == heading_feature(tmp_path / "no-home") == 2
    (before,) = cached_files()
    source = package / "rules" / "geometry.py"  # a constant, in another folder than the code
    source.write_text(source.read_text().replace("UP, RIGHT, DOWN,", "DOWN, RIGHT, UP,"))
    assert heading_feature(tmp_path / "home") == 3
    (after,) = cached_files()
    assert after != before


@pytest.mark.parametrize(
    ("module", "is_behind", "is_not"),
    [
        ("engine.kernel", "rules.geometry", "engine.whole_board"),
        ("api.one_snake", "engine.round_the_head", "arena.engine.turns"),
        ("arena.engine.kernel", "arena.rules.options", "engine.kernel"),
        ("arena.engine.turns", "compiler.rng", "arena.players.minimax"),
        ("baselines.hamiltonian.beam", "baselines.hamiltonian.timing", "engine.kernel"),
    ],
)
def test_an_edit_compiles_again_only_what_imports_it(module, is_behind, is_not):
    importlib.import_module(f"snake_env.{module}")
    behind = cache.modules_behind(f"snake_env.{module}")
    assert f"snake_env.{is_behind}" in behind and f"snake_env.{is_not}" not in behind


@pytest.mark.parametrize("name", ["numba", "ray", "stable-baselines3"])
def test_libraries_whose_private_parts_are_used_have_an_upper_bound(name):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    listed = chain(project["dependencies"], *project["optional-dependencies"].values())
    wanted = next(each for each in map(Requirement, listed) if each.name == name)
    assert "<" in {clause.operator for clause in wanted.specifier}
    if name == "numba":  # whose private parts change with every minor release
        tested = Version(numba.__version__)
        assert tested in wanted.specifier
        assert f"{tested.major}.{tested.minor + 1}" not in wanted.specifier
