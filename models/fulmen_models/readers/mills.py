"""Field mill recordings: Boltek logs, Campbell TOA5, Kennedy exports and plain tables."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fulmen_core.errors import InputError
from fulmen_core.geometry import Floats
from fulmen_core.parsers import campbell
from fulmen_core.quality import FULL_SCALE_V_PER_M, Quality
from fulmen_models.readers import columns
from fulmen_models.readers.numbers import numbers
from fulmen_models.readers.options import DEFAULTS, ReadOptions
from fulmen_models.readers.places import station_names
from fulmen_models.readers.records import MillSeries
from fulmen_models.readers.table import Cells, Table, read_table
from fulmen_models.readers.times import is_kennedy, times

# No field at the ground stays at this many kV/m, so a larger median means V/m.
_LARGEST_KV_PER_M = 25
# A clock that is corrected moves by less than this.
_CLOCK_STEP_S = 60
_QUALITIES = np.array(list(Quality), dtype=str)
_CODE = {quality: code for code, quality in enumerate(Quality)}

Codes = NDArray[np.int8]


def read_mills(path: Path, options: ReadOptions = DEFAULTS) -> list[MillSeries]:
    return mills_in(read_table(path, options))


def read_all_mills(paths: Iterable[Path], options: ReadOptions = DEFAULTS) -> list[MillSeries]:
    """One series for each station, joined across files."""
    parts = defaultdict(list)
    for path in paths:
        for series in read_mills(path, options):
            parts[series.station].append(series)
    return [_joined(pieces) for pieces in parts.values()]


def _joined(parts: list[MillSeries]) -> MillSeries:
    time_s, field, quality = (
        np.concatenate([getattr(part, name) for part in parts])
        for name in ("time_s", "field_v_per_m", "quality")
    )
    # Where files overlap, the stronger reading stands.
    order = np.lexsort((-np.abs(field), time_s))
    keep = order[np.diff(time_s[order], prepend=-np.inf) > 0]
    return replace(parts[0], time_s=time_s[keep], field_v_per_m=field[keep], quality=quality[keep])


def is_toa5(table: Table) -> bool:
    units = table.subheads[0] if table.subheads else []
    return table.layout.format == "toa5" or "ts" in map(columns.key, units)


def mills_in(table: Table) -> list[MillSeries]:
    time_s, stations = times(table), _stations(table)
    field, quality = _campbell(table) if is_toa5(table) else _plain(table)
    if table.options.fair_weather is None and is_toa5(table):
        table.document.note(
            "taken for a CS110, negative in fair weather; --fair-weather positive says otherwise"
        )
    turned = table.options.fair_weather or ("negative" if is_toa5(table) else "positive")
    if turned == "negative" and not is_kennedy(table):
        field = 0.0 - field
    if table.layout.format == "efm":
        went_back = np.diff(time_s, prepend=-np.inf) < -_CLOCK_STEP_S
        table.refuse(
            went_back, 0, "is before the line above; give --time-zone if summer time ended"
        )
    names, codes = np.unique(stations.distinct, return_inverse=True)
    station_of = codes[stations.codes]
    order = np.lexsort((time_s, station_of))
    groups = np.split(order, np.flatnonzero(np.diff(station_of[order])) + 1) if len(order) else []
    mills = []
    for rows in sorted(groups, key=np.min):
        rows, stamps_s = _one_per_instant(table, rows, time_s[rows], field[rows])
        steps_s = np.diff(stamps_s)
        cadence_s = round(float(np.median(steps_s)), 4) if len(steps_s) else 60.0
        mills.append(
            MillSeries(
                station=str(names[station_of[rows[0]]]),
                time_s=stamps_s,
                field_v_per_m=field[rows],
                quality=_QUALITIES[quality[rows]],
                cadence_s=60.0 if is_kennedy(table) else cadence_s,
                delay_s=60.0 if is_kennedy(table) else 0.0,
            )
        )
    return mills


def _stations(table: Table) -> Cells:
    if table.find(columns.STATION) is not None or is_kennedy(table):
        return station_names(table)
    stem = Path(table.document.name.removesuffix(".gz")).stem
    name = re.sub(r"-\d{8}.*", "", stem) if table.layout.format == "efm" else stem
    return Cells([name], np.zeros(len(table), dtype=np.intp))


def _one_per_instant(
    table: Table, rows: NDArray[np.intp], time_s: Floats, field: Floats
) -> tuple[NDArray[np.intp], Floats]:
    """Spreads readings that share a whole-second stamp over that second, and drops repeats."""
    fresh = np.diff(time_s, prepend=-np.inf) > 0
    if fresh.all():
        return rows, time_s
    starts = np.flatnonzero(fresh)
    counts = np.diff(starts, append=len(rows))
    every_second = len(starts) > 1 and np.median(np.diff(time_s[starts])) == 1
    if table.layout.format == "efm" or (every_second and np.median(counts) > 1):
        place = np.arange(len(rows)) - np.repeat(starts, counts)
        return rows, time_s + place / np.repeat(counts, counts)
    clash = ~fresh & ~np.isclose(field, np.repeat(field[starts], counts), equal_nan=True)
    if clash.any():
        raise table.document.error(
            "a second, different reading for one mill and time; name the mills' column with"
            " --column station=NAME, or give --time-zone if the clocks went back",
            f"line {table.rows.index[rows[np.argmax(clash)]]}",
        )
    table.document.note("rows that repeat an earlier reading are left out")
    return rows[fresh], time_s[fresh]


def _campbell(table: Table) -> tuple[Floats, Codes]:
    units, processing = [*table.subheads, *[[""] * len(table.names)] * 2][:2]
    names = [name.replace(" ", "_") for name in table.names]
    try:
        layout = campbell.Toa5Columns.of(
            names, units, processing, table.options.columns.get("field")
        )
    except InputError as error:
        raise table.document.error(f"{error} with --column field=NAME") from error
    used = {layout.field, *layout.over_range_counts, layout.status or layout.field}
    values = np.zeros((len(table), max(used) + 1))
    for index in used:
        values[:, index] = numbers(table, index, thousands=False)
    readings = [layout.read(row.tolist()) for row in values]
    quality = np.array([_CODE[quality] for _, quality in readings], dtype=np.int8)
    return np.array([value for value, _ in readings]), quality


def _plain(table: Table) -> tuple[Floats, Codes]:
    field = _field_v_per_m(table)
    quality = np.full(len(table), _CODE[Quality.GOOD], dtype=np.int8)
    if (index := table.find(columns.QUALITY)) is not None:
        cells = table.cells(index)
        known = {quality.value: code for quality, code in _CODE.items()}
        known |= dict.fromkeys(("", "ok"), _CODE[Quality.GOOD])
        quality = cells.spread(
            [known.get(columns.key(text), -1) for text in cells.distinct], np.int8
        )
        table.refuse(quality < 0, index, f"is not one of {', '.join(Quality)}")
    over_range = np.isinf(field) | (np.isnan(field) & (quality == _CODE[Quality.SATURATED]))
    field[over_range] = np.where(field[over_range] < 0, -FULL_SCALE_V_PER_M, FULL_SCALE_V_PER_M)
    clipped = over_range | (np.abs(field) >= FULL_SCALE_V_PER_M)
    quality[clipped & (quality == _CODE[Quality.GOOD])] = _CODE[Quality.SATURATED]
    faulty = np.isnan(field) | (quality == _CODE[Quality.FAULT])
    if (index := table.find(columns.ROTOR_FAULT)) is not None:
        faulty |= numbers(table, index) != 0
    field[faulty], quality[faulty] = np.nan, _CODE[Quality.FAULT]
    return field, quality


def _field_v_per_m(table: Table) -> Floats:
    index = table.need(columns.FIELD)
    stated = re.search(f"{columns.FIELD_UNIT}$", table.label(index))
    unit = table.options.field_unit
    if stated or is_kennedy(table):
        unit = "kV/m" if stated and stated[1] else "V/m"
    values = numbers(table, index, thousands=unit != "kV/m")
    sizes = np.abs(values[np.isfinite(values)])
    if unit is None and len(sizes):
        if np.median(sizes) < _LARGEST_KV_PER_M:
            raise table.document.error(
                f"column {table.names[index]!r} may be in V/m or kV/m;"
                " give --field-unit V/m or --field-unit kV/m"
            )
        table.document.note("the field has no unit and is too large for kV/m, so is taken for V/m")
    return np.round(values * 1000, 3) if unit == "kV/m" else values
