"""The files that `init` and `enrol` write. Any of them may come to hold a secret."""

import json
import textwrap
from pathlib import Path
from typing import Any

import jinja2

from fulmen_core.files import hand_to_folders_owner, write_atomically


def render(template: str, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("fulmen_hub.setup"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["quoted"] = lambda value: json.dumps(str(value), ensure_ascii=False)
    environment.filters["comment"] = textwrap.TextWrapper(100, "# ", "# ").fill
    return environment.get_template(f"{template}.j2").render(values)


def write_private(path: Path, text: str) -> None:
    """Writes a file atomically, so that only the folder's owner can read it."""
    make_private_folder(path.parent)
    write_atomically(path, text.encode(), private=True)


def make_private_folder(folder: Path) -> None:
    if not folder.is_dir():
        make_private_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
        hand_to_folders_owner(folder)
