"""The figures of docs/levels.md that the scoreboard does not have."""

import statistics
import time
from pathlib import Path
from typing import Any

import click
import gymnasium as gym
from matplotlib.figure import Figure

import snake_env
from snake_env import files

FAMILIES = ("blocks", "scatter")
FIRST_TEST_LEVEL = 10**9
POOL_SIZES = (1, 10, 100, 1000)
PICTURE = Path("generalisation.png")


@click.group()
def main() -> None:
    pass


def play_each_level(name: str, family: str, side: int, count: int) -> list[int]:
    """The steps of each game that is won, with one game on each of the first test levels."""
    game: dict[str, Any] = {"levels": family, "width": side, "height": side}
    env = snake_env.SnakeEnv(start_level=FIRST_TEST_LEVEL, obs_type="features", **game)
    player = snake_env.baselines.load(name)
    wins = []
    for place in range(count):
        env.reset(seed=place, options={"level": FIRST_TEST_LEVEL + place})
        player.reset()
        steps = 0
        while not (board := env.board).ending:
            env.step(player.act(board))
            steps += 1
        if board.ending == snake_env.Ending.WON:
            wins.append(steps)
    return wins


@main.command()
def planner() -> None:
    """The planner on every test level, against `cycle` on a tenth of them."""
    print(
        "| test levels | `planner` wins | its steps | `cycle`'s steps | ratio | CPU time a game |"
    )
    print("|---|--:|--:|--:|--:|--:|")
    for side, count in ((12, 1000), (20, 100)):
        for family in FAMILIES:
            following = statistics.fmean(play_each_level("cycle", family, side, count // 10))
            began = time.process_time()
            wins = play_each_level("planner", family, side, count)
            seconds = (time.process_time() - began) / count
            steps = statistics.fmean(wins)
            row = f"| {family}, {side}×{side} | {len(wins):,} of {count:,} | {steps:,.0f} |"
            print(
                f"{row} {following:,.0f} | {steps / following:.0%} | {seconds:.2g} s |", flush=True
            )


@main.command()
@click.option("--steps", type=click.IntRange(1), default=4_000_000, show_default=True)
def gap(steps: int) -> None:
    """Train on pools of each size, and plot the scores on training and on test levels."""
    figure = Figure(figsize=(8, 3.2), layout="constrained")
    for family, axes in zip(FAMILIES, figure.subplots(1, 2), strict=True):
        game: dict[str, Any] = gym.spec(f"Snake-{family.title()}-v0").kwargs
        scores: dict[str, list[Any]] = {"training levels": [], "test levels": []}
        for size in POOL_SIZES:
            pool: dict[str, Any] = game | {"num_levels": size}
            player = snake_env.train(steps, **pool)
            tests: dict[str, Any] = game | {"start_level": FIRST_TEST_LEVEL}
            for label, options in zip(scores, (pool, tests), strict=True):
                result = snake_env.evaluate(player, 500, progress=False, **options)
                scores[label].append(result.score)
                print(family, size, label, f"{result.win_rate.mean:.1%}", result.score, flush=True)
        for label, found in scores.items():
            means = [s.mean for s in found]
            reaches = [s.high - s.mean for s in found]
            axes.errorbar(POOL_SIZES, means, reaches, marker="o", label=label)
        axes.set(title=family, xscale="log", xlabel="training levels", ylabel="mean score", ylim=0)
        axes.legend(loc="lower right")
    with files.replacing(PICTURE) as file:
        figure.savefig(file, format="png")


if __name__ == "__main__":
    main()
