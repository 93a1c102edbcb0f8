"""Telling what a file holds from its first bytes, and finding files in folders."""

import logging
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from fulmen_core.errors import InputError
from fulmen_models.readers import columns
from fulmen_models.readers.document import Document
from fulmen_models.readers.json_table import is_json
from fulmen_models.readers.layout import find_layout
from fulmen_models.readers.options import DEFAULTS, ReadOptions

FileKind = Literal["mills", "strikes", "stations", "coverage", "weather", "arrays", "sound"]

_SOUND = (b"RIFF", b"OggS", b"fLaC", b"FORM", b"ID3")
_NOT_DATA = (".md", ".pdf", ".png", ".jpg", ".toml", ".html", ".part", ".tmp")

log = logging.getLogger(__name__)


def kind_of(document: Document, options: ReadOptions = DEFAULTS) -> FileKind:
    """`arrays` is netCDF, HDF5, GRIB or NEXRAD; `weather` is stations' reports."""
    if document.holds_arrays:
        return "arrays"
    if document.data.startswith(_SOUND):
        return "sound"
    if is_json(document):
        return "strikes"
    layout = find_layout(document, options)
    names = layout.names
    keys = set(map(columns.key, names))
    has = {column.role for column in columns.KNOWN if column.matches(names)}
    has |= {role for role, name in options.columns.items() if columns.key(name) in keys}
    placed, timed = has & {"lat", "lon"}, has & {"time", "date"}
    # A list of stations may date each, and a list of strikes may have an id and a value.
    named = bool(keys & {"station", "mill", "point", "name"})
    if ("field" in has and (named or not placed)) or layout.format == "toa5":
        return "mills"
    if placed and "station" in has and (not timed or (named and not has & {"time", "weather"})):
        return "stations"
    # Weather reports may each repeat their station's position.
    if "weather" in has and timed:
        return "weather"
    if placed:
        return "strikes"
    if {"start", "end"} <= has:
        return "coverage"
    raise document.error(
        f"no field, position or weather among the columns {', '.join(names)[:300]};"
        " name them with --column field=NAME, or --column lat=NAME --column lon=NAME"
    )


def is_data(path: Path) -> bool:
    name = path.name.lower()
    return not name.startswith((".", "~", "readme", "license")) and not name.endswith(_NOT_DATA)


def expand(
    paths: Iterable[Path], kind: FileKind | None = None, options: ReadOptions = DEFAULTS
) -> list[Path]:
    """Files as given, and those below each folder except the ones that are of another kind.

    A file that cannot be told is kept, so that reading it fails aloud.
    """
    files = []
    for path in paths:
        if not path.is_dir():
            files.append(path)
            continue
        inside = [
            file
            for file in sorted(path.rglob("*"))
            if file.is_file()
            and all(is_data(Path(part)) for part in file.relative_to(path).parts)
            and (kind is None or _may_be(file, kind, options))
        ]
        if not inside:
            raise InputError(f"{path}: the folder holds no {kind or 'files'}")
        files += inside
    return list(dict.fromkeys(files))


def _may_be(path: Path, kind: FileKind, options: ReadOptions) -> bool:
    if kind == "mills" and not path.stat().st_size:
        log.warning("%s: the file is empty and is left out", path)
        return False
    document = Document.open(path, head_only=True)
    try:
        found = kind_of(document, options)
    except InputError:
        return kind in ("mills", "strikes")
    if found == "arrays" and kind == "strikes":
        return True
    if found in ("weather", "stations") and found != kind and "station" not in path.name.lower():
        log.warning("%s: left out, as it is taken for %s and not %s", path, found, kind)
    return found == kind
