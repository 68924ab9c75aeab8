"""Draw the learning curves of several runs in one picture."""

import json
from pathlib import Path

import click
from matplotlib.figure import Figure


@click.command()
@click.argument("records", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False))
@click.option("--out", required=True, type=Path, help="The picture to write.")
def main(records: tuple[str, ...], out: Path) -> None:
    """RECORDS are run.json files."""
    figure = Figure(figsize=(6, 3), layout="constrained")
    axes = figure.subplots()
    for record, marker in zip(records, "os^Dv" * len(records), strict=False):
        run = json.loads(Path(record).read_text(encoding="utf-8"))
        scored = [point for point in run["curve"] if "score" in point]
        steps = [point["steps"] / 1e6 for point in scored]
        scores = [point["score"] for point in scored]
        axes.plot(steps, scores, marker=marker, ms=4, label=f"{run['script']}, seed {run['seed']}")
    axes.set(xlabel="training steps (millions)", ylabel="mean score", xlim=0, ylim=0)
    axes.legend(loc="lower right")
    figure.savefig(out, dpi=110)


if __name__ == "__main__":
    main()
