"""The package keeps to docs/architecture.md."""

import ast
import re

import pytest
from support import ROOT

from snake_env.engine.cache import PACKAGE, SHARED_FOLDERS

TREES = {
    path.relative_to(PACKAGE): ast.parse(path.read_text(encoding="utf-8"))
    for path in PACKAGE.rglob("*.py")
    if path.parent != PACKAGE or not path.name.startswith("_")
    if path.name != "starter_agent.py"  # a user's file
}


def imports(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def own_part(path):
    return path.parts[0].removesuffix(".py")


def parts_used(tree):
    return {name.split(".")[1] for name in imports(tree) if name.startswith("snake_env.")}


def test_modules_import_only_from_the_rows_above():
    page = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| (`.*?) \|", page.partition("## ")[0], re.M)
    rank = {name: n for n, row in enumerate(rows) for name in re.findall(r"`(\w+)/?`", row)}
    assert rank.keys() == {own_part(path) for path in TREES}
    for path, tree in TREES.items():
        assert all(rank[used] <= rank[own_part(path)] for used in parts_used(tree)), path


def test_compiled_code_uses_only_sources_that_its_cache_is_keyed_on():
    for path, tree in TREES.items():
        if any(name.startswith("snake_env.engine.jit.") for name in imports(tree)):
            assert parts_used(tree) <= {*SHARED_FOLDERS, own_part(path), "checks", "files"}, path


@pytest.mark.parametrize("path", TREES, ids=str)
def test_no_module_reaches_into_anothers_private_names(path):
    tree = TREES[path]
    assert not [name for name in imports(tree) if re.match(r"unittest|snake_env.*\._[a-z]", name)]
    foreign = {
        "_asdict",
        "_fields",
        "_replace",
        "_exit",
        "_cache",
        "_rebuild",
        "_reduce",
    }  # Python, numba
    foreign |= {"_last_obs", "_last_original_obs", "_predict"}  # Stable-Baselines3
    attributes = [node for node in ast.walk(tree) if isinstance(node, ast.Attribute)]
    own = {node.attr for node in attributes if getattr(node.value, "id", "") == "self"}
    private = {node.attr for node in attributes if re.match("_[a-z]", node.attr)}
    assert private - own - foreign == set()
