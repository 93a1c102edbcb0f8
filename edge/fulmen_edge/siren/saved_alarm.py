"""The alarm that people last heard, so that a restart neither repeats nor forgets it."""

import re
from pathlib import Path

from fulmen_edge.disk.saved import Saved, read_saved, save
from fulmen_edge.disk.writer import DiskWriter
from fulmen_edge.siren.horn import UNFINISHED

_ALARM = re.compile(rb"|%b|(watch|warning|drill) -?\d+\.\d+" % UNFINISHED.encode())


class SavedAlarm:
    """A saved alarm that cannot be read counts as `UNFINISHED`."""

    def __init__(self, path: Path, disk: DiskWriter) -> None:
        self._path, self._disk = path, disk
        self.alarm: str | None = None
        try:
            content = (read_saved(path) or Saved(b"", True)).content
        except OSError:
            content = None
        if content is not None and _ALARM.fullmatch(content):
            self.alarm = content.decode() or None
        else:
            disk.found_damage(f"found {path.name} damaged, and assumed that an alarm is running")
            self.keep(UNFINISHED)

    def keep(self, alarm: str | None) -> None:
        if alarm != self.alarm:
            self.alarm = alarm
            self._disk.later("its state", lambda: save(self._path, (alarm or "").encode()))
