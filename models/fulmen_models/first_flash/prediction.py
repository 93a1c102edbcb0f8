"""Where 40 dBZ reaches the -10 C level, and where those cores are heading.

The sign is Gremillion and Orville's (1999). The guards are Fulmen's own, and nothing is fitted.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from fulmen_core.geometry import Floats
from fulmen_models.echo.features import echo_motion, radar_past, to_echo
from fulmen_models.gridded.dots import CELL_KM
from fulmen_models.gridded.input_ages import HOUR_S
from fulmen_models.gridded.motion import Maps
from fulmen_models.gridded.scene import Scene
from fulmen_models.readers.frames import CORE_DBZ

VERSION = "first-flash@1"
MOSAIC, VOLUME = "minus10c_dbz", "core_top_m"
AHEAD_S = 600.0
_TRACK_STEP_S = 60.0

# Ten degrees at the standard 6.5 K/km.
_ABOVE_FREEZING_M = 1540.0
# The freezing level moves slowly, so a model's frame may stand for this long either way.
_LEVEL_LASTS_S = 3 * HOUR_S
# In winter -10 C is so low that the beam takes in melting snow, hills and wind farms with it.
_LOWEST_TOP_M, _WINTER_FREEZING_M, _WINTER_DBZ = 3000.0, 1000.0, 50.0
# A bright band is a wide sheet with no peak.
_SHEET_KM2, _SHEET_PEAK_DBZ = 1000.0, 45.0
# Clutter keeps its place and its strength. A storm that stands still also grows and collapses.
_FIXED_S, _FIXED_FRAMES, _FIXED_SHARE = 2400.0, 4, 0.8
_UNCHANGED = {MOSAIC: 2.0, VOLUME: 250.0}

Cells = NDArray[np.bool_]


@dataclass(frozen=True)
class Cores:
    """Cells that show the sign. `lat` and `lon` are (moment, cell), for the moments in `ahead_s`.

    The first moment is the radar frame's, which is past. A volume gives `dbz` as just 40.
    """

    ahead_s: Floats
    lat: Floats
    lon: Floats
    dbz: Floats
    inputs: tuple[str, ...]

    def __getitem__(self, which: Cells | np.bool_) -> "Cores":
        lat, lon = self.lat[:, which], self.lon[:, which]
        return Cores(self.ahead_s, lat, lon, self.dbz[which], self.inputs)


def cores_aloft(scene: Scene, wanted: Cells | bool = True) -> list[Cores]:
    """One for each fresh radar product that shows the sign in one of the `wanted` cells."""
    found = []
    for name, judge in ((MOSAIC, _in_mosaic), (VOLUME, _in_volume)):
        if len(times_s := scene.times_s("radar", name)):
            [values] = scene.maps("radar", name, times_s[-1:])
            cells = judge(scene, values) & wanted
            if cells.any() and (cells := _changing(scene, name, times_s, cells)).any():
                dbz = values[cells] if name == MOSAIC else np.full(cells.sum(), CORE_DBZ)
                inputs = ("radar",) if name == MOSAIC else ("radar", "wrf")
                found.append(Cores(*_tracks(scene, cells, times_s[-1]), dbz, inputs))
    return found


def lacks_freezing_level(scene: Scene) -> bool:
    """Whether the radar has only volumes, and no model says where -10 C is in them."""
    if len(scene.times_s("radar", MOSAIC)) or not len(scene.times_s("radar", VOLUME)):
        return False
    return bool(np.isnan(_minus10c_m(scene)).all())


def _in_mosaic(scene: Scene, dbz: Maps) -> Cells:
    freezing_m = np.fmin(_level(scene, "freezing_level_m"), _minus10c_m(scene) - _ABOVE_FREEZING_M)
    winter = freezing_m - np.nan_to_num(_level(scene, "ground_m")) < _WINTER_FREEZING_M
    strong = dbz >= np.where(winter, _WINTER_DBZ, CORE_DBZ)
    patch, count = ndimage.label(strong, np.ones((3, 3)))
    numbers = np.arange(count + 1)
    sheet = (np.bincount(patch.ravel(), minlength=count + 1) * CELL_KM**2 > _SHEET_KM2) & (
        ndimage.maximum(np.nan_to_num(dbz), patch, numbers) < _SHEET_PEAK_DBZ
    )
    return np.asarray(strong & ~sheet[patch])


def _in_volume(scene: Scene, top_m: Maps) -> Cells:
    lowest_m = np.nan_to_num(_level(scene, "ground_m")) + _LOWEST_TOP_M
    return np.asarray(top_m >= np.maximum(_minus10c_m(scene), lowest_m))


def _minus10c_m(scene: Scene) -> Maps:
    given_m = _level(scene, "minus10c_level_m")
    return np.where(
        np.isnan(given_m), _level(scene, "freezing_level_m") + _ABOVE_FREEZING_M, given_m
    )


def _level(scene: Scene, name: str) -> Maps:
    [level_m] = scene.maps("wrf", name, np.array([scene.now_s]), _LEVEL_LASTS_S)
    return np.asarray(level_m)


def _changing(scene: Scene, name: str, times_s: Floats, cells: Cells) -> Cells:
    """Those of the cells that are not fixed."""
    if len(times_s) < _FIXED_FRAMES or np.ptp(times_s) < _FIXED_S:
        return cells
    [newest] = scene.maps("radar", name, times_s[-1:])
    same = np.full(cells.sum(), len(times_s))
    for at_s in times_s[:, None]:
        [earlier] = scene.maps("radar", name, at_s)
        same -= ~(np.abs(earlier[cells] - newest[cells]) <= _UNCHANGED[name])
        # The oldest few frames usually settle it, and each one is slow to read.
        if (changed := same / len(times_s) < _FIXED_SHARE).all():
            break
    changing = cells.copy()
    changing[cells] = changed
    return changing


def _tracks(scene: Scene, cells: Cells, time_s: float) -> tuple[Floats, Floats, Floats]:
    # A core that has just risen has no past aloft, so the whole column shows its motion better.
    name = "dbz" if len(scene.times_s("radar", "dbz")) > 1 else MOSAIC
    km_per_s = np.zeros((2, cells.sum()))
    if past := radar_past(scene, name):
        km_per_s = echo_motion(np.nan_to_num(to_echo(past.dbz)))[:, cells] * CELL_KM / past.step_s
    ahead_s = np.append(np.arange(time_s - scene.now_s, AHEAD_S, _TRACK_STEP_S), AHEAD_S)
    north_km, east_km = km_per_s[:, None] * (ahead_s - ahead_s[0])[:, None]
    grid, (row, column) = scene.grid, np.nonzero(cells)
    lat, lon = grid.plane.to_degrees(grid.east_km[column] + east_km, grid.north_km[row] + north_km)
    return ahead_s, lat, lon
