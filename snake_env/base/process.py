"""Another Python process that answers requests, and leaves nothing behind when it ends.

Unlike a process from `multiprocessing`, it never runs the user's script again, so that script
needs no `if __name__ == "__main__"`.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any, NamedTuple

import cloudpickle
import psutil

Handler = Callable[[bytes], bytes]
_MARK = "SNAKE_ENV_WORKER"  # a variable that all of a worker's descendants inherit
_SIZE_BYTES = 8


class WorkerDied(Exception):
    """The message says how."""


class CpuSeconds(NamedTuple):
    own: float
    descendants: float


class Worker:
    def __init__(self, handler: Handler, on_output: Callable[[bytes], object]) -> None:
        """`handler` runs in the new process. `on_output` gets whatever is printed there."""
        self._unsent: bytes | None = cloudpickle.dumps(handler)
        self._mark = os.urandom(8).hex()
        paths = os.pathsep.join(str(path) or os.curdir for path in sys.path)
        code = f"from {__name__} import serve; serve({os.getpid()})"
        own = {_MARK: self._mark, "PYTHONPATH": paths, "PYTHONIOENCODING": "utf-8"}
        python = sys.executable
        own_group: dict[str, Any] = {"start_new_session": True}
        if sys.platform == "win32":
            own_group = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
            # A venv's python.exe only starts the real one, which would count as a descendant.
            python, own["__PYVENV_LAUNCHER__"] = sys._base_executable, sys.executable
        self._process = subprocess.Popen(
            [python, "-P", "-u", "-c", code],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={"PYTHONHASHSEED": "0"} | os.environ | own,  # or a set's order would be by chance
            **own_group,  # so Ctrl-C reaches only its parent, which then ends it
        )
        self._threads = [
            threading.Thread(target=self._pass_output_on, args=[on_output], daemon=True),
            threading.Thread(target=self._clean_up_after, daemon=True),
        ]
        for thread in self._threads:
            thread.start()

    def ask(self, request: bytes, most_bytes: int = sys.maxsize) -> bytes:
        """Return the handler's answer, or raise WorkerDied."""
        requests = self._process.stdin
        answers = self._process.stdout
        assert requests and answers
        try:
            if self._unsent:
                _send(requests, self._unsent)
                self._unsent = None
            _send(requests, request)
            return _receive(answers, most_bytes)
        except (OSError, EOFError, ValueError):
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(1)  # to learn how it ended
            self.kill()
            raise WorkerDied(_in_words(self._process.wait())) from None

    def cpu_seconds(self) -> CpuSeconds:
        """So far. Those of descendants that have ended count, if their parents waited for them."""
        own = total = 0.0
        for process in _tree_of(self._process.pid):
            with suppress(psutil.Error):
                user, system, *of_the_ended = process.cpu_times()[:4]
                total += user + system + sum(of_the_ended)
                own += (user + system) * (process.pid == self._process.pid)
        return CpuSeconds(own, total - own)

    def holds_more_than(self, most_bytes: int) -> bool:
        """With its descendants. Pages that they share count once, which is slow to find out."""

        def total(size_of: Callable[[psutil.Process], int]) -> int:
            found = 0
            for process in _tree_of(self._process.pid):
                with suppress(psutil.Error):
                    found += size_of(process)
            return found

        def own_share(process: psutil.Process) -> int:
            sizes = process.memory_full_info()
            return getattr(sizes, "pss", sizes.uss)  # only Linux tells the first

        may_be_too_much = total(lambda process: process.memory_info().rss) > most_bytes
        return may_be_too_much and total(own_share) > most_bytes

    def kill(self) -> None:
        """Any thread may call this."""
        if self._process.poll() is None:
            _kill(_tree_of(self._process.pid))

    def close(self) -> None:
        self.kill()
        for thread in self._threads:
            thread.join(5)
        for pipe in filter(None, (self._process.stdin, self._process.stdout)):
            with suppress(OSError):
                pipe.close()

    def _pass_output_on(self, on_output: Callable[[bytes], object]) -> None:
        assert self._process.stderr
        with self._process.stderr as output:
            while piece := os.read(output.fileno(), 2**16):
                with suppress(OSError, ValueError):  # our own output may be closed
                    on_output(piece)

    def _clean_up_after(self) -> None:
        self._process.wait()
        _kill_marked(self._mark)


def serve(parent: int) -> None:
    """The worker's side. It keeps the two pipes to itself, so that no print gets into an answer."""
    requests = os.fdopen(os.dup(0), "rb")
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    mark = os.environ[_MARK]
    worker = os.getpid()
    threading.Thread(target=_end_with, args=[parent, mark], daemon=True).start()
    with suppress(EOFError, BrokenPipeError):
        handler = pickle.loads(_receive(requests))
        while True:
            answer = handler(_receive(requests))
            if os.getpid() != worker:  # the handler forked, and only one may answer
                os._exit(0)
            _send(answers, answer)
    _end(mark)


def _end_with(parent: int, mark: str) -> None:
    """A parent that is killed outright can't end its workers."""
    while psutil.pid_exists(parent) and (sys.platform == "win32" or os.getppid() == parent):
        time.sleep(0.2)
    _end(mark)


def _end(mark: str) -> None:
    _kill_marked(mark)
    os._exit(1)


def _send(pipe: IO[bytes], message: bytes) -> None:
    pipe.write(len(message).to_bytes(_SIZE_BYTES) + message)
    pipe.flush()


def _receive(pipe: IO[bytes], most_bytes: int = sys.maxsize) -> bytes:
    header = pipe.read(_SIZE_BYTES)
    size = int.from_bytes(header)
    if len(header) < _SIZE_BYTES or size > most_bytes:
        raise EOFError
    message = pipe.read(size)
    if len(message) < size:
        raise EOFError
    return message


def _tree_of(pid: int) -> list[psutil.Process]:
    with suppress(psutil.Error):
        root = psutil.Process(pid)
        return [root, *root.children(recursive=True)]
    return []


def _kill_marked(mark: str) -> None:
    """This finds even those whose parents have gone. They may start others as they are killed."""
    while marked := [process for process in psutil.process_iter() if _has_mark(process, mark)]:
        _kill(marked)
        time.sleep(0.01)


def _has_mark(process: psutil.Process, mark: str) -> bool:
    with suppress(psutil.Error, OSError, SystemError):  # macOS raises each, for others' processes
        return process.pid != os.getpid() and process.environ().get(_MARK) == mark
    return False


def _kill(processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.kill()


def _in_words(status: int) -> str:
    if status < 0:
        return f"its process was ended by a signal ({signal.strsignal(-status)})"
    return f"its process ended with status {status}"
