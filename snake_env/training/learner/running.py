"""A session as users run it: with progress, a folder of checkpoints, and a score."""

import time
import warnings
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Unpack

from threadpoolctl import threadpool_limits
from tqdm import tqdm

from snake_env import checks, files, run_record
from snake_env.baselines.trained import Network
from snake_env.files import Json
from snake_env.rules import Options
from snake_env.training.learner import recipes
from snake_env.training.learner.session import Session
from snake_env.training.run import MAX_SEED, Run, new_folder, opened, origin_of

NAME = "ppo-muon"
_MOST_CHECKPOINTS, _LEAST_STEPS_A_CHECKPOINT = 20, 250_000
_LARGE_BOARD, _GAMES_ON_A_LARGE_BOARD, _MOST_MOVES = 400, 20, 200_000


def train(
    steps: int | None = None,
    seed: int = 0,
    out: files.PathLike | None = None,
    **options: Unpack[Options],
) -> Network:
    """Train a player for the game with these options, in seconds. `evaluate` takes the result.

    `steps` counts decisions; by default, enough for the board. With `out`, write a run to that
    new folder and print its score, as `snake-env train` does.
    """
    given = {"steps": steps, "seed": seed, **options}
    arguments = ", ".join(f"{name}={value!r}" for name, value in given.items())
    record = plan(f"snake_env.train({arguments})", steps, seed, dict(options))
    if out is None:
        return _train_in_memory(record)
    with opened(new_folder(Path(out), record), record, is_new=True) as run:
        return train_in(run)


def plan(command: str, steps: int | None, seed: int, options: Json) -> Json:
    """The record of a new run. Warn if there is no good recipe for its game."""
    seed = checks.whole_number("seed", seed, 0, MAX_SEED)
    recipe = recipes.choose(options, steps)
    if doubts := recipes.doubts(options):
        message = f"the learner has no good recipe for {' or '.join(doubts)}, so it may often lose"
        warnings.warn(message, stacklevel=3)
    options = recipes.game_options(options, recipe)
    return run_record.new_record(NAME, command, seed, options, asdict(recipe))


def train_in(run: Run) -> Network:
    """Train to the run's end, from its last checkpoint if it has one."""
    with files.naming(run.folder):
        session = Session(
            run.options, recipes.recipe_from(run.settings), run.seed, run.saved_player()
        )
    total, cells = run.total_steps, session.rules.open_cells
    checkpoints = min(max(1, total // _LEAST_STEPS_A_CHECKPOINT), _MOST_CHECKPOINTS)
    # A game's moves grow with the square of the board, and scoring must not outlast learning.
    steps_a_score = 50 * cells**2
    saved = scored = session.steps
    with threadpool_limits(1):  # more threads are slower on small matrices, and round otherwise
        for _ in session.rounds():
            steps = session.steps
            run.advance(steps, _progress(session))
            if steps < total and steps * checkpoints // total > saved * checkpoints // total:
                is_scored = steps // steps_a_score > scored // steps_a_score
                _checkpoint(run, session, is_scored)
                saved, scored = steps, steps if is_scored else scored
        results = _checkpoint(run, session, is_scored=True)
    with suppress(ModuleNotFoundError):  # the curve is in run.json all the same
        run.plot()
    run.say(_verdict(session, results))
    return Network(session.weights(run.origin(session.steps)))


def _train_in_memory(record: Json) -> Network:
    began = time.process_time()
    session = Session(
        record["options"], recipes.recipe_from(record["settings"]), record["seed"], None
    )
    bar = tqdm(total=session.recipe.steps, unit="step", unit_scale=True, disable=None)
    with bar, threadpool_limits(1):
        for _ in session.rounds():
            bar.set_postfix_str(_progress(session), refresh=False)
            bar.update(min(session.steps, session.recipe.steps) - bar.n)
    return Network(session.weights(origin_of(record, session.steps, time.process_time() - began)))


def _progress(session: Session) -> str:
    return f"wins {session.win_rate:.0%} on {session.board.width}x{session.board.height}"


def _checkpoint(run: Run, session: Session, is_scored: bool) -> dict[str, float]:
    weights = session.weights(run.origin(session.steps))
    weights.save(run.folder / "player.npz")
    results = {"training_side": session.board.width, "training_wins": round(session.win_rate, 3)}
    if is_scored:
        results |= run.evaluate(Network(weights).choose, _games_to_score(session), _MOST_MOVES)
    run.add_point(session.steps, results)
    return results


def _games_to_score(session: Session) -> int:
    return _GAMES_ON_A_LARGE_BOARD if session.rules.open_cells > _LARGE_BOARD else 200


def _verdict(session: Session, results: dict[str, float]) -> str:
    rules = session.rules
    board = "its training levels" if rules.levels else f"{rules.width}x{rules.height}"
    verdict = (
        f"It won {results['win_rate']:.1%} of {_games_to_score(session)} new games on "
        f"{board}, with a mean score of {results['score']:.1f} "
        f"in {results['moves_a_game']:,.0f} moves."
    )
    was_cut = results["moves_a_game"] > _MOST_MOVES / 2
    return verdict + f" Games were stopped at {_MOST_MOVES:,} moves." * was_cut
