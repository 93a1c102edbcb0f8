"""Running every configured output, each on its own thread so that none can hold up another."""

import contextlib
import logging
import threading
import time
from collections.abc import Callable, MutableMapping
from functools import partial
from typing import TYPE_CHECKING

from sqlalchemy.exc import SQLAlchemyError

from fulmen_hub.inputs import Fault
from fulmen_hub.outputs import dead_man, home_assistant, plc, sirens
from fulmen_hub.outputs.notifier import Notifier
from fulmen_hub.outputs.standing import LOOK_EVERY_S
from fulmen_hub.store.database import cause

if TYPE_CHECKING:
    from fulmen_hub.hub import Hub

log = logging.getLogger(__name__)

RETRY_S = 2.0
CLOSING_S = 2.0
Job = Callable[[threading.Event], None]


def run(hub: "Hub", stop: threading.Event) -> None:
    # httpx logs each URL at INFO, and a webhook's or a monitor's URL is a secret.
    logging.getLogger("httpx").setLevel(logging.WARNING)
    # Only this thread hands faults to the hub, because that waits while the hub's inbox is full.
    problems: dict[str, str | None] = {}
    crashes: dict[str, str] = {}
    notifier = Notifier(hub, problems)
    threads = [
        threading.Thread(target=_keep_running, args=(name, job, crashes, stop), daemon=True)
        for name, job in _jobs(hub, notifier, problems).items()
    ]
    for thread in threads:
        thread.start()
    reported: dict[str, str | None] = {}
    while not stop.wait(LOOK_EVERY_S):
        for name, problem in problems.copy().items():
            if reported.get(name) != problem:
                reported[name] = problem
                hub.submit(Fault(name, problem))
        while crashes:
            hub.submit(Fault(*crashes.popitem(), passing=True))
    deadline_s = time.monotonic() + CLOSING_S
    for thread in threads:
        thread.join(max(0.0, deadline_s - time.monotonic()))
    with contextlib.suppress(SQLAlchemyError, OSError):
        notifier.record.store()


def _jobs(
    hub: "Hub", notifier: Notifier, problems: MutableMapping[str, str | None]
) -> dict[str, Job]:
    settings = hub.config.outputs
    jobs: dict[str, Job] = {
        "notifications": notifier.notify,
        "deliveries": notifier.store,
        "plc": partial(plc.run, hub),
    }
    if settings.modbus:
        from fulmen_hub.outputs import modbus

        jobs["modbus"] = partial(modbus.run, hub, settings.modbus)
    if settings.home_assistant:
        jobs["home_assistant"] = partial(home_assistant.run, hub, settings.home_assistant, problems)
    if settings.dead_man_url:
        jobs["dead_man"] = partial(dead_man.run, hub, settings.dead_man_url, problems)
    if settings.sirens:
        jobs["sirens"] = partial(sirens.run, hub, notifier.record.keep, problems)
    return jobs


def _keep_running(name: str, job: Job, crashes: dict[str, str], stop: threading.Event) -> None:
    while not stop.is_set():
        try:
            job(stop)
        except Exception as error:
            log.debug("%s failed", name, exc_info=True)
            crashes[name] = f"failed and will be tried again: {cause(error)}"
            stop.wait(RETRY_S)
