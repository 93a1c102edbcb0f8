"""Thinning old data in the background."""

import contextlib
import threading
import time
from collections.abc import Callable

from sqlalchemy.exc import SQLAlchemyError

from fulmen_hub.messages.inputs import Fault
from fulmen_hub.service import HubAccess
from fulmen_hub.store.retention import read_run_log, thin
from fulmen_hub.store.run_log import RunLog

CHECK_EVERY_S = 60.0
EVERY_S = 600.0
LONGEST_REST_S = 0.9


def run(hub: HubAccess, stop: threading.Event) -> None:
    while not hub.store_opened.is_set():
        if stop.wait(0.1):
            return
    due_s = hub.clock().mono_s + CHECK_EVERY_S
    while True:
        if run_log := _run_log(hub):
            now = hub.clock()
            # The writer may not have logged the present clock yet.
            hub.submit(Fault("date", run_log.after(0.0, now.wall_s).problem))
            if now.mono_s >= due_s:
                due_s = now.mono_s + EVERY_S
                config, stopped = hub.config, _resting(stop)
                thin(hub.engine, config.site, config.retention, now.wall_s, run_log, stopped)
        if stop.wait(CHECK_EVERY_S):
            return


def _resting(stop: threading.Event) -> Callable[[], bool]:
    """Rests after each transaction for as long as it took, so that the writer gets its turn."""
    began_s = time.monotonic()

    def stopped() -> bool:
        nonlocal began_s
        is_set = stop.wait(min(max(0.01, time.monotonic() - began_s), LONGEST_REST_S))
        began_s = time.monotonic()
        return is_set

    return stopped


def _run_log(hub: HubAccess) -> RunLog | None:
    """None before the first commit, and while the database is down, which the writer reports."""
    with contextlib.suppress(SQLAlchemyError), hub.engine.connect() as connection:
        return read_run_log(connection, hub.config.site)
    return None
