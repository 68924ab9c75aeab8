"""Gymnasium `VectorWrapper`s for ideas of your own, at the batch's speed."""

from snake_env.wrappers.frames import FrameStack
from snake_env.wrappers.positions import (
    CustomObservation,
    RandomSymmetry,
    ShapeReward,
    StickyActions,
)

__all__ = ["CustomObservation", "FrameStack", "RandomSymmetry", "ShapeReward", "StickyActions"]
