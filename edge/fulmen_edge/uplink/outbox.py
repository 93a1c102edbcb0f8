"""Messages on disk until the hub has committed them.

A write survives a killed process at once, and a power cut after the next `sync`. Small pages and no
fsync on each commit keep an SD card's wear low.
"""

import contextlib
import sqlite3
import zlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from fulmen_core.errors import InputError
from fulmen_edge.uplink.outbox_rows import COLUMNS, DamageError, OutboxEntry, from_row, to_row

FORMAT = 1
PAGE_BYTES = 2048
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
_HIGHEST_CREDIBLE_FORMAT = 100
_NOT_THE_FILES_FAULT = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_PERM,
    sqlite3.SQLITE_PROTOCOL,
    sqlite3.SQLITE_READONLY,
}
# SQLite's own message cannot be decoded when it quotes a damaged name.
READ_ERRORS = (sqlite3.Error, UnicodeDecodeError, DamageError)


def is_damage(error: BaseException) -> bool:
    """Whether the file itself is damaged, as against a disk at fault or a newer format."""
    if not isinstance(error, sqlite3.Error):
        return isinstance(error, READ_ERRORS)
    if code := getattr(error, "sqlite_errorcode", 0):
        return code & 0xFF not in _NOT_THE_FILES_FAULT
    return "decode" in str(error)


def read_note(db: sqlite3.Connection, name: str) -> str | None:
    """A note's checksum is a second note, which version 0.1.0 did not write."""
    value, checksum = (
        db.execute("SELECT value FROM notes WHERE name = ?", [key]).fetchone()
        for key in (name, f"{name}.crc32")
    )
    if value is None and checksum is None:
        return None
    text = value[0] if value else None
    if not isinstance(text, str) or (checksum and checksum[0] != zlib.crc32(text.encode())):
        raise DamageError(f"its note of {name} is damaged")
    return text


def read_count(db: sqlite3.Connection, name: str) -> int:
    text = read_note(db, name) or "0"
    if not (text.isascii() and text.isdigit() and len(text) < 16):
        raise DamageError(f"its note of {name} is not a number")
    return int(text)


class Outbox:
    """Any method may raise one of `READ_ERRORS`. `is_damage` says whether the file is damaged."""

    def __init__(self, path: Path, limit_bytes: float) -> None:
        self._limit_bytes = limit_bytes
        _check_header(path)
        self._db = db = sqlite3.connect(path)
        try:
            version = self._one("PRAGMA user_version")
            if not 0 <= version <= _HIGHEST_CREDIBLE_FORMAT:
                raise DamageError(f"its format number is {version:.0f}")
            if version > FORMAT:
                raise InputError(f"{path}: written by a newer Fulmen; upgrade this station")
            if version:
                self._check_structure()
            db.executescript(
                f"PRAGMA page_size = {PAGE_BYTES}; PRAGMA journal_mode = WAL;"
                f" PRAGMA synchronous = NORMAL; {_SCHEMA}"
            )
            self.count = int(self._one("SELECT count(*) FROM messages"))
            self.dropped = read_count(db, "dropped")
            self._noted_count = read_count(db, "count")
            latest = self._select("ORDER BY running_s DESC LIMIT 1")
            self.ran_s = latest[0].running_s if latest else 0.0
        except BaseException:
            db.close()
            raise

    def _check_structure(self) -> None:
        with contextlib.closing(sqlite3.connect(":memory:")) as model:
            model.executescript(_SCHEMA)
            if not _definitions(model) <= _definitions(self._db):
                raise DamageError("its tables are not an outbox's")
        (verdict,) = self._db.execute("PRAGMA integrity_check(1)").fetchone()
        if verdict != "ok":
            raise DamageError(verdict)

    def _one(self, query: str) -> float:
        return float(self._db.execute(query).fetchone()[0])

    def _select(self, clauses: str) -> list[OutboxEntry]:
        rows = self._db.execute(f"SELECT {COLUMNS} FROM messages {clauses}").fetchall()
        return [from_row(row) for row in rows]

    def note(self, name: str) -> str | None:
        return read_note(self._db, name)

    def update(
        self,
        new: Sequence[OutboxEntry] = (),
        acked: Iterable[tuple[str, int, int]] = (),
        notes: Mapping[str, str] = {},
        lost: int = 0,
    ) -> None:
        """Adds messages, removes the acked ones and writes notes, in one transaction.

        Past the size limit the oldest messages are dropped. They and `lost` are added to `dropped`.
        """
        with self._db as db:
            db.executemany("INSERT INTO messages VALUES (NULL, ?, ?, ?, ?, ?, ?)", map(to_row, new))
            removed = db.executemany(
                "DELETE FROM messages WHERE boot = ? AND sequence BETWEEN ? AND ?", acked
            ).rowcount
            evicted = 0
            while new and self._used_bytes() > self._limit_bytes and (more := self._evict()):
                evicted += more
            if lost or evicted:
                notes = {**notes, "dropped": str(self.dropped + lost + evicted)}
            for name, text in notes.items():
                rows = [(name, text), (f"{name}.crc32", zlib.crc32(text.encode()))]
                db.executemany("REPLACE INTO notes VALUES (?, ?)", rows)
        self.count += len(new) - removed - evicted
        self.dropped += lost + evicted

    def _used_bytes(self) -> float:
        pages = self._one("PRAGMA page_count") - self._one("PRAGMA freelist_count")
        return pages * self._one("PRAGMA page_size")

    def _evict(self) -> int:
        oldest = f"SELECT id FROM messages ORDER BY id LIMIT {_DROP_AT_ONCE}"
        return self._db.execute(f"DELETE FROM messages WHERE id IN ({oldest})").rowcount

    def most_needed(self, limit: int) -> list[OutboxEntry]:
        """Detections, then readings, each newest first: the last dwell matters most."""
        needed = self._select(f"ORDER BY urgent DESC, id DESC LIMIT {limit:d}")
        if len(needed) < min(limit, self.count):
            raise DamageError("messages have gone from it")
        return needed

    def sync(self) -> None:
        # The count is saved so that the loss can be counted if the file is ever cut short.
        if self.count != self._noted_count:
            self.update(notes={"count": str(self.count)})
            self._noted_count = self.count
        self._db.execute("PRAGMA wal_checkpoint(RESTART)")

    def close(self) -> None:
        self._db.close()


def _definitions(db: sqlite3.Connection) -> set[Any]:
    return set(db.execute("SELECT type, name, tbl_name, sql FROM sqlite_master"))


def _check_header(path: Path) -> None:
    """SQLite takes a file of one byte for a new one, and a wrong byte 18 for a read-only one."""
    with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
        header = file.read(100)
        if header and (len(header) < 100 or header[18] not in (1, 2)):
            raise DamageError("file is not a database")
