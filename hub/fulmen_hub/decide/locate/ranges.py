"""A flash's position from three or more flash-to-bang ranges."""

from collections.abc import Sequence

import numpy as np

from fulmen_core.geometry import Floats, Place
from fulmen_hub.decide.locate.fixes import best_fix, fit, mirrored, on_plane
from fulmen_hub.messages.located import Fix

LEAST_RANGES = 3
_LEAST_ERROR_KM = 0.1
# Thunder comes first from the nearest part of the channel: its foot, or a part in the cloud.
_CLOUD_KM, _CLOUD_SPREAD_KM = 6.5, 1.5
_BEARINGS = np.linspace(0, 2 * np.pi, 72, endpoint=False)
_CIRCLE = np.column_stack([np.sin(_BEARINGS), np.cos(_BEARINGS)])


def fix_from_ranges(
    places: Sequence[Place], ranges_km: Sequence[float], margins_km: Sequence[float]
) -> Fix | None:
    """Locates a flash. A margin allows for strong wind and extreme air: two standard errors."""
    if len(places) < LEAST_RANGES:
        return None
    plane, stations_km = on_plane(places)
    ranges, errors = np.array(ranges_km), np.maximum(np.divide(margins_km, 2), _LEAST_ERROR_KM)

    def misses(at_km: Floats, height_km: float = 0.0) -> Floats:
        level_km2 = np.square(at_km[..., None, :] - stations_km).sum(axis=-1)
        return np.asarray((np.sqrt(level_km2 + height_km**2) - ranges) / errors)

    def in_cloud(values: Floats) -> Floats:
        return np.append(misses(values[:2], values[2]), (values[2] - _CLOUD_KM) / _CLOUD_SPREAD_KM)

    ring_km = stations_km[ranges.argmin()] + ranges.min() * _CIRCLE
    start_km = ring_km[np.square(misses(ring_km)).sum(axis=1).argmin()]
    fits = []
    for east, north in (start_km, mirrored(start_km, stations_km)):
        fits.append(fit(misses, [east, north], len(places)))
        fits.append(fit(in_cloud, [east, north, _CLOUD_KM], len(places)))
    found = best_fix(fits, plane)
    return found[0] if found else None
