"""What followed each sample. The first column is scored, and is NaN where there is no record."""

import numpy as np

from fulmen_core.geometry import Floats, Place, Plane, great_circle_km
from fulmen_models.entries import Method
from fulmen_models.signals.strike_times import near_s
from fulmen_models.survey.features.patches import CENTRE, SIDE
from fulmen_models.survey.features.samples import HOUR_S, Records, Samples, month_number, rows_at


def _between(event_s: Floats, time_s: Floats, window_s: tuple[float, float]) -> Floats:
    """The count after the window's start, up to and including its end."""
    edges = np.searchsorted(event_s, time_s[:, None] + np.array(window_s), "right")
    return np.asarray(np.diff(edges)[:, 0], float)


def reported_thunder(method: Method, records: Records, samples: Samples) -> Floats:
    """Whether any report in the window has thunder. NaN if a routine report is missing."""
    time_s, columns = records.series.time_s, records.series.columns
    routine = _between(time_s[columns["routine"] > 0], samples.time_s, method.window_s)
    heard = _between(time_s[columns["thunder"] > 0], samples.time_s, method.window_s) > 0
    return np.where(routine >= np.diff(method.window_s) / HOUR_S, heard, np.nan)[:, None]


def any_counted(_: Method, records: Records, samples: Samples) -> Floats:
    series = records.series
    return np.asarray(np.sign(series.counts[rows_at(series.time_s, samples.time_s), None]))


def counted(_: Method, records: Records, samples: Samples) -> Floats:
    months, wanted = (month_number(x.time_s).astype(float) for x in (records.series, samples))
    return np.asarray(np.r_[records.series.counts, np.nan][rows_at(months, wanted), None])


def _flashes(
    records: Records, samples: Samples, radius_km: float, window_s: tuple[float, float]
) -> Floats:
    counts = np.empty(len(samples))
    for point, place in enumerate(records.places.values()):
        rows = samples.point == point
        near = near_s(records.strikes, place, radius_km)
        counts[rows] = _between(near, samples.time_s[rows], window_s)
    return np.where(records.covers(samples.time_s, samples.time_s + window_s[1]), counts, np.nan)


def struck(method: Method, records: Records, samples: Samples) -> Floats:
    return np.sign(_flashes(records, samples, method.radius_km, method.window_s))[:, None]


def density(method: Method, records: Records, samples: Samples) -> Floats:
    """Whether lightning struck, then the counts in the next one and three hours."""
    counts = [_flashes(records, samples, method.radius_km, (0, h * HOUR_S)) for h in (1, 3)]
    return np.column_stack([np.sign(counts[0]), *counts])


def struck_map(method: Method, records: Records, samples: Samples) -> Floats:
    """Whether lightning struck the point, then the same for each cell of the sample's window."""
    assert records.maps is not None
    grid, strikes = records.maps.grid, records.strikes
    east, north = grid.plane.to_km(strikes.lat, strikes.lon)
    offsets_km = (np.arange(SIDE) - CENTRE) * grid.cell_km
    maps = np.zeros((len(samples), SIDE, SIDE), np.float16)
    for point, place in enumerate(records.places.values()):
        x, y = np.array([east, north]) - np.reshape(grid.plane.to_km(place.lat, place.lon), (2, 1))
        near = np.maximum(abs(x), abs(y)) <= method.radius_km - offsets_km[0]
        x, y, rows = x[near], y[near], np.flatnonzero(samples.point == point)
        window_s = samples.time_s[rows, None] + np.array(method.window_s)
        for row, span in zip(rows, np.searchsorted(strikes.time_s[near], window_s), strict=True):
            during = slice(*span)
            apart_km = np.hypot(
                x[during] - offsets_km[:, None], y[during] - offsets_km[:, None, None]
            )
            maps[row] = (apart_km <= method.radius_km).any(axis=2)
    event = struck(method, records, samples).astype(np.float16)
    return np.hstack([event, maps.reshape(-1, SIDE**2)])


def struck_network(method: Method, records: Records, samples: Samples) -> Floats:
    """Whether a stroke fell near a mill, then its km east and north of the mills' centre."""
    strikes = records.strikes[~records.strikes.in_cloud]
    lat, lon = np.array([(at.lat, at.lon) for at in records.places.values()]).T
    apart_km = great_circle_km(strikes.lat[:, None], strikes.lon[:, None], lat, lon)
    strikes = strikes[apart_km.min(axis=1) <= method.radius_km]
    event = _between(strikes.time_s, samples.time_s, method.window_s) > 0
    places_km = np.column_stack(
        Plane(Place(lat.mean(), lon.mean())).to_km(strikes.lat, strikes.lon)
    )
    truth = np.full((len(samples), 3), np.nan)
    truth[event, 1:] = places_km[np.searchsorted(strikes.time_s, samples.time_s[event], "right")]
    covered = records.covers(samples.time_s, samples.time_s + method.window_s[1])
    truth[covered, 0] = event[covered]
    return truth
