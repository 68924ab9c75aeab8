"""Starts `snake-env`. It lies outside the package so as to catch a Ctrl-C while that loads."""

import os
import signal
import subprocess
import sys

_SCORING = {"eval", "match", "watch", "dataset", "suite"}


def main() -> None:
    # Our networks are quickest on one thread, and macOS can be told so only before NumPy loads.
    os.environ.setdefault("VECLIB_MAXIMUM_THREADS", "1")
    try:
        if _SCORING.intersection(sys.argv[1:2]) and "PYTHONHASHSEED" not in os.environ:
            _start_again_with_fixed_hashes()
        from snake_env import cli

        cli.main(prog_name="snake-env")
    except KeyboardInterrupt:
        sys.exit("Aborted!")
    except OSError as error:  # as when `--help` goes to a full disk
        sys.exit(f"Error: {error.strerror}")


def _start_again_with_fixed_hashes() -> None:
    """Otherwise a player that goes through a set of strings would play other games each time."""
    os.environ["PYTHONHASHSEED"] = "0"
    command = [sys.executable, *sys.orig_argv[1:]]
    if sys.platform != "win32":
        os.execv(sys.executable, command)
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C reaches both, and is the new one's
    sys.exit(subprocess.call(command))
