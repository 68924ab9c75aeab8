"""Monte Carlo tree search in many games at once, on `simulate`.

A node is a sequence of actions, not a position. Each simulation plays its sequence again from the
root with the future food drawn anew, so the search can't learn where the real food will fall.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import gymnasium as gym
import numpy as np

from snake_env import States
from snake_env.flags import game_flags
from snake_env.players.weights import Weights

EXPLORATION = 1.25
ROLLOUT_MOVES = 8
Judge = Callable[[States, np.ndarray], tuple[np.ndarray, np.ndarray]]  # masks -> priors, values


class Search:
    """A tree for each game. Arrays are indexed by game, node and action; node 0 is the root."""

    def __init__(self, envs: Any, judge: Judge, gamma: float, rng: np.random.Generator) -> None:
        self.envs = envs
        self.judge = judge
        self.gamma = gamma
        self.rng = rng

    def choose(self, roots: States, masks: np.ndarray, simulations: int) -> np.ndarray:
        shape = len(roots), simulations + 1, masks.shape[1]
        self.children = np.zeros(shape, np.int64)  # 0: none yet
        self.visits, self.totals, self.priors = np.zeros((3, *shape))
        self.values = np.zeros(shape[:2])
        self.priors[:, 0], self.values[:, 0] = self.judge(roots, masks)
        for node in range(1, simulations + 1):
            self.simulate(roots, masks, node)
        return np.where(masks, self.visits[:, 0] + self.priors[:, 0], -1).argmax(axis=1)

    def simulate(self, states: States, masks: np.ndarray, new_node: int) -> None:
        """Go down each tree to an end or an untried action, which becomes `new_node`."""
        games = np.arange(len(states))
        nodes = np.zeros_like(games)
        path = []
        leaves = []
        seeds: np.ndarray | None = self.rng.integers(2**63, size=len(games))
        while len(games):
            actions = self.pick(games, nodes, masks)
            states, rewards, ended, masks = move(self.envs, states, actions, seeds)
            path.append((games, nodes, actions, rewards))
            children = self.children[games, nodes, actions]
            is_leaf = ~ended & (children == 0)
            goes_on = ~ended & (children > 0)
            self.children[games[is_leaf], nodes[is_leaf], actions[is_leaf]] = new_node
            leaves.append((games[is_leaf], states[is_leaf], masks[is_leaf]))
            games = games[goes_on]
            nodes = children[goes_on]
            seeds = None
            states = states[goes_on]
            masks = masks[goes_on]

        leaf_games, leaf_states, leaf_masks = zip(*leaves, strict=True)
        games = np.concatenate(leaf_games)
        judged = self.judge(States(leaf_states), np.concatenate(leaf_masks))
        self.priors[games, new_node], self.values[games, new_node] = judged
        returns = self.values[:, new_node].copy()  # 0 where the game ended
        for games, nodes, actions, rewards in reversed(path):
            returns[games] = rewards + self.gamma * returns[games]
            self.visits[games, nodes, actions] += 1
            self.totals[games, nodes, actions] += returns[games]

    def pick(self, games: np.ndarray, nodes: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """AlphaZero's rule: the best mean so far, with a bonus for the likely and the untried."""
        visits = self.visits[games, nodes]
        totals = self.totals[games, nodes]
        means = np.where(visits, totals / np.maximum(visits, 1), self.values[games, nodes, None])
        novelty = np.sqrt(1 + visits.sum(axis=1, keepdims=True)) / (1 + visits)
        scores = means + EXPLORATION * self.priors[games, nodes] * novelty
        return np.where(masks, scores, -np.inf).argmax(axis=1)


def move(
    envs: Any, states: States, actions: np.ndarray, seeds: np.ndarray | None = None
) -> tuple[States, np.ndarray, np.ndarray, np.ndarray]:
    after, rewards, terminated, truncated, infos = envs.simulate(states, actions, seeds)
    return after, rewards, terminated | truncated, infos["action_mask"]


def by_random_play(envs: Any, gamma: float, rng: np.random.Generator) -> Judge:
    def judge(states: States, masks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        priors = softmax(0.01 * rng.random(masks.shape), masks)  # even, but for breaking ties
        values = np.zeros(len(states))
        seeds = rng.integers(2**63, size=len(states))
        for moves in range(ROLLOUT_MOVES):
            actions = (rng.random(masks.shape) + masks).argmax(axis=1)
            states, rewards, _, masks = move(envs, states, actions, None if moves else seeds)
            values += gamma**moves * rewards
        return priors, values

    return judge


def by_network(envs: Any, weights: Weights) -> Judge:
    value = weights.settings["value"]
    *hidden, head = weights.layers()

    def judge(states: States, masks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        units = envs.observe(states)
        for weight, bias in hidden:
            units = np.maximum(units @ weight.T + bias, 0)
        return softmax(units @ head[0].T + head[1], masks), units @ value["weight"] + value["bias"]

    return judge


def softmax(logits: np.ndarray, masks: np.ndarray) -> np.ndarray:
    logits = np.where(masks, logits, -1e9)
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


def play(search: Search, seed: int, simulations: int) -> dict[str, np.ndarray]:
    """Play each game to its end. Only those with a choice are searched."""
    envs = search.envs
    masks = envs.reset(seed=seed)[1]["action_mask"]
    states = envs.get_states()
    games = np.arange(envs.num_envs)
    results = {name: np.zeros(envs.num_envs) for name in ("score", "is_success", "moves")}
    while len(games):
        actions = masks.argmax(axis=1)
        has_choice = masks.sum(axis=1) > 1
        if has_choice.any():
            actions[has_choice] = search.choose(states[has_choice], masks[has_choice], simulations)
        states, _, terminated, truncated, infos = envs.simulate(states, actions)
        results["score"][games] = infos["score"]
        results["is_success"][games] = infos["is_success"]
        results["moves"][games] += 1
        goes_on = ~(terminated | truncated)
        states = states[goes_on]
        masks = infos["action_mask"][goes_on]
        games = games[goes_on]
    return results


@click.command(context_settings={"show_default": True, "help_option_names": ["-h", "--help"]})
@click.argument("simulations", nargs=-1, required=True, type=click.IntRange(0, 10_000))
@click.option("--network", type=click.Path(exists=True), help="A run of `snake-env train`.")
@click.option("--games", type=click.IntRange(2), default=100)
@click.option("--seed", type=click.IntRange(0), default=0, help="Of the first game.")
@game_flags
def main(
    simulations: tuple[int, ...], network: str | None, games: int, seed: int, options: Any
) -> None:
    """Score the search for each number of SIMULATIONS a move. It never tries a fatal move."""
    weights = network and Weights.load(
        Path(network, "player.npz") if Path(network).is_dir() else network
    )
    if weights and (weights.kind != "network" or "value" not in weights.settings):
        raise ValueError(f"{network} is no network of one snake from `snake-env train`")
    if weights and options.keys() & {"obs_type", "action_type", "view_radius"}:
        raise ValueError("a network has its own view and actions, so give no flag for those")
    # A network's values are in the rewards that it learned from.
    options = (weights.options if weights else {"action_type": "relative"}) | options
    envs = gym.make_vec("Snake-v0", games, max_episode_steps=100_000, **options).unwrapped
    click.echo("| simulations | score | wins | moves a game |\n|--:|--:|--:|--:|")
    for count in simulations:
        rng = np.random.default_rng(seed)
        gamma = 0.999 if weights else 0.95
        judge = by_network(envs, weights) if weights else by_random_play(envs, gamma, rng)
        results = play(Search(envs, judge, gamma, rng), seed, count)
        score, wins, moves = (results[name].mean() for name in ("score", "is_success", "moves"))
        margin = 1.96 * results["score"].std(ddof=1) / np.sqrt(games)
        click.echo(f"| {count} | {score:.1f} ± {margin:.1f} | {wins:.0%} | {moves:,.0f} |")


if __name__ == "__main__":
    main()
