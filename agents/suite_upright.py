"""One idea against the plain learner: move and turn the board, so the head is central and faces up.

What it learns in one position then serves in many. It is for the tasks that show the whole board:
snake-env suite agents/suite_upright.py:upright --task grid --task levels --workers 2
"""

import math

import torch
from suite_ppo import dense_network, ppo
from torch import Tensor, nn
from torch.nn.functional import pad

from snake_env.evaluation import Evaluation
from snake_env.suite import Task

REACH = 7  # cells from the head to the far side of the board
WINDOW = 2 * REACH + 1


class Upright(nn.Module):
    def __init__(self, shape: tuple[int, ...], actions: int) -> None:
        super().__init__()
        if len(shape) != 3:
            raise ValueError("this task's view is turned already: choose grid or levels")
        self.network = dense_network((shape[0], WINDOW, WINDOW), actions)
        self.side = shape[-1]
        # Each input is numbered. Two more are a 0 for what is off the board, and a 1 for its walls.
        zero = math.prod(shape)
        cells = torch.arange(zero).view(shape)
        walled = pad(cells, [1] * 4, value=zero)
        walled[-1] = pad(cells[-1], [1] * 4, value=zero + 1)  # the last plane has the obstacles
        windows = pad(walled, [REACH - 1] * 4, value=zero).unfold(1, WINDOW, 1).unfold(2, WINDOW, 1)
        by_head = windows.flatten(1, 2).transpose(0, 1)
        # For each heading and head, where each input comes from; and where each output does.
        self.inputs = torch.cat([by_head.rot90(turns, (2, 3)).flatten(1) for turns in range(4)])
        directions = [[(way - turns) % 4 for way in range(4)] for turns in range(4)]
        self.outputs = torch.tensor([[*turned, 4] for turned in directions])  # 4 is the value

    def forward(self, boards: Tensor) -> Tensor:
        head, neck = boards[:, 0].flatten(1).topk(2).indices.T  # the body rises toward the head
        move = head - neck
        heading = 1 * (move == 1) + 2 * (move == self.side) + 3 * (move == -1)
        values = torch.cat([boards.flatten(1), torch.tensor([0.0, 1.0]).expand(len(boards), 2)], 1)
        turned = values.gather(1, self.inputs.index_select(0, heading * self.side**2 + head))
        return self.network(turned).gather(1, self.outputs[heading])


def upright(task: Task, seed: int) -> Evaluation:
    return ppo(task, seed, make_network=Upright)
