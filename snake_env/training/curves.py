"""A learning curve as a picture and as a TensorBoard log."""

from pathlib import Path
from typing import Any

from snake_env import files
from snake_env.base.extras import needs_extra


def plot(curve: list[dict[str, float]], path: Path) -> None:
    with needs_extra("plot"):
        from matplotlib.figure import Figure
        from matplotlib.ticker import EngFormatter

    names = [name for name in curve[-1] if name != "steps"]
    figure = Figure(figsize=(4 * len(names), 3), layout="constrained")
    for name, axes in zip(names, figure.subplots(1, len(names), squeeze=False)[0], strict=True):
        points = [point for point in curve if name in point]
        axes.plot([point["steps"] for point in points], [point[name] for point in points], ".-")
        axes.set(xlabel="training steps", ylabel=name.replace("_", " "))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    with files.replacing(path) as file:
        figure.savefig(file, format="png")


class TensorBoardLog:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._writer: Any = None

    def add(self, steps: int, results: dict[str, float]) -> None:
        with needs_extra("train"):
            from tensorboard.summary import Writer

        self._writer = self._writer or Writer(str(self._folder))
        for name, value in results.items():
            self._writer.add_scalar(f"eval/{name}", value, steps)
        self._writer.flush()

    def close(self) -> None:
        if self._writer:
            self._writer.close()
