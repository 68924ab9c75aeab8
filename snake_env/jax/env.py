"""`reset` and `step` as pure functions, and the checks that can be made before they run."""

from collections.abc import Callable
from typing import Any, Unpack

import gymnasium as gym
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from snake_env.base import checks
from snake_env.base.files import Json
from snake_env.compiler.rng import seed_bits
from snake_env.engine import levels
from snake_env.engine.layout import refuse_if_too_large
from snake_env.engine.observations import observer_for
from snake_env.jax import kernel, rng
from snake_env.jax.kernel import State
from snake_env.jax.observations import OBSERVERS, without_body
from snake_env.jax.rng import Bits, select
from snake_env.jax.tables import MAX_COUNT, NOWHERE, Tables
from snake_env.rules import Board, Ending, Options, Rules, ids, make_rules
from snake_env.rules.options import OPTIONS

Info = dict[str, Array]
Step = tuple[State, Array, Array, Array, Array, Info]

# What this engine knows. Any other option or word is refused, so a new one can't be missed.
KNOWN_OPTIONS = (
    *("preset", "width", "height", "level", "levels", "num_levels", "start_level", "start"),
    *("start_length", "num_food", "starve_after", "wrap", "solid_tail", "view_radius"),
    *("reward_food", "reward_death", "reward_win", "reward_step", "reward_closer"),
    *("reward_starve", "skip_forced", "starve_terminates", "hide_body"),
)
KNOWN_WORDS = {
    "reverse": ("ignore", "fatal"),
    "action_type": ("absolute", "relative"),
    "obs_type": tuple(OBSERVERS),
}
_ONLY_NATIVE = ("render_mode", "render_size", "autoreset_mode", "num_envs", "num_threads")


def make(
    id: str = "Snake-v0", *, max_episode_steps: int | None = None, **options: Unpack[Options]
) -> "Env":
    """The game that `gym.make(id, **options)` plays."""
    of_id, usual_limit = ids.options_of(id, "id")
    for name in set(options) & set(_ONLY_NATIVE):
        raise ValueError(
            f"the JAX engine has no {name}: use jax.vmap, and env.board(state) to draw"
        )
    given: Json = {**of_id, **options}
    rules = make_rules(**given)
    _refuse_what_is_lacking(rules)
    refuse_if_too_large(rules, 0, 0)
    levels.warn_of_flaws(rules)
    limit = checks.step_limit(usual_limit if max_episode_steps is None else max_episode_steps)
    return Env(rules, limit if limit <= MAX_COUNT else None)


class Env:
    """One game, from `make`. `jax.vmap` makes a batch of it."""

    def __init__(self, rules: Rules, max_episode_steps: int | None) -> None:
        self.rules = rules
        self.max_episode_steps = max_episode_steps
        self.observation_space = observer_for(rules).space()
        self.action_space = gym.spaces.Discrete(rules.num_actions)
        self._tables = Tables(rules)
        # Compiled, so that they are quick outside the caller's own `jit` too.
        self._compiled_reset = _for_any_mesh(jax.jit(self._reset))
        self._compiled_step = _for_any_mesh(jax.jit(self._step))
        self._compiled_observe = _for_any_mesh(jax.jit(self._observe))
        self._compiled_outlook = jax.jit(self._outlook)

    def __reduce__(self) -> tuple[object, ...]:
        return Env, (self.rules, self.max_episode_steps)

    def reset(self, seed: ArrayLike) -> tuple[State, Array, Info]:
        """Return the state, observation and info. `seed` is a whole number, traced or not."""
        return self._compiled_reset(_seed_bits(seed))

    def step(self, state: State, action: ArrayLike) -> Step:
        """Return the state, observation, reward, terminated, truncated and info.

        A game that was over starts anew instead. An action out of range goes straight on.
        """
        self._refuse_other_states(state)
        return self._compiled_step(state, jnp.asarray(action))

    def observe(self, state: State) -> Array:
        """The observation that came with this state."""
        self._refuse_other_states(state)
        return self._compiled_observe(state)

    def board(self, state: State) -> Board:
        """One game's position, to draw or to give to a player. It can't be traced."""
        self._refuse_other_states(state)
        tables = self._tables
        game = jax.device_get(state)
        waits = np.where(game.cells == tables.wall, 0, game.cells >> 2)
        snake = np.argsort(-waits)[: game.length]
        cells = np.concatenate([snake, game.food[game.food != NOWHERE]], dtype=np.int64)
        xy = np.stack([cells % tables.width, cells // tables.width], axis=1)
        xy.setflags(write=False)
        directions, is_safe, score = jax.device_get(self._compiled_outlook(state))
        number = self.rules.start_level + int(game.level) if self.rules.levels else None
        return Board(
            rules=levels.own_rules(self.rules, number),
            snake=xy[: game.length],
            food=xy[game.length :],
            heading=int(game.heading),
            safe_directions=tuple(sorted(directions[is_safe].tolist())),
            score=int(score),
            hunger=int(game.hunger),
            ending=Ending(int(game.ending)),
            level=number,
        )

    def _reset(self, seed: Bits) -> tuple[State, Array, Info]:
        state = kernel.begin(self._tables, seed, jnp.bool_(True))
        state = kernel.top_up_food(self._tables, state)
        return state, self._observe(state), self._info(state, jnp.int32(0))

    def _step(self, state: State, action: Array) -> Step:
        tables = self._tables
        was_over = jnp.logical_or(*self._flags(state))
        moved, reward = kernel.move(tables, state, self._direction(state, action))
        restarted = kernel.begin(tables, rng.next_draw(state.random), was_over)
        state = kernel.top_up_food(tables, select(was_over, restarted, moved))
        reward = jnp.where(was_over, 0, reward)
        moves = jnp.where(was_over, 0, jnp.int32(1))
        if self.rules.skip_forced:
            state, reward, moves = kernel.play_forced(tables, state, reward, moves)
        return state, self._observe(state), reward, *self._flags(state), self._info(state, moves)

    def _flags(self, state: State) -> tuple[Array, Array]:
        truncated = kernel.is_truncated(self.rules, state, self.max_episode_steps)
        return kernel.is_terminated(self.rules, state), truncated

    def _direction(self, state: State, action: Array) -> Array:
        if action.size != 1 or action.dtype.kind not in "iub":
            raise ValueError(
                f"an action must be one whole number, not {action.dtype} of shape {action.shape}. "
                "For many games, use jax.vmap"
            )
        action = action.reshape(())
        is_in_range = (action >= 0) & (action < self.rules.num_actions)
        direction = kernel.direction_of(self._tables, state, action.astype(jnp.int32))
        return jnp.where(is_in_range, direction, state.heading)

    def _observe(self, state: State) -> Array:
        shown = without_body(state) if self.rules.hide_body else state
        return OBSERVERS[self.rules.obs_type](self._tables, shown)

    def _outlook(self, state: State) -> tuple[Array, Array, Array]:
        """Each action's direction and whether it is safe, and the score."""
        actions = jnp.arange(self.rules.num_actions, dtype=jnp.int32)
        directions = kernel.direction_of(self._tables, state, actions)
        score = state.length - self._tables.level(state.level).start_length
        return directions, kernel.is_safe(self._tables, state, directions), score

    def _info(self, state: State, moves: Array) -> Info:
        _, is_safe, score = self._outlook(state)
        info = {
            "score": score,
            "length": state.length,
            "ending": state.ending,
            "is_success": state.ending == Ending.WON.value,
            "action_mask": is_safe.astype(jnp.int8),
        }
        if self.rules.skip_forced:
            info["moves"] = moves
        if self.rules.levels:
            info["level"] = self.rules.start_level + state.level
        return info

    def _refuse_other_states(self, state: object) -> None:
        if not isinstance(state, State):
            raise ValueError(f"state must come from reset or step, not be {checks.show(state)}")
        if state.cells.ndim != 1:
            raise ValueError(
                "this state is of many games: step them with jax.vmap, and pick one with "
                "jax.tree.map(lambda each: each[i], state)"
            )
        if state.game != self._tables.game:
            raise ValueError("this state is from an env with other rules")


def _for_any_mesh(function: Callable[..., Any]) -> Callable[..., Any]:
    """On a mesh with explicit axes, JAX asks how each table lookup is sharded. Let it choose."""

    def call(*arguments: Any) -> Any:
        meshes = [jax.typeof(each).sharding.mesh for each in jax.tree.leaves(arguments)]
        mesh = next((each for each in meshes if each.explicit_axes), None)
        if mesh is None:
            return function(*arguments)
        with jax.sharding.use_abstract_mesh(mesh):
            automatic = jax.sharding.auto_axes(
                function, axes=mesh.explicit_axes, out_sharding=jax.sharding.PartitionSpec()
            )
            return automatic(*arguments)

    return call


def _refuse_what_is_lacking(rules: Rules) -> None:
    for name, option in OPTIONS.items():
        value = getattr(rules, name)
        known = KNOWN_WORDS.get(name, (option.default,))
        if name not in KNOWN_OPTIONS and value not in known:
            choices = ", ".join(map(repr, known))
            raise ValueError(f"the JAX engine has no {name}={value!r}. It has {choices}")
    if levels.is_endless(rules):
        raise ValueError(
            "the JAX engine has no endless levels (num_levels=0), since it takes its levels from "
            "a table: give num_levels, such as 10000"
        )
    if rules.start_level + rules.num_levels > MAX_COUNT:
        raise ValueError(f"the JAX engine needs start_level + num_levels of at most {MAX_COUNT:,}")


def _seed_bits(seed: ArrayLike) -> Bits:
    if not isinstance(seed, Array):
        return rng.split(seed_bits(seed[()] if isinstance(seed, np.ndarray) else seed))
    if seed.ndim or not jnp.issubdtype(seed.dtype, jnp.integer):
        raise ValueError(
            f"seed must be one whole number, not {seed.dtype} of shape {seed.shape}. For many "
            "games, use jax.vmap; to make a seed from a key, jax.random.bits(key)"
        )
    high = seed >> 32 if seed.dtype.itemsize == 8 else jnp.zeros_like(seed)
    return Bits(high.astype(jnp.uint32), seed.astype(jnp.uint32))
