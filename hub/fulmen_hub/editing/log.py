"""The log of changes: a private file for each, so that it works while the database is down.

The newest change holds the settings in force. A hub finds a command's change here.
"""

import contextlib
import logging
import secrets
from pathlib import Path
from typing import TypeVar

from pydantic import Field

from fulmen_core.errors import InputError
from fulmen_core.files import locked
from fulmen_core.settings import load_json
from fulmen_hub.editing.on_disk import Snapshot
from fulmen_hub.editing.tables import Table
from fulmen_hub.messages.settings_change import SettingsChange
from fulmen_hub.setup.files import make_private_folder, write_private

log = logging.getLogger(__name__)

KEPT = 500
# A change of a site with thousands of zones takes megabytes, also in every backup.
MOST_BYTES, FEWEST_KEPT = 100_000_000, 5
_PATIENCE_S = 30.0
C = TypeVar("C", bound=SettingsChange)


class Version(SettingsChange):
    """A change with the settings `before` and `after` it, secrets and all.

    `file` has the settings of `after.text`, where hub.toml could not be brought up to date.
    """

    before: Snapshot | None
    after: Snapshot
    file: Table | None = None
    salt: str = Field(default_factory=lambda: secrets.token_hex(16))

    @property
    def in_file(self) -> Table:
        return self.file or self.after.table


class ChangeLog:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        # A large site's files hold megabytes of settings beside the few lines that a page shows.
        self._listed: dict[int, SettingsChange | None] = {}

    def locked(self) -> contextlib.AbstractContextManager[None]:
        make_private_folder(self.folder)
        return locked(self.folder / ".lock", _PATIENCE_S)

    def numbers(self) -> list[int]:
        """Newest first."""
        return sorted(int(file.stem) for file in self.folder.glob("[0-9]" * 8 + ".json"))[::-1]

    def has(self, number: int) -> bool:
        return self._path(number).exists()

    def read(self, number: int, kind: type[C]) -> C | None:
        try:
            return load_json(kind, self._path(number))
        except FileNotFoundError:
            return None
        except InputError:
            log.warning("%s is damaged, and is passed over", self._path(number))
            return None

    def newest(self) -> Version | None:
        return next(filter(None, (self.read(number, Version) for number in self.numbers())), None)

    def page(self, count: int, before: int | None = None) -> list[SettingsChange]:
        numbers = [number for number in self.numbers() if before is None or number < before]
        known = self._listed
        self._listed = listed = {
            one: known.get(one) or self.read(one, SettingsChange) for one in numbers[:count]
        }
        return list(filter(None, listed.values()))

    def append(self, version: Version) -> None:
        write_private(self._path(version.number), version.model_dump_json())
        size = 0
        for count, path in enumerate(map(self._path, self.numbers()), 1):
            size += path.stat().st_size
            if count > KEPT or (count > FEWEST_KEPT and size > MOST_BYTES):
                path.unlink()

    def _path(self, number: int) -> Path:
        return self.folder / f"{number:08}.json"
