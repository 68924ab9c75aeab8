"""What a move leads to, by the champion's search: a proof if it finds one, or an estimate."""

import math
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from snake_env.arena.engine.engine import Engine
from snake_env.arena.players.champion import Champion
from snake_env.arena.players.champion.search import PER_LOG_ODDS, PROVEN, WIN
from snake_env.arena.replay.endings import cause_in_words
from snake_env.arena.rules import positions
from snake_env.arena.rules.board import Board, Cause, letter_of
from snake_env.rules.geometry import LETTERS, NAMES, Cell

NODES = 300_000  # for a move that is asked about
METHOD = (
    '"Wins", "loses" and "draws" are proved, for rivals who work together and reply knowing the '
    "move, and if no new food or hazard appears. A percentage is the champion's estimate. The "
    "letters are the line that it expects."
)
_USUAL_AREA = 121
_TRUST = 0.6  # of the search's log-odds, which were that much too sure in 300 duels
_LEAST_ESTIMATE = 0.01  # only a proof is sure


class Outlook(NamedTuple):
    """What one move of one snake leads to. Print it for a sentence."""

    direction: int
    verdict: Literal["wins", "loses", "draws", "estimate"]
    """All but the last are proofs."""
    chance: float
    """Of winning, if the rivals reply knowing the move."""
    words: str
    turns: int
    """Within which what is proved comes about; 0 for an estimate."""
    line: dict[str, str]
    """The moves that follow, this one included: a letter of URDL a turn, by each snake's letter."""
    path: list[Cell]
    """The cells that the snake's head enters in that line."""

    def __str__(self) -> str:
        moves = ", ".join(f"{letter} {text}" for letter, text in self.line.items())
        is_long = max(map(len, self.line.values())) > 1
        return f"{NAMES[self.direction].title()} {self.words}{f' ({moves})' * is_long}."


class Analyst:
    """It searches `nodes` positions for each question, or fewer on a large board.

    Under rules that the search does not know, it proves nothing.
    """

    def __init__(self, area: int, knows_the_rules: bool, nodes: int = NODES) -> None:
        self._champion = Champion(max(nodes * _USUAL_AREA // max(area, _USUAL_AREA), 1))
        self._knows_the_rules = knows_the_rules

    def outlooks(self, board: Board, me: int) -> list[Outlook]:
        """Of the snake's four moves, the best first. Of two losses, the later one is better."""
        found = [self._valued(board, me, direction) for direction in range(4)]
        return [outlook for _, outlook in sorted(found, key=lambda pair: -pair[0])]

    def chances(self, board: Board) -> tuple[np.ndarray, bool]:
        """Each snake's chance of winning, and whether those are proved."""
        chances = np.zeros(board.rules.num_snakes)
        alive = list(board.alive)
        if board.is_over:
            chances[alive] = 1
            return chances, True
        values = [self._champion.value_of(board, me) for me in alive]
        if self._proves_a_win(board, max(values)):
            chances[alive[np.argmax(values)]] = 1
            return chances, True
        # Each value is what a snake can make sure of alone. Guessing decides the rest.
        sure = np.array([_estimate(value) for value in values])
        shares = sure + max(1 - sure.sum(), 0) / len(alive)
        chances[alive] = shares / shares.sum()
        return chances, False

    def _valued(self, board: Board, me: int, direction: int) -> tuple[int, Outlook]:
        value, directions = self._champion.outlook(board, me, direction)
        last, line, path = _play(board, me, directions)
        turns = WIN - abs(value)
        end = "" if me in last.alive else f": {letter_of(me)} {cause_in_words(last, me)}"
        outlook = partial(Outlook, direction, line=line, path=path)
        if value <= -PROVEN and self._knows_the_rules:
            is_a_guess = len(directions) == 1 and last.causes[me] == Cause.HEAD
            words = f"loses {_within(turns)}{', if its move is guessed' * is_a_guess}{end}"
            return value, outlook("loses", 0, words, turns)
        if self._proves_a_win(board, value):
            return value, outlook("wins", 1, f"wins {_within(turns)}", turns)
        if not last.alive and (turns := self._turns_to_a_draw(board, me, direction)):
            return value, outlook("draws", 0, f"draws {_within(turns)}{end}", turns)
        if end:
            result = "loss" if value <= -PROVEN else "draw"
            return value, outlook("estimate", 0, f"is estimated to end in a {result}{end}", 0)
        words = f"has an estimated chance of {_estimate(value):.0%}"
        if board.rules.solo:
            words = "leads to no loss that the search can find"
        return value, outlook("estimate", _estimate(value), words, 0)

    def _proves_a_win(self, board: Board, value: int) -> bool:
        is_a_duel = len(board.alive) == 2 and not board.rules.solo
        return value >= PROVEN and is_a_duel and self._knows_the_rules

    def _turns_to_a_draw(self, board: Board, me: int, direction: int) -> int:
        """Or 0. One is proved if the move wins when a draw counts as a win, and loses when not."""
        least = min(way * self._champion.outlook(board, me, direction, way)[0] for way in (1, -1))
        return WIN - least if self._proves_a_win(board, least) else 0


def _within(turns: int) -> str:
    return "at once" if turns == 1 else f"within {turns} turns"


def _estimate(value: int) -> float:
    chance = (1 + math.tanh(_TRUST * value / PER_LOG_ODDS / 2)) / 2  # the logistic function
    return min(max(chance, _LEAST_ESTIMATE), 1 - _LEAST_ESTIMATE)


def _play(board: Board, me: int, line: np.ndarray) -> tuple[Board, dict[str, str], list[Cell]]:
    """The board at the end of a line, each snake's moves in it, and the cells that `me` enters."""
    rules = board.rules.but(min_food=0, food_chance=0, shrink_every=10**9)
    game = Engine.spare(rules)
    game.set_position(0, positions.checked_position(rules, board.as_position()))
    moves = dict.fromkeys(map(letter_of, board.alive), "")
    path: list[Cell] = []
    for directions in line:
        for number in board.alive:
            moves[letter_of(number)] += LETTERS[directions[number]]
        game.step(game.all, directions[None], False, *game.blank_results(1))
        board = game.board(0)
        path += map(tuple, board.snakes[me][:1].tolist())
    return board, moves, path
