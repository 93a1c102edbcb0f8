"""Strikes as rows of numbers, each converted once however many pages are open."""

import math
import secrets
from collections.abc import Sequence

import numpy as np
from pydantic import Field

from fulmen_core.geometry import Floats, great_circle_km
from fulmen_core.messages import Payload
from fulmen_core.rules.policy import Zone
from fulmen_core.rules.zone_index import ZoneIndex
from fulmen_hub.console.box import Box
from fulmen_hub.messages.recent_strikes import MOST_PER_MINUTE, RecentStrikes
from fulmen_models.readers.records import Strikes

SHOWN_S = 3600.0
MOST_SHOWN = 200_000
# With more in the hour, or in any minute, a map gets only what it can tell apart in its box.
MOST_WHOLE, MOST_IN_A_MINUTE = 60_000, MOST_PER_MINUTE // 2
MOST_THINNED = 20_000
_CELLS_ACROSS = 200


class StrikeRows(Payload):
    strikes: list[list[float]] = Field(
        description="POSIX seconds, lat, lon, 1 if in cloud, uncertainty in km, and km to the"
        " nearest zone as the rules measure it: from the nearest point of the flash, less the"
        " uncertainty."
    )
    whole: bool = Field(default=True, description="False if these add to those already sent.")
    cursor: str = Field(default="", description="Pass it as `after` to get only newer arrivals.")
    thinned: bool = Field(
        default=False, description="True if each small part of the box has one strike a minute."
    )


class _Distances:
    """To the nearest of some zones."""

    def __init__(self, zones: Sequence[Zone]) -> None:
        self._zones, self._index = zones, ZoneIndex(zones)
        facts = [(zone.centre.lat, zone.centre.lon, zone.extent_km) for zone in zones]
        self._lat, self._lon, self._extent_km = np.transpose(facts)
        self._is_polygon = np.array([zone.polygon is not None for zone in zones])

    def rows(self, strikes: Strikes) -> Floats:
        values = strikes.time_s, strikes.lat, strikes.lon, strikes.in_cloud, strikes.uncertainty_km
        return np.column_stack([np.column_stack(values).round(5), self.km(strikes).round(2)])

    def km(self, strikes: Strikes) -> Floats:
        return np.maximum(strikes.nearest_km(self._to_edge_km) - strikes.uncertainty_km, 0)

    def _to_edge_km(self, lat: Floats, lon: Floats) -> Floats:
        # No point is farther from its nearest zone than from the far side of any one.
        _, near = self._index.beyond_watch_km(lat, lon)
        to_centre_km = great_circle_km(self._lat[near], self._lon[near], lat, lon)
        nearest_km: Floats = to_centre_km + self._extent_km[near]
        points, zones = self._index.near(lat, lon, nearest_km)
        least_km = great_circle_km(self._lat[zones], self._lon[zones], lat[points], lon[points])
        least_km = (least_km - self._extent_km[zones]).clip(0)
        is_circle = ~self._is_polygon[zones]
        np.minimum.at(nearest_km, points[is_circle], least_km[is_circle])
        may_be_nearer = ~is_circle & (least_km < nearest_km[points])
        points, zones = points[may_be_nearer], zones[may_be_nearer]
        for number in np.unique(zones):
            own = points[zones == number]
            away_km = self._zones[number].distances_km(lat[own], lon[own], np.inf)
            nearest_km[own] = np.minimum(nearest_km[own], away_km)
        return nearest_km


def rows_from(strikes: Strikes, zones: Sequence[Zone]) -> Floats:
    return _Distances(zones).rows(strikes)


def distance_km(strikes: Strikes, zones: Sequence[Zone]) -> Floats:
    """From each strike's nearest point to a zone, less its uncertainty, as the rules measure it."""
    return _Distances(zones).km(strikes)


def _thinned(parts: Sequence[Strikes], box: Box) -> Strikes:
    """Those in the box, and of each part only the newest in each cell. No storm drops out."""
    parts = [part[box.holds(part.lat, part.lon)] for part in parts]
    cell_deg = max(box.east - box.west, box.north - box.south, 1e-3) / _CELLS_ACROSS
    while True:
        for index, part in enumerate(parts):
            cells = part.lat // cell_deg * 1e8 + part.lon // cell_deg
            from_the_end = np.unique(cells[::-1], return_index=True)[1]
            parts[index] = part[np.sort(len(part) - 1 - from_the_end)]
        if sum(map(len, parts)) <= MOST_THINNED:
            return Strikes.merged(parts)
        cell_deg *= 2


class StrikeLog:
    """Follows a view's strikes, and keeps the rows of the last hour."""

    def __init__(self, zones: Sequence[Zone]) -> None:
        self._distances = _Distances(zones)
        self._edition = secrets.token_hex(4)
        self._rows = self._distances.rows(Strikes.merged([]))
        self._numbers = np.zeros(0, dtype=np.int64)
        self._count = 0

    def since(self, cursor: str, strikes: RecentStrikes, now_s: float) -> StrikeRows:
        self._catch_up(strikes, now_s)
        edition, _, number = cursor.partition("-")
        whole = not (edition == self._edition and number.isdecimal())
        rows = self._rows if whole else self._rows[self._numbers >= int(number)]
        return StrikeRows.model_construct(
            strikes=rows.tolist(), whole=whole, cursor=f"{self._edition}-{self._count}"
        )

    def in_box(self, cursor: str, strikes: RecentStrikes, now_s: float, box: Box) -> StrikeRows:
        """As `since`, but for a flood."""
        oldest_s = now_s - SHOWN_S
        minutes = [rows.strikes for rows in strikes.kept(oldest_s).minutes.values()]
        counts = list(map(len, minutes))
        if sum(counts) <= MOST_WHOLE and max(counts, default=0) <= MOST_IN_A_MINUTE:
            return self.since(cursor, strikes, now_s)
        own = f"{self._edition}{abs(hash(box)):x}"
        edition, _, number = cursor.partition("-")
        whole = not (edition == own and number.isdecimal())
        found = _thinned(minutes if whole else [strikes.arrived(int(number))], box)
        return StrikeRows.model_construct(
            strikes=self._distances.rows(found.between(oldest_s, math.inf)).tolist(),
            whole=whole,
            cursor=f"{own}-{strikes.next_number}",
            thinned=True,
        )

    def _catch_up(self, strikes: RecentStrikes, now_s: float) -> None:
        new = strikes.arrived(self._count).between(now_s - SHOWN_S, math.inf)[-MOST_SHOWN:]
        rows = np.concatenate([self._rows, self._distances.rows(new)])
        numbers = np.concatenate([self._numbers, np.full(len(new), self._count)])
        kept = np.flatnonzero(rows[:, 0] >= now_s - SHOWN_S)[-MOST_SHOWN:]
        self._rows, self._numbers, self._count = rows[kept], numbers[kept], strikes.next_number
