"""What each move in a position leads to, by the champion's search, in words for people."""

import numpy as np

from snake_env.arena.engine.engine import Engine
from snake_env.arena.players.champion import Champion, search
from snake_env.arena.replay.last_chance import cause_in_words
from snake_env.arena.rules import positions
from snake_env.arena.rules.board import Board, Cause, letter_of
from snake_env.rules.geometry import LETTERS, NAMES

_CELLS_A_MOVE = 36_000_000  # nodes times cells: 300,000 positions on the usual board
METHOD = (
    "The search takes the others to reply knowing the move, and leaves out new food and hazards. "
    "A percentage is the champion's estimate, and the letters are the line that it expects."
)


def analysis(board: Board, me: int) -> list[str]:
    """A sentence for each of the snake's four moves, the best first."""
    player = Champion(_CELLS_A_MOVE // max(board.rules.area, 121))
    outlooks = [(*player.outlook(board, me, direction), direction) for direction in range(4)]
    sentences = []
    for value, line, direction in sorted(outlooks, key=lambda outlook: -outlook[0]):
        last, moves = _play(board, line)
        expected = ", ".join(f"{letter_of(number)} {text}" for number, text in moves.items())
        ending = "" if len(line) == 1 else f" ({expected})"
        sentences.append(f"{NAMES[direction].title()} {_outcome(board, last, me, value)}{ending}.")
    return sentences


def _outcome(board: Board, last: Board, me: int, value: int) -> str:
    turns = last.turn - board.turn
    when = "at once" if turns == 1 else f"within {turns} turns"
    if me not in last.alive:
        if turns == 1 and last.causes[me] == Cause.HEAD:
            when = "at once, if its move is guessed"
        result = "loses" if last.alive or board.rules.solo else "draws"
        return f"{result} {when}: {letter_of(me)} {cause_in_words(last, me)}"
    if value >= search.PROVEN:
        return f"wins {when}"
    if board.rules.solo:
        return f"lasts the {turns} turns that were searched"
    probability = (1 + np.tanh(value / search.PER_LOG_ODDS / 2)) / 2  # the logistic function
    return f"wins about {probability:.0%} of games"


def _play(board: Board, line: np.ndarray) -> tuple[Board, dict[int, str]]:
    """The board at the end of a line, and each snake's moves in it."""
    rules = board.rules.but(min_food=0, food_chance=0, shrink_every=10**9)
    game = Engine.spare(rules)
    game.set_position(0, positions.checked_position(rules, board.as_position()))
    moves = dict.fromkeys(board.alive, "")
    for directions in line:
        for number in game.board(0).alive:
            moves[number] += LETTERS[directions[number]]
        game.step(game.all, directions[None], False, *game.blank_results(1))
    return game.board(0), moves
