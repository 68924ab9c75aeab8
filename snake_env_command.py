"""Starts `snake-env`. It lies outside the package so as to catch a Ctrl-C while that loads."""

import sys


def main() -> None:
    try:
        from snake_env import cli

        cli.main()
    except KeyboardInterrupt:
        sys.exit("Aborted!")
    except OSError as error:  # as when `--help` goes to a full disk
        sys.exit(f"Error: {error.strerror}")
