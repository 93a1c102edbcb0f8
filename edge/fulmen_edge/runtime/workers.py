"""The supervised threads around an agent's or a siren's loop."""

import contextlib
import time
from collections.abc import Iterator, Mapping

from fulmen_core.supervisor import Job, describe, supervised
from fulmen_edge.runtime.logs import LogWriter

# A failed thread restarts within seconds. Its fault shows for longer, so that the hub has time to
# tell someone.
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
        """Runs the threads.

        The log's thread stops last, so that it writes all that the others log.
        """
        logs = LogWriter()
        with (
            supervised({"log": logs.run}, self._failed, _LAST_WORK_S),
            logs.diverting(),
            supervised(self._jobs, self._failed, _LAST_WORK_S),
        ):
            yield

    def _failed(self, name: str, error: BaseException) -> None:
        self._failures[name] = f"failed and is started again: {describe(error)}", time.monotonic()
