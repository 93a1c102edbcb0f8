"""Keeping the hub on the settings in force, and the site's log up with their changes."""

import threading
from concurrent.futures import wait

from sqlalchemy.exc import SQLAlchemyError

from fulmen_hub.editing.settings_file import SettingsFile
from fulmen_hub.messages.inputs import Fault
from fulmen_hub.messages.settings_change import SettingsChange
from fulmen_hub.service import HubAccess
from fulmen_hub.store.queries import recorded

TURN_S = 0.1
# How many changes from before this hub led are looked for in the site's log.
_LOOK_BACK = 50
_CLOCKS_APART_S = 86_400.0
_MOST_EDITS = 3


def run(hub: HubAccess, stop: threading.Event) -> None:
    if not (file := hub.settings_file):
        return
    earlier = file.log.page(_LOOK_BACK)[::-1]
    logged = earlier[-1].number if earlier else 0
    shown: dict[str, str | None] = {}
    while not stop.is_set():
        if (faults := _faults(file)) != shown:
            shown = faults
            for name, problem in faults.items():
                hub.submit(Fault(name, problem))
        if (config := file.config) is not file.running:
            taking = hub.reconfigure(config)
            while wait([taking], TURN_S).not_done:
                if stop.is_set():
                    return
            taking.result()
            file.running = config
        while logged < file.version.number:
            logged += 1
            _log(hub, file.log.read(logged, SettingsChange))
        if earlier and hub.store_opened.is_set() and _log_what_is_missing(hub, earlier):
            earlier = []
        stop.wait(TURN_S)


def _faults(file: SettingsFile) -> dict[str, str | None]:
    keys = ", ".join(file.needs_restart)
    return {
        file.path.name: file.problem,
        "restart": f"{keys} changed in {file.path.name}: restart the hub for that"
        if keys
        else None,
        "standby": file.sharing_problem,
    }


def _log(hub: HubAccess, change: SettingsChange | None) -> None:
    # The first entry holds the settings as they were found, and changes nothing.
    if not change or change.number == 1:
        return
    hub.submit(change)
    if change.how == "file" and change.undoes:
        *edits, undoes = change.changes
        problem = (
            f"the file was edited, perhaps from an older copy. {' '.join(edits[:_MOST_EDITS])}"
            f" {undoes} If that was not meant, undo change {change.number} under Settings."
        )
        hub.submit(Fault("overwritten", problem, passing=True))


def _log_what_is_missing(hub: HubAccess, changes: list[SettingsChange]) -> bool:
    """Logs those made while no hub ran, or lost with a hub whose database was down."""
    try:
        with hub.engine.connect() as connection:
            since_s = changes[0].time_s - _CLOCKS_APART_S
            found = recorded(connection, hub.config.site, since_s, kinds=["settings"])
            known = {one.id for _, one in found if isinstance(one, SettingsChange)}
    except SQLAlchemyError:
        return False
    for change in changes:
        if change.id not in known:
            _log(hub, change)
    return True
