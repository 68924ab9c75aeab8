"""The names, arguments and flags that users' programs depend on.

`data/surface.json` lists those that are released. Run this file to add the new ones to it.
"""

import enum
import functools
import importlib
import inspect
import json
import runpy
from pathlib import Path

import click

STORED = Path(__file__).with_name("data") / "surface.json"
AGENTS = Path(__file__).parents[1] / "agents"
PATHS = """
    :Board :Board.obstacles :Ending :RecordReplays :RecordReplays.replay :evaluate :play
    :Replay :Replay.load :Replay.save :Replay.save_gif :baselines
    env:SnakeEnv env:SnakeEnv.reset env:SnakeEnv.step env:SnakeEnv.board env:SnakeEnv.action_masks
    env:SnakeEnv.get_state env:SnakeEnv.set_state env:SnakeEnv.get_keys_to_action
    vector:SnakeVectorEnv vector:SnakeVectorEnv.reset vector:SnakeVectorEnv.step
    vector:SnakeVectorEnv.boards vector:SnakeVectorEnv.action_masks
    recording:RecordReplays sb3:make_vec_env sb3:GridCNN cli:main rules:make_rules
    evaluation:evaluate evaluation:PlayerError evaluation:Evaluation evaluation:Evaluation.to_dict
    evaluation:Evaluation.win_rate evaluation:Evaluation.score evaluation:Evaluation.steps_to_win
    evaluation:Evaluation.endings evaluation:Evaluation.seconds_per_move
    baselines:load baselines:NAMES baselines:Player
    baselines.champion:Champion baselines.champion:features baselines.champion:STAGES
    baselines.planner:PRICES baselines.weights:Weights baselines.weights:Weights.load
    baselines.weights:Weights.save files:write_json files:replacing
    :train :State :Options :SnakeEnv :Terrain :Terrain.obstacles :Terrain.neighbours :Terrain.area
    :Terrain.open_cells :Board.terrain sb3:HeadCentred evaluation:interquartile_mean
    vector:SnakeVectorEnv.call vector:SnakeVectorEnv.get_attr vector:SnakeVectorEnv.set_attr
    training.sb3:adopt_network training.curriculum:shrunk rules.options:VIEWS_OF_FIXED_SIZE
    :generate_level :Board.as_level env:SnakeEnv.set_level_weights
    vector:SnakeVectorEnv.set_level_weights
    :States env:SnakeEnv.observe vector:SnakeVectorEnv.get_states vector:SnakeVectorEnv.set_states
    vector:SnakeVectorEnv.simulate vector:SnakeVectorEnv.observe
    jax:make jax:Env.reset jax:Env.step jax:Env.observe jax:Env.board jax:Gymnax jax:Gymnax.reset
    jax:Gymnax.step baselines.trained:Network baselines.trained:Network.choose
    arena:parallel_env arena:make_vec arena:load arena:match arena:Minimax arena:NAMES arena:Cause
    arena:Board.alive arena:Board.is_over arena:Board.winner arena:Board.as_position arena:States
    arena:Replay.load arena:Replay.save arena:Replay.save_gif arena:Options arena:Player.act
    arena.duel:DuelEnv arena.duel:DuelVectorEnv arena.duel:DuelEnv.set_state
    arena.parallel:ArenaEnv.get_state arena.parallel:ArenaEnv.set_state
    arena.parallel:ArenaEnv.replay arena.vector:ArenaVectorEnv.simulate
    baselines.weights:ARENA_KIND flags:plain_errors flags:game_flags
    :Replay.save_html :Replay.explanation arena:Replay.save_html arena:Replay.explanation
    training:script training:importing training:Run.advance training:Run.evaluate
    training:Run.training_seed training:Run.saved_player training:Run.earlier_player
    training:Run.save_player training:Run.record training.sb3:learn training.sb3:start_from
"""
SCRIPTS = ["q_learning", "train_champion", "train_dqn", "train_ppo"]


def find(path):
    module, _, name = path.partition(":")
    home = importlib.import_module(f"snake_env.{module}".rstrip("."))
    return functools.reduce(getattr, name.split("."), home)


def arguments(path):
    """Each argument as a caller sees it: its place if it has one, its name and its default."""
    found = find(path)
    if isinstance(found, enum.EnumType):  # whose signature is Python's, and changes with it
        return [f"{member.name}={member.value}" for member in found]
    is_ours = inspect.isclass(found) and inspect.isfunction(found.__init__)
    if path in (":Board", ":Terrain", "baselines:Player") or not (
        inspect.isfunction(found) or is_ours
    ):
        return [] if not inspect.ismethod(found) else list(inspect.signature(found).parameters)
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


def surface():
    found = {path: arguments(path) for path in PATHS.split()}
    for name, command in find("cli:main").commands.items():
        found[f"snake-env {name}"] = flags(command)
    for name in SCRIPTS:
        found[f"agents/{name}.py"] = flags(runpy.run_path(str(AGENTS / f"{name}.py"))["train"])
    found["options"] = [
        f"{name}={value!r}" for name, value in find("rules:make_rules")().options.items()
    ]
    found["players"] = list(find("baselines:NAMES"))
    found["endings"] = [f"{ending.name}={ending.value}" for ending in find(":Ending")]
    return found


if __name__ == "__main__":
    stored = json.loads(STORED.read_text()) if STORED.exists() else {}
    for name, entries in surface().items():
        stored[name] = list(dict.fromkeys([*stored.get(name, []), *entries]))
    lines = [f"{json.dumps(name)}: {json.dumps(entries)}" for name, entries in stored.items()]
    STORED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
