"""Reading `hub.toml`, and replacing it with its owner and mode kept."""

import contextlib
import os
import stat
from pathlib import Path

from pydantic import BaseModel

from fulmen_core.files import replacing
from fulmen_core.settings import parse_toml, read_config, validate
from fulmen_hub.editing.tables import FEEDS, ZONES, Table, listed, normalised
from fulmen_hub.settings.hub import HubConfig


class Snapshot(BaseModel):
    """A text of the file, and its settings. Those have the corners of any outline that it names."""

    text: str
    table: Table


def read(path: Path) -> Snapshot:
    return snapshot_of(read_config(path), path)


def snapshot_of(text: str, path: Path) -> Snapshot:
    """Raises InputError, or OSError for a file that it names, unless the text is valid."""
    table = parse_toml(text, path)
    config = validate(HubConfig, table, str(path), path.absolute().parent)
    areas = [
        *zip(listed(table, ZONES), config.zones, strict=True),
        *(
            (written.get("area"), getattr(feed, "area", None))
            for written, feed in zip(listed(table, FEEDS), config.feeds, strict=True)
        ),
    ]
    for written, area in areas:
        if written and area and isinstance(written.get("polygon"), str):
            written["polygon"] = area.polygon
    return Snapshot(text=text, table=normalised(table))


def why_unwritable(path: Path) -> str | None:
    file = path.resolve()
    if not os.access(file.parent, os.W_OK):
        return f"the hub may not write to the folder {file.parent}"
    if not file.exists():
        return None
    status = file.stat()
    # Root may write to anything, and still should not where the mode says so.
    if not (os.access(file, os.W_OK) and status.st_mode & stat.S_IWUSR):
        return f"{file} is read-only"
    if hasattr(os, "geteuid") and os.geteuid() not in (0, status.st_uid):
        return f"{file} belongs to another user than the hub's"
    return None


def write(path: Path, content: bytes) -> None:
    file = path.resolve()
    with replacing(file, private=True) as draft:
        draft.write_bytes(content)
        with contextlib.suppress(FileNotFoundError):
            status = file.stat()
            if (status.st_uid, status.st_gid) != (draft.stat().st_uid, draft.stat().st_gid):
                os.chown(draft, status.st_uid, status.st_gid)
            draft.chmod(stat.S_IMODE(status.st_mode))
