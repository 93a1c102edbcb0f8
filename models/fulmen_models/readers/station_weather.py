"""Reports of weather stations, as frames."""

from collections.abc import Iterator

import numpy as np

from fulmen_models.readers.columns import Column
from fulmen_models.readers.frames import Frame
from fulmen_models.readers.meshes import Stations
from fulmen_models.readers.numbers import numbers, positions
from fulmen_models.readers.table import Table
from fulmen_models.readers.times import times

STEP_S = 600
REPORT_LASTS_S = 5400
# Each field's column and the values that it can have.
QUANTITIES = {
    "temperature_c": (Column("temperature", ("(air)?(temperature|temp|tmp|t)(deg)?c",)), -95, 60),
    "humidity_pct": (
        Column("humidity", ("(relative)?humidity(pct|percent)?|rh(pct)?|relh",)),
        0,
        105,
    ),
    "pressure_hpa": (Column("pressure", ("(air)?pressure(hpa|mb|mbar)|qnhhpa|mslp",)), 300, 1100),
}


def station_frames(table: Table) -> Iterator[Frame]:
    """For each ten minutes that have a report, every station's latest of the last 90 minutes."""
    fields = {}
    for name, (column, low, high) in QUANTITIES.items():
        if (index := table.find(column)) is not None:
            values = numbers(table, index)
            impossible = (values < low) | (values > high)
            if impossible.any():
                table.document.note(f"{name} outside {low} to {high} is taken for missing")
            fields[name] = np.where(impossible, np.nan, values).astype(np.float32)
    if not fields:
        raise table.document.error(f"has none of the columns {', '.join(QUANTITIES)}")
    (lat, lon), time_s = positions(table), times(table)
    order = np.argsort(time_s, kind="stable")
    sorted_s = time_s[order]
    for last in np.flatnonzero(np.diff(np.ceil(sorted_s / STEP_S), append=np.inf)):
        now_s = float(sorted_s[last])
        recent = order[np.searchsorted(sorted_s, now_s - REPORT_LASTS_S) : last + 1][::-1]
        rows = recent[np.unique(lat[recent] + 1j * lon[recent], return_index=True)[1]]
        latest = {name: values[rows] for name, values in fields.items()}
        mesh = Stations(lat[rows], lon[rows])
        yield Frame("weather", "station reports", table.document.name, now_s, latest, mesh)
