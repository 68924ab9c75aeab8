"""A learning curve as a picture and as a TensorBoard log."""

from importlib.util import find_spec
from itertools import product
from pathlib import Path
from typing import Any

from snake_env.base import files
from snake_env.base.extras import needs_extra

_BESIDE = {"training_score": "score", "training_wins": "win_rate"}  # these share a panel


def plot(curve: list[dict[str, float]], path: Path) -> None:
    with needs_extra("plot"):
        from matplotlib.figure import Figure
        from matplotlib.ticker import EngFormatter

    known = dict.fromkeys(name for point in curve for name in point)
    across = [name for name in ("steps", "moves") if name in known]
    panels = list(dict.fromkeys(_BESIDE.get(name, name) for name in known if name not in across))
    figure = Figure(figsize=(3.5 * len(panels), 2.8 * len(across)))
    # Fixed margins, since working them out would double the time that this takes.
    width, height = figure.get_size_inches()
    margins = {"left": 0.75 / width, "right": 1 - 0.15 / width, "wspace": 0.3}
    margins |= {"bottom": 0.55 / height, "top": 1 - 0.15 / height, "hspace": 0.3}
    grid = figure.subplots(len(across), len(panels), squeeze=False, gridspec_kw=margins)
    for (x, panel), axes in zip(product(across, panels), grid.flat, strict=True):
        for name in (name for name in known if _BESIDE.get(name, name) == panel):
            points = [(point[x], point[name]) for point in curve if x in point and name in point]
            is_training = name.startswith("training_")
            style = {"color": "grey"} if is_training else {"marker": "."}
            label = "training games" if is_training else "new games, best moves"
            axes.plot(*zip(*points, strict=True), label=label, **style)
        axes.set(xlabel=f"training {x}", ylabel=panel.replace("_", " "))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    if len(grid[0, 0].lines) > 1:
        grid[0, 0].legend()
    with files.replacing(path) as file:
        figure.savefig(file, format="png")


class TensorBoardLog:
    """It writes nothing where TensorBoard is not installed."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._writer: Any = None
        self._is_installed = find_spec("tensorboard") is not None

    def add(self, steps: int, figures: dict[str, float]) -> None:
        if not self._is_installed:
            return
        from tensorboard.summary import Writer

        self._writer = self._writer or Writer(str(self._folder))
        for name, value in figures.items():
            group = "train" if name.startswith("training_") or name == "moves" else "eval"
            self._writer.add_scalar(f"{group}/{name.removeprefix('training_')}", value, steps)
        self._writer.flush()

    def close(self) -> None:
        if self._writer:
            self._writer.close()
