"""Recent lightning, carried along the echo's motion and weighed by the echo's forecast.

`benchmarks/carrying_fit.py` fits the numbers in `carrying.json`.
"""

import functools
import hashlib
import itertools
from pathlib import Path

import numpy as np
from pydantic import BaseModel
from scipy import ndimage

from fulmen_models.echo.features import AHEAD, PAST, STEP_S, cores_of, to_dbz
from fulmen_models.echo.prediction import EchoForecast
from fulmen_models.gridded.dots import CELL_KM, Dots
from fulmen_models.gridded.motion import Maps, blur, carried
from fulmen_models.gridded.next_hour import HORIZONS_S
from fulmen_models.readers.frames import rain_of_dbz

CARRYING_FILE = Path(__file__).with_name("carrying.json")
MEMORY_S = 3600.0
# How soon a strike is forgotten, in seconds, and how far it spreads, in km.
KERNELS = ((300.0, 4.0), (300.0, 7.0), (1200.0, 7.0), (1200.0, 13.0), (1200.0, 26.0))
# Slow storms spread by new cells, and fast ones hold their course, so each has its own weights.
SLOW_KM_PER_H, FAST_KM_PER_H = 10.0, 40.0
# The shape of the gamma distribution of a storm's unseen vigour.
VIGOUR_SHAPE = 2.0
QUIET_HAZARD = 1e-3
# Two moments in each ten minutes, so that a fast storm leaves no gaps in its path.
_WITHIN_STEP_S = (-450.0, -150.0)
_NEAR_KM, _AROUND_KM = 4.0, 30.0
# Added to every rain rate, so that drizzle beside nothing counts for little.
_FLOOR_MM_PER_H = 0.5
_TRACKED_KM, _STORM_KM = 20.0, 40.0


class Carrying(BaseModel, frozen=True):
    """`weights` are by horizon, then for slow and for fast storms, then by kernel.

    The echo's forecast multiplies the hazard by `gains` (one for each horizon) times its relative
    rain to the power `echo_power`. The result's share of the nowcast is `share` for a lone strike,
    and half of that at `half_share_strikes`, since many strikes show the motion themselves.
    """

    weights: list[list[list[float]]]
    gains: list[float]
    echo_power: float
    share: float
    half_share_strikes: float

    @property
    def version(self) -> str:
        return f"carrying@{hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:12]}"


@functools.cache
def shipped_carrying() -> Carrying:
    return Carrying.model_validate_json(CARRYING_FILE.read_bytes())


def with_radar(
    chance: Maps, dots: Dots, echo: EchoForecast, lag_s: float, fitted: Carrying
) -> Maps:
    """The strike network's `chance`, blended with that of the carried strikes.

    It is unchanged far from lightning, and wherever radar does not track the lightning's storm.
    """
    # The radar saw the storms this long before the moment that the strikes' ages count from.
    before_s = echo.past.age_s - lag_s
    maps = strike_maps(dots, echo.per_s, before_s)
    factors = np.array(fitted.gains)[:, None, None] * relative_rain(echo) ** fitted.echo_power
    hazards = np.einsum("hsk,skrc->hrc", np.array(fitted.weights), maps) * factors
    own = chance_of(along_the_path(hazards, echo.per_s, echo.past.age_s))
    share = fitted.share / (1 + strikes_around(dots, chance.shape[1:]) / fitted.half_share_strikes)
    return np.asarray(chance + share * _trust(dots, echo, before_s) * (own - chance), np.float32)


def strike_maps(dots: Dots, per_s: Maps, before_s: float = 0.0) -> Maps:
    """(slow or fast, kernel, row, column): the strikes where their storms were `before_s` ago."""
    dots, shape = dots.aged(0, MEMORY_S), per_s.shape[1:]
    cells = _carried_cells(dots, per_s, before_s)
    nearby = [
        _peaked(_shared_out(cells, dots.fading(memory_s), shape), sigma_km)
        for memory_s, sigma_km in KERNELS
    ]
    # The first strike says much more than the tenth.
    maps = np.log1p(4 * np.array(nearby))
    km_per_h = np.hypot(*per_s) * CELL_KM * 3600
    fast = np.interp(km_per_h, (SLOW_KM_PER_H, FAST_KM_PER_H), (0, 1))
    return np.array([maps * (1 - fast), maps * fast], np.float32)


def relative_rain(echo: EchoForecast) -> Maps:
    """For each horizon, the rain forecast at a place over the recent rain around it.

    Lightning goes with heavy rain. A ratio needs no calibrated radar, and no season of its own.
    """
    seen, past = echo.frames[:, 0], rain_of_dbz(to_dbz(echo.frames[:, 1]))
    recency = 0.5 ** np.arange(PAST)[::-1, None, None]
    total, weight = blur(np.sum(recency * [seen * past, seen], axis=1), _AROUND_KM / CELL_KM)
    rain = blur(rain_of_dbz(to_dbz(np.r_[echo.frames[-1:, 1], echo.ahead])), _NEAR_KM / CELL_KM)
    steps = ((echo.past.age_s + np.array(HORIZONS_S)) / STEP_S - 0.5).clip(max=AHEAD)
    nearness = (1 - np.abs(np.subtract.outer(steps, np.arange(AHEAD + 1)))).clip(0)
    ratio = (np.tensordot(nearness, rain, 1) + _FLOOR_MM_PER_H) / (
        total / np.maximum(weight, 1e-6) + _FLOOR_MM_PER_H
    )
    return np.asarray(ratio ** seen[-1], np.float32)


def along_the_path(hazards: Maps, per_s: Maps, before_s: float = 0.0) -> Maps:
    """Each horizon's map, carried over the ground that it crosses in those ten minutes."""
    return np.array(
        [
            np.mean([carried(one, per_s * (before_s + end_s + s)) for s in _WITHIN_STEP_S], axis=0)
            for one, end_s in zip(hazards, HORIZONS_S, strict=True)
        ]
    )


def chance_of(hazards: Maps) -> Maps:
    """1 - (1 + H / r)^-r, with H the sum of the hazards up to each horizon and r VIGOUR_SHAPE."""
    total = hazards.cumsum(axis=0) + QUIET_HAZARD
    return np.asarray(1 - (1 + total / VIGOUR_SHAPE) ** -VIGOUR_SHAPE)


def strikes_around(dots: Dots, shape: tuple[int, ...]) -> Maps:
    """About how many strikes the nearby storms have had in the last hour."""
    return _peaked(dots.aged(0, MEMORY_S).counts((shape[0], shape[1])), _STORM_KM)


def _trust(dots: Dots, echo: EchoForecast, before_s: float) -> Maps:
    """From 0 to 1: whether radar sees a cell, and has tracked the storms that threaten it."""
    seen = echo.frames[:, 0] > 0.99
    # A blur reaches three times its sigma.
    cores = blur(cores_of(echo.frames[:, 1]) * seen, _TRACKED_KM / 3 / CELL_KM) > 0
    tracked = seen[-1] & cores[-1] & cores[-2]
    dots = dots.aged(0, MEMORY_S)
    cells = _carried_cells(dots, echo.per_s, before_s)
    [followed] = _at(tracked[None].astype(np.float32), cells)
    recency = dots.fading(KERNELS[-1][0])
    known, every = (
        _peaked(_shared_out(cells, recency * part, tracked.shape), _STORM_KM)
        for part in (followed, 1.0)
    )
    # The small number fades the trust out far from any strike.
    return np.asarray(np.isfinite(echo.past.dbz[-1]) * known / (every + 0.02))


def _carried_cells(dots: Dots, per_s: Maps, before_s: float) -> np.ndarray:
    cells = np.array([dots.row, dots.column])
    return np.asarray(cells + _at(per_s, cells) * (dots.age_s - before_s))


def _at(maps: Maps, cells: np.ndarray) -> Maps:
    return np.array([ndimage.map_coordinates(one, cells, order=1, mode="nearest") for one in maps])


def _shared_out(cells: np.ndarray, weights: np.ndarray, shape: tuple[int, ...]) -> Maps:
    """Each weight, divided among the four cells around it."""
    total = np.zeros(shape[0] * shape[1])
    for corner in itertools.product((0, 1), repeat=2):
        near = np.floor(cells).astype(int) + np.array(corner)[:, None]
        inside = ((near >= 0) & (near < np.array(shape)[:, None])).all(axis=0)
        part = weights * (1 - np.abs(cells - near)).prod(axis=0)
        total += np.bincount(near[0, inside] * shape[1] + near[1, inside], part[inside], total.size)
    return total.reshape(shape).astype(np.float32)


def _peaked(counts: Maps, sigma_km: float) -> Maps:
    """Blurred, and scaled so that a lone strike has a peak of 1."""
    sigma = sigma_km / CELL_KM
    return np.asarray(blur(counts, sigma) * np.float32(2 * np.pi * sigma**2))
