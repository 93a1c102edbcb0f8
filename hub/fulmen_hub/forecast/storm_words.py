"""Saying where the storm that threatens a zone is, and which way it moves."""

import math
from functools import cached_property

import numpy as np

from fulmen_core.area import Area
from fulmen_core.geometry import Floats, compass_point
from fulmen_models.gridded.dots import Dots
from fulmen_models.gridded.motion import motion
from fulmen_models.gridded.scene import Scene

_FRAME_S, _FRAMES = 900.0, 4
_AHEAD_S = np.arange(0.0, 1801.0, 300.0)
# A slower storm moves under a cell in a frame, so its heading is mostly noise.
_SLOWEST_KM_PER_H = 10.0
_FARTHEST_KM = 80.0
_OVERHEAD_KM = 1.0


class StormWords:
    """Describes a scene's storms from its strikes. Nothing is worked out until a zone asks."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene

    def near(self, zone: Area) -> str | None:
        """A sentence on the storm that threatens the zone most, or None if no strike shows one."""
        lat, lon = self._tracks
        away_km = zone.distances_km(lat.ravel(), lon.ravel(), _FARTHEST_KM).reshape(lat.shape)
        near = np.flatnonzero(away_km[0] <= _FARTHEST_KM)
        if not len(near):
            return None
        # The nearest storm may be leaving while another comes, so the track counts too.
        one = near[np.argmin(2 * away_km[:, near].min(axis=0) + away_km[0, near])]
        east_km, north_km = zone.plane.to_km(lat[:, one], lon[:, one])
        where = f"{away_km[0, one]:.0f} km to the {compass_point(east_km[0], north_km[0])}"
        where = where if away_km[0, one] >= _OVERHEAD_KM else "over the zone"
        if not len(self._frames[0].age_s):
            return f"The last lightning was {where}, over {_FRAME_S / 60:g} min ago"
        moved_km = east_km[-1] - east_km[0], north_km[-1] - north_km[0]
        if math.hypot(*moved_km) < _SLOWEST_KM_PER_H * _AHEAD_S[-1] / 3600:
            return f"The storm is {where}, with no clear movement"
        return f"The storm is {where}, moving {compass_point(*moved_km)}"

    @cached_property
    def _frames(self) -> list[Dots]:
        """The last hour's strikes, newest frame first."""
        dots = self._scene.dots(0.0, _FRAMES * _FRAME_S)
        return [dots.aged(age * _FRAME_S, (age + 1) * _FRAME_S) for age in range(_FRAMES)]

    @cached_property
    def _tracks(self) -> tuple[Floats, Floats]:
        """Where the latest strikes will be carried: latitudes and longitudes, (time, strike)."""
        grid, frames = self._scene.grid, self._frames
        latest = next((frame for frame in frames if len(frame.age_s)), frames[0])
        cells = np.array([latest.row, latest.column])[:, np.argsort(latest.age_s)]
        # The newest strike stands for its cell, so that a flood costs no more than a storm.
        cells = cells[:, np.unique(np.rint(cells), axis=1, return_index=True)[1]]
        counts = np.stack([frame.counts(grid.shape) for frame in reversed(frames)])
        row, column = np.rint(cells).astype(int).clip(0, np.array(grid.shape)[:, None] - 1)
        cells_per_s = motion(np.log1p(counts))[:, row, column] / _FRAME_S
        north_km, east_km = (
            cells[:, None] + cells_per_s[:, None] * _AHEAD_S[:, None]
        ) * grid.cell_km
        return grid.plane.to_degrees(grid.east_km[0] + east_km, grid.north_km[0] + north_km)
