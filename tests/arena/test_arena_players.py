"""The arena's players, matches and ratings, and self-play."""

import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from support import DATA, DOWN, LEFT, RIGHT, UP, cli, python

from snake_env import arena, evaluate
from snake_env.arena.duel import DuelEnv
from snake_env.arena.matches.ratings import ratings


def board_of(*bodies, food=(), hazards=(), **options):
    envs = arena.make_vec(num_snakes=len(bodies), width=7, height=7, **options)
    snakes = [{"body": body, "health": 10} for body in bodies]
    envs.reset(options={"snakes": snakes, "food": food, "hazards": hazards})
    return envs.boards[0]


def choices(name, board):
    player = arena.load(name)
    return {player.act(board, 0) for _ in range(40)}


FAR = [[6, 6], [5, 6], [4, 6]]


def test_random_takes_any_safe_move_and_greedy_heads_for_food():
    board = board_of([[3, 3], [3, 4], [3, 5]], FAR, food=[[0, 3]])
    assert choices("random", board) == {UP, RIGHT, LEFT}
    assert choices("greedy", board) == {LEFT}


@pytest.mark.parametrize("name", ["space", "minimax"])
def test_careful_players_keep_from_dead_ends_longer_heads_and_hazards(name):
    pocket = [[1, 0], [1, 1], [0, 1], [0, 2], [0, 3], [0, 4]]
    assert choices(name, board_of(pocket, FAR, food=[[0, 0]])) == {RIGHT}
    mine, longer = [[2, 3], [1, 3], [0, 3]], [[4, 3], [5, 3], [6, 3], [6, 4]]
    assert choices(name, board_of(mine, longer, food=[[3, 3]])) <= {UP, DOWN}
    assert choices(name, board_of(mine, FAR, food=[[4, 3]], hazards=[[3, 3], [2, 2]])) == {DOWN}


@pytest.mark.parametrize("name", ["greedy", "space", "selfplay", "champion"])
def test_a_hazard_that_kills_is_a_wall(name):
    mine = [[3, 3], [3, 4], [3, 5]]
    for way, cell in {UP: [3, 2], RIGHT: [4, 3], LEFT: [2, 3]}.items():
        hazards = [other for other in ([3, 2], [4, 3], [2, 3]) if other != cell]
        board = board_of(mine, FAR, food=[[3, 0], [6, 3], [0, 3]], hazards=hazards)
        assert arena.load(name).act(board, 0) == way


@pytest.mark.parametrize("ruleset", ["standard", "wrapped"])  # each has its own flood fill
def test_space_counts_no_room_behind_hazards_that_kill(ruleset):
    fence = [[2, 2], [2, 4], [1, 2], [1, 4], [0, 3], [3, 2]]
    mine = [[3, 3], [3, 4], [3, 5], [3, 6]]
    board = board_of(mine, FAR, food=[[1, 3]], hazards=fence, ruleset=ruleset)
    assert choices("space", board) == {RIGHT}


def test_minimax_finds_a_forced_win():
    cornered, mine = [[1, 0], [0, 0], [0, 1]], [[2, 1], [1, 1], [1, 2], [1, 3]]
    assert arena.Minimax(nodes=1).act(board_of(mine, cornered), 0) == UP


@pytest.mark.parametrize(
    ("stronger", "weaker", "least"),
    [("greedy", "random", 22), ("space", "greedy", 28), ("selfplay", "space", 28)],
)
def test_each_player_beats_the_one_before(stronger, weaker, least):
    assert arena.match([stronger, weaker], 40).standings[0].wins >= least


def test_minimax_beats_space():
    assert arena.match([arena.Minimax(100), "space"], 20).standings[0].wins >= 17


class ThroughBoards:
    def __init__(self, player):
        self.reset, self.act = player.reset, player.act


@pytest.mark.parametrize("ruleset", ["royale", "wrapped_constrictor"])
def test_players_move_alike_on_boards_and_in_the_kernel(ruleset):
    options = {"ruleset": ruleset, "width": 7, "height": 8, "max_episode_steps": 60}
    players = [*map(arena.load, arena.NAMES[1:-1]), arena.Champion(300)]
    direct = arena.match(players, 2, 9, **options)
    assert direct.games == arena.match([*map(ThroughBoards, players)], 2, 9, **options).games


def test_a_match_rotates_seats_repeats_and_saves_replays():
    flags = ["space", "greedy", "space", "--num-snakes", 2, "--games", 6, "--seed", 3, "--size", 7]
    found = json.loads(cli("match", *flags, "--json", "--save", "games").stdout)
    released = json.loads((DATA / "match-v1.json").read_text())
    assert found.keys() == released.keys() and found["games"].keys() == released["games"].keys()
    assert found["players"][0].keys() >= released["players"][0].keys()
    assert found["games"]["players"] == [[1, 0], [2, 0], [2, 1], [0, 1], [0, 2], [1, 2]]
    for column in ("lasted", "causes"):  # games 1 and 4 are between two of `space`, in any seats
        assert found["games"][column][1::3] == released["games"][column][1::3]
    alone = json.loads(cli("match", *flags, "--seed", 7, "--games", 1, "--json").stdout)
    assert alone["games"] == {key: column[4:5] for key, column in found["games"].items()}
    replay = arena.Replay.load("games/game-8.json")
    assert replay.names == ["greedy", "space #2"]
    assert replay.result["causes"] == found["games"]["causes"][-1]
    assert "space #2  4" in cli("match", *flags).stdout


def test_a_game_cut_short_is_a_draw():
    standings = arena.match(["space", "space"], 3, max_episode_steps=2).standings
    assert [(each.wins, each.draws, each.rating.mean) for each in standings] == [(0, 3, 0)] * 2


def test_ratings_recover_the_odds_and_stay_honest_after_a_sweep():
    won, lost = {0: 2, 1: 1}, {0: 1, 1: 2}
    first, second = ratings(2, [won] * 7500 + [lost] * 2500)
    assert first.mean - second.mean == pytest.approx(400 * np.log10(3), abs=0.1)
    assert first.high - first.low == pytest.approx(200 / np.log(10) * 3.92 / 1875**0.5, rel=0.15)
    assert ratings(2, [won])[0].low < 0 < ratings(2, [won] * 20)[0].low
    assert np.isfinite(ratings(3, [{0: 3, 1: 2, 2: 1}] * 100_000)).all()


def test_a_players_own_file_plays_and_its_faults_are_named():
    Path("snakes.py").write_text(
        "class Good:\n    def act(self, board, me):\n        print('hm')\n        return 0\n"
        "class Bad:\n    def act(self, board, me):\n        return 7\n"
        "class Alone:\n    def act(self, board):\n        return 0\n"
    )
    found = json.loads(cli("match", "snakes.py:Good", "space", "--games", 2, "--json").stdout)
    assert found["players"][1]["wins"] == 2
    for arguments, message in [
        (["match", "snakes.py:Bad", "space"], "turn 0 of seed 0: an action must"),
        (["match", "snakes.py:Alone", "space"], "act(board, me)"),
        (["match", "planner", "space"], "it plays alone"),
        (["match", DATA / "run-v1-ppo", "space"], "it plays alone"),
        (["match", "http://", "space"], "is no URL"),
        (["match", "space", "space", "space", "--num-snakes", 2, "--games", 2], "needs 3 games"),
        (["match", "space"], "2 to 16 players"),
        (["match", "space", "space", "--num-snakes", 3], "2 to 2 snakes"),
        (["play", "--ruleset", "royale"], "needs --against"),
        (["play", "--against", "space", "--wrap"], "--wrap does not go with --against"),
        (["play", "--against", "human", "--against", "human"], "two people"),
        (["train", "--arena", "--obs-type", "grid"], "egocentric"),
        (["train", "--arena", "--num-snakes", 1], "needs rivals"),
    ]:
        done = cli(*arguments)
        assert (done.exit_code, message in done.stderr) == (1, True), done.stderr


def test_self_play_learns_and_its_run_plays():
    done = cli("train", "--arena", "--steps", 500_000, "--size", 7, "--out", "run")
    assert "snake-env match run space" in done.stdout
    # With the mask alone, a network already wins some games, so the yardstick is an untrained one.
    no_learning = ["--set", "muon_rate=0", "--set", "adam_rate=0"]
    cli("train", "--arena", "--steps", 1, "--size", 7, "--out", "untrained", *no_learning)
    wins = {}
    for player in ("run", "untrained"):
        standings = arena.match([player, "random"], 200, width=7, height=7).standings
        wins |= {standing.name: standing.wins for standing in standings}
    assert wins["run"] >= 130 and wins["untrained"] <= 100
    assert cli("train", "--resume", "run").exit_code == 0
    assert "it plays in the arena" in cli("eval", "run").stderr


def test_in_constrictor_space_knows_that_no_cell_comes_free():
    mine = [[2, 0], [2, 1], [1, 1], [0, 1], [0, 1]]
    assert choices("space", board_of(mine, FAR, ruleset="constrictor")) == {RIGHT}


def test_random_follows_the_seed_from_a_fixed_position():
    envs = gym.make_vec("Snake-Duel-v0", 40, opponent="random")
    envs.reset(seed=0, options={"snakes": [{"body": FAR}, {"body": [[3, 3]] * 3}]})
    envs.step([RIGHT] * 40)
    assert {board.headings[1] for board in envs.boards} == {UP, RIGHT, DOWN, LEFT}


class Diarist:
    def __init__(self):
        self.diary = []

    def reset(self):
        self.diary.append("reset")

    def act(self, board, me):
        self.diary.append(me)
        return board.safe_directions[me][0]

    def end(self, board, me):
        self.diary.append("end")


def test_a_player_hears_of_each_start_and_end_and_has_its_seat_alone():
    player = Diarist()
    arena.match([player, player], 2, max_episode_steps=2)
    assert player.diary == ["reset", 0, 0, "end", "reset", 1, 1, "end"]
    env = DuelEnv(opponent=(player := Diarist()))
    env.reset(seed=0)
    env.step(UP)
    state = env.get_state()
    env.reset()
    env.set_state(state)
    env.step(LEFT)
    assert player.diary[:5] == ["reset", 1, "end", "reset", 1]


def test_a_failure_keeps_the_games_that_were_finished():
    Path("late.py").write_text(
        "class Late:\n    games = 0\n    def reset(self):\n        self.games += 1\n"
        "    def act(self, board, me):\n        return 0 // (self.games < 3)\n"
    )
    done = cli("match", "late.py:Late", "space", "--json")
    assert (done.exit_code, json.loads(done.stdout)["games"]["seed"]) == (1, [0, 1])


@pytest.mark.parametrize("workers", [1, 2])
def test_a_game_in_which_a_player_raises_is_saved_up_to_there(workers):
    Path("weak.py").write_text("class W:\n act = lambda self, board, me: 1 // (board.turn < 1)")
    Path("mute.py").write_text("def move(game_state): pass")
    done = cli("match", "weak.py", "mute.py", "--save", "games", "--workers", workers)
    assert "weak.py failed on turn 1 of seed 0: ZeroDivisionError" in done.stderr
    assert [len(arena.Replay.load(path)) for path in Path("games").iterdir()] == [2]


STARTER = """
import random
import numpy as np
from ways import WAYS

rng = np.random.default_rng(5)

def info():
    return {"apiversion": "1", "color": "#123456"}

def start(game_state):
    print("GAME START")

def move(game_state):
    head, size = game_state["you"]["body"].pop(0), game_state["board"]["width"]
    ways = [w for w, (x, y) in WAYS.items() if 0 <= head["x"] + x < size > head["y"] + y >= 0]
    return {"move": random.choice([ways[0], rng.choice(ways)])}

if __name__ == "__main__":
    from server import run_server
"""


def test_workers_play_the_same_games_and_a_starters_file_plays_as_it_is():
    Path("bot").mkdir()
    Path("bot/main.py").write_text(STARTER)
    Path("bot/ways.py").write_text(
        "WAYS = dict(up=(0, 1), right=(1, 0), down=(0, -1), left=(-1, 0))"
    )
    players = ["bot/main.py", "random", "bot/main.py:move"]
    one, two = (arena.match(players, 9, 4, num_snakes=2, workers=n).to_dict() for n in (1, 2))
    assert one == two and not any(one["players"][0]["default_moves"].values())
    assert len(set(map(tuple, one["games"]["lasted"]))) > 2
    assert evaluate("bot/main.py", 5).games == evaluate("bot/main.py", 5, workers=2).games


def test_what_is_a_starters_file_and_what_its_start_raises():
    move = "def move(state): return {'move': 'up'}\n"
    Path("main.py").write_text(move + "def start(state): 1 / 0\nclass Net:\n predict = print")
    with pytest.warns(UserWarning, match="main.py failed in start: ZeroDivisionError"):
        arena.match(["main.py", "space"], 1)
    Path("other.py").write_text("def move(board, me): return 0")
    with pytest.raises(ValueError, match="can't load other"):
        arena.load("other.py")


def test_a_kill_while_a_game_is_saved_leaves_no_file_of_that_name():
    code = "import os; from snake_env import arena; os.fsync = lambda _: os._exit(0)\n"
    arena.match(["random", "random"], 1)  # which compiles, and so writes files, first
    python(code + "arena.match(['random', 'random'], 1, save='games'); raise SystemExit(1)")
    assert [path.name for path in Path("games").iterdir() if path.name[0] != "."] == []


def test_rules_too_large_for_the_kernel_cannot_be_made():
    with pytest.raises(ValueError, match="width"):
        board_of(FAR).rules.but(width=250)
