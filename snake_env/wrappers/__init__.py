"""Gymnasium `VectorWrapper`s for ideas of your own, at the batch's speed."""

from snake_env.wrappers.frames import FrameStack
from snake_env.wrappers.functions import CustomObservation, ShapeReward
from snake_env.wrappers.perturbations import RandomSymmetry, StickyActions

__all__ = ["CustomObservation", "FrameStack", "RandomSymmetry", "ShapeReward", "StickyActions"]
