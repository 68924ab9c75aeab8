"""Asking Battlesnake bots of both kinds, and such a bot as a player of one snake."""

import uuid
from collections.abc import Sequence

import numpy as np

from snake_env.base import checks
from snake_env.base.files import Json
from snake_env.players.answers import Answer, Question, Starter
from snake_env.rules import Board
from snake_env.rules.geometry import NAMES

_FULL_HEALTH = 100
_TIMEOUT_MS = 500  # what it is told, since many bots think for as long as they may
_SECONDS_TO_ANSWER = 10  # a score must not depend on the clock, so being late is a failure


def checked(bot: str | Starter) -> str | Starter:
    if isinstance(bot, str):
        from snake_env.players import client  # which needs an extra

        client.check_url(bot)
    return bot


def ask(questions: Sequence[Question]) -> list[Answer]:
    """Servers are asked at once, and then files in turn."""
    served = []
    if of_servers := [each for each in questions if isinstance(each.bot, str)]:
        from snake_env.players import client

        served = client.ask(of_servers)
    return [served.pop(0) if isinstance(q.bot, str) else q.bot.answer(q) for q in questions]


class SoloBot:
    """Each game is a `solo` one to it. Obstacles are hazards that kill, and hunger is health."""

    def __init__(self, bot: str | Starter) -> None:
        self.bot = checked(bot)
        self._request: Json | None = None  # the latest of this game

    def reset(self) -> None:
        if self._request:
            self._ask("end")
        self._request = None

    def act(self, board: Board) -> int:
        before = self._request
        game_id = before["game"]["id"] if before else str(uuid.uuid4())
        self._request = _request(board, game_id, before["turn"] + 1 if before else 0)
        if not before:
            self._ask("start")
        answer = self._ask("move")
        if answer.fault:
            raise ValueError(f"the bot gave no move ({answer.fault}: {answer.detail})")
        return NAMES.index(checks.choice("move", answer.fields.get("move"), NAMES))

    def _ask(self, path: str) -> Answer:
        return ask([Question(self.bot, path, self._request, _SECONDS_TO_ANSWER)])[0]


def _request(board: Board, game_id: str, turn: int) -> Json:
    rules = board.rules

    def points(cells: np.ndarray) -> list[Json]:
        return [{"x": x, "y": rules.height - 1 - y} for x, y in cells.tolist()]

    body = points(board.snake)
    health = _FULL_HEALTH - _FULL_HEALTH * board.hunger // (rules.starve_after or checks.MAX_STEPS)
    you = {"id": "you", "name": "you", "health": health, "body": body, "head": body[0]}
    you |= {"length": len(body), "latency": "0", "shout": "", "squad": ""}
    settings = {"foodSpawnChance": 0, "minimumFood": rules.num_food}
    settings["hazardDamagePerTurn"] = _FULL_HEALTH
    ruleset = {"name": "wrapped" if rules.wrap else "solo", "version": "cli", "settings": settings}
    ground = {"width": rules.width, "height": rules.height, "food": points(board.food)}
    ground["hazards"] = points(np.argwhere(board.obstacles)[:, ::-1])
    game = {"id": game_id, "ruleset": ruleset, "map": "standard", "timeout": _TIMEOUT_MS}
    return {"game": game, "turn": turn, "board": ground | {"snakes": [you]}, "you": you}
