"""Small files that are read back after a restart, each with a checksum in its first line."""

import zlib
from pathlib import Path
from typing import NamedTuple

from fulmen_core.files import write_atomically

HEADER_BYTES = 24
_MOST_BYTES = 65_536


class Saved(NamedTuple):
    """A file's content. If not `verified`, the file is damaged or from version 0.1.0.

    `content` is then the whole file, with any header.
    """

    content: bytes
    verified: bool


def save(path: Path, content: bytes) -> None:
    write_atomically(path, _header(content) + content)


def read_saved(path: Path) -> Saved | None:
    """Returns None if there is no such file. Raises OSError if it cannot be read."""
    try:
        with path.open("rb") as file:
            whole = file.read(_MOST_BYTES)
    except (FileNotFoundError, NotADirectoryError):
        return None
    content = whole[HEADER_BYTES:]
    return Saved(content, True) if whole == _header(content) + content else Saved(whole, False)


def _header(content: bytes) -> bytes:
    return b"fulmen crc32 0x%08x\n" % zlib.crc32(content)
