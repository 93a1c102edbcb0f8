"""Located lightning, from a file in any of the formats."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from fulmen_core.errors import InputError, argument
from fulmen_core.geometry import Floats, Place, great_circle_km
from fulmen_models.readers import columns
from fulmen_models.readers.document import Document
from fulmen_models.readers.formats import read_table, whole_flashes_in
from fulmen_models.readers.kinds import expand, is_calm_file, refuse_other_than_strikes
from fulmen_models.readers.options import DEFAULTS, ReadOptions
from fulmen_models.readers.plausible_times import refuse_implausible
from fulmen_models.readers.positions import positions
from fulmen_models.readers.records import Strikes
from fulmen_models.readers.strike_details import extents, in_cloud, uncertainty_km
from fulmen_models.readers.table import Readable, Table
from fulmen_models.readers.times import DAY_S, instants, times

NO_FLASHES = "holds no flashes of GLM or the Lightning Imager, and is not a table of strikes"
_NEAR_KM, _FAR_KM = 300.0, 1000.0


def read_strikes(source: Readable, options: ReadOptions = DEFAULTS) -> Strikes:
    if isinstance(source, Table):
        return recorded_strikes(source)
    return parse_strikes(Document.open(source) if isinstance(source, Path) else source, options)


def read_all_strikes(sources: Iterable[Readable], options: ReadOptions = DEFAULTS) -> Strikes:
    """From files, and from the strike files below folders."""
    files = expand(sources, "strikes", options)
    return Strikes.merged([read_strikes(file, options) for file in files])


def parse_strikes(document: Document, options: ReadOptions = DEFAULTS) -> Strikes:
    if document.holds_arrays:
        if not (file := whole_flashes_in(document)):
            raise document.error(NO_FLASHES)
        return file.strikes
    if is_calm_file(document, options):
        return Strikes.merged([])
    return recorded_strikes(read_table(document, options))


def recorded_strikes(table: Table) -> Strikes:
    """Unlike a feed's latest, the strikes of a record must have plausible times as a whole."""
    strikes = _in_row_order(table)
    time_s = strikes.time_s
    refuse_implausible(table, time_s)
    if len(np.unique(time_s)) > 2 and not (time_s % DAY_S).any():
        raise table.document.error("every strike is at midnight, so the times of day are lost")
    return Strikes.merged([strikes])


def strikes_in(table: Table) -> Strikes:
    return Strikes.merged([_in_row_order(table)])


def _in_row_order(table: Table) -> Strikes:
    if not table.names and not len(table):
        return Strikes.merged([])
    refuse_other_than_strikes(table)
    time_s = times(table, of_events=True)
    lat, lon = positions(table)
    strikes = Strikes(time_s, lat, lon, in_cloud(table), uncertainty_km(table), extents(table))
    table.note_unused("^(quality|qc|flag)", "a strike counts whatever its quality")
    return strikes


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

    if any((great_circle_km(at.lat, at.lon, lat, lon) < _NEAR_KM).any() for at in site):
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
