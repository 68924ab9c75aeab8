"""Saying how to install what an optional feature needs."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap the imports that an extra provides."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{error.name} is not installed. It comes with the extra '{extra}': "
            f'in a clone of gymnasium-snake, run  pip install ".[{extra}]"',
            name=error.name,
        ) from None
