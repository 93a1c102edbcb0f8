"""The lightning that a site is scored against, and the days into which a score is cut."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from fulmen.evaluation.trace import Trace
from fulmen_core.geometry import Floats, great_circle_km
from fulmen_core.ranges import Span
from fulmen_core.rules.policy import Zone
from fulmen_core.rules.zone_index import ZoneIndex
from fulmen_models.gridded.schedule import DAY_S, day_of, day_span
from fulmen_models.readers.records import Strikes


@dataclass(frozen=True)
class Day:
    """The `part` of one day that lies in an unbroken span of truth and records."""

    number: int
    part: Span
    covered: Span


@dataclass(frozen=True)
class Truth:
    """Any strike within `within_km` of a zone should have found its people in shelter.

    A flash counts as one strike, at the distance of the nearest point that it reached.
    """

    strikes: Strikes
    coverage: Sequence[Span] | None
    within_km: float

    def days(self, trace: Trace, lon: float) -> Iterator[Day]:
        for span in [(-np.inf, np.inf)] if self.coverage is None else self.coverage:
            start_s, end_s = max(span[0], trace.start_s), min(span[1], trace.end_s)
            if start_s < end_s:
                first, last = day_of([start_s, end_s], lon).tolist()
                for number in range(first, last + 1):
                    dawn_s, next_dawn_s = day_span(number, lon)
                    part = max(start_s, dawn_s), min(end_s, next_dawn_s)
                    yield Day(number, part, (start_s, end_s))

    def around(
        self, zones: Sequence[Zone], trace: Trace, reach_km: float
    ) -> Iterator[tuple[Zone, Floats, Floats]]:
        """Each zone, with the times and distances of the strikes within `reach_km` of it.

        In-cloud ones are among them only if the zone counts them.
        """
        strikes = self.strikes.between(trace.start_s - DAY_S, trace.end_s + 1)
        lat, lon, owners = strikes.points()
        points, numbers = ZoneIndex(zones).near(lat, lon, reach_km)
        cuts = np.bincount(numbers, minlength=len(zones)).cumsum()[:-1]
        for zone, own in zip(zones, np.split(points[np.argsort(numbers)], cuts), strict=True):
            near, owner = np.unique(owners[own], return_inverse=True)
            away_km = np.full(len(near), np.inf)
            np.minimum.at(away_km, owner, _to_edge_km(zone, lat[own], lon[own]))
            kept = (away_km <= reach_km) & (zone.in_cloud | ~strikes.in_cloud[near])
            yield zone, strikes.time_s[near[kept]], away_km[kept]


def calm(parts: Floats, periods: Floats, *events_s: Floats) -> list[bool]:
    """Whether each part, a row of start and end, touches none of the periods and events."""
    start_s, end_s = parts.T
    touched = np.searchsorted(periods[:, 0], end_s, "right") > np.searchsorted(
        periods[:, 1], start_s
    )
    for time_s in events_s:
        touched |= np.searchsorted(time_s, end_s, "right") > np.searchsorted(time_s, start_s)
    return list((~touched).tolist())


def _to_edge_km(zone: Zone, lat: Floats, lon: Floats) -> Floats:
    if zone.polygon:
        return np.asarray(shapely.distance(zone.shape, shapely.points(*zone.plane.to_km(lat, lon))))
    away_km = great_circle_km(zone.centre.lat, zone.centre.lon, lat, lon)
    return np.maximum(away_km - zone.radius_km, 0)


def followed(strike_s: Floats, time_s: Floats, horizon_s: float | Floats) -> np.ndarray:
    """Whether a strike falls after each time and within the horizon."""
    before, by_then = np.searchsorted(strike_s, [time_s, time_s + horizon_s], "right")
    return np.asarray(by_then > before)
