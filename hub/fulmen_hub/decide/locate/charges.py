"""The charge that a flash moved, from the steps that it left at five or more mills.

A ground flash takes one charge away. An in-cloud flash carries it upwards and a little aside. Both
are fitted, with what is known of thunderclouds as priors, since few mills cannot settle it all.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fulmen_core.geometry import Floats, Place
from fulmen_hub.decide.locate.fixes import Fit, best_fix, fit, mirrored, on_plane
from fulmen_hub.messages.located import Fix
from fulmen_models.physics.charges import ground_field_v_per_m

LEAST_MILLS = 5
# A site factor is seldom known to better than 5%, and a step rides on the last flash's recovery.
_GAIN_ERROR = 0.06
_NOISE_V_PER_M = 15.0
# Means and spreads of the charge, its height, and in a cloud its rise and shift east and north.
_USUAL = np.array([-10.0, 6.5, 3.5, 0.0, 0.0])
_SPREAD = np.array([15.0, 1.5, 1.2, 1.5, 1.5])
_GROUND, _IN_CLOUD = 2, 5
_SEARCH_KM = np.stack(np.meshgrid(*[np.linspace(-24, 24, 25)] * 2), axis=-1).reshape(-1, 2)
# A flash seldom takes more, which bounds how far away a step can have come from.
_LARGE_C, _LARGE_HEIGHT_KM = 30.0, 7.0


def step_reach_km(step_v_per_m: float) -> float:
    overhead = float(ground_field_v_per_m(_LARGE_C, 0, 0, _LARGE_HEIGHT_KM))
    return _LARGE_HEIGHT_KM * math.sqrt(max((overhead / abs(step_v_per_m)) ** (2 / 3) - 1, 0))


def fix_from_steps(places: Sequence[Place], steps_v_per_m: Sequence[float]) -> Fix | None:
    if len(places) < LEAST_MILLS:
        return None
    plane, mills_km = on_plane(places)
    steps = np.array(steps_v_per_m)
    fits = [one for kind in (_GROUND, _IN_CLOUD) for one in _fits(mills_km, steps, _USUAL[:kind])]
    if not (found := best_fix(fits, plane)):
        return None
    fix, values = found
    charge_c, height_km = _unscaled(values[2:])[:2].tolist()
    return replace(fix, charge_c=charge_c, height_km=height_km)


def _fits(mills_km: Floats, steps: Floats, usual: Floats) -> list[Fit]:
    """Fits twice: from the best point of a coarse search, and from its mirror image."""
    errors = np.hypot(_GAIN_ERROR * steps, _NOISE_V_PER_M)

    def residuals(values: Floats) -> Floats:
        expected = _steps(values[:2] - mills_km, _unscaled(values[2:]))
        return np.concatenate([(expected - steps) / errors, values[2:]])

    points_km = mills_km[np.abs(steps).argmax()] + _SEARCH_KM
    shapes = _steps(points_km[:, None] - mills_km, usual) / errors
    scales = shapes @ (steps / errors) / np.square(shapes).sum(axis=1)
    charges = (scales - 1) * _USUAL[0] / _SPREAD[0]
    costs = np.square(scales[:, None] * shapes - steps / errors).sum(axis=1) + charges**2
    best = costs.argmin()
    rest = [charges[best], *np.zeros(len(usual) - 1)]
    starts_km = points_km[best], mirrored(points_km[best], mills_km)
    return [fit(residuals, [*start_km, *rest], len(steps)) for start_km in starts_km]


def _unscaled(values: Floats) -> Floats:
    """Converts fitted values to physical ones.

    The fit works in spreads from the usual values, so that ground and cloud fits can be compared.
    """
    return np.asarray(_USUAL[: len(values)] + _SPREAD[: len(values)] * values)


def _steps(offsets_km: Floats, flash: Floats) -> Floats:
    east_km, north_km = offsets_km[..., 0], offsets_km[..., 1]
    charge_c, height_km, *moved_km = flash.tolist()
    steps = -ground_field_v_per_m(charge_c, east_km, north_km, height_km)
    if moved_km:
        up, east, north = moved_km
        steps += ground_field_v_per_m(charge_c, east_km + east, north_km + north, height_km + up)
    return steps
