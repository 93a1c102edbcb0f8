"""The field model's second stage: each mill's chance, weighed with its neighbours' and their field.

A stroke counts anywhere within 5 nmi of a mill, and one mill samples that circle at one point. So,
after Bao et al., the mills are kriged to the circle's mean. A lone mill keeps its own chance.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from fulmen_core.geometry import EARTH_RADIUS_KM, Floats, Place, Plane
from fulmen_core.units import MILL_REACH_KM

# `python benchmarks/field_model.py` prints each fold's choice of these two.
FIELD_WEIGHT = 1.0
WATCH_PROBABILITY = 0.1

FIELD_MINUTES = 5
# A mill's chance stands for this long: until the next one is due, with room for a slow logger.
FRESH_S = 150.0
# Mills further apart than this watch circles that do not meet.
_REACH_KM = 2 * MILL_REACH_KM
_REACH_DEG = 1.01 * np.degrees(_REACH_KM / EARTH_RADIUS_KM)
_MOST_MILLS = 33
# The covariance of the field map. The nugget allows for siting, and for two mills on one spot.
_RANGE_KM, _NUGGET = 10.0, 0.1
_SMALLEST = 1e-5
_TIMES_AT_ONCE = 4096

# Points spread evenly over the circle, each a golden angle on from the last.
_TURNS = np.arange(40) + 0.5
_CIRCLE_KM = MILL_REACH_KM * np.sqrt(_TURNS / 40) * np.exp(1j * np.pi * (3 - 5**0.5) * _TURNS)


def recent_field(histories: NDArray[np.float32]) -> Floats:
    """The mean field that `Neighbours` needs, from rows of one-minute means."""
    return np.asarray(np.nanmean(histories[:, -FIELD_MINUTES:], axis=1), float)


class Neighbours:
    def __init__(self, places: Mapping[str, Place], field_weight: float = FIELD_WEIGHT) -> None:
        self.names = list(places)
        self._field_weight = field_weight
        self._numbers = {name: number for number, name in enumerate(places)}
        self._places = list(places.values())
        self._lat, self._lon = np.reshape([(at.lat, at.lon) for at in self._places], (-1, 2)).T
        self._near: dict[int, _Near] = {}
        self._last: tuple[bytes, Floats] | None = None

    def around(self, name: str) -> list[str]:
        """The mills that have a say in this one's chance, itself among them."""
        return self._near_to(self._numbers[name]).names

    def of(self, names: Sequence[str], heard: Mapping[str, tuple[float, float]]) -> list[float]:
        """`probability` for a few mills now, from the own chance and field of those that work."""
        mills, numbers = ([self._numbers[name] for name in some] for some in (names, heard))
        working = np.zeros(len(self.names), bool)
        signs, field = np.zeros((2, len(working)))
        working[numbers] = True
        signs[numbers], field[numbers] = self._signs(*np.transpose(list(heard.values())))
        kriged = [near.weights(working) @ signs[near.mills] for near in map(self._near_to, mills)]
        return list(_chance(np.array(kriged), field[mills]).tolist())

    def probability(self, own: Floats, field_v_per_m: Floats) -> Floats:
        """From each mill's own chance and its mean field over `FIELD_MINUTES`, as (time, mill).

        A mill that is NaN in either is left out at that time, and its result is NaN.
        """
        working = np.isfinite(own) & np.isfinite(field_v_per_m)
        signs, field = self._signs(own, field_v_per_m)
        signs = np.where(working, signs, 0)
        changes = np.flatnonzero((working[1:] != working[:-1]).any(axis=1)) + 1
        for rows in np.split(np.arange(len(own)), changes):
            signs[rows] = signs[rows] @ self._weights(working[rows[0]]).T
        return np.where(working, _chance(signs, field), np.nan)

    def along(
        self, station: NDArray[np.str_], time_s: Floats, own: Floats, field: Floats
    ) -> Floats:
        """The same for rows of logs, each mill's in time order. No row uses a later one."""
        logs = [np.flatnonzero(station == name) for name in self.names]
        times_s, result = np.unique(time_s), np.full(len(own), np.nan)
        for first in range(0, len(times_s), _TIMES_AT_ONCE):
            now_s = times_s[first : first + _TIMES_AT_ONCE, None]
            latest = np.column_stack([_latest(log, time_s, now_s[:, 0]) for log in logs])
            age_s = np.where(latest < 0, np.inf, now_s - time_s[latest])
            found = self.probability(np.where(age_s <= FRESH_S, own[latest], np.nan), field[latest])
            result[latest[age_s == 0]] = found[age_s == 0]
        return result

    def _signs(self, own: Floats, field_v_per_m: Floats) -> tuple[Floats, Floats]:
        """What is kriged, in log odds, and the field's part of it."""
        chance = own.clip(_SMALLEST, 1 - _SMALLEST)
        # Only the negative field is kriged, or +5 and -5 kV/m would give fair weather between them.
        field = self._field_weight * np.log1p(np.maximum(-field_v_per_m, 0) / 500)
        return np.log(chance / (1 - chance)) + field, field

    def _weights(self, working: NDArray[np.bool_]) -> Floats:
        if self._last is None or self._last[0] != working.tobytes():
            weights = np.zeros((len(working), len(working)))
            for mill in np.flatnonzero(working).tolist():
                near = self._near_to(mill)
                weights[mill, near.mills] = near.weights(working)
            self._last = working.tobytes(), weights
        return self._last[1]

    def _near_to(self, mill: int) -> "_Near":
        """Found when first asked for, so that thousands of mills do not delay a hub's start."""
        if mill not in self._near:
            place = self._places[mill]
            band = np.flatnonzero(abs(self._lat - place.lat) <= _REACH_DEG)
            east_km, north_km = Plane(place).to_km(self._lat[band], self._lon[band])
            at_km = east_km + 1j * north_km
            near = np.argsort(abs(at_km), kind="stable")[:_MOST_MILLS]
            near = near[abs(at_km[near]) <= _REACH_KM]
            names = [self.names[number] for number in band[near].tolist()]
            self._near[mill] = _Near(names, band[near], at_km[near])
        return self._near[mill]


@dataclass(slots=True)
class _Near:
    """A mill's nearest mills, their numbers, and where each is from it as east + i north."""

    names: list[str]
    mills: NDArray[np.intp]
    at_km: NDArray[np.complex128]
    last: tuple[bytes, Floats] | None = None

    def weights(self, working: NDArray[np.bool_]) -> Floats:
        used = working[self.mills]
        if self.last is None or self.last[0] != used.tobytes():
            weights = np.zeros(len(used))
            weights[used] = _krige(tuple(self.at_km[used].tolist()))
            self.last = used.tobytes(), weights
        return self.last[1]


def _chance(kriged: Floats, field: Floats) -> Floats:
    # A mill's own chance has counted its own field already.
    return np.asarray(1 / (1 + np.exp(field - kriged)))


def _latest(log: NDArray[np.intp], time_s: Floats, now_s: Floats) -> NDArray[np.intp]:
    """The log's last row at or before each of `now_s`, or -1."""
    return np.append(-1, log)[np.searchsorted(time_s[log], now_s, "right")]


@lru_cache(4096)
def _krige(mills_km: tuple[complex, ...]) -> Floats:
    """The weights of ordinary kriging for the mean over the circle."""
    at_km = np.array(mills_km)[:, None]
    between = np.exp(-abs(at_km - at_km.T) / _RANGE_KM) + _NUGGET * np.eye(len(at_km))
    system = np.ones((len(at_km) + 1,) * 2)
    system[:-1, :-1], system[-1, -1] = between, 0
    to_circle = np.exp(-abs(at_km - _CIRCLE_KM) / _RANGE_KM).mean(axis=1)
    return np.asarray(np.linalg.solve(system, np.append(to_circle, 1))[:-1], float)
