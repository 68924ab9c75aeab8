"""A player that draws from JAX gets the same games, whatever was played before."""

from pathlib import Path

import pytest

from snake_env import evaluate

GAME = {"width": 5, "height": 5}


@pytest.mark.parametrize("maker", ["key", "PRNGKey"])
@pytest.mark.parametrize("holder", ["self.key", "globals()['key']"])
def test_keys_of_jax_are_seeded(maker, holder):
    pytest.importorskip("jax")
    Path("dice.py").write_text(
        f"from jax import random\nclass Dice:\n def __init__(self): {holder} = random.{maker}(0)\n"
        " def reset(self): pass\n def act(self, board):\n"
        f"  {holder}, part = random.split({holder})\n  return int(random.bits(part)) % 4"
    )
    games = evaluate("dice.py", 8, **GAME).games
    assert evaluate("dice.py", 3, 5, **GAME).games == games[5:]
    assert len({game.moves for game in games}) > 2
