"""Keeping a thread's job running."""

import logging
import threading
import time
from collections.abc import Callable

log = logging.getLogger(__name__)

FIRST_PAUSE_S = 1.0
LONGEST_PAUSE_S = 30.0

Job = Callable[[threading.Event], object]


def supervise(name: str, job: Job, stop: threading.Event, report: Callable[[str], object]) -> None:
    """Runs `job(stop)` on this thread until `stop` is set, and starts it again if it ends sooner.

    Each failure goes to `report`, and to the log with its traceback. The pause doubles while the
    job keeps failing. A job that is down when `stop` is set runs once more, to save what it holds.
    """
    pause_s = FIRST_PAUSE_S
    while True:
        last_run, began_s = stop.is_set(), time.monotonic()
        try:
            job(stop)
            if stop.is_set():
                return
            raise RuntimeError("it returned before it was told to stop")
        # A library's sys.exit() would end the thread without a word.
        except BaseException as error:
            report(f"failed and is started again: {type(error).__name__}: {error}")
            log.exception("%s failed", name)
        if last_run:
            return
        if time.monotonic() - began_s > LONGEST_PAUSE_S:
            pause_s = FIRST_PAUSE_S
        stop.wait(pause_s)
        pause_s = min(2 * pause_s, LONGEST_PAUSE_S)
