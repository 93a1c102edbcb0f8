"""Messages on disk until the hub has committed them.

Each write survives a killed process at once and a power cut within `sync`'s period. Small pages
and no fsync on each commit keep an SD card's wear low.
"""

import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from fulmen_core.errors import InputError

FORMAT = 1
_SCHEMA = f"""
CREATE TABLE IF NOT EXISTS messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT, boot TEXT, sequence INTEGER, urgent INTEGER,
    running_s REAL, checked_wall_s REAL, payload TEXT);
CREATE INDEX IF NOT EXISTS by_sequence ON messages (boot, sequence);
CREATE INDEX IF NOT EXISTS by_urgency ON messages (urgent, id);
CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, value);
PRAGMA user_version = {FORMAT};
"""
_DROP_AT_ONCE = 50


class Kept(NamedTuple):
    """`running_s` counts the time that agents have run with this outbox, and no time between.

    `checked_wall_s` is the time of observation if the hub had confirmed the station's clock.
    """

    boot: str
    sequence: int
    urgent: bool
    running_s: float
    checked_wall_s: float | None
    payload: str


class Outbox:
    def __init__(self, path: Path, limit_bytes: float) -> None:
        self._limit_bytes = limit_bytes
        self._db = db = sqlite3.connect(path)
        try:
            if self._one("PRAGMA user_version") > FORMAT:
                raise InputError(f"{path}: written by a newer Fulmen; upgrade this station")
            db.executescript(
                "PRAGMA page_size = 2048; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                + _SCHEMA
            )
            self.count = int(self._one("SELECT count(*) FROM messages"))
            self.dropped = int(self.note("dropped") or 0)
            self.ran_s = self._one("SELECT coalesce(max(running_s), 0) FROM messages")
        except BaseException:
            db.close()
            raise

    def _one(self, query: str) -> float:
        return float(self._db.execute(query).fetchone()[0])

    def note(self, name: str) -> str | None:
        row = self._db.execute("SELECT value FROM notes WHERE name = ?", [name]).fetchone()
        return str(row[0]) if row else None

    def update(
        self,
        new: Sequence[Kept] = (),
        acked: Iterable[tuple[str, int, int]] = (),
        notes: Mapping[str, str] = {},
        lost: int = 0,
    ) -> None:
        """In one transaction. Past the bound the oldest go, and are counted with the `lost`."""
        with self._db as db:
            db.executemany("INSERT INTO messages VALUES (NULL, ?, ?, ?, ?, ?, ?)", new)
            removed = db.executemany(
                "DELETE FROM messages WHERE boot = ? AND sequence BETWEEN ? AND ?", acked
            ).rowcount
            evicted = 0
            while new and self._used_bytes() > self._limit_bytes and (more := self._evict()):
                evicted += more
            if lost or evicted:
                notes = {**notes, "dropped": str(self.dropped + lost + evicted)}
            db.executemany("REPLACE INTO notes VALUES (?, ?)", notes.items())
        self.count += len(new) - removed - evicted
        self.dropped += lost + evicted

    def _used_bytes(self) -> float:
        pages = self._one("PRAGMA page_count") - self._one("PRAGMA freelist_count")
        return pages * self._one("PRAGMA page_size")

    def _evict(self) -> int:
        oldest = f"SELECT id FROM messages ORDER BY id LIMIT {_DROP_AT_ONCE}"
        return self._db.execute(f"DELETE FROM messages WHERE id IN ({oldest})").rowcount

    def most_needed(self, limit: int) -> list[Kept]:
        """Detections, then readings, each newest first: the last dwell matters most."""
        query = f"SELECT {', '.join(Kept._fields)} FROM messages ORDER BY urgent DESC, id DESC"
        return [Kept(*row) for row in self._db.execute(f"{query} LIMIT ?", [limit])]

    def sync(self) -> None:
        self._db.execute("PRAGMA wal_checkpoint(RESTART)")

    def close(self) -> None:
        self._db.close()
