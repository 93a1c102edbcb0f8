"""A position and its error ellipse, from least-squares fits that may disagree."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares

from fulmen_core.geometry import Floats, Place, Plane
from fulmen_hub.messages.located import Ellipse, Fix

# Chi-squared with two degrees of freedom, at 90%.
_CHI2_90 = 4.605
_WIDEST_KM = 8.0
# Mean squared residuals: past the first the ellipse grows, and past the second there is no fix.
_CHANCE_MISFIT = 2.0
_WORST_MISFIT = 9.0

Residuals = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Fit:
    """The first two `values` are km east and north."""

    values: Floats
    covariance: Floats
    misfit: float
    log_weight: float


def fit(residuals: Residuals, start: Sequence[float], readings: int) -> Fit:
    """Residuals are in standard errors: first the `readings`, then any priors."""
    solved = least_squares(residuals, start, method="lm", ftol=1e-4, max_nfev=400)
    # The ridge turns a direction that nothing constrains into a very long ellipse.
    information = solved.jac.T @ solved.jac + 1e-6 * np.eye(len(start))
    misfit = 2 * solved.cost / readings
    covariance = np.linalg.inv(information)[:2, :2] * max(1.0, misfit / _CHANCE_MISFIT)
    log_weight = -solved.cost - np.linalg.slogdet(information)[1] / 2
    return Fit(solved.x, covariance, misfit, float(log_weight))


def mirrored(point_km: Floats, stations_km: Floats) -> Floats:
    """Reflects a point across the line that best fits the stations.

    The two sides of that line are the hardest for the stations to tell apart.
    """
    middle_km = stations_km.mean(axis=0)
    across = np.linalg.svd(stations_km - middle_km, full_matrices=False)[2][1]
    return np.asarray(point_km - 2 * ((point_km - middle_km) @ across) * across)


def best_fix(fits: Sequence[Fit], plane: Plane) -> tuple[Fix, Floats] | None:
    """The likeliest fit and its values. Its ellipse grows to take in the other fits, by weight.

    None if it fits badly or says too little, as when stations stand in a line or close together.
    """
    best = max(fits, key=lambda one: one.log_weight)
    weights = [math.exp(one.log_weight - best.log_weight) for one in fits]
    offsets_km = [one.values[:2] - best.values[:2] for one in fits]
    spreads = [one.covariance + np.outer(km, km) for one, km in zip(fits, offsets_km, strict=True)]
    variances, axes = np.linalg.eigh(np.average(spreads, axis=0, weights=weights))
    minor_km, major_km = np.sqrt(_CHI2_90 * np.abs(variances)).tolist()
    if not (major_km <= _WIDEST_KM and best.misfit <= _WORST_MISFIT):
        return None
    ellipse = Ellipse(major_km, minor_km, math.degrees(math.atan2(*axes[:, 1])) % 180)
    return Fix(Place(*map(float, plane.to_degrees(*best.values[:2]))), ellipse), best.values


def on_plane(places: Sequence[Place]) -> tuple[Plane, Floats]:
    """A plane centred on the first place, and every place's position on it."""
    plane = Plane(places[0])
    lat, lon = np.array([(place.lat, place.lon) for place in places]).T
    return plane, np.column_stack(plane.to_km(lat, lon))
