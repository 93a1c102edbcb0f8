"""Replacing a file atomically, so that no reader sees half of it and no power cut leaves half."""

import contextlib
import errno
import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def replacing(path: Path, *, private: bool = False) -> Iterator[Path]:
    """Yields a hidden draft to write, which then takes the file's place. One writer at a time.

    It makes the folder if need be. If anything fails, the file is as it was. Only the folder's
    owner can read a `private` file.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.part")
    try:
        if private:
            draft.unlink(missing_ok=True)
            draft.touch(0o600, exist_ok=False)
            hand_to_folders_owner(draft)
        yield draft
        replace_durably(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes, *, private: bool = False) -> None:
    with replacing(path, private=private) as draft:
        draft.write_bytes(content)


def replace_durably(source: Path, target: Path) -> None:
    """Renames a file or a folder, and returns once its content and new name are on the disk."""
    for path in (*source.rglob("*"), source):
        _sync(path)
    source.replace(target)
    _sync(target.parent)


def hand_to_folders_owner(path: Path) -> None:
    """What root writes into a service's folder must stay readable by that service."""
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        parent = path.parent.stat()
        os.chown(path, parent.st_uid, parent.st_gid, follow_symlinks=False)


@contextlib.contextmanager
def locked(path: Path, patience_s: float) -> Iterator[None]:
    """Keeps other threads and processes out, or raises TimeoutError. A crash frees the lock.

    It is SQLite's lock on an empty file, which works on every system.
    """
    if not path.exists():
        path.touch(0o600)
        hand_to_folders_owner(path)
    with contextlib.ExitStack() as exits:
        try:
            lock = sqlite3.connect(path, timeout=patience_s)
            exits.callback(lock.close)
            lock.execute("PRAGMA journal_mode = OFF")
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.Error as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise TimeoutError(errno.ETIMEDOUT, "another change is under way", path) from None
            raise OSError(errno.EIO, str(error), path) from error
        yield


def _sync(path: Path) -> None:
    # Windows cannot open a folder, and syncs a file only if it is open for writing.
    if os.name == "nt" and path.is_dir():
        return
    descriptor = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
