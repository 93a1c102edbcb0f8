"""Running every configured output, each on its own thread so that none can hold up another."""

import contextlib
import threading
from collections.abc import MutableMapping
from functools import partial

from sqlalchemy.exc import SQLAlchemyError

from fulmen_core.supervisor import Job
from fulmen_hub.messages.inputs import Fault
from fulmen_hub.messages.view import ViewUpdate
from fulmen_hub.outputs import dead_man, home_assistant, plc, public, sirens
from fulmen_hub.outputs.notifier import Notifier
from fulmen_hub.service import HubAccess, follow
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.settings.public import OF_THE_SERVER
from fulmen_hub.status.zones import LOOK_EVERY_S
from fulmen_hub.store.database import cause

CLOSING_S = 2.0


def run(hub: HubAccess, stop: threading.Event) -> None:
    # Only this thread hands faults to the hub, because that waits while the hub's inbox is full.
    problems: dict[str, str | None] = {}
    crashes: dict[str, str] = {}
    notifier = Notifier(hub, problems)
    reported: dict[str, str | None] = {}

    def crashed(name: str, error: BaseException) -> None:
        crashes[name] = f"failed and will be tried again: {cause(error)}"

    def report() -> None:
        present = _fault_names(hub.config)
        for name, problem in problems.copy().items():
            if reported.get(name) != (problem := problem if name in present else None):
                reported[name] = problem
                hub.submit(Fault(name, problem))
        if hub.view.cap_notices is not notifier.cap_notices:
            hub.submit(ViewUpdate(cap_notices=notifier.cap_notices))
        while crashes:
            hub.submit(Fault(*crashes.popitem(), passing=True))

    jobs_for = partial(_jobs, hub, notifier, problems)
    follow(hub, stop, jobs_for, crashed, CLOSING_S, LOOK_EVERY_S, report)
    with contextlib.suppress(SQLAlchemyError, OSError):
        notifier.record.store()


def _fault_names(config: HubConfig) -> set[str]:
    """An output that was removed leaves no fault behind."""
    settings = config.outputs
    names = {f"outputs/{route.name}" for route in settings.routes}
    names |= {f"siren/{name}" for name in settings.sirens}
    single = {
        "home_assistant": settings.home_assistant,
        "dead_man": settings.dead_man_url,
        "push": config.public.pushes,
    }
    return names | {name for name, setting in single.items() if setting}


def _jobs(
    hub: HubAccess, notifier: Notifier, problems: MutableMapping[str, str | None], config: HubConfig
) -> dict[str, tuple[object, Job]]:
    """Each job, with the settings that it cannot change while it runs."""
    settings = config.outputs
    jobs: dict[str, tuple[object, Job]] = {
        "notifications": (None, notifier.notify),
        "deliveries": (None, notifier.store),
        "plc": (None, partial(plc.run, hub)),
    }
    if server := settings.modbus:
        from fulmen_hub.outputs import modbus

        fixed = server.host, server.port, server.allow, len(server.zones)
        jobs["modbus"] = fixed, partial(modbus.run, hub, server)
    if home := settings.home_assistant:
        jobs["home_assistant"] = home, partial(home_assistant.run, hub, home, problems)
    if url := settings.dead_man_url:
        jobs["dead_man"] = url, partial(dead_man.run, hub, url, problems)
    if names := settings.sirens:
        jobs["sirens"] = names, partial(sirens.run, hub, names, notifier.record.keep, problems)
    if config.public.port:
        server_keys = config.public.model_dump(include=set(OF_THE_SERVER))
        jobs["public"] = server_keys, partial(public.serve_pages, hub, config.public)
    if config.public.pushes:
        jobs["push"] = None, partial(public.push, hub, problems)
    return jobs
