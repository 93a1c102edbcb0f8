"""Thinning old data in the background."""

import threading
from collections import deque

from fulmen_core.clock import Instant
from fulmen_hub.messages.inputs import STORE, Fault
from fulmen_hub.messages.step import StepResult
from fulmen_hub.service import HubAccess
from fulmen_hub.store.retention import log_running, thin
from fulmen_hub.store.run_log import MOST_STRETCHES, STEP_S, RunLog

LOG_EVERY_S = 60.0
EVERY_S = 600.0


class RunLogger:
    """Keeps the run log. It watches every step, since a clock may be wrong for only a moment."""

    def __init__(self, hub: HubAccess) -> None:
        self._hub = hub
        self._logged = self._seen = hub.clock()
        self._jumps: deque[Instant] = deque(maxlen=MOST_STRETCHES)

    def watch(self, result: StepResult) -> None:
        if _jumped(self._seen, result.now):
            self._jumps.append(result.now)
        self._seen = result.now

    def log(self) -> RunLog | None:
        """None while the database is down, which the writer reports."""
        while self._jumps:
            if not self._log(self._jumps[0]):
                return None
            self._jumps.popleft()
        return self._log(self._hub.clock())

    def is_behind(self) -> bool:
        """Whether rows may have been written at times that the log does not have."""
        now = self._hub.clock()
        long_ago = now.mono_s - self._logged.mono_s > EVERY_S
        return long_ago or bool(self._jumps) or _jumped(self._logged, now)

    def _log(self, now: Instant) -> RunLog | None:
        run_log = log_running(self._hub.engine, self._hub.config.site, self._logged, now)
        if run_log:
            self._logged = now
        return run_log


def _jumped(earlier: Instant, later: Instant) -> bool:
    return abs(later.wall_s - earlier.wall_of(later.mono_s)) > STEP_S


def run(hub: HubAccess, stop: threading.Event) -> None:
    logger = RunLogger(hub)
    stop_listening = hub.listen(logger.watch)
    try:
        while not hub.store_opened.is_set():
            if stop.wait(0.1):
                return
        _keep_thinning(hub, logger, stop)
        if STORE not in hub.view.faults:
            logger.log()
    finally:
        stop_listening()


def _keep_thinning(hub: HubAccess, logger: RunLogger, stop: threading.Event) -> None:
    config, due_s = hub.config, hub.clock().mono_s + LOG_EVERY_S

    def interrupted() -> bool:
        return logger.is_behind() or stop.wait(0.01)

    while True:
        now = hub.clock()
        if run_log := logger.log():
            hub.submit(Fault("date", run_log.problem))
            if now.mono_s >= due_s:
                due_s = now.mono_s + EVERY_S
                thin(hub.engine, config.site, config.retention, now.wall_s, run_log, interrupted)
        if stop.wait(LOG_EVERY_S):
            return
