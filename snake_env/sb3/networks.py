"""Features extractors for `grid`."""

import gymnasium as gym
import torch
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import nn
from torch.nn.functional import pad

from snake_env.base import checks
from snake_env.rules.geometry import DX, DY

_PLANES = 4
_BODY, _HEAD, _FOOD, _OBSTACLES = range(_PLANES)


class GridCNN(BaseFeaturesExtractor):
    """A convolutional network that takes any board, and any number of stacked frames or planes.

    SB3's own needs pictures of 36x36.
    """

    def __init__(self, space: gym.spaces.Box, features_dim: int = 128, channels: int = 16) -> None:
        planes, height, width = _planes_and_size("GridCNN", space)
        super().__init__(space, features_dim)
        pooled = min(height, 12), min(width, 12)
        self.layers = nn.Sequential(
            nn.Conv2d(planes, channels, 3),
            nn.ReLU(),
            nn.Conv2d(channels, channels, 3, padding=1),
            nn.ReLU(),
            nn.Identity() if pooled == (height, width) else nn.AdaptiveMaxPool2d(pooled),
            nn.Flatten(),
            nn.Linear(channels * pooled[0] * pooled[1], features_dim),
            nn.ReLU(),
        )

    def forward(self, grids: torch.Tensor) -> torch.Tensor:
        return self.layers(_walled(grids.flatten(1, -3)))


class HeadCentred(BaseFeaturesExtractor):
    """The planes of `grid` within `radius` of the head, turned so that the snake faces up.

    It has no weights. Use it with relative actions, and say `wrap=True` if the edges join.
    """

    def __init__(self, space: gym.spaces.Box, radius: int = 5, wrap: bool = False) -> None:
        planes, self._height, self._width = _planes_and_size("HeadCentred", space)
        if planes % _PLANES:
            raise ValueError(f"HeadCentred needs whole frames of `grid`, not {planes} planes")
        self._radius = checks.whole_number("radius", radius, 1, 1024)
        self._wrap = checks.flag("wrap", wrap)
        super().__init__(space, planes * (2 * radius + 1) ** 2)
        self.register_buffer("_dx", torch.tensor(DX), persistent=False)
        self.register_buffer("_dy", torch.tensor(DY), persistent=False)

    def forward(self, grids: torch.Tensor) -> torch.Tensor:
        grids = grids.flatten(1, -3)
        newest = grids[:, -_PLANES:].flatten(2)
        head = newest[:, _HEAD].argmax(dim=1, keepdim=True)
        cells = _walled(grids).flatten(2)
        heading = self._heading(cells[:, -_PLANES + _BODY], head)
        span = torch.arange(-self._radius, self._radius + 1, device=grids.device)
        behind, right = (each.flatten() for each in torch.meshgrid(span, span, indexing="ij"))
        dx, dy = self._dx[heading], self._dy[heading]
        window = self._cells_at(head, -behind * dx - right * dy, -behind * dy + right * dx)
        return cells.gather(2, window[:, None].expand(-1, cells.shape[1], -1)).flatten(1)

    def _heading(self, body: torch.Tensor, head: torch.Tensor) -> torch.Tensor:
        """Away from the neck. Where that can't tell, the head's value holds the heading."""
        behind = body.gather(1, self._cells_at(head, -self._dx, -self._dy))
        neck, away_from_neck = behind.max(dim=1, keepdim=True)
        peak = body.gather(1, self._cells_at(head, 0, 0))
        is_narrow = self._wrap and min(self._height, self._width) == 2
        from_peak = (4 * peak).round().long().sub(1).clamp(0, 3)
        return from_peak if is_narrow else torch.where(neck > 0, away_from_neck, from_peak)

    def _cells_at(
        self, head: torch.Tensor, dx: torch.Tensor | int, dy: torch.Tensor | int
    ) -> torch.Tensor:
        """Indices into a flattened board with a wall round it. All beyond the wall is wall too."""
        x, y = head % self._width + dx, head // self._width + dy
        if self._wrap:
            x, y = x % self._width, y % self._height
        x, y = x.clamp(-1, self._width), y.clamp(-1, self._height)
        return (y + 1) * (self._width + 2) + x + 1


def _planes_and_size(network: str, space: gym.spaces.Box) -> tuple[int, int, int]:
    """Frames may be stacked along the planes, or along an axis before them."""
    if len(space.shape) not in (3, 4):
        raise ValueError(f"{network} needs obs_type='grid', not observations of {space.shape}")
    *stack, height, width = space.shape
    return int(torch.tensor(stack).prod()), height, width


def _walled(grids: torch.Tensor) -> torch.Tensor:
    """Put a wall round the board, in each frame's plane of obstacles."""
    sides = (1, 1, 1, 1)
    walled = pad(grids, sides)
    walled[:, _OBSTACLES::_PLANES] = pad(grids[:, _OBSTACLES::_PLANES], sides, value=1)
    return walled
