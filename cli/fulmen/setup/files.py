"""The files that `init` and `enrol` write. Any of them may come to hold a secret."""

import json
import os
import tempfile
from pathlib import Path
from typing import Any

import jinja2


def render(template: str, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("fulmen.setup"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["quoted"] = lambda value: json.dumps(str(value), ensure_ascii=False)
    return environment.get_template(f"{template}.j2").render(values)


def write_private(path: Path, text: str) -> None:
    """In one rename, readable by the folder's owner alone."""
    _make_folder(path.parent)
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
        draft = Path(file.name)
    try:
        with draft.open("wb") as output:
            output.write(text.encode())
            output.flush()
            os.fsync(output.fileno())
        _hand_over(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _make_folder(folder: Path) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent)
        folder.mkdir(mode=0o700)
        _hand_over(folder)


def _hand_over(path: Path) -> None:
    """What root writes into a service's folder must stay readable by that service."""
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        parent = path.parent.stat()
        os.chown(path, parent.st_uid, parent.st_gid)
