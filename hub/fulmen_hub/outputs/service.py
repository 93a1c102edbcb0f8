"""Running every configured output, each on its own thread so that none can hold up another."""

import contextlib
import logging
import threading
from collections.abc import MutableMapping
from functools import partial

from sqlalchemy.exc import SQLAlchemyError

from fulmen_core.supervisor import Job, supervised
from fulmen_hub.messages.inputs import Fault
from fulmen_hub.messages.view import ViewUpdate
from fulmen_hub.outputs import dead_man, home_assistant, plc, sirens
from fulmen_hub.outputs.notifier import Notifier
from fulmen_hub.service import HubAccess
from fulmen_hub.status.zones import LOOK_EVERY_S
from fulmen_hub.store.database import cause

CLOSING_S = 2.0


def run(hub: HubAccess, stop: threading.Event) -> None:
    # httpx logs each URL at INFO, and a webhook's or a monitor's URL is a secret.
    logging.getLogger("httpx").setLevel(logging.WARNING)
    # Only this thread hands faults to the hub, because that waits while the hub's inbox is full.
    problems: dict[str, str | None] = {}
    crashes: dict[str, str] = {}
    notifier = Notifier(hub, problems)
    reported: dict[str, str | None] = {}

    def crashed(name: str, error: BaseException) -> None:
        crashes[name] = f"failed and will be tried again: {cause(error)}"

    with supervised(_jobs(hub, notifier, problems), crashed, CLOSING_S):
        while not stop.wait(LOOK_EVERY_S):
            for name, problem in problems.copy().items():
                if reported.get(name) != problem:
                    reported[name] = problem
                    hub.submit(Fault(name, problem))
            if hub.view.cap_notices is not notifier.cap_notices:
                hub.submit(ViewUpdate(cap_notices=notifier.cap_notices))
            while crashes:
                hub.submit(Fault(*crashes.popitem(), passing=True))
    with contextlib.suppress(SQLAlchemyError, OSError):
        notifier.record.store()


def _jobs(
    hub: HubAccess, notifier: Notifier, problems: MutableMapping[str, str | None]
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
