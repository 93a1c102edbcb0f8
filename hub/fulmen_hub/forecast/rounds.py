"""Running a site's jobs in turn, so that one which hangs holds up the others little."""

import time
from collections.abc import Callable, Collection, Iterator, Sequence

from fulmen_core.supervisor import JobEnded
from fulmen_hub.forecast.jobs import Job, Outcome

REST_S = 600.0
_RESTS = f"twice in a row, so it rests for {REST_S / 60:g} min"


class ForecastRounds:
    """A job that kills or hangs the process ends the round, and goes last in the next.

    If it does so twice in a row, it is left out for `REST_S`.
    """

    def __init__(self, monotonic: Callable[[], float] = time.monotonic) -> None:
        self.latest: dict[Job, Outcome] = {}
        # The forecaster that ended the last round early, if any.
        self.cut_short: str | None = None
        self._monotonic = monotonic
        # When each job whose last run lost the process may run again.
        self._retry_s: dict[Job, float] = {}

    def run(
        self, jobs: Sequence[Job], ask: Callable[..., Outcome], skip: Collection[str] = ()
    ) -> Iterator[tuple[Job, Outcome]]:
        """`ask(job, alone=...)` runs one job. The forecasters in `skip` keep their last outcome."""
        self.latest = {job: self.latest[job] for job in jobs if job in self.latest}
        self.cut_short, now_s = None, self._monotonic()
        jobs = [job for job in jobs if job.forecaster not in skip]
        suspects = [job for job, at_s in self._retry_s.items() if job in jobs and at_s <= now_s]
        for job in [*(job for job in jobs if job not in self._retry_s), *suspects]:
            failed_before = self._retry_s.pop(job, None) is not None
            try:
                # A batch may have failed on another site's input, so the second try runs alone.
                self.latest[job] = ask(job, alone=failed_before)
            except JobEnded as error:
                self._retry_s[job] = self._monotonic() + (REST_S if failed_before else 0.0)
                sequel = _RESTS if failed_before else "and is being replaced"
                self.latest[job] = Outcome.failed(job.forecaster, f"{error}, {sequel}")
                self.cut_short = job.forecaster
                return
            yield job, self.latest[job]
