"""The supervised threads around an agent's or a siren's loop."""

import contextlib
import threading
import time
from collections.abc import Iterator, Mapping
from functools import partial

from fulmen_core.supervisor import Job, supervise
from fulmen_edge.logs import LogWriter

# A thread is back within seconds, too soon for the hub to tell anyone.
FAILURE_SHOWN_S = 600.0
_LAST_WORK_S = 2.0


class Workers:
    def __init__(self, jobs: Mapping[str, Job]) -> None:
        self._jobs = jobs
        self._failures: dict[str, tuple[str, float]] = {}

    @property
    def problems(self) -> dict[str, str | None]:
        """For each thread that has ever failed, its fault or None."""
        now_s = time.monotonic()
        return {
            name: problem if now_s - at_s < FAILURE_SHOWN_S else None
            for name, (problem, at_s) in self._failures.copy().items()
        }

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """The log's thread outlives the others, to write what they say."""
        logs = LogWriter()
        with (
            self._threads({"log": logs.run}),
            logs.diverting(),
            self._threads(self._jobs),
        ):
            yield

    @contextlib.contextmanager
    def _threads(self, jobs: Mapping[str, Job]) -> Iterator[None]:
        stop = threading.Event()
        threads = [
            threading.Thread(
                target=supervise,
                args=[name, job, stop, partial(self._failed, name)],
                name=name,
                daemon=True,
            )
            for name, job in jobs.items()
        ]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            stop.set()
            for thread in threads:
                thread.join(_LAST_WORK_S)

    def _failed(self, name: str, problem: str) -> None:
        self._failures[name] = problem, time.monotonic()
