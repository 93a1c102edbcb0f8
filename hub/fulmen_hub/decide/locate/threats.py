"""The areas under a strong field, and how they move."""

import math

import contourpy
import numpy as np
import shapely
from numpy.typing import NDArray

from fulmen_core.geometry import Floats, Place, Plane
from fulmen_hub.messages.located import Motion, Threat

THREAT_V_PER_M = 1000.0
_TRACK_S = 600.0
_LEAST_TRACK_S = 120.0
_TRACK_STEP_S = 20.0
# An area that changes this much at once has merged or split, so its centre's leap is not motion.
_MOST_GROWTH = 2.0

_Positions = list[tuple[float, float, float]]


class ThreatTracker:
    """Follows areas from one map to the next by their overlap. The grid's axes are `axis_km`."""

    def __init__(self, plane: Plane, axis_km: Floats) -> None:
        self._plane = plane
        # A border of calm closes the outlines that reach the edge of the grid.
        self._border = (2, 2 + len(axis_km) % 2)
        bordered_km = np.pad(axis_km, self._border, "reflect", reflect_type="odd")
        self._axis_km = (bordered_km[::2] + bordered_km[1::2]) / 2
        self._tracks: list[tuple[shapely.Polygon, _Positions]] = []

    def update(self, strength_v_per_m: NDArray[np.float32], time_s: float) -> tuple[Threat, ...]:
        """The threatened areas, strongest first.

        A calm pocket inside an area counts as part of it.
        """
        threats, tracks = [], []
        # Tracing the strongest of each four cells is four times quicker, and loses no area.
        bordered = np.pad(strength_v_per_m, self._border)
        bordered = np.maximum(bordered[::2], bordered[1::2])
        bordered = np.maximum(bordered[:, ::2], bordered[:, 1::2])
        rows, columns = np.divmod(np.flatnonzero(bordered >= THREAT_V_PER_M), len(bordered))
        east_km, north_km = self._axis_km[columns], self._axis_km[rows]
        strengths = bordered[rows, columns]
        areas = self._areas(bordered) if len(rows) else []
        for area in areas:
            inside = shapely.intersects_xy(area, east_km, north_km) if areas[1:] else slice(None)
            weights = strengths[inside].astype(float)
            if not len(weights):
                continue
            east, north = (
                float(km[inside] @ weights / weights.sum()) for km in (east_km, north_km)
            )
            track = self._extended_track(area, (time_s, east, north))
            tracks.append((area, track))
            ring_km = shapely.get_coordinates(area)
            lat, lon = self._plane.to_degrees(*np.vstack([(east, north), ring_km]).T)
            centre, *outline = zip(lat.tolist(), lon.tolist(), strict=True)
            peak = float(weights.max())
            threats.append(Threat(tuple(outline), Place(*centre), peak, area.area, _motion(track)))
        self._tracks = tracks
        return tuple(sorted(threats, key=lambda threat: -threat.peak_v_per_m))

    def _areas(self, strength_v_per_m: NDArray[np.float32]) -> list[shapely.Polygon]:
        contours = contourpy.contour_generator(self._axis_km, self._axis_km, strength_v_per_m)
        rings = [np.asarray(ring) for ring in contours.lines(THREAT_V_PER_M - 0.01)]
        areas = [shapely.Polygon(ring) for ring in rings if len(ring) >= 4]
        return [area for area in areas if not any(area.within(a) for a in areas if a is not area)]

    def _extended_track(
        self, area: shapely.Polygon, point: tuple[float, float, float]
    ) -> _Positions:
        time_s = point[0]
        for earlier, track in self._tracks:
            if 1 / _MOST_GROWTH < area.area / earlier.area < _MOST_GROWTH and area.intersects(
                earlier
            ):
                kept = [past for past in track if 0 <= time_s - past[0] <= _TRACK_S]
                return kept if kept and time_s - kept[-1][0] < _TRACK_STEP_S else [*kept, point]
        return [point]


def _motion(track: _Positions) -> Motion | None:
    """A straight line through the track, since each flash jolts the centre."""
    if track[-1][0] - track[0][0] < _LEAST_TRACK_S:
        return None
    points = np.array(track) - np.mean(track, axis=0)
    time_s = points[:, 0]
    east, north = 3600 * (time_s @ points[:, 1:]) / (time_s @ time_s)
    return Motion(math.hypot(east, north), math.degrees(math.atan2(east, north)) % 360)
