"""Located lightning: tables, Vaisala UALF, JSON, GeoJSON and GOES GLM."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from fulmen_core.errors import InputError, argument
from fulmen_core.geometry import Floats, Place, great_circle_km
from fulmen_core.strikes import MAX_EXTENT_POINTS
from fulmen_models.readers import columns
from fulmen_models.readers.document import Document
from fulmen_models.readers.json_table import is_json, json_table, load_json
from fulmen_models.readers.kinds import expand
from fulmen_models.readers.numbers import numbers, positions
from fulmen_models.readers.options import DEFAULTS, ReadOptions
from fulmen_models.readers.records import Strikes
from fulmen_models.readers.table import Readable, Table, parse_table, read_table
from fulmen_models.readers.times import instants, times

_NEAR_KM, _FAR_KM = 300.0, 1000.0
_POINT = re.compile(r"\({0}, ?{0}\)".format(r"(-?\d+(?:\.\d*)?(?:e-\d+)?)"))
_IN_CLOUD = re.compile("i?c|cc|(in|intra|inter|cloudto)?cloud(flash|pulse)?")


def read_strikes(source: Readable, options: ReadOptions = DEFAULTS) -> Strikes:
    if isinstance(source, Table):
        return strikes_in(source)
    return parse_strikes(Document.open(source) if isinstance(source, Path) else source, options)


def read_all_strikes(sources: Iterable[Readable], options: ReadOptions = DEFAULTS) -> Strikes:
    """From files, and from the strike files below folders."""
    files = expand(sources, "strikes", options)
    return Strikes.merged([read_strikes(file, options) for file in files])


def parse_strikes(document: Document, options: ReadOptions = DEFAULTS) -> Strikes:
    if document.holds_arrays:
        from fulmen_models.readers.glm import parse_whole_glm

        return parse_whole_glm(document).strikes
    if is_json(document):
        return strikes_in(json_table(document, load_json(document), options))
    return strikes_in(parse_table(document, options))


def strikes_in(table: Table) -> Strikes:
    if not table.names and not len(table):
        return Strikes.merged([])
    time_s = times(table)
    lat, lon = positions(table)
    strikes = Strikes(time_s, lat, lon, in_cloud(table), uncertainty_km(table), _extent(table))
    return Strikes.merged([strikes])


def _extent(table: Table) -> np.ndarray:
    """From cells like ((lat, lon), (lat, lon)). A column that has none means something else."""
    index = table.find(columns.EXTENT)
    if index is None or not any(text.startswith("((") for text in table.cells(index).distinct):
        return np.empty(0, dtype=object)
    cells = table.cells(index)
    extents = [_points(text) for text in cells.distinct]
    table.refuse(
        cells.spread([points is None for points in extents], bool),
        index,
        f"is not a list of at most {MAX_EXTENT_POINTS} points like ((28.5, -80.6), (28.6, -80.6))",
    )
    return np.fromiter(extents, object, len(extents))[cells.codes]


def _points(text: str) -> tuple[tuple[float, float], ...] | None:
    points = tuple((float(lat), float(lon)) for lat, lon in _POINT.findall(text))
    possible = all(abs(lat) <= 90 and abs(lon) <= 180 for lat, lon in points)
    whole = not _POINT.sub("", text).strip("(), ")
    return points if possible and whole and len(points) <= MAX_EXTENT_POINTS else None


def in_cloud(table: Table) -> np.ndarray:
    """A word that is not known counts as a ground strike, which every zone heeds."""
    for column, yes in ((columns.TYPE, _IN_CLOUD), (columns.IN_CLOUD, re.compile("1|true|yes"))):
        if (index := table.find(column)) is not None:
            cells = table.cells(index)
            return cells.spread([bool(yes.fullmatch(columns.key(t))) for t in cells.distinct], bool)
    return np.zeros(len(table), dtype=bool)


def uncertainty_km(table: Table) -> Floats:
    index = table.find(columns.UNCERTAINTY)
    if index is None:
        return np.zeros(len(table))
    metres = re.search("(?<!k)m$", table.label(index))
    values = numbers(table, index, thousands=bool(metres))
    table.refuse((values < 0) | np.isinf(values), index, "is not a distance")
    return np.nan_to_num(values) / (1000 if metres else 1)


def read_coverage(source: Readable, options: ReadOptions = DEFAULTS) -> list[tuple[float, float]]:
    return coverage_in(read_table(source, options))


def coverage_in(table: Table) -> list[tuple[float, float]]:
    """The intervals for which a strike record is complete, in order, joined where they touch."""
    end_index = table.need(columns.END)
    start_s, end_s = instants(table, table.need(columns.START)), instants(table, end_index)
    table.refuse(end_s < start_s, end_index, "is before the start")
    spans: list[tuple[float, float]] = []
    for start, end in sorted(zip(start_s.tolist(), end_s.tolist(), strict=True)):
        if spans and start <= spans[-1][1]:
            spans[-1] = (spans[-1][0], max(end, spans[-1][1]))
        else:
            spans.append((start, end))
    return spans


def refuse_swapped(strikes: Strikes, places: Iterable[Place]) -> None:
    """Refuses swapped or wrongly signed positions, which would look like a quiet sky."""
    site, lat, lon = list(places), strikes.lat, strikes.lon

    def share_within(km: float, lat: Floats, lon: Floats) -> float:
        near = (np.sum(great_circle_km(at.lat, at.lon, lat, lon) < km) for at in site)
        return float(max(near, default=0)) / max(len(strikes), 1)

    if share_within(_NEAR_KM, lat, lon):
        return
    if share_within(_NEAR_KM, lon, lat):
        raise InputError(
            "the strikes lie near the site only with latitude and longitude swapped: check the"
            f" site's position, or give {argument('columns', {'lat': 'NAME', 'lon': 'NAME'})}"
        )
    # A satellite sees both hemispheres, so a few strikes at the mirrored place mean nothing.
    mirrored = max(share_within(_NEAR_KM, *at) for at in ((lat, -lon), (-lat, lon), (-lat, -lon)))
    if mirrored > 0.5 and not share_within(_FAR_KM, lat, lon):
        raise InputError(
            "the strikes lie near the site only with a sign changed: west and south are negative,"
            " in the site's position and in the files"
        )
