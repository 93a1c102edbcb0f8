"""Thinning old data in the background."""

import threading

from fulmen_hub.messages.inputs import STORE, Fault
from fulmen_hub.service import HubAccess
from fulmen_hub.store.retention import log_running, thin
from fulmen_hub.store.run_log import STEP_S

LOG_EVERY_S = 60.0
EVERY_S = 600.0


def run(hub: HubAccess, stop: threading.Event) -> None:
    while not hub.store_opened.is_set():
        if stop.wait(0.1):
            return
    site = hub.config.site
    logged = now = hub.clock()
    due_s = now.mono_s + LOG_EVERY_S

    def interrupted() -> bool:
        # Rows written after the clock steps, or long after `now`, are not in the log yet.
        later = hub.clock()
        stepped = abs(later.wall_s - now.wall_of(later.mono_s)) > STEP_S
        return stepped or later.mono_s - now.mono_s > EVERY_S or stop.wait(0.01)

    while True:
        now = hub.clock()
        # The writer reports a database that is down.
        if run_log := log_running(hub.engine, site, logged, now):
            logged = now
            hub.submit(Fault("date", run_log.problem))
            if now.mono_s >= due_s:
                due_s = now.mono_s + EVERY_S
                thin(hub.engine, site, hub.config.retention, now.wall_s, run_log, interrupted)
        if stop.wait(LOG_EVERY_S):
            break
    if STORE not in hub.view.faults:
        log_running(hub.engine, site, logged, hub.clock())
