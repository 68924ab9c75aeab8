"""The names, arguments and flags that users' programs depend on.

`data/surface.json` lists those that are released. Run this file to add the new ones to it: it
finds them in the reference and in the other docs.
"""

import enum
import inspect
import json
import pkgutil
import re
import runpy
from pathlib import Path

import click
import gymnasium as gym
import yaml

ROOT = Path(__file__).parents[1]
STORED = ROOT / "tests" / "data" / "surface.json"
# What the docs give in prose, or a saved model holds. A name stays pinned once it is stored.
IN_PROSE = """
    env.SnakeEnv.render_mode env.SnakeEnv.np_random
    arena.duel.DuelVectorEnv arena.duel.DuelVectorEnv.action_masks arena.duel.DuelVectorEnv.boards
    arena.duel.DuelEnv.board arena.duel.DuelEnv.get_state arena.duel.DuelEnv.replay
    baselines.optimal.OptimalPlayer.value baselines.optimal.OptimalPlayer.action_values
    baselines.UnsupportedBoardError
    arena.duel.DuelEnv.reset arena.duel.DuelEnv.step arena.duel.DuelEnv.set_state
    arena.duel.DuelEnv.action_masks arena.vector.ArenaVectorEnv.get_states
    arena.vector.ArenaVectorEnv.set_states arena.vector.ArenaVectorEnv.simulate
    arena.vector.ArenaVectorEnv.observe vector.SnakeVectorEnv.step vector.SnakeVectorEnv.get_attr
    env.SnakeEnv.get_keys_to_action baselines.NAMES arena.NAMES
    sb3.networks.GridCNN sb3.networks.HeadCentred
"""
SCRIPTS = ["mcts", "q_learning", "train_champion", "train_dqn", "train_jax", "train_ppo"]
SCRIPTS += ["train_torch", "train_arena_champion"]
NEED_RAY = ("snake_env.base.cluster",)  # tests/evaluation/test_ray.py runs the scripts that use it


def find(path):
    return pkgutil.resolve_name(path)


def members(kind):
    """A class's public methods, properties and fields, but for those of Gymnasium's classes."""
    ours = [each for each in kind.__mro__ if each.__module__.startswith("snake_env")]
    names = [name for each in ours for name in (*vars(each), *inspect.get_annotations(each))]
    return [name for name in names if not name.startswith("_")]


def in_the_reference():
    """Each path that docs/api.md shows, and whether the page shows how to call it."""
    page = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    for path, how in re.findall(r"^::: (\S+)\n(?:    options: (.*))?", page, re.M):
        how = yaml.safe_load(how) or {}
        found = None if path.startswith(NEED_RAY) else find(path)
        yield path, how.get("merge_init_into_class", True)
        if inspect.ismodule(found):
            yield from ((f"{path}.{name}", True) for name in how["members"])
        if inspect.isclass(found) and not isinstance(found, enum.EnumType):
            shown = [*vars(found), *inspect.get_annotations(found)]
            if isinstance(how.get("inherited_members"), list):
                shown += how["inherited_members"]
            shown = [name for name in shown if name in members(found) and name != "metadata"]
            for name in how.get("members", shown):
                yield f"{path}.{name}", True


def in_other_docs():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("notebooks/*.ipynb")]:
        text = page.read_text(encoding="utf-8")
        yield from re.findall(r"\bsnake_env(?:\.\w+)+", text)
        yield from (f"snake_env.{path}" for path in re.findall(r"`(arena(?:\.\w+)+)", text))
        for module, names in re.findall(r"from (snake_env[\w.]*) import ([\w, ]+)", text):
            yield from (f"{module}.{name}" for name in names.split(", "))


def arguments(path, is_callable=True):
    """Each argument as a caller sees it: its place if it has one, its name and its default."""
    owner, _, name = path.rpartition(".")
    if owner and inspect.isclass(find(owner)) and not hasattr(find(owner), name):
        assert name in members(find(owner)), path  # a field without a default
        return []
    found = find(path)
    if isinstance(found, enum.EnumType):  # whose signature is Python's, and changes with it
        return [f"{member.name}={member.value}" for member in found]
    if inspect.ismethod(found):
        return list(inspect.signature(found).parameters)
    is_ours = inspect.isclass(found) and inspect.isfunction(found.__init__)
    if not (is_callable and (inspect.isfunction(found) or is_ours)):
        return []
    described = []
    for place, parameter in enumerate(inspect.signature(found).parameters.values()):
        if parameter.kind == parameter.VAR_KEYWORD:
            described.append("**")
            continue
        text = parameter.name
        if parameter.kind == parameter.POSITIONAL_OR_KEYWORD:
            text = f"{place}: {text}"
        if isinstance(parameter.default, int | str | None):
            text += f"={parameter.default!r}"
        described.append(text)
    return described


def flags(command):
    options = [param for param in command.params if isinstance(param, click.Option)]
    return [flag for option in options for flag in option.opts + option.secondary_opts]


def surface(released=()):
    """What the docs name today, and today's form of the `released` names."""
    paths = [name for name in released if name.startswith("snake_env")]
    paths += [*in_other_docs(), *(f"snake_env.{each}" for each in IN_PROSE.split())]
    is_callable = dict.fromkeys(sorted(paths), True) | dict(in_the_reference())
    is_callable |= {name: True for name in released if name in is_callable and released[name]}
    is_callable |= dict.fromkeys(["snake_env.baselines.Player", "snake_env.arena.Player"], False)
    found = {
        path: arguments(path, is_callable[path])
        for path in is_callable
        if not path.startswith(NEED_RAY)
    }
    for name, command in find("snake_env.cli.main").commands.items():
        found[f"snake-env {name}"] = flags(command)
    for name in SCRIPTS:
        script = runpy.run_path(str(ROOT / "agents" / f"{name}.py"))
        found[f"agents/{name}.py"] = flags(script.get("train") or script["main"])
    options = find("snake_env.rules.make_rules")().options
    found["options"] = [f"{name}={value!r}" for name, value in options.items()]
    options = find("snake_env.arena.make_vec")().rules.options
    found["arena options"] = [f"{name}={value!r}" for name, value in options.items()]
    found["players"] = list(find("snake_env.baselines.NAMES"))
    found["arena players"] = list(find("snake_env.arena.NAMES"))
    found["ids"] = [
        f"{name}: {spec.entry_point}, {spec.vector_entry_point}, {spec.kwargs}"
        for name, spec in gym.registry.items()
        if str(spec.entry_point).startswith("snake_env")
    ]
    return found


if __name__ == "__main__":
    stored = json.loads(STORED.read_text())
    for name, entries in surface(stored).items():
        stored[name] = list(dict.fromkeys([*stored.get(name, []), *entries]))
    lines = [f"{json.dumps(name)}: {json.dumps(stored[name])}" for name in sorted(stored)]
    STORED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
