"""Reading and changing the site's settings. All of it is for admins."""

import logging
import time
from collections.abc import Callable
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Depends, HTTPException, Query, Response
from pydantic import Field

from fulmen_core.errors import InputError
from fulmen_core.geometry import Place
from fulmen_core.messages import Payload
from fulmen_core.settings import MAX_CONFIG_BYTES
from fulmen_hub.console.access import ADMIN, Console, RequestBody, ThisConsole
from fulmen_hub.console.accounts import Account
from fulmen_hub.editing import device_files
from fulmen_hub.editing.choices import Choices, choices, choices_at
from fulmen_hub.editing.edits import Draft, Edit, edited, undone
from fulmen_hub.editing.enrolment import EnrolledDevice
from fulmen_hub.editing.keys import for_the_console
from fulmen_hub.editing.log import Version
from fulmen_hub.editing.on_disk import why_unwritable
from fulmen_hub.editing.problems import Invalid, Problem
from fulmen_hub.editing.sentences import sentences
from fulmen_hub.editing.settings_file import HandEdit, SettingsFile
from fulmen_hub.editing.tables import Table
from fulmen_hub.messages.settings_change import SettingsChange
from fulmen_hub.settings.hub import MAX_ZONES, HubConfig
from fulmen_hub.setup.new_site import FIRST_SERIAL_PORT
from fulmen_hub.setup.roles import BrokerRole
from fulmen_hub.status.advice import standing_advice
from fulmen_hub.status.changes import effects_of

log = logging.getLogger(__name__)

router = APIRouter(
    prefix="/api/v1/settings",
    tags=["settings"],
    dependencies=[ADMIN],
    max_body_size=2 * MAX_CONFIG_BYTES,
)

PAGE = 50
RUNNING_PATIENCE_S = 30.0
SHARING_PATIENCE_S = 3.0


def _settings_file(console: ThisConsole) -> SettingsFile:
    if not console.hub.settings_file:
        raise HTTPException(409, "this hub was not started from a hub.toml, so it has none to edit")
    console.hub.settings_file.refresh()
    return console.hub.settings_file


Admin = Annotated[Account, ADMIN]
File = Annotated[SettingsFile, Depends(_settings_file)]
_Change = Callable[[Table], Draft]


class WrittenSettings(Payload):
    revision: str = Field(description="Send it back with each change.")
    settings: dict[str, Any] = Field(description='As in hub.toml. A secret is `{"hidden": …}`.')
    cannot_save: str | None
    hand_edit: HandEdit | None = Field(description="An edit of the file that is not in force.")
    needs_restart: list[str] = Field(description="Keys that only a restart takes in.")
    logins: list[str] | None = Field(description="The devices that have a login to Mosquitto.")


class Edits(RequestBody):
    edits: list[Edit] = Field(max_length=2 * MAX_ZONES)


class AtRevision(RequestBody):
    revision: str = Field(max_length=100)


class EditsAtRevision(Edits, AtRevision):
    pass


class Preview(Payload):
    errors: list[Problem]
    changes: list[str] = Field(description="What is edited.")
    effects: list[str] = Field(description="What that does to the running site.")


class Applied(Payload):
    revision: str
    number: int
    changes: list[str]
    effects: list[str]


class DeviceWishes(RequestBody):
    zone: str | None = Field(None, description="The zone that its relay or horn follows.")
    relay: int | None = Field(None, ge=0, le=53, description="The relay's GPIO number.")
    mill_port: str = Field(FIRST_SERIAL_PORT, pattern=r"^[ -~]{1,200}$")
    new_login: bool = False


@router.get("")
def read(file: File) -> WrittenSettings:
    """The settings in force, as they are written."""
    # The revision comes first, so that it is never newer than the settings that go with it.
    return WrittenSettings(
        revision=file.revision,
        settings=for_the_console(file.version.after.table),
        cannot_save=why_unwritable(file.path),
        hand_edit=file.hand_edit(),
        needs_restart=file.needs_restart,
        logins=device_files.logins(file.config),
    )


@router.get("/choices")
def offered(
    console: ThisConsole,
    lat: Annotated[float | None, Query(ge=-90, le=90)] = None,
    lon: Annotated[float | None, Query(ge=-180, le=180)] = None,
) -> Choices:
    """Presets, defaults, and the providers that cover a position or else the site's zones."""
    config = console.hub.config
    if lat is not None and lon is not None:
        return choices_at(Place(lat, lon), config.preset, has_mills=bool(config.mills))
    return choices(config.zones if config.has_position else [], has_mills=bool(config.mills))


@router.post("/preview")
def preview(console: ThisConsole, file: File, body: Edits) -> Preview:
    """What edits would do, or why they would be refused. It changes nothing."""
    return _preview(console, file, _editing(console, file, body))


@router.post("/changes")
def change(console: ThisConsole, file: File, body: EditsAtRevision, admin: Admin) -> Applied:
    """Makes all the edits or none. It answers 409 if the settings are no longer at `revision`."""
    return _apply(console, file, _editing(console, file, body), admin, body.revision)


@router.get("/changes")
def changes(file: File, before: int | None = None) -> list[SettingsChange]:
    """The log, newest first, 50 at a time."""
    return file.log.page(PAGE, before)


@router.post("/changes/{number}/undo/preview")
def preview_undo(console: ThisConsole, file: File, number: int) -> Preview:
    return _preview(console, file, _undoing(file, number))


@router.post("/changes/{number}/undo")
def undo(console: ThisConsole, file: File, number: int, body: AtRevision, admin: Admin) -> Applied:
    """Undoes one change, and keeps those that came after it."""
    return _apply(console, file, _undoing(file, number), admin, body.revision)


@router.post("/reload")
def reload(file: File, body: AtRevision, admin: Admin) -> WrittenSettings:
    """Takes in a hand edit of hub.toml, as SIGHUP does."""
    if (edit := file.hand_edit()) and edit.problem:
        raise InputError(edit.problem)
    file.take_in(admin.name, body.revision)
    _wait(lambda: file.running is file.config, RUNNING_PATIENCE_S)
    return read(file)


@router.post("/discard")
def discard(file: File, body: AtRevision, admin: Admin) -> WrittenSettings:
    """Drops a hand edit, and writes the settings in force back to hub.toml."""
    file.put_back(admin.name, body.revision)
    return read(file)


@router.post("/devices/{name}/files", response_class=Response)
def files_for_device(file: File, name: str, wishes: DeviceWishes, admin: Admin) -> Response:
    """A zip that installs a station or a siren. The header X-Fulmen-Note says how."""
    config = file.config
    station = next((one for one in config.stations if one.name == name), None)
    if not (station or name in config.outputs.sirens):
        raise HTTPException(404, "there is no such station or siren")
    if station and name in config.outputs.sirens:
        raise HTTPException(409, f"a station and a horn are both called {name}: rename one first")
    if "broker" in file.needs_restart:
        raise HTTPException(409, "the broker has changed in hub.toml: restart the hub first")
    role = BrokerRole.STATION if station else BrokerRole.SIREN
    zones = [zone.name for zone in config.zones]
    follows = wishes.relay is not None or not station
    if wishes.zone not in zones and (wishes.zone or (follows and len(zones) > 1)):
        raise Invalid([Problem(("zone",), "choose the zone that it follows")])
    port = wishes.mill_port if station and station.mill else None
    device = EnrolledDevice(name, role, None, None, port, wishes.relay, wishes.zone)
    content, note = device_files.device_zip(config, device, new_login=wishes.new_login)
    log.info("console: %s took the files of %s", admin.name, name)
    headers = {
        "Content-Disposition": f'attachment; filename="{name}.zip"',
        "X-Fulmen-Note": quote(note),
    }
    return Response(content, media_type="application/zip", headers=headers)


def _editing(console: Console, file: SettingsFile, body: Edits) -> _Change:
    return lambda table: edited(table, body.edits, file.key_folder, console.hub.view.zone_ids)


def _undoing(file: SettingsFile, number: int) -> _Change:
    if not (change := file.log.read(number, Version)):
        raise HTTPException(404, "the log has no such change")
    return lambda table: undone(table, change, file.key_folder)


def _preview(console: Console, file: SettingsFile, change: _Change) -> Preview:
    table = file.version.after.table
    try:
        draft = change(table)
        effects = _effects(console, file.check(draft))
    except Invalid as refusal:
        return Preview(errors=refusal.problems, changes=[], effects=[])
    return Preview(errors=[], changes=sentences(table, draft.table), effects=effects)


def _apply(
    console: Console, file: SettingsFile, change: _Change, admin: Account, revision: str
) -> Applied:
    view, before = console.hub.view, file.version
    version = file.save(change, admin.name, "console", revision)
    if version is before:
        return Applied(revision=revision, number=version.number, changes=[], effects=[])
    effects = [effect.text for effect in effects_of(file.config, view)]
    if not _wait(lambda: file.running is file.config, RUNNING_PATIENCE_S):
        effects = ["This is saved, but the hub is still running the old settings. See its faults."]
    if file.shared and not _wait(lambda: file.shared is file.version, SHARING_PATIENCE_S):
        effects.append("A standby hub will not have this until the database is back.")
    return Applied(
        revision=file.revision_of(version),
        number=version.number,
        changes=version.changes,
        effects=effects,
    )


def _effects(console: Console, config: HubConfig) -> list[str]:
    view = console.hub.view
    known = standing_advice(view.config, view.now.wall_s)
    advice = [one for one in standing_advice(config, view.now.wall_s) if one not in known]
    return [one.text for one in effects_of(config, view)] + [one.text for one in advice]


def _wait(condition: Callable[[], bool], patience_s: float) -> bool:
    deadline_s = time.monotonic() + patience_s
    while not condition() and time.monotonic() < deadline_s:
        time.sleep(0.02)
    return condition()
