"""Changing a file so that neither a reader nor a power cut meets half of it."""

import os
from pathlib import Path


def write_atomically(path: Path, content: bytes) -> None:
    """Makes the folder if need be. If this fails, the file is as it was. One writer at a time."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.new")
    try:
        draft.write_bytes(content)
        replace_durably(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def replace_durably(source: Path, target: Path) -> None:
    """Renames a file, and returns once its content and its new name are both on the disk."""
    _sync(source)
    source.replace(target)
    _sync(target.parent)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
