"""Labelled sound clips: a folder with a `manifest.csv` of `file,label,category,author`."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fulmen_models.data.columns import Column
from fulmen_models.data.table import read_table
from fulmen_models.features.spectra import CLASSES

_COLUMNS = [Column(name, (name,)) for name in ("file", "label", "category", "author")]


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
    table = read_table(folder / "manifest.csv", known=_COLUMNS)
    indices = [table.need(column) for column in _COLUMNS]
    files, labels, categories, authors = (table.cells(index).texts for index in indices)
    paths = [folder / name for name in files]
    table.refuse([not path.is_file() for path in paths], indices[0], "is not a file in the folder")
    table.refuse(~np.isin(labels, CLASSES), indices[1], f"is not one of {', '.join(CLASSES)}")
    return list(map(Clip, paths, labels, categories, authors))
