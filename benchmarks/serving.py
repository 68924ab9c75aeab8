"""Whether `snake-env serve` answers in time, with several games at once."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import click
import numpy as np

from snake_env import arena


class Timed:
    """A server, and how long each of its answers took."""

    def __init__(self, url: str) -> None:
        self.server = arena.load(url)
        self.milliseconds: list[float] = []

    def reset(self) -> None:
        self.server.reset()

    def act(self, board: arena.Board, me: int) -> int:
        began = time.monotonic()
        direction = self.server.act(board, me)
        if board.turn:  # the first move also greets the server
            self.milliseconds.append(1000 * (time.monotonic() - began))
        return direction


@click.command(context_settings={"show_default": True})
@click.argument("player", default="champion")
@click.option("--games", type=click.IntRange(1), default=4, help="At once.")
@click.option("--turns", type=click.IntRange(2), default=150, help="In each game, at most.")
def main(player: str, games: int, turns: int) -> None:
    arena.match(["minimax", "minimax"], 1, max_episode_steps=1)  # to compile
    command = [sys.executable, "-m", "snake_env", "serve", player, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout
        url = server.stdout.readline().split()[-1]
        seats = [Timed(url) for _ in range(games)]

        def play(seed: int) -> int:
            result = arena.match([seats[seed], "minimax"], 1, seed, max_episode_steps=turns)
            return result.standings[0].moves

        try:
            with ThreadPoolExecutor(games) as threads:
                moves = sum(threads.map(play, range(games)))
        finally:
            server.terminate()
    faults = sum(seat.server.default_moves.total() for seat in seats)  # type: ignore[attr-defined]
    median, slowest = np.percentile([ms for seat in seats for ms in seat.milliseconds], [50, 100])
    click.echo(f"{faults} of {moves} moves were late or failed, with a timeout of 500 ms.")
    click.echo(f"The median answer took {median:.0f} ms, and the slowest {slowest:.0f} ms.")


if __name__ == "__main__":
    main()
