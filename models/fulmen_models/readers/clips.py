"""Labelled sound clips: a folder with a `manifest.csv` of `file,label,category,author`."""

import csv
from dataclasses import dataclass
from pathlib import Path

from fulmen_core.errors import InputError
from fulmen_models.audio import CLASSES

_COLUMNS = ("file", "label", "category", "author")


@dataclass(frozen=True)
class Clip:
    """`label` is one of the classes; `category` names the sound, such as rain, wind or engine."""

    path: Path
    label: str
    category: str
    author: str

    @property
    def is_thunder(self) -> bool:
        return self.label == "lightning"

    @property
    def is_rain(self) -> bool:
        return self.category == "rain" and not self.is_thunder


def read_clips(folder: Path) -> list[Clip]:
    manifest = folder / "manifest.csv"
    with manifest.open(encoding="utf-8-sig", newline="") as file:
        rows = csv.DictReader(file, skipinitialspace=True, strict=True)
        try:
            rows.fieldnames = [name.strip().lower() for name in rows.fieldnames or ()]
            return [_clip(folder, row) for row in rows if any(row.values())]
        except UnicodeDecodeError as error:
            raise InputError(f"{manifest}: not UTF-8 text; save it as UTF-8") from error
        except (ValueError, csv.Error) as error:
            raise InputError(f"{manifest}: line {rows.reader.line_num}: {error}") from error


def _clip(folder: Path, row: dict[str, str]) -> Clip:
    if None in row or not all(row.get(name) for name in _COLUMNS):
        raise ValueError(f"needs one comma-separated cell each under {', '.join(_COLUMNS)}")
    file, label, category, author = (row[name].strip() for name in _COLUMNS)
    if label not in CLASSES:
        raise ValueError(f"{label!r} is not one of {', '.join(CLASSES)}")
    if not (folder / file).is_file():
        raise ValueError(f"{file!r} is not a file in the folder")
    return Clip(folder / file, label, category.lower(), author)
