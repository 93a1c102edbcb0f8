"""Telling what a file holds from its first bytes, and finding files in folders."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal, TypeVar

from fulmen_core.errors import InputError, argument, note
from fulmen_models.readers import columns
from fulmen_models.readers.document import Document
from fulmen_models.readers.json_table import is_json
from fulmen_models.readers.layout import Layout, find_layout
from fulmen_models.readers.options import DEFAULTS, ReadOptions

FileKind = Literal["mills", "strikes", "stations", "coverage", "weather", "arrays", "sound"]

_SOUND = (b"RIFF", b"OggS", b"fLaC", b"FORM", b"ID3")
_NOT_DATA = (".md", ".pdf", ".png", ".jpg", ".toml", ".html", ".part", ".tmp")

T = TypeVar("T")


def kind_of(document: Document, options: ReadOptions = DEFAULTS) -> FileKind:
    """`arrays` is netCDF, HDF5, GRIB or NEXRAD; `weather` is stations' reports."""
    if document.holds_arrays:
        return "arrays"
    if document.data.startswith(_SOUND):
        return "sound"
    if is_json(document):
        return "strikes"
    return kind_of_table(document, find_layout(document, options), options)


def kind_of_table(document: Document, layout: Layout, options: ReadOptions) -> FileKind:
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
        f" name them with {argument('columns', {'field': 'NAME'})},"
        f" or {argument('columns', {'lat': 'NAME', 'lon': 'NAME'})}"
    )


def is_data(path: Path) -> bool:
    name = path.name.lower()
    return not name.startswith((".", "~", "readme", "license")) and not name.endswith(_NOT_DATA)


def expand(
    paths: Iterable[Path | T], kind: FileKind | None = None, options: ReadOptions = DEFAULTS
) -> list[Path | T]:
    """Replaces each folder with the files below it, except those that are of another kind.

    A file of unknown kind is kept, so that reading it raises an error.
    """
    files: list[Path | T] = []
    for path in paths:
        if not isinstance(path, Path) or not path.is_dir():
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
    return list({file if isinstance(file, Path) else id(file): file for file in files}.values())


def _may_be(path: Path, kind: FileKind, options: ReadOptions) -> bool:
    if kind == "mills" and not path.stat().st_size:
        note(path, "the file is empty and is left out")
        return False
    document = Document.open(path, head_only=True)
    try:
        found = kind_of(document, options)
    except InputError:
        return kind in ("mills", "strikes")
    if found == "arrays" and kind == "strikes":
        return True
    if found in ("weather", "stations") and found != kind and "station" not in path.name.lower():
        note(path, f"left out, as it is taken for {found} and not {kind}")
    return found == kind
