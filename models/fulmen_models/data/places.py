"""Lists of stations or points."""

from pathlib import Path

from fulmen_core.geometry import Place
from fulmen_models.data import columns
from fulmen_models.data.numbers import positions
from fulmen_models.data.options import DEFAULTS, ReadOptions
from fulmen_models.data.table import Cells, Table, read_table


def read_places(path: Path, options: ReadOptions = DEFAULTS) -> dict[str, Place]:
    """By name, in the file's order."""
    return places_in(read_table(path, options))


def places_in(table: Table) -> dict[str, Place]:
    lat, lon = positions(table)
    places: dict[str, Place] = {}
    for row, name in enumerate(station_names(table).texts):
        place = Place(float(lat[row]), float(lon[row]))
        if places.setdefault(name, place) != place:
            raise table.error(row, table.need(columns.STATION), "already has another position")
    if not places:
        raise table.document.error("no rows below the header")
    return places


def station_names(table: Table) -> Cells:
    index = table.need(columns.STATION)
    cells = table.cells(index)
    table.refuse(cells.spread([not name for name in cells.distinct], bool), index, "is not a name")
    mangled = cells.spread(["\ufffd" in name for name in cells.distinct], bool)
    table.refuse(mangled, index, "is not UTF-8 text; save the file as UTF-8")
    return cells
