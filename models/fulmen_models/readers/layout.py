"""Where the rows of a text table begin, and what separates its cells."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass

from fulmen_core.errors import argument
from fulmen_models.readers import columns
from fulmen_models.readers.columns import Column
from fulmen_models.readers.document import Document
from fulmen_models.readers.options import ReadOptions

MAX_TITLE_ROWS = 100
_MOST_HEADER_LINES = 30
_SEPARATORS = ",;\t| "
_EFM_ROW = re.compile(r'"?\d?\d:\d\d:\d\d"?([,;\t]) ?"?[+-]?\d[\d.,]*"?\1 ?"?[01]"?\1?')
_EFM_NAMES = ["time", "field_kv_per_m", "rotor_fault"]
_UALF_ROW = re.compile(r"\d\s+\d{4}(\s+\d\d?){5}\s+\d+(\s+[+-]?[\d.]+){3,}")
_UALF_NAMES = ["version", "year", "month", "day", "hour", "minute", "second", "nanosecond"]
# The fields after the peak current differ between versions; these are of the 25-field record.
_UALF_QUALITY = {15: "semi_major_km", 21: "cloud_indicator"}


@dataclass(frozen=True)
class Layout:
    """`skip` lines come before the header, or before the first row of a format that has none."""

    format: str
    names: list[str]
    separator: str
    skip: int

    @property
    def row_word(self) -> str:
        return {"json": "record", "dataframe": "row"}.get(self.format, "line")

    @property
    def has_header(self) -> bool:
        return self.format not in ("efm", "ualf")


def find_layout(document: Document, options: ReadOptions, known: Sequence[Column] = ()) -> Layout:
    """Chooses the header line and the separator that give the most known column names."""
    head = document.head
    if not head.strip():
        raise document.error("the file is empty")
    if "\0" in head[:100]:
        raise document.error(
            "not UTF-8 text, nor a known weather format; save a table as UTF-8 CSV"
        )
    named = [Column(role, (columns.key(name),)) for role, name in options.columns.items()]
    format = "toa5" if "TOA5" in head[:10] else "csv"
    best, best_score = None, (0, 0)
    lines = re.split(r"\r\n|\r|\n", head)[: MAX_TITLE_ROWS + 1]
    for skip in range(len(lines)):
        line = unwrap_header(lines[skip:])[0]
        if best_score[0] < 2 and (headerless := _headerless(line.strip(), skip)):
            return headerless
        for separator in _SEPARATORS:
            if separator not in line or (separator == " " and re.search("[,;\t|]", line)):
                continue
            names = split(line, separator)
            hits = {i for c in (*columns.KNOWN, *known, *named) for i in c.matches(names)[:1]}
            # Words of a title such as "Station time log" must not outvote a real header.
            score = (min(len(hits), 1) if separator == " " else len(hits), len(names))
            if hits and score > best_score:
                best, best_score = Layout(format, names, separator, skip), score
    if best is None:
        raise document.error(
            "found no header row with names such as time, station, field, lat and lon;"
            f" add one, or name the columns with {argument('columns', {'ROLE': 'NAME'})}"
        )
    return best


def unwrap_header(lines: list[str]) -> list[str]:
    """Joins the first lines into one where a spreadsheet has wrapped a quoted name over them."""
    for count in range(1, _MOST_HEADER_LINES + 1):
        if (header := " ".join(lines[:count])).count('"') % 2 == 0:
            return [header, *lines[count:]]
    return lines


def split(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _headerless(line: str, skip: int) -> Layout | None:
    if efm := _EFM_ROW.fullmatch(line):
        return Layout("efm", _EFM_NAMES, efm[1], skip)
    if _UALF_ROW.fullmatch(line):
        return ualf_layout(len(line.split()), skip)
    return None


def ualf_layout(count: int, skip: int) -> Layout:
    extra = _UALF_QUALITY if count == 25 else {}
    rest = [extra.get(index, f"#{index + 1}") for index in range(10, count)]
    return Layout("ualf", [*_UALF_NAMES, "lat", "lon", *rest], " ", skip)
