"""Keeping jobs running: on a thread, or in a process if they may hang or crash."""

import contextlib
import logging
import multiprocessing
import signal
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from multiprocessing import reduction
from multiprocessing.connection import Connection
from typing import Any

from fulmen_core import logs
from fulmen_core.errors import InputError

log = logging.getLogger(__name__)

FIRST_PAUSE_S = 1.0
LONGEST_PAUSE_S = 5.0
_TURN_S = 0.2

Job = Callable[[threading.Event], object]


class JobEnded(Exception):
    """A job or its process ended, or stopped answering, before it was told to."""


class Hung(JobEnded):
    """A job stopped answering, and may still be running."""


def describe(error: BaseException) -> str:
    """An error as a fault's text: its message, and its type too if it is a bug."""
    if isinstance(error, InputError | JobEnded | OSError):
        return str(error)
    return f"{type(error).__name__}: {error}"


def supervise(
    name: str,
    job: Job,
    stop: threading.Event,
    report: Callable[[BaseException], object],
    longest_pause_s: float = LONGEST_PAUSE_S,
) -> None:
    """Runs `job(stop)` on this thread until `stop` is set, and starts it again if it ends sooner.

    Each failure goes to `report`. A failure that differs from the last is also logged with its
    traceback: always for a bug, and otherwise only under `-v`. The pause doubles while the job
    keeps failing. A job that is down when `stop` is set runs once more, to save what it holds.
    """
    pause_s, logged = FIRST_PAUSE_S, ""
    while True:
        last_run, began_s = stop.is_set(), time.monotonic()
        try:
            job(stop)
            if stop.is_set():
                return
            raise JobEnded("it returned before it was told to stop")
        # A library's sys.exit() would end the thread without a word.
        except BaseException as error:
            report(error)
            if time.monotonic() - began_s > 2 * LONGEST_PAUSE_S:
                pause_s, logged = FIRST_PAUSE_S, ""
            if logged != (logged := describe(error)):
                is_bug = not isinstance(error, InputError | JobEnded)
                log.log(
                    logging.ERROR if is_bug else logging.DEBUG, "%s failed", name, exc_info=True
                )
        if last_run:
            return
        stop.wait(min(pause_s, longest_pause_s))
        pause_s *= 2 if pause_s < longest_pause_s else 1


class Jobs:
    """Supervises each job on a thread of its own. One that must stop has `closing_s` to finish."""

    def __init__(self, report: Callable[[str, BaseException], object], closing_s: float) -> None:
        self._report, self._closing_s = report, closing_s
        self._running: dict[str, tuple[object, threading.Event, threading.Thread]] = {}

    def keep(self, wanted: Mapping[str, tuple[object, Job]]) -> None:
        """Runs these jobs and no others. Each comes with its settings, and restarts if they differ.

        A job has stopped before its successor starts.
        """
        ending = [
            self._running.pop(name)[1:]
            for name, (settings, *_) in list(self._running.items())
            if name not in wanted or wanted[name][0] != settings
        ]
        for stop, _ in ending:
            stop.set()
        deadline_s = time.monotonic() + self._closing_s
        for _, thread in ending:
            thread.join(max(0.0, deadline_s - time.monotonic()))
        for name, (settings, job) in wanted.items():
            if name not in self._running:
                stop = threading.Event()
                arguments = [name, job, stop, partial(self._report, name)]
                thread = threading.Thread(target=supervise, args=arguments, name=name, daemon=True)
                self._running[name] = settings, stop, thread
                thread.start()

    def close(self) -> None:
        self.keep({})


@contextlib.contextmanager
def supervised(
    jobs: Mapping[str, Job], report: Callable[[str, BaseException], object], closing_s: float
) -> Iterator[None]:
    """Supervises jobs that never change."""
    with contextlib.closing(Jobs(report, closing_s)) as running:
        running.keep({name: (None, job) for name, job in jobs.items()})
        yield


class Line:
    """The way to a job in another process. Its death or silence raises `JobEnded`."""

    def __init__(self, connection: Connection) -> None:
        self._line = connection

    def send(self, message: object) -> None:
        try:
            self._line.send(message)
        except OSError:
            raise JobEnded("its process died") from None

    def receive(
        self, patience_s: float, waiting: Callable[[float], object] = lambda _: None
    ) -> Any:
        """Returns the process's next message. Time in which this process is paused is not counted.

        `waiting` is called five times a second with the time waited so far. If it returns true, the
        wait ends and the result is None.
        """
        waited_s = 0.0
        try:
            while not self._line.poll(_TURN_S):
                waited_s += _TURN_S
                if waited_s > patience_s:
                    raise Hung(f"its process hung for {patience_s:g} s")
                if waiting(waited_s):
                    return None
            return self._line.recv()
        except (EOFError, OSError):
            raise JobEnded("its process died") from None

    def close(self) -> None:
        self._line.close()


class Child(Line):
    """Runs `serve(line, *arguments)` in a process."""

    def __init__(self, serve: Callable[..., None], *arguments: Any) -> None:
        # A fork would copy the locks of other threads, and CUDA does not survive one.
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        super().__init__(ours)
        self._process = context.Process(
            target=_run_child, args=(logs.is_verbose(), serve, theirs, *arguments), daemon=True
        )
        self._process.start()
        theirs.close()

    def is_alive(self) -> bool:
        return self._process.is_alive()

    def hand_over(self, end: Connection) -> None:
        """Sends one end of a pipe, which the process takes with `reduction.recv_handle`."""
        try:
            reduction.send_handle(self._line, end.fileno(), self._process.pid)
        except OSError:
            raise JobEnded("its process died") from None

    def close(self) -> None:
        self._process.kill()
        self._process.join()
        super().close()


def _run_child(
    verbose: bool, serve: Callable[..., None], line: Connection, *arguments: Any
) -> None:
    # Ctrl-C reaches the whole process group, and the parent ends its children itself.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    logs.configure(verbose)
    with contextlib.suppress(EOFError, ConnectionError):
        serve(line, *arguments)
