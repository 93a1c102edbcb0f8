"""Strikes as rows of numbers, each converted once however many pages are open."""

import functools
import itertools
import secrets
from collections.abc import Iterable, Sequence

import numpy as np
from pydantic import Field

from fulmen_core.area import Area
from fulmen_core.geometry import Floats
from fulmen_core.messages import Payload
from fulmen_core.strikes import Strike
from fulmen_models.readers.records import Strikes

SHOWN_S = 3600.0


class StrikeRows(Payload):
    strikes: list[list[float]] = Field(
        description="POSIX seconds, lat, lon, 1 if in cloud, uncertainty in km, and km to the"
        " nearest zone as the rules measure it: from the nearest point of the flash, less the"
        " uncertainty."
    )
    whole: bool = Field(default=True, description="False if these add to those already sent.")
    cursor: str = Field(default="", description="Pass it as `after` to get only newer arrivals.")


def rows_of(strikes: Iterable[Strike], zones: Sequence[Area]) -> Floats:
    """The strikes as rows, in the order given."""
    listed = list(strikes)
    by_time = np.argsort([strike.time.timestamp() for strike in listed], kind="stable")
    return rows_from(Strikes.of(listed), zones)[np.argsort(by_time)]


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
    """Follows a view's strikes, which are in order of arrival."""

    def __init__(self, zones: Sequence[Area]) -> None:
        self._zones = zones
        self._edition = secrets.token_hex(4)
        self._rows = rows_of((), zones)
        self._numbers = np.zeros(0, dtype=np.int64)
        self._count = 0
        self._last: Strike | None = None

    def since(self, cursor: str, strikes: Sequence[Strike], now_s: float) -> StrikeRows:
        self._catch_up(strikes, now_s)
        edition, _, number = cursor.partition("-")
        whole = not (edition == self._edition and number.isdecimal())
        rows = self._rows if whole else self._rows[self._numbers >= int(number)]
        return StrikeRows.model_construct(
            strikes=rows.tolist(), whole=whole, cursor=f"{self._edition}-{self._count}"
        )

    def _catch_up(self, strikes: Sequence[Strike], now_s: float) -> None:
        last = self._last
        new = list(itertools.takewhile(lambda one: not _same(one, last), reversed(strikes)))
        if last and len(new) == len(strikes):
            # The hub has dropped the last strike that we saw, so every page must fetch all again.
            self._edition = secrets.token_hex(4)
            self._rows, self._numbers = self._rows[:0], self._numbers[:0]
        rows = np.concatenate([self._rows, rows_of(reversed(new), self._zones)])
        numbers = np.concatenate([self._numbers, self._count + np.arange(len(new))])
        kept = np.flatnonzero(rows[:, 0] >= now_s - SHOWN_S)[-len(strikes) :]
        self._rows, self._numbers = rows[kept], numbers[kept]
        self._count += len(new)
        self._last = strikes[-1] if strikes else None


def _same(one: Strike, other: Strike | None) -> bool:
    return other is not None and (one.lat, one.lon, one.time) == (other.lat, other.lon, other.time)
