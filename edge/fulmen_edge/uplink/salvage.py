"""Setting a damaged outbox aside, and making a new one of what can still be read."""

import contextlib
import shutil
import sqlite3
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from statistics import mode
from typing import NamedTuple

from fulmen_core.files import replace_durably
from fulmen_edge.uplink.outbox import PAGE_BYTES, READ_ERRORS, Outbox, read_count, read_note
from fulmen_edge.uplink.outbox_rows import COLUMNS, DamageError, OutboxEntry, from_row

_AT_ONCE = 200
# The table and each index list every message, and damage seldom reaches them all.
_LISTINGS = (
    "INDEXED BY by_sequence ORDER BY boot, sequence",
    "INDEXED BY by_urgency ORDER BY urgent, id",
    "NOT INDEXED ORDER BY id",
    "NOT INDEXED ORDER BY id DESC",
)
_PAGE_COUNT = slice(28, 32)


class Counts(NamedTuple):
    held: int
    dropped: int


def damaged_copy(path: Path) -> Path:
    return path.with_suffix(".damaged")


def salvage(path: Path, limit_bytes: float, notes: Iterable[str], known: Counts | None) -> int:
    """Replaces a damaged outbox with what can be read of it. Returns how many messages were lost.

    `known` has the counts that a running agent last saw. Only the latest damaged file is kept. The
    old outbox stays in place until the new one is complete, so after a kill or a full disk this can
    simply be done again.
    """
    aside, draft = damaged_copy(path), _draft(path)
    for earlier in (aside, draft, _patched(path)):
        _remove(earlier)
    try:
        # The new outbox has to fit beside the old one.
        room_bytes = min(limit_bytes, 0.8 * shutil.disk_usage(path.parent).free)
        Outbox(draft, room_bytes).close()
        with (
            _readable(path, draft) as old,
            contextlib.closing(Outbox(draft, room_bytes)) as new,
        ):
            lost = _carry_over(old, new, notes, known)
            new.sync()
    except BaseException:
        _remove(draft)
        raise
    # The journal goes first: SQLite would apply it to the new file.
    _beside(path, "-shm").unlink(missing_ok=True)
    with contextlib.suppress(FileNotFoundError):
        _beside(path, "-wal").replace(_beside(aside, "-wal"))
    with contextlib.suppress(FileNotFoundError):
        path.replace(aside)
    finish_salvage(path)
    return lost


def finish_salvage(path: Path) -> None:
    """Puts the new outbox in place. That also completes a salvage that a kill cut short."""
    if not path.exists() and _draft(path).exists():
        replace_durably(_draft(path), path)


def _carry_over(
    old: sqlite3.Connection, new: Outbox, notes: Iterable[str], known: Counts | None
) -> int:
    ids, counted = _ids(old)
    rows = _rows(old, ids)
    while batch := list(islice(rows, _AT_ONCE)):
        new.update(batch)
    held, dropped = known or (counted, _count_or_zero(old, "dropped"))
    unread = max(0, held - new.count - new.dropped)
    lost = unread + new.dropped
    new.update(lost=dropped + unread)
    for name in notes:
        with contextlib.suppress(*READ_ERRORS):
            if (text := read_note(old, name)) is not None:
                new.update(notes={name: text})
    return lost


def _ids(old: sqlite3.Connection) -> tuple[list[int], int]:
    """Every id that some listing gives, and the best count of the messages that there were."""
    ids: set[int] = set()
    whole, longest = [], 0
    for listing in _LISTINGS:
        count = 0
        with contextlib.suppress(*READ_ERRORS):
            for (number,) in old.execute(f"SELECT id FROM messages {listing}"):
                count += 1
                if isinstance(number, int):
                    ids.add(number)
            whole.append(count)
        longest = max(longest, count)
    return sorted(ids), mode(whole) if whole else max(longest, _count_or_zero(old, "count"))


def _rows(old: sqlite3.Connection, ids: Iterable[int]) -> Iterator[OutboxEntry]:
    for number in ids:
        with contextlib.suppress(*READ_ERRORS):
            row = old.execute(f"SELECT {COLUMNS} FROM messages WHERE id = ?", [number]).fetchone()
            yield from_row(row)


def _count_or_zero(old: sqlite3.Connection, name: str) -> int:
    with contextlib.suppress(*READ_ERRORS):
        return read_count(old, name)
    return 0


@contextlib.contextmanager
def _readable(path: Path, empty: Path) -> Iterator[sqlite3.Connection]:
    """The file itself, or if SQLite refuses that, a copy with the first page of an `empty` outbox.

    That page holds the header and the definitions, which are the same in every outbox.
    """
    with contextlib.ExitStack() as exits:
        try:
            old = exits.enter_context(contextlib.closing(_read_only(path)))
            old.execute(f"SELECT id, {COLUMNS} FROM messages LIMIT 0")
            old.execute("SELECT name, value FROM notes LIMIT 0")
            if old.execute("PRAGMA page_count").fetchone()[0] * PAGE_BYTES < path.stat().st_size:
                raise DamageError("its header hides pages")
        except READ_ERRORS:
            patched = _patched(path)
            exits.callback(_remove, patched)
            first_page = bytearray(empty.read_bytes()[:PAGE_BYTES])
            # Without a count of pages, SQLite reads as many as there are.
            first_page[_PAGE_COUNT] = bytes(4)
            patched.touch()
            for ending in ("", "-wal"):
                with contextlib.suppress(FileNotFoundError):
                    shutil.copyfile(_beside(path, ending), _beside(patched, ending))
            with patched.open("r+b") as file:
                file.write(first_page)
            old = exits.enter_context(contextlib.closing(_read_only(patched)))
        yield old


def _read_only(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)


def _draft(path: Path) -> Path:
    return path.with_suffix(".new")


def _patched(path: Path) -> Path:
    return path.with_suffix(".patched")


def _beside(path: Path, ending: str) -> Path:
    return path.with_name(path.name + ending)


def _remove(path: Path) -> None:
    for ending in ("-shm", "-wal", "-journal", ""):
        _beside(path, ending).unlink(missing_ok=True)
