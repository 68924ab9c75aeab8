"""Refusing what would not fit in memory, and keeping what is allocated again and again."""

from pathlib import Path

import numpy as np

_SURELY_FITS = 2**28  # bytes
_REUSED_BYTES = 2**24


def keep_for_reuse() -> None:
    """Spare each fresh array its page faults, which can take longer than filling it.

    glibc hands freed memory back to the system once there is twice as much as the largest block
    that it has seen freed. So show it a large one. That block is never touched, and costs nothing.
    """
    np.empty(_REUSED_BYTES, np.uint8)


def refuse_too_many(name: str, count: int, bytes_each: int, advice: str, beside: int = 0) -> None:
    """`name` is the argument that asks for `count` things, and other things take `beside` bytes."""
    if beside + count * bytes_each < _SURELY_FITS:
        return
    free = _free_bytes() - beside
    if count * bytes_each > free:
        raise ValueError(
            f"{name}={count:,} needs {count * bytes_each // 2**20:,} MiB of memory and "
            f"{free // 2**20:,} MiB is free: at most {free // bytes_each:,} fit. {advice}"
        )


def _free_bytes() -> int:
    import psutil  # slow to load, and small batches need not ask

    free = psutil.virtual_memory().available
    container = Path("/sys/fs/cgroup/memory.max")
    if container.exists() and (limit := container.read_text().strip()).isdigit():
        free = min(free, int(limit))
    return free
