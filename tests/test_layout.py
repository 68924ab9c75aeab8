"""The package keeps to docs/architecture.md."""

import ast
import graphlib
import importlib
import re

import pytest
from support import ROOT

from snake_env.compiler import cache
from snake_env.compiler.cache import PACKAGE

TREES = {
    path.relative_to(PACKAGE): ast.parse(path.read_text(encoding="utf-8"))
    for path in PACKAGE.rglob("*.py")
    if path.parent != PACKAGE or not path.name.startswith("_")
    if path.name != "starter_agent.py"  # a user's file
}
MODULES = {
    ".".join(["snake_env", *path.with_suffix("").parts]).removesuffix(".__init__"): tree
    for path, tree in TREES.items()
}


# The one place where each library's private parts are used.
PRIVATE_PARTS = {
    "base/process.py": {"_base_executable"},
    "compiler/cache.py": {"_rebuild", "_reduce"},
    "compiler/jit.py": {"_cache"},
    "players/sb3_models.py": {"_last_obs", "_last_original_obs", "_predict"},
}


def imports(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def modules_used(tree):
    names = {name if name in MODULES else name.rpartition(".")[0] for name in imports(tree)}
    return names & MODULES.keys()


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


def test_no_import_leads_round_in_a_cycle():
    graph = {name: modules_used(tree) for name, tree in MODULES.items()}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(MODULES)


def test_the_arenas_folders_keep_the_same_direction():
    rows = ["rules", "engine", "render"]
    for name, tree in MODULES.items():
        if match := re.match(r"snake_env\.arena\.(rules|engine|render)", name):
            used = {each.split(".")[2] for each in modules_used(tree) if ".arena." in each}
            assert used <= set(rows[: rows.index(match[1]) + 1]), name


def test_the_cache_sees_every_import_of_compiled_code():
    for name, tree in MODULES.items():
        if "snake_env.compiler.jit" in modules_used(tree):
            importlib.import_module(name)
            assert modules_used(tree) <= cache.modules_behind(name), name


def test_every_path_that_the_page_names_is_there():
    page = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    paths = re.findall(r"`(\w+/[\w/]+\.py)`", page)
    assert len(paths) > 10
    assert [
        each for each in paths if not ((PACKAGE / each).exists() or (ROOT / each).exists())
    ] == []


@pytest.mark.parametrize("path", TREES, ids=str)
def test_no_module_reaches_into_anothers_private_names(path):
    tree = TREES[path]
    assert not [name for name in imports(tree) if re.match(r"snake_env.*\._[a-z]", name)]
    foreign = {"_asdict", "_fields", "_replace", "_exit"}  # public, in Python's own library
    foreign |= PRIVATE_PARTS.get(path.as_posix(), set())
    assert path.name == "cluster.py" or not [name for name in imports(tree) if "._private" in name]
    attributes = [node for node in ast.walk(tree) if isinstance(node, ast.Attribute)]
    own = {node.attr for node in attributes if getattr(node.value, "id", "") == "self"}
    own |= {node.name for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)}
    private = {node.attr for node in attributes if re.match("_[a-z]", node.attr)}
    assert private - own - foreign == set()
