"""Sharing the rows of a batch out among threads."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np

_SHARE = 4096  # games played at a time: few enough to be in the cache still when they are observed


class Threads:
    def __init__(self, count: int) -> None:
        self.count = count
        self._pools: dict[int, ThreadPoolExecutor] = {}  # by process: threads don't survive a fork

    def __reduce__(self) -> tuple[object, ...]:
        return Threads, (self.count,)

    def would_split(self, rows: int) -> bool:
        return self.count > 1 or rows > _SHARE

    def share_out(self, work: Callable[..., None], *columns: np.ndarray) -> None:
        """Call `work` on slices of the columns. A thread takes a new slice as it comes free."""
        rows = len(columns[0])
        size = min(_SHARE, -(-rows // self.count)) or 1
        starts = iter(range(0, rows, size))
        taking = threading.Lock()  # with no GIL, an iterator can give two threads the same item

        def next_start() -> int | None:
            with taking:
                return next(starts, None)

        def take_shares() -> None:
            for at in iter(next_start, None):
                work(*[column[at : at + size] for column in columns])

        if os.getpid() not in self._pools:
            self._pools = {os.getpid(): ThreadPoolExecutor(self.count)}
        pool = self._pools[os.getpid()]
        try:
            others = [pool.submit(take_shares) for _ in range(min(self.count, rows) - 1)]
            take_shares()
            for other in wait(others).done:
                other.result()
        except BaseException:  # even after Ctrl-C, none may still be at work when we return
            self.close()
            raise

    def close(self) -> None:
        if pool := self._pools.pop(os.getpid(), None):
            pool.shutdown()
