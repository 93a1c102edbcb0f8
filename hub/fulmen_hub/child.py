"""A process for work that may hang or crash, and the pipe to it."""

import contextlib
import multiprocessing
import signal
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any


class Child:
    """Runs `serve(line, *arguments)`. Its death shows as EOFError or OSError on `line`."""

    def __init__(self, serve: Callable[..., None], *arguments: Any) -> None:
        # A fork would copy the hub's threads' locks, and CUDA does not survive one.
        context = multiprocessing.get_context("spawn")
        self.line, theirs = context.Pipe()
        self._process = context.Process(target=_live, args=(serve, theirs, *arguments), daemon=True)
        self._process.start()
        theirs.close()

    def end(self) -> None:
        self._process.kill()
        self._process.join()
        self.line.close()


def _live(serve: Callable[..., None], line: Connection, *arguments: Any) -> None:
    # Ctrl-C reaches the whole process group, and the hub ends its children itself.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with contextlib.suppress(EOFError, ConnectionError):
        serve(line, *arguments)
