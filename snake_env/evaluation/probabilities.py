"""A network's probability for each move, whichever way it was saved."""

import numpy as np

from snake_env.baselines.trained import by_direction
from snake_env.evaluation.player_setup import PlayerSetup
from snake_env.game import Game
from snake_env.rules import Board, State


def probabilities_of(setup: PlayerSetup) -> object | None:
    """Something with `chances(board)`, if the player is a network that tells them."""
    if hasattr(setup.player, "chances"):
        return setup.player
    policy = getattr(setup.player, "policy", None)
    tells = hasattr(policy, "get_distribution") or hasattr(policy, "q_net")
    return _Sb3(setup) if tells and not hasattr(policy, "lstm_actor") else None


class _Sb3:
    def __init__(self, setup: PlayerSetup) -> None:
        self._setup = setup
        self._game = Game.alone(setup.rules)

    def chances(self, board: Board) -> np.ndarray:
        setup = self._setup
        policy = self._setup.player.policy
        self._game.set_state(State(board, 0, 0))
        observation, info = self._game.observe()
        seen = policy.obs_to_tensor(
            setup.normalizer(observation) if setup.normalizer else observation
        )
        masks = (
            {"action_masks": info["action_mask"]} if "action_masks" in setup.predict_takes else {}
        )
        if hasattr(policy, "q_net"):
            probabilities = policy.q_net(seen[0]).softmax(dim=1)
        else:
            probabilities = policy.get_distribution(seen[0], **masks).distribution.probs
        return by_direction(probabilities.detach().cpu().numpy()[0], board.heading)
