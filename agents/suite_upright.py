"""One idea against the plain learner: turn the board so that the snake always faces up.

What it learns in one position then serves in four. It is for the tasks that show the whole board:
snake-env suite agents/suite_upright.py:upright --task grid --task levels --workers 2
"""

import math

import torch
from suite_ppo import dense_network, ppo
from torch import Tensor, nn

from snake_env.evaluation import Evaluation
from snake_env.suite import Task


class Upright(nn.Module):
    def __init__(self, shape: tuple[int, ...], actions: int) -> None:
        super().__init__()
        if len(shape) != 3:
            raise ValueError("this task's view is turned already: choose grid or levels")
        self.network = dense_network(shape, actions)
        self.side = shape[-1]
        # For each heading: where each input comes from, and where each output does.
        inputs = torch.arange(math.prod(shape)).view(shape)
        self.inputs = torch.stack([inputs.rot90(turns, (1, 2)).flatten() for turns in range(4)])
        directions = [[(way - turns) % 4 for way in range(4)] for turns in range(4)]
        self.outputs = torch.tensor([[*turned, 4] for turned in directions])  # 4 is the value

    def forward(self, boards: Tensor) -> Tensor:
        head, neck = boards[:, 0].flatten(1).topk(2).indices.T  # the body rises toward the head
        move = head - neck
        heading = 1 * (move == 1) + 2 * (move == self.side) + 3 * (move == -1)
        turned = boards.flatten(1).gather(1, self.inputs.index_select(0, heading))
        return self.network(turned).gather(1, self.outputs[heading])


def upright(task: Task, seed: int) -> Evaluation:
    return ppo(task, seed, make_network=Upright)
