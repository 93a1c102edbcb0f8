"""Numbers and positions in a table's cells."""

import re
import unicodedata

import numpy as np

from fulmen_core.errors import argument
from fulmen_core.geometry import Floats
from fulmen_models.readers import columns
from fulmen_models.readers.table import Cells, Table

_MISSING = frozenset({"", "nan", "na", "n/a", "#n/a", "null", "none", "m", "-", "--"})
_GROUPED = {
    "point": re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?"),
    "comma": re.compile(r"[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?"),
}
_SPACED = re.compile(r"[+-]?\d{1,3}([ '\u2019]\d{3})+([.,]\d*)?")
_ANGLE = re.compile(
    r"([NSEW])? ?([+-]?)([\d.,]+) ?"
    r"(?:° ?(?:([\d.,]+)['\u2032] ?(?:([\d.,]+)(?:\"|''|\u2033) ?)?)?)?"
    r"([NSEW])?",
    re.IGNORECASE,
)


def numbers(table: Table, index: int, *, thousands: bool = True) -> Floats:
    """NaN where a cell is empty or says so. Without `thousands`, any mark is a decimal one."""
    if (values := table.rows[index]).dtype.kind in "biuf":
        return np.array(values.to_numpy(float, na_value=np.nan))
    return _parse(table, index, table.cells(index), thousands)


def _parse(table: Table, index: int, cells: Cells, thousands: bool) -> Floats:
    joined = "".join(cells.distinct)
    if "," not in joined and "_" not in joined and not (thousands and _european(table)):
        try:
            return cells.spread(np.array(cells.distinct, dtype=object).astype(float))
        except ValueError:
            pass
    texts = [_plain(text) for text in cells.distinct]
    mark = _decimal_mark(table, index, Cells(texts, cells.codes)) if thousands else None
    values = [_number(text, mark) for text in texts]
    table.refuse(cells.spread([value is None for value in values], bool), index, "is not a number")
    return cells.spread(np.array(values, dtype=float))


def _european(table: Table) -> bool:
    return table.options.decimal == "comma" or table.layout.separator == ";"


def _plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).replace("\u2212", "-")
    return re.sub("[ '\u2019]", "", text) if _SPACED.fullmatch(text) else text


def _decimal_mark(table: Table, index: int, cells: Cells) -> str:
    if table.options.decimal:
        return table.options.decimal
    # A cell that is not a number with either mark does not help to choose the mark.
    texts = [
        "" if _number(text, "point") is None and _number(text, "comma") is None else text
        for text in cells.distinct
    ]
    if any("," in text and not _GROUPED["point"].fullmatch(text) for text in texts):
        return "comma"
    if any("." in text and not _GROUPED["comma"].fullmatch(text) for text in texts):
        return "point"
    unsure = ["," in text or ("." in text and _european(table)) for text in texts]
    table.refuse(
        cells.spread(unsure, bool),
        index,
        "may hold a decimal mark or a thousands mark;"
        f" give {argument('decimal', 'point')} or {argument('decimal', 'comma')}",
    )
    return "point"


def _number(text: str, mark: str | None) -> float | None:
    if text.lower() in _MISSING:
        return np.nan
    if mark and _GROUPED[mark].fullmatch(text):
        text = text.replace("," if mark == "point" else ".", "")
    try:
        return None if "_" in text else float(text if mark == "point" else text.replace(",", "."))
    except ValueError:
        return None


def positions(table: Table) -> tuple[Floats, Floats]:
    """Latitude and longitude in degrees north and east, longitude from -180 to 180."""
    lat_index, lon_index = table.need(columns.LAT), table.need(columns.LON)
    lat, lon = _degrees(table, lat_index, "NS"), _degrees(table, lon_index, "EW")
    table.refuse(~np.isfinite(lat), lat_index, "is not a latitude")
    table.refuse(~((lon >= -180) & (lon <= 360)), lon_index, "is not a longitude")
    swap = argument("columns", {"lat": table.names[lon_index], "lon": table.names[lat_index]})
    table.refuse(
        np.abs(lat) > 90,
        lat_index,
        f"is not a latitude; if latitude and longitude are swapped, give {swap}",
    )
    return lat, np.where(lon > 180, lon - 360, lon)


def _degrees(table: Table, index: int, hemispheres: str) -> Floats:
    if table.rows[index].dtype.kind in "iuf":
        return numbers(table, index)
    cells = table.cells(index)
    if re.search(r"[NSWnsw°]|[Ee](?![+-]?\d)|(?<!\d)[Ee]", " ".join(cells.distinct)):
        cells = Cells([_signed(text, hemispheres) for text in cells.distinct], cells.codes)
    return _parse(table, index, cells, thousands=False)


def _signed(text: str, hemispheres: str) -> str:
    """28°30' S becomes -28.5. Anything else is left for the parser of numbers to judge."""
    angle = _ANGLE.fullmatch(text.replace("\u2212", "-"))
    if not angle:
        return text
    letter = ((angle[1] or "") + (angle[6] or "")).upper()
    parts = [_number(part or "0", None) for part in angle.group(3, 4, 5)]
    if None in parts or (letter and (angle[2] or letter not in tuple(hemispheres))):
        return text
    value = sum((part or 0.0) / 60**place for place, part in enumerate(parts))
    return repr(-value if angle[2] == "-" or letter == hemispheres[1] else value)
