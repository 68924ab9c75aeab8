"""What each kind of help is worth to the built-in learner. See docs/training.md.

It trains once for each variant and seed, and carries on where it was stopped.
"""

import warnings
from pathlib import Path
from typing import Any

import click

import snake_env
from snake_env import suite

VARIANTS: dict[str, dict[str, Any]] = {
    "all-help": {},
    "no-curriculum": {"recipe": {"curriculum": False}},
    "no-skipping": {"recipe": {"skip_forced": False}},
    "no-mask": {"recipe": {"mask": False}},
    "no-muon": {"recipe": {"optimizer": "adam"}},
    "local-view": {"obs_type": "local"},
}


@click.command()
@click.option("--seeds", type=click.IntRange(1), default=5, show_default=True)
@click.option("--steps", type=click.IntRange(1), default=2_500_000, show_default=True)
@click.option("--out", type=Path, default="runs/ablation", show_default=True)
def main(seeds: int, steps: int, out: Path) -> None:
    warnings.simplefilter("ignore", UserWarning)  # that the recipe was not tuned for a variant
    for name, changes in VARIANTS.items():
        for seed in range(seeds):
            run = out / name / f"seed-{seed}"
            click.echo(run, err=True)
            if run.exists():
                snake_env.train(steps, resume=run)
            else:
                snake_env.train(steps, seed, run, **changes)
    comparison = suite.compare([out / name for name in VARIANTS])
    comparison.save_plot(out / "curves.png")
    click.echo(comparison)


if __name__ == "__main__":
    main()
