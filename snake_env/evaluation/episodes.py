"""One player, one game."""

import hashlib
import inspect
import random
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import gymnasium as gym
import numpy as np

from snake_env import checks
from snake_env.baselines import UnsupportedBoardError
from snake_env.evaluation.loading import describe, load_player
from snake_env.observations import observer_for
from snake_env.recording import unwrap
from snake_env.replay import LETTERS, Replay
from snake_env.rules import CHOICES, MAX_STEPS, VIEW_OPTIONS, action_count, direction_of, make_rules

_BOARD_OPTIONS = ("preset", "width", "height", "level")
_BOARD_VIEW: dict[str, Any] = {"obs_type": "features", "action_type": "absolute"}  # the cheapest
STEP_LIMIT = "STEP_LIMIT"


class PlayerError(ValueError):
    """A player raised, or returned a bad action. The message has the seed that reproduces it."""


@dataclass(frozen=True)
class Outcome:
    seed: int
    score: int
    steps: int
    ending: str  # an Ending's name, or STEP_LIMIT
    _thinking_seconds: float = field(repr=False, compare=False)
    _cpu_seconds: float = field(repr=False, compare=False)  # the player's and the env's
    _meals: np.ndarray = field(repr=False, compare=False)  # the step of each food eaten
    _moves: str = field(repr=False, compare=False)  # kept only where they are wanted


class Contestant:
    """A player or a policy, with the env that it will play."""

    def __init__(self, source: Any, options: dict[str, Any], max_steps: int | None = None) -> None:
        self.name, self.player, home = load_player(source)
        self.sees_board = hasattr(self.player, "act")
        if not (self.sees_board or hasattr(self.player, "predict") or callable(self.player)):
            raise ValueError(
                f"{self.name} is no player: it needs act(board) or predict(observation), "
                "or must be a function of the observation"
            )
        self.options = _over(home, options)
        if not self.sees_board and hasattr(self.player, "observation_space"):
            self.options |= _view_that_fits(self.player, self.options)
        self.rules = make_rules(**self.options)
        if max_steps is not None:
            max_steps = checks.whole_number("max_episode_steps", max_steps, 1, MAX_STEPS)
        elif self.rules.starve_after is None:
            max_steps = 2 * self.rules.open_cells**2  # what the default starvation limit allows
        self.max_steps = max_steps
        view = _BOARD_VIEW if self.sees_board else {}
        self.env = gym.make("snake_env/Snake-v0", **self.options | view)
        predict = getattr(self.player, "predict", None)
        self.predict_takes = set(inspect.signature(predict).parameters) if predict else set()


class Episode:
    def __init__(self, contestant: Contestant, seed: int) -> None:
        self.contestant, self.seed = contestant, seed
        self._env = unwrap(contestant.env)
        self._observation, self._info = contestant.env.reset(seed=seed)
        self.board = self._env.board
        self.steps, self.over = 0, False
        self._moves: list[str] = []
        self._meals: list[int] = []
        self._memory: Any = None  # a recurrent policy's
        self._thinking, self._cpu_before = 0.0, time.process_time()
        # A player that rolls dice then repeats its game, yet can't work out the game's seed.
        dice = hashlib.sha256(f"player {seed}".encode()).digest()[:4]
        random.seed(dice)
        np.random.seed(int.from_bytes(dice))
        with self._blaming_the_player():
            getattr(contestant.player, "reset", lambda: None)()

    def advance(self, moves: int | None) -> None:
        """Play that many moves, or with None to the end."""
        env, limit = self.contestant.env, self.contestant.max_steps
        choices = action_count(self.board.rules)
        stop = None if moves is None else self.steps + moves
        with self._blaming_the_player():
            while not self.over and self.steps != stop:
                board, began = self.board, time.perf_counter()
                action = self._choose()
                self._thinking += time.perf_counter() - began
                if type(action) is not int or not 0 <= action < choices:
                    action = int(checks.actions(action, 1, choices)[0])
                self._observation, _, terminated, truncated, self._info = env.step(action)
                self._moves.append(LETTERS[direction_of(board.rules, board.heading, action)])
                self.board, self.steps = self._env.board, self.steps + 1
                self.over = terminated or truncated or self.steps == limit
                if self.board.score > board.score:
                    self._meals.append(self.steps)

    def replay(self) -> Replay:
        return Replay(self.contestant.options, {"seed": self.seed}, "".join(self._moves))

    def outcome(self, keep_moves: bool) -> Outcome:
        ending = self.board.ending.name if self.board.ending else STEP_LIMIT
        return Outcome(
            seed=self.seed,
            score=self.board.score,
            steps=self.steps,
            ending=ending,
            _thinking_seconds=self._thinking,
            _cpu_seconds=time.process_time() - self._cpu_before,
            _meals=np.array(self._meals, np.int64),
            _moves="".join(self._moves) if keep_moves else "",
        )

    def _choose(self) -> Any:
        player, takes = self.contestant.player, self.contestant.predict_takes
        if self.contestant.sees_board:
            return player.act(self.board)
        if not takes:
            return player(self._observation)
        offered = {"deterministic": True, "state": self._memory}
        offered["action_masks"] = self._info["action_mask"]
        choice = player.predict(self._observation, **{k: offered[k] for k in takes & set(offered)})
        if isinstance(choice, tuple):
            choice, self._memory = choice
        return choice

    @contextmanager
    def _blaming_the_player(self) -> Iterator[None]:
        try:
            yield
        except UnsupportedBoardError as reason:
            raise PlayerError(f"{self.contestant.name} does not play here: {reason}") from None
        except (Exception, SystemExit) as error:
            where = f"at move {self.steps + 1} of the game with seed {self.seed}"
            raise PlayerError(
                f"{self.contestant.name} failed {where}: {describe(error)}"
            ) from error


def play_games(
    contestant: Contestant, seeds: range, keep_moves: bool
) -> Generator[Outcome, None, None]:
    dice = random.getstate(), np.random.get_state()
    try:
        for seed in seeds:
            episode = Episode(contestant, seed)
            episode.advance(None)
            yield episode.outcome(keep_moves)
    finally:
        random.setstate(dice[0])
        np.random.set_state(dice[1])


def shared_options(sources: Sequence[Any], options: dict[str, Any]) -> dict[str, Any]:
    """One game for all: the options given, over those that the trained players came from."""
    make_rules(**options)
    for source in sources:
        home = load_player(source)[2]
        options = _over({k: v for k, v in home.items() if k not in VIEW_OPTIONS}, options)
    return options


def _over(home: dict[str, Any], options: dict[str, Any]) -> dict[str, Any]:
    if any(name in options for name in _BOARD_OPTIONS):
        home = {name: value for name, value in home.items() if name not in _BOARD_OPTIONS}
    return home | options


def _view_that_fits(model: Any, options: dict[str, Any]) -> dict[str, Any]:
    """Work out a model's obs_type and action_type from its spaces, unless they are given."""
    rules, shape = make_rules(**options), tuple(model.observation_space.shape)
    for obs_type in [rules.obs_type] if "obs_type" in options else CHOICES["obs_type"]:
        for action_type in (
            [rules.action_type] if "action_type" in options else CHOICES["action_type"]
        ):
            view = replace(rules, obs_type=obs_type, action_type=action_type)
            offered = observer_for(view).shape
            channels_first = (offered[-1], *offered[:-1])  # as SB3 stores pictures
            fits = shape == offered or (obs_type == "pixels" and shape == channels_first)
            if fits and model.action_space.n == action_count(view):
                return {"obs_type": obs_type, "action_type": action_type}
    raise ValueError(
        f"the model takes observations of shape {shape} and has {model.action_space.n} actions, "
        f"which does not fit this {rules.width}x{rules.height} game; give its own options"
    )
