"""Released names and flags stay as they are."""

import json
import re

import pytest
import surface

import snake_env


def test_names_arguments_and_flags_are_still_there_and_new_ones_are_pinned():
    pytest.importorskip("sb3_contrib")
    released = json.loads(surface.STORED.read_text())
    today = surface.surface(released)
    for name, entries in released.items():
        without_defaults = {entry.partition("=")[0] for entry in today[name]}  # one may gain it
        assert set(entries) <= set(today[name]) | without_defaults, name
    assert today.keys() == released.keys(), "run tests/surface.py"


def test_the_scripts_import_only_documented_names():
    pytest.importorskip("sb3_contrib")
    documented = {*json.loads(surface.STORED.read_text()), *dict(surface.in_the_reference())}
    documented |= {f"snake_env.{name}" for name in dir(snake_env)}
    documented |= {name.rpartition(".")[0] for name in documented}  # their modules
    for script in surface.ROOT.glob("agents/*.py"):
        lines = re.findall(r"from (snake_env\S*) import (.*)", script.read_text(encoding="utf-8"))
        imported = {f"{module}.{name}" for module, names in lines for name in names.split(", ")}
        assert imported - documented == set(), script.name
