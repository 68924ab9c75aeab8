"""Why a game ended."""

import gymnasium as gym
import numpy as np
import pytest
from support import DOWN, UP, cli, recorded

import snake_env
from snake_env import Replay, arena
from snake_env.replay import last_chance


def can_last(envs, states, moves):
    """By trying everything."""
    for _ in range(moves):
        tried = states[np.arange(len(states)).repeat(4)]
        after, _, over, _, infos = envs.simulate(tried, np.tile(range(4), len(states)))
        if infos["is_success"].any():
            return True
        distinct = {(state.board, state.random): state for state in after[~over]}
        states = snake_env.States(distinct.values())
        if len(states) > 60:  # in so small a game, that many ways mean a way out
            break
    return len(states) > 0


@pytest.mark.parametrize("options", [{}, {"solid_tail": True}, {"level": "....\n.@.#\n....\n...."}])
def test_the_last_chance_is_where_trying_everything_finds_it(options):
    options = {"width": 4, "height": 4, "starve_after": None} | options
    envs, trapped_for = gym.make_vec("Snake-v0", 1, **options), []
    for seed in range(8):
        replay = recorded("greedy", seed, **options)
        found, end = replay.explanation, len(replay.moves)
        if replay.result["ending"] == "WON":
            continue
        envs.reset(seed=seed)
        for move in replay.moves[: found.last_chance - 1]:
            envs.step(["URDL".index(move)])
        moves = end + replay.result["length"] + 8 - found.last_chance
        taken = "URDL".index(replay.moves[found.last_chance - 1])
        saved, doomed = (
            envs.simulate(envs.get_states(), [way])[0] for way in (found.way_out, taken)
        )
        assert can_last(envs, saved, moves) and not can_last(envs, doomed, moves)
        trapped_for.append(end - found.trapped_since)
    assert max(trapped_for) > 1


def test_a_needless_crash_is_no_trap():
    found = Replay({}, {"seed": 0}, "RRRRR").explanation
    assert (found.headline, found.trapped_since, found.last_chance) == ("Hit a wall", None, 5)
    assert found.way_out in (UP, DOWN)


def test_a_dead_end_from_the_start():
    assert Replay({"level": ">@..F\n#####"}, {"seed": 0}, "RRRR").explanation.trapped_since == 0


def test_it_says_where_the_search_gave_up(monkeypatch):
    monkeypatch.setattr(last_chance, "_BUDGET", 0)
    found = Replay({"level": "F...###\n.>@....\n....###"}, {"seed": 0}, "RRRRR").explanation
    assert str(found) == (
        "Trapped since move 2 or before. It hit a wall on move 5. "
        "The search for a way out gave up at move 2."
    )
    assert (found.gave_up, found.last_chance) == (True, None)


def test_people_read_trapped_and_programs_keep_their_endings():
    assert "Trapped since move" in cli("watch", "greedy", "--seed", 0, "--record", "g.json").stdout
    assert "Trapped since move" in cli("replay", "g.json").stdout
    batched, alone = (snake_env.evaluate("dqn", 20, wrappers=each) for each in ([], [gym.Wrapper]))
    ends = [[(game.head, game.was_trapped) for game in result.games] for result in (batched, alone)]
    assert ends[0] == ends[1]
    assert f"{batched.to_dict()['trapped']} trapped" in repr(batched)
    assert batched.endings["WALL"] + batched.endings["SELF"] == 20


def test_in_the_arena_a_snake_is_trapped_by_anothers_body():
    fence = [[x, 1] for x in range(3, 11)] + [[10, 2], [10, 3], [10, 4], [9, 4], [8, 4]]
    snakes = [{"body": [[1, 0], [0, 0], [0, 1]]}, {"body": fence[::-1] + [[3, 1]] * 12}]
    options = {"num_snakes": 2, "min_food": 0, "food_chance": 0}
    replay = arena.Replay(options, {"seed": 0, "snakes": snakes}, ["R" * 10, "L" * 7 + "DDD"])
    found = replay.explanation(0)
    assert (found.headline, found.way_out) == ("Trapped since turn 2", DOWN)
    assert replay.explanation(1) is None


def test_a_way_out_is_found_on_a_large_board():
    assert not Replay({"width": 400, "height": 400}, {"seed": 0}, "R" * 200).explanation.gave_up


def test_a_game_too_long_to_keep_costs_no_results(monkeypatch):
    monkeypatch.setattr("snake_env.replay.MAX_MOVES", 5)
    with pytest.warns(UserWarning, match="was not saved"):
        result = snake_env.evaluate("greedy", 2, keep_worst=1)
    assert (len(result.games), result.worst) == (2, ())


def test_only_a_network_for_this_game_has_probabilities():
    for player in ("dqn", arena.load("selfplay"), snake_env.baselines.load("greedy")):
        with pytest.raises(ValueError, match="must be a network"):
            recorded().save_html("game.html", player)


def test_a_match_counts_trapped_snakes():
    result = arena.match(["greedy", "greedy"], 30, ruleset="wrapped_constrictor", save=".")
    assert "trapped" in result.table()
    for game in result.games:
        replay = arena.Replay.load(f"game-{game.seed}.json")
        assert game.trapped == [not ways for ways in replay[-2].safe_directions]
