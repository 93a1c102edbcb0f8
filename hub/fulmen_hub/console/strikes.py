"""Strikes as rows of numbers, each converted once however many pages are open."""

import functools
import math
import secrets
from collections.abc import Sequence

import numpy as np
from pydantic import Field

from fulmen_core.area import Area
from fulmen_core.geometry import Floats
from fulmen_core.messages import Payload
from fulmen_hub.messages.recent_strikes import RecentStrikes
from fulmen_models.readers.records import Strikes

SHOWN_S = 3600.0
MOST_SHOWN = 200_000


class StrikeRows(Payload):
    strikes: list[list[float]] = Field(
        description="POSIX seconds, lat, lon, 1 if in cloud, uncertainty in km, and km to the"
        " nearest zone as the rules measure it: from the nearest point of the flash, less the"
        " uncertainty."
    )
    whole: bool = Field(default=True, description="False if these add to those already sent.")
    cursor: str = Field(default="", description="Pass it as `after` to get only newer arrivals.")


def rows_from(strikes: Strikes, zones: Sequence[Area]) -> Floats:
    values = strikes.time_s, strikes.lat, strikes.lon, strikes.in_cloud, strikes.uncertainty_km
    return np.column_stack([np.column_stack(values).round(5), distance_km(strikes, zones).round(2)])


def distance_km(strikes: Strikes, zones: Sequence[Area]) -> Floats:
    """From each strike's nearest point to a zone, less its uncertainty, as the rules measure it."""
    away_km = strikes.nearest_km(functools.partial(_to_nearest_edge_km, zones))
    return np.maximum(away_km - strikes.uncertainty_km, 0)


def _to_nearest_edge_km(zones: Sequence[Area], lat: Floats, lon: Floats) -> Floats:
    nearest_km = np.full(len(lat), np.inf)
    for zone in zones:
        nearest_km = np.minimum(nearest_km, zone.distances_km(lat, lon, nearest_km))
    return nearest_km


class StrikeLog:
    """Follows a view's strikes, and keeps the rows of the last hour."""

    def __init__(self, zones: Sequence[Area]) -> None:
        self._zones = zones
        self._edition = secrets.token_hex(4)
        self._rows = rows_from(Strikes.merged([]), zones)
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

    def _catch_up(self, strikes: RecentStrikes, now_s: float) -> None:
        new = strikes.arrived(self._count).between(now_s - SHOWN_S, math.inf)[-MOST_SHOWN:]
        rows = np.concatenate([self._rows, rows_from(new, self._zones)])
        numbers = np.concatenate([self._numbers, np.full(len(new), self._count)])
        kept = np.flatnonzero(rows[:, 0] >= now_s - SHOWN_S)[-MOST_SHOWN:]
        self._rows, self._numbers, self._count = rows[kept], numbers[kept], strikes.next_number
