"""Sharing the settings."""

import logging
import time
from pathlib import Path

from pydantic import BaseModel, ConfigDict, SecretStr
from sqlalchemy import Connection

from fulmen_core.errors import InputError
from fulmen_core.settings import ConfigPath, Name, load_json, parse_toml, read_config, validate
from fulmen_hub.decide.faults import PASSING_S
from fulmen_hub.editing import on_disk
from fulmen_hub.editing.edits import Draft
from fulmen_hub.editing.layout import rewritten
from fulmen_hub.editing.merging import merged
from fulmen_hub.editing.problems import Invalid
from fulmen_hub.editing.references import follow_names
from fulmen_hub.editing.sentences import subject
from fulmen_hub.editing.settings_file import SettingsFile, key_folder_of
from fulmen_hub.editing.sharing import AGREED, SharedSettings, for_this_machine, origins, to_share
from fulmen_hub.editing.tables import Table, normalised
from fulmen_hub.setup.files import write_private
from fulmen_hub.store import shared_notes
from fulmen_hub.store.database import opened
from fulmen_hub.store.queries import read_note

log = logging.getLogger(__name__)

_AUTHORS_KEPT = 20


class SettingsSharing:
    def __init__(self, file: SettingsFile) -> None:
        self._file, self._site, self._agreed_at = file, file.config.site, file.log.folder / AGREED
        self._agreed: SharedSettings | None = None
        self._conflict = "", 0.0
        if self._agreed_at.exists():
            try:
                self._agreed = load_json(SharedSettings, self._agreed_at)
            except InputError:
                log.warning("%s is damaged, so the database's settings count", self._agreed_at)

    @property
    def conflict(self) -> str | None:
        text, until_s = self._conflict
        return text if time.monotonic() < until_s else None

    def _to_share(self, table: Table) -> Table:
        return to_share(table, self._file.folder, self._agreed.table if self._agreed else {})

    def reconcile(self, connection: Connection, led_from: int | None) -> bool:
        """Returns False if it must be done again.

        `led_from` is the number of the change in force when this hub began to lead, if it does.
        """
        version, agreed = self._file.version, self._agreed
        stored = read_note(connection, self._site, shared_notes.SETTINGS)
        theirs = SharedSettings.model_validate_json(stored) if stored else None
        if agreed and agreed.generation > (theirs.generation if theirs else 0):
            # The database was lost, or restored from an older backup.
            self._swap(connection, stored, agreed)
            return False
        # A standby's file may be out of date, so only the leader's settings start a site off.
        if not theirs and led_from is None:
            return False
        mine = self._to_share(version.after.table)
        leads_on_them = led_from is not None and version.number > led_from
        table = self._joined(mine, theirs, leads_on_them) if theirs else mine
        shared, own_origins = theirs, origins(version.after.table)
        if not shared or table != shared.table or self._has_new_origin(own_origins, shared):
            generation = theirs.generation + 1 if theirs else 1
            authors = [*(theirs.authors.items() if theirs else ()), (generation, version.by)]
            shared = SharedSettings(
                generation=generation,
                table=table,
                origins=(theirs.origins if theirs else {}) | own_origins,
                authors=dict(authors[-_AUTHORS_KEPT:]),
                change_id=version.id,
            )
            if not self._swap(connection, stored, shared):
                return False
        if theirs and shared != agreed:
            self._adopt(mine, shared, theirs)
        if shared != agreed:
            write_private(self._agreed_at, shared.model_dump_json())
            self._agreed = shared
        self._file.shared = version if table == mine else self._file.version
        return True

    def _has_new_origin(self, own: dict[str, Table], shared: SharedSettings) -> bool:
        """Whether a feed has gone from a folder to a broker, say. Another path is no news."""
        unchanged = self._agreed is not None and self._agreed.generation == shared.generation
        return unchanged and any(
            set(own[name]) != set(shared.origins.get(name, {})) for name in own
        )

    def _joined(self, mine: Table, theirs: SharedSettings, mine_stand: bool) -> Table:
        """Where both hubs changed one key, a leader's change stands, and else the stored one."""
        if not self._agreed or mine == self._agreed.table:
            return theirs.table
        if theirs.table == self._agreed.table:
            return mine
        yielding, standing = (theirs.table, mine) if mine_stand else (mine, theirs.table)
        table, conflicts = merged(self._agreed.table, yielding, standing)
        lost = ", ".join(map(subject, conflicts))
        try:
            table = normalised(table)
            follow_names(standing, table)
            self._file.check(self._draft(table, theirs, self._file.version.after.table))
        except Invalid:
            table, lost = standing, "the settings"
        if lost:
            text = f"both hubs changed {lost} while apart, and one change was lost: see the log"
            self._conflict = text, time.monotonic() + PASSING_S
            log.warning("%s: %s", self._site, text)
        return table

    def _adopt(self, mine: Table, shared: SharedSettings, theirs: SharedSettings) -> None:
        def change(own: Table) -> Draft:
            # An admin may have changed this hub's settings again meanwhile.
            table = normalised(merged(mine, shared.table, self._to_share(own))[0])
            return self._draft(table, shared, own)

        known = self._agreed.generation if self._agreed else 0
        authors = dict.fromkeys(by for number, by in theirs.authors.items() if number > known)
        if authors:
            self._file.adopt(change, ", ".join(authors), theirs.change_id)

    def _draft(self, table: Table, shared: SharedSettings, own: Table) -> Draft:
        feed_origins = origins(own) | shared.origins
        return for_this_machine(table, feed_origins, own, self._file.folder, self._file.key_folder)

    def _swap(self, connection: Connection, stored: str | None, shared: SharedSettings) -> bool:
        new = shared.model_dump_json()
        return shared_notes.swap(connection, self._site, shared_notes.SETTINGS, stored, new)


class _MachineKeys(BaseModel):
    model_config = ConfigDict(hide_input_in_errors=True)

    site: Name
    data_dir: ConfigPath = Path("data")
    database: SecretStr


def fill_in_from_database(path: Path) -> None:
    """Gives a new standby's file, which has only its machine's keys, the site's settings."""
    text, folder = read_config(path), path.absolute().parent
    own = parse_toml(text, path)
    if "zone" in own or not str(own.get("database")).startswith("postgres"):
        return
    machine = validate(_MachineKeys, own, str(path), folder)
    with opened(machine.database.get_secret_value()) as connection:
        stored = read_note(connection, machine.site, shared_notes.SETTINGS)
    if not stored:
        raise InputError(
            f"{path}: has no [[zone]], and its database has no settings of {machine.site} yet."
            " If this is a standby, start the first hub before it"
        )
    if reason := on_disk.why_unwritable(path):
        raise InputError(f"{path}: cannot be given the site's settings: {reason}")
    shared, own = SharedSettings.model_validate_json(stored), normalised(own)
    key_folder = key_folder_of(folder / machine.data_dir / "sites" / machine.site, folder)
    draft = for_this_machine(shared.table, shared.origins, own, folder, key_folder)
    filled = on_disk.snapshot_of(rewritten(text, own, draft.table), path)
    draft.write_key_files(folder)
    on_disk.write(path, filled.text.encode())
    log.info("%s now has the settings of %s, from the database", path, machine.site)
