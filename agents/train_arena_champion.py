"""Teach the arena's champion which positions are good, by self-play. It starts from nothing.

In each round, the champion plays itself with a short search, under many rules. Its network then
learns to predict who wins: a blend of what the search found in that position and in the later ones
(TD-Leaf; Baxter, Tridgell and Weaver, 1998). A search also meets positions that good play never
does, so it learns from some that follow random moves too.
"""

import shlex
import sys
import time
from pathlib import Path
from typing import Any

import click
import numpy as np

from snake_env import arena, training
from snake_env.arena.players import champion
from snake_env.players.weights import Weights, arrays_of

with training.importing("train"):
    import torch

WALLS = {"ruleset": "wrapped", "hazard_damage": 100}
GAMES: list[tuple[int, dict[str, Any]]] = [  # how many run at once, and their options
    (192, {"num_snakes": 2}),
    (48, {"num_snakes": 4}),
    (24, {"num_snakes": 3, "ruleset": "royale"}),
    (48, {"num_snakes": 2, "ruleset": "wrapped"}),
    (8, {"num_snakes": 4, "ruleset": "wrapped"}),
    (12, {"num_snakes": 3, "ruleset": "constrictor"}),
    (8, {"num_snakes": 2, "ruleset": "wrapped_constrictor"}),
    (8, {"num_snakes": 2, "width": 7, "height": 7}),
    (8, {"num_snakes": 2, "map": "arcade_maze", **WALLS}),
    (12, {"num_snakes": 3, "map": "hz_islands_bridges", **WALLS}),
    *((8, {"num_snakes": 2, "map": name}) for name in ("hz_rivers_bridges", "hz_inner_wall")),
    *((8, {"num_snakes": 2, "map": name}) for name in ("hz_rings", "hz_columns", "snail_mode")),
]
TRACE = 0.95  # TD's lambda
TURNS_A_DETOUR = 3
ROUNDS_REMEMBERED = 8
BATCH = 1024
SEATS = 4
Lessons = tuple[np.ndarray, np.ndarray]  # each snake's features, and its chance to win; 0 if out


def chances(log_odds: np.ndarray, features: np.ndarray) -> np.ndarray:
    """Each snake's search fears the worst, so their chances are scaled to add up to 1."""
    is_alive = features.any(axis=2)
    feared = is_alive / (1 + np.exp(-log_odds.clip(-8, 8)))
    return feared / feared.sum(axis=1, keepdims=True).clip(1e-9)


def in_all_seats(features: np.ndarray, targets: np.ndarray) -> Lessons:
    is_on = np.count_nonzero(features.any(axis=2), axis=1) > 1
    empty_seats = 0, SEATS - targets.shape[1]
    features = np.pad(features[is_on], [(0, 0), empty_seats, (0, 0)])
    return features, np.pad(targets[is_on], [(0, 0), empty_seats]).astype(np.float32)


def play(envs: Any, player: arena.Champion, turns: int, rng: np.random.Generator) -> list[Lessons]:
    seen = []
    lessons = []
    for turn in range(turns):
        states = envs.get_states()
        directions, log_odds = player.appraise(states)
        features = champion.features(states)
        seen.append((features, chances(log_odds, features)))
        if turn % TURNS_A_DETOUR == 0:
            lessons.append(detour(envs, states, player, rng))
        envs.step(directions)
    later = seen[-1][1]
    for features, now in reversed(seen):
        # A game that is over has its result, or after a draw nothing, and leads nowhere.
        goes_on = (np.count_nonzero(now, axis=1) > 1) & later.any(axis=1)
        later = np.where(goes_on[:, None], (1 - TRACE) * now + TRACE * later, now)
        lessons.append(in_all_seats(features, later))
    return lessons


def detour(envs: Any, states: Any, player: arena.Champion, rng: np.random.Generator) -> Lessons:
    masks = envs.action_masks()
    for _ in range(rng.integers(1, 5)):
        states, *_, infos = envs.simulate(states, (masks + rng.random(masks.shape)).argmax(axis=2))
        masks = infos["action_mask"]
    features = champion.features(states)
    return in_all_seats(features, chances(player.appraise(states)[1], features))


def fit(network: Any, optimizer: Any, lessons: list[Lessons], samples: int) -> float:
    """Return the mean cross-entropy."""
    features, targets = (
        torch.from_numpy(np.concatenate(each)) for each in zip(*lessons, strict=True)
    )
    losses = []
    for rows in torch.randint(len(targets), (samples // BATCH + 1, BATCH)):
        seen = features[rows]
        scores = network(seen)[..., 0].masked_fill(~seen.any(dim=2), -1e4)
        loss = torch.nn.functional.cross_entropy(scores, targets[rows])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return float(np.mean(losses))


@click.command(context_settings={"show_default": True})
@click.option("--out", type=Path, default="champion.npz", help="It is saved after each round.")
@click.option("--rounds", type=click.IntRange(1), default=60)
@click.option("--turns", type=click.IntRange(2), default=128, help="Of each game, in a round.")
@click.option("--nodes", type=click.IntRange(1), default=150, help="For a move, in the last round.")
@click.option("--seed", type=click.IntRange(0, 10**6), default=0)
def train(out: Path, rounds: int, turns: int, nodes: int, seed: int) -> None:
    """Learn the champion's evaluation. Then try: snake-env match champion.npz minimax"""
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    layers = [
        torch.nn.Linear(champion.FEATURES, champion.HIDDEN),
        torch.nn.Linear(champion.HIDDEN, 1),
    ]
    network = torch.nn.Sequential(layers[0], torch.nn.LeakyReLU(champion.LEAK), layers[1])
    optimizer = torch.optim.AdamW(network.parameters())
    batches = [arena.make_vec(count, **options) for count, options in GAMES]
    for envs in batches:
        envs.reset(seed=int(rng.integers(2**32, 2**62)))  # far from any that a person would try

    def save(steps: int) -> None:
        arrays = arrays_of((layer.weight.detach(), layer.bias.detach()) for layer in layers)
        origin = {"command": shlex.join(["python", *sys.argv]), "seed": seed, "steps": steps}
        origin["cpu_seconds"] = round(time.process_time())
        Weights(champion.KIND, arrays, {}, {}, origin).save(out)

    save(0)
    memory: list[list[Lessons]] = []
    turns_a_round = turns * sum(count for count, _ in GAMES)
    for number in range(1, rounds + 1):
        share = number / rounds
        player = arena.Champion(max(1, round(nodes * share)), weights=out)
        memory.append([each for envs in batches for each in play(envs, player, turns, rng)])
        memory = memory[-ROUNDS_REMEMBERED:]
        optimizer.param_groups[0]["lr"] = 0.005 * (1.05 - share)
        loss = fit(
            network, optimizer, [each for kept in memory for each in kept], 20 * turns_a_round
        )
        save(number * turns_a_round)
        print(f"round {number}: loss {loss:.4f} after {time.process_time():.0f} s", flush=True)


if __name__ == "__main__":
    train()
