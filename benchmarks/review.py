"""How well a review's estimates agree with how games end. Prints a table of docs/review.md."""

import tempfile
import time
from pathlib import Path

import click
import numpy as np

from snake_env import arena
from snake_env.arena.replay.outlooks import Analyst
from snake_env.arena.replay.review import NODES_FOR_A_CHANCE

FIRST_SEED = 8_000_000  # nothing was trained or tuned on these games
PLAYERS_NODES = 1000
STRIDE = 16  # turns between the positions of one game
EDGES = [0, 0.2, 0.4, 0.6, 0.8, 1]


def estimates_and_outcomes(game: arena.Replay) -> list[tuple[float, bool, float]]:
    """With what an even share would have said."""
    analyst = Analyst(game.rules.area, True, NODES_FOR_A_CHANCE)
    found = []
    for turn in range(int(game.start["seed"]) % STRIDE, len(game), STRIDE):
        board = game[turn]
        chances, is_proved = analyst.chances(board)
        for me in () if is_proved else board.alive:
            found.append((chances[me], game.result["winner"] == me, 1 / len(board.alive)))
    return found


@click.command()
@click.option("--games", type=click.IntRange(1), default=300, show_default=True)
@click.option("--snakes", type=click.IntRange(2, 8), default=2, show_default=True)
def main(games: int, snakes: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        players = [arena.Champion(PLAYERS_NODES) for _ in range(snakes)]
        arena.match(players, games, FIRST_SEED, save=folder)
        replays = [arena.Replay.load(path) for path in sorted(Path(folder).iterdir())]
    rows = [row for game in replays for row in estimates_and_outcomes(game)]
    estimates, wins, even = np.array(rows).T
    print("| estimates | cases | their mean | won |\n|---|--:|--:|--:|")
    bins = np.digitize(estimates, EDGES[1:-1])
    for number in np.unique(bins):
        chosen = bins == number
        figures = f"{chosen.sum():,} | {estimates[chosen].mean():.0%} | {wins[chosen].mean():.0%}"
        print(f"| {EDGES[number]:.0%} to {EDGES[number + 1]:.0%} | {figures} |")
    errors = [np.mean((guess - wins) ** 2) for guess in (estimates, even)]
    print("Brier score: {:.3f}, and {:.3f} for even shares.".format(*errors))
    game = min(replays, key=lambda game: abs(len(game) - 300))
    began = time.process_time()
    game.review()
    print(f"A review of {len(game) - 1} turns: {time.process_time() - began:.0f} CPU seconds.")


if __name__ == "__main__":
    main()
