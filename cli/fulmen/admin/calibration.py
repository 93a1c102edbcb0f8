"""A mill's polarity and site factor, from one-minute means of its uncalibrated readings."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fulmen_core.clock import iso
from fulmen_core.errors import InputError
from fulmen_core.geometry import Floats
from fulmen_core.quality import FAIR_WEATHER_V_PER_M
from fulmen_edge.quality.drift import DEAD

# A storm can hold the field steady for an hour, but seldom for two.
FAIR_MINUTES = 120
REFERENCE_MINUTES = 30
# As multiples of the median: in fair weather nine minutes in ten lie within USUAL, and all within
# EXTREME.
USUAL, USUAL_SHARE, EXTREME = (0.5, 2.0), 0.9, (-1.0, 6.0)
ELECTRIFIED_V_PER_M = 1000.0
# Half of the minutes' ratios to the reference must lie this near to their median.
AGREEMENT = 0.1


@dataclass(frozen=True)
class Minutes:
    name: str
    end_s: Floats
    v_per_m: Floats

    def __getitem__(self, which: NDArray[np.bool_] | NDArray[np.intp]) -> "Minutes":
        return Minutes(self.name, self.end_s[which], self.v_per_m[which])


@dataclass(frozen=True)
class Calibration:
    """`gain` is the polarity times the site factor."""

    gain: float
    basis: str


def from_fair_weather(mill: Minutes, fair_weather_v_per_m: float) -> Calibration:
    level = _steady_level(mill, FAIR_MINUTES)
    if abs(level) >= ELECTRIFIED_V_PER_M:
        raise InputError(
            f"{mill.name}: a steady {level:+.0f} V/m may be a charged cloud, which only a"
            " --reference mill can tell from a tall mount"
        )
    basis = f"{len(mill.end_s)} min at {level:+.0f} V/m, taken for {fair_weather_v_per_m:+.0f} V/m"
    return Calibration(fair_weather_v_per_m / level, basis)


def from_reference(mill: Minutes, reference: Minutes) -> Calibration:
    # Loggers end their minutes on different seconds.
    own, other = np.rint(mill.end_s / 60), np.rint(reference.end_s / 60)
    _, mine, theirs = np.intersect1d(own, other, return_indices=True)
    if len(mine) < REFERENCE_MINUTES:
        raise InputError(
            f"{mill.name} and {reference.name} share {len(mine)} min, of the {REFERENCE_MINUTES}"
            " needed: are both logs in one time zone?"
        )
    mill, reference = mill[mine], reference[theirs]
    level = _steady_level(reference, REFERENCE_MINUTES)
    if not 0 < level < ELECTRIFIED_V_PER_M:
        raise InputError(
            f"{reference.name}: {level:+.0f} V/m is not fair weather on a calibrated mill;"
            " --fair-weather negative is for logs with the other sign"
        )
    _steady_level(mill, REFERENCE_MINUTES)
    ratios = reference.v_per_m / mill.v_per_m
    gain = float(np.median(ratios))
    scatter = float(np.median(np.abs(ratios / gain - 1)))
    if scatter > AGREEMENT:
        raise InputError(
            f"{mill.name} does not follow {reference.name}: their ratio wanders by {scatter:.0%}."
            " Stand them closer together, clean them, and check both clocks"
        )
    return Calibration(
        gain, f"{len(ratios)} min beside the reference, ratio steady to {scatter:.0%}"
    )


def _steady_level(mill: Minutes, least_minutes: int) -> float:
    if len(mill.end_s):
        level = float(np.median(mill.v_per_m))
        if np.abs(mill.v_per_m).mean() < DEAD * FAIR_WEATHER_V_PER_M:
            raise InputError(f"{mill.name}: reads almost no field; clean it, and give it open sky")
        usual, possible = (_within(mill, level, bounds) for bounds in (USUAL, EXTREME))
        if usual.mean() < USUAL_SHARE or not possible.all():
            worst = np.argmax(np.abs(mill.v_per_m - level))
            raise InputError(
                f"{mill.name}: is disturbed, with {mill.v_per_m[worst]:+.0f} V/m at"
                f" {iso(mill.end_s[worst])} against a median of {level:+.0f}."
                f" {_advice(mill, usual, least_minutes)}"
            )
        if len(mill.end_s) >= least_minutes:
            return level
    raise InputError(f"{mill.name}: has {len(mill.end_s)} usable min of the {least_minutes} needed")


def _within(mill: Minutes, level: float, bounds: tuple[float, float]) -> NDArray[np.bool_]:
    low, high = sorted(level * bound for bound in bounds)
    return (mill.v_per_m > low) & (mill.v_per_m < high)


def _advice(mill: Minutes, usual: NDArray[np.bool_], least_minutes: int) -> str:
    breaks = np.flatnonzero(np.concatenate([[True], ~usual, [True]]))
    longest = np.argmax(np.diff(breaks))
    calm_s = mill.end_s[breaks[longest] : breaks[longest + 1] - 1]
    if len(calm_s) < least_minutes:
        return "Try again after a calm, clear day"
    return f"If the sky was clear then, use --from {iso(calm_s[0] - 60)} --to {iso(calm_s[-1])}"
