"""The kernel against recorded games, a plain model, and known traps."""

import json
import random
import zlib

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import stats
from support import (
    DATA,
    DOWN,
    IDS,
    LEFT,
    ONE_MOVE_FROM_A_WIN,
    PRESETS,
    RIGHT,
    TOUR,
    UP,
    any_options,
    assert_same,
    safe_action,
    started,
)

from snake_env import Ending
from snake_env.engine import stamps
from snake_env.rules.ruleset import FORCED_LAPS

STEPS = [(0, -1), (1, 0), (0, 1), (-1, 0)]


class Chance:
    """SplitMix64 in Python's own integers."""

    def __init__(self, seed):
        self.counter = self.scramble(seed)

    @staticmethod
    def scramble(bits):
        bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
        return bits ^ bits >> 31

    def draw(self):
        self.counter = (self.counter + 0x9E3779B97F4A7C15) % 2**64
        return self.scramble(self.counter)

    def choose(self, choices):
        return choices[(self.draw() >> 22) * len(choices) >> 42]


class Model:
    """The rules in plain Python, chance included. It is told only a start that is not random."""

    def __init__(self, board, seed):
        self.rules, self.heading, self.hunger = board.rules, board.heading, 0
        self.open = [(x, y) for y, x in np.argwhere(~board.obstacles).tolist()]
        self.snake, self.food = [tuple(cell) for cell in board.snake.tolist()], set()
        self.chance = Chance(seed)
        if self.rules.start == "random":
            self.lay_random_snake()
        self.top_up_food()

    def lay_random_snake(self):
        starts = [(cell, way) for cell in self.open for way in range(4)]
        while True:
            tail, self.heading = self.chance.choose(starts)
            self.snake = [tail]
            while len(self.snake) < self.rules.start_length:
                self.snake.insert(0, self.ahead(self.heading))
            if len(set(self.snake) & set(self.open)) == len(self.snake):
                return

    def top_up_food(self):
        while len(self.food) < min(self.rules.num_food, len(self.open) - len(self.snake)):
            self.food |= {self.chance.choose(self.open)} - set(self.snake)

    def direction(self, action):
        return (
            (self.heading + [0, -1, 1][action]) % 4
            if self.rules.action_type == "relative"
            else action
        )

    def ahead(self, way):
        x, y = self.snake[0][0] + STEPS[way][0], self.snake[0][1] + STEPS[way][1]
        return (x % self.rules.width, y % self.rules.height) if self.rules.wrap else (x, y)

    def is_reversal(self, way):
        return [self.ahead(way)] == self.snake[1:2]

    def crash(self, cell):
        if cell not in self.open:
            return Ending.WALL
        return (
            Ending.SELF
            if cell in (self.snake if self.rules.solid_tail else self.snake[:-1])
            else None
        )

    def mask(self):
        ways = map(self.direction, range(3 if self.rules.action_type == "relative" else 4))
        return [not self.is_reversal(way) and not self.crash(self.ahead(way)) for way in ways]

    def distance(self, cell):
        def gap(a, b, side):
            return min(abs(a - b), side - abs(a - b)) if self.rules.wrap else abs(a - b)

        width, height = self.rules.width, self.rules.height
        return min(gap(cell[0], x, width) + gap(cell[1], y, height) for x, y in self.food)

    def step(self, action):
        """Return the reward, the ending and the number of moves."""
        (total, ending), moves = self.move(action), 1
        bound = FORCED_LAPS * self.rules.width * self.rules.height
        straight = 0 if self.rules.action_type == "relative" else None
        while self.rules.skip_forced and not ending and min(moves, self.hunger) < bound:
            allowed = np.flatnonzero(self.mask()).tolist() or [straight]
            if len(allowed) > 1:
                break
            reward, ending = self.move(self.heading if allowed[0] is None else allowed[0])
            total, moves = total + reward, moves + 1
        return total, ending, moves

    def move(self, action):
        rules, way = self.rules, self.direction(action)
        if self.is_reversal(way):
            if rules.reverse == "fatal":
                return rules.reward_step + rules.reward_death, Ending.SELF
            way = self.heading
        cell = self.ahead(way)
        if ending := self.crash(cell):
            return rules.reward_step + rules.reward_death, ending
        closer = self.distance(self.snake[0]) - self.distance(cell)
        reward = rules.reward_step + rules.reward_closer * closer
        self.snake, self.heading = [cell, *self.snake], way
        if cell in self.food:
            self.food, self.hunger = self.food - {cell}, 0
            self.top_up_food()
            if len(self.snake) == len(self.open):
                return reward + rules.reward_food + rules.reward_win, Ending.WON
            return reward + rules.reward_food, Ending.NONE
        self.snake, self.hunger = self.snake[:-1], self.hunger + 1
        if self.hunger == rules.starve_after:
            return reward + rules.reward_starve, Ending.STARVED
        return reward, Ending.NONE


def test_the_kernel_agrees_with_a_plain_model():
    endings = set()

    @settings(max_examples=250)
    @given(any_options(), st.integers(0, 2**64 - 1))
    def agree(options, seed):
        try:
            env, copy = started(seed, **options), started(**options)
        except ValueError:
            assume(False)
        rng, model = np.random.default_rng(seed), Model(env.board, seed)
        for _ in range(80):
            mask = env.action_masks()
            assert mask.tolist() == model.mask()
            action = safe_action(mask, rng) if rng.random() < 0.9 else rng.integers(len(mask))
            copy.set_state(env.get_state())
            outcome = observation, reward, terminated, truncated, info = env.step(action)
            assert_same(copy.step(action), outcome)
            assert (reward, info["ending"], info.get("moves", 1)) == model.step(action)
            assert ("moves" in info) == options["skip_forced"]
            is_cut_off = info["ending"] == Ending.STARVED and not options["starve_terminates"]
            assert (terminated, truncated) == (bool(info["ending"]) and not is_cut_off, is_cut_off)
            assert env.board.snake.tolist() == [list(cell) for cell in model.snake]
            assert (env.board.heading, info["length"]) == (model.heading, len(model.snake))
            assert info["score"] == len(model.snake) - model.rules.start_length
            assert observation in env.observation_space
            assert sorted(map(tuple, env.board.food.tolist())) == sorted(model.food)
            if terminated or truncated:
                endings.add(info["ending"])
                env.reset()
                model = Model(env.board, model.chance.draw())

    agree()
    assert endings == set(Ending) - {Ending.NONE}


@pytest.mark.parametrize("preset", PRESETS)
def test_reference_games(preset):
    lines = (DATA / "reference-games" / f"{preset}.jsonl").read_text().splitlines()
    assert len(lines) == 40
    for game in map(json.loads, lines):
        env, foods = started(preset=preset), iter(game["foods"])
        assert (env.board.rules.width, env.board.rules.height) == (game["width"], game["height"])
        env.reset(options={"snake": game["snake"], "food": [next(foods)]})
        heads, lengths, ending = [], [], Ending.NONE
        for move in game["moves"]:
            assert not ending
            info = env.step("URDL".index(move))[4]
            if not (ending := info["ending"]):
                heads.append(env.board.snake[0].tolist())
                lengths.append(info["length"])
                if info["score"]:
                    env.reset(options={"snake": env.board.snake, "food": [next(foods)]})
        assert (heads, lengths) == (game["heads"], game["lengths"])
        assert env.board.snake.tolist() == game["final_snake"]
        assert (
            ending == {"wall": Ending.WALL, "self": Ending.SELF, "alive": Ending.NONE}[game["end"]]
        )


@pytest.mark.parametrize("preset", ["classic", "ampersand", "turns"])
def test_reference_frames(preset):
    frame = json.loads((DATA / "reference-games" / "frames.json").read_text())[preset]
    assert (
        started(food=[frame["food"]], preset=preset, render_mode="ansi").render() == frame["text"]
    )


def fingerprint(env_id):
    env, rng, total = gym.make(env_id), random.Random(0), 0
    info = env.reset(seed=2026)[1]
    for _ in range(3000):
        safe = np.flatnonzero(info["action_mask"]).tolist() or [0]
        observation, reward, *flags, info = env.step(safe[int(rng.random() * len(safe))])
        total = zlib.crc32(observation.tobytes() + f"{reward}{flags}".encode(), total)
        if any(flags):
            info = env.reset()[1]
    return total


@pytest.mark.parametrize("env_id", IDS)
def test_each_id_keeps_its_games(env_id):
    assert fingerprint(env_id) == json.loads((DATA / "fingerprints.json").read_text())[env_id]


@pytest.mark.parametrize("length", [1, 8, 12])
def test_food_is_uniform_over_the_cells_free_after_the_move(length):
    envs = gym.make_vec("Snake-v0", 8000, width=4, height=4, obs_type="cells")
    envs.reset(seed=0, options={"snake": TOUR[:length][::-1], "food": [TOUR[length]]})
    way = STEPS.index(tuple(np.subtract(TOUR[length], TOUR[length - 1])))
    counts = (envs.step(np.full(8000, way))[0] == 1).sum(axis=0)
    on_free_cells = [counts[y, x] for x, y in TOUR[length + 1 :]]
    assert sum(on_free_cells) == 8000
    assert stats.chisquare(on_free_cells).pvalue > 0.001


def test_random_starts_are_uniform_over_those_that_fit():
    envs = gym.make_vec("Snake-v0", 8000, level="....\n.#..\n....", start="random")
    envs.reset(seed=0)
    _, counts = np.unique([board.snake for board in envs.boards], axis=0, return_counts=True)
    assert len(counts) == 2 * (4 + 3)
    assert stats.chisquare(counts).pvalue > 0.001


def test_food_never_lands_on_the_snake_while_the_board_fills():
    for seed in range(100):
        env, info = started(seed, snake=TOUR[:1], width=4, height=4), {"ending": 0}
        while not info["ending"]:
            snake = env.board.snake.tolist()
            assert env.board.food[0].tolist() not in snake
            step = np.subtract(TOUR[(TOUR.index(snake[0]) + 1) % 16], snake[0])
            info = env.step(STEPS.index(tuple(step)))[4]
        assert info["is_success"]


def test_a_win_in_a_batch_with_much_food_leaves_the_others_alone():
    envs = gym.make_vec("Snake-v0", 2, width=4, height=4, num_food=3)
    envs.reset(seed=0)
    envs.reset(options=ONE_MOVE_FROM_A_WIN | {"reset_mask": np.array([True, False])})
    _, rewards, terminated, truncated, info = envs.step([UP, UP])
    assert (rewards[0], terminated.tolist(), truncated.any()) == (2, [True, False], False)
    assert info["is_success"].tolist() == [True, False]
    assert [len(board.food) for board in envs.boards] == [0, 3]


@pytest.mark.parametrize("solid", [False, True])
def test_the_cell_that_the_tail_leaves(solid):
    env = started(snake=[[1, 1], [2, 1], [2, 2], [1, 2]], solid_tail=solid)
    assert env.action_masks()[DOWN] == (not solid)
    assert env.step(DOWN)[2] == solid


def test_circling_starves_at_twice_the_open_cells_and_nets_no_reward():
    env = started(food=[[0, 0]], action_type="relative", reward_closer=1)
    outcomes = [env.step(2) for _ in range(200)]
    assert [outcome[3] for outcome in outcomes] == [False] * 199 + [True]
    assert (outcomes[-1][2], outcomes[-1][4]["ending"]) == (False, Ending.STARVED)
    assert sum(outcome[1] for outcome in outcomes) == 0


def test_a_step_after_the_end_changes_nothing_and_warns_once():
    env = started(snake=[[9, 0], [8, 0]], reward_step=-1)
    fatal, state = env.step(RIGHT), env.get_state()
    with pytest.warns(UserWarning, match="after the game ended") as warned:
        later = [env.step(DOWN), env.step(LEFT)]
    assert len(warned) == 1
    assert env.get_state() == state
    assert_same(later, [(fatal[0], 0.0, *fatal[2:])] * 2)


def test_rewinding_the_clock_changes_no_game():
    young, old = (started(level="pillars", num_food=3) for _ in range(2))
    rng, game = np.random.default_rng(0), old.game.engine.batch.games[0]
    for _ in range(20):
        state = old.get_state()
        game["clock"] = stamps.CLOCK_LIMIT - rng.integers(12)
        old.set_state(state)
        for _ in range(20):
            action = safe_action(young.action_masks(), rng)
            assert_same(old.step(action), young.step(action))
            if young.board.ending:
                assert_same(old.reset(), young.reset())
        assert game["clock"] < 1000
