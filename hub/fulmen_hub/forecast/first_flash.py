"""Warning a zone of a cloud that is about to flash."""

from collections.abc import Iterator

import numpy as np

from fulmen_core.area import Area
from fulmen_core.clock import to_datetime
from fulmen_core.geometry import compass_point
from fulmen_hub.forecast.tiles import Tile
from fulmen_hub.messages.forecast import ZoneForecast
from fulmen_hub.settings.hub import HubConfig
from fulmen_models.first_flash.prediction import VERSION, Cells, Cores, cores_aloft
from fulmen_models.gridded.dots import CELL_KM, RADIUS_KM
from fulmen_models.gridded.scene import Scene, position
from fulmen_models.registry import FIRST_FLASH

# A core may lie anywhere in its cell.
REACH_KM = RADIUS_KM + CELL_KM / 2
# No core is carried this far, even from a frame that is nearly stale.
_FARTHEST_KM = 120.0


def first_flash_forecasts(
    config: HubConfig, scene: Scene, tile: Tile | None = None
) -> Iterator[ZoneForecast]:
    """Only for the zones that a core is at, or will be carried to within minutes."""
    products = cores_aloft(scene, _within_reach(config, tile) if tile else True)
    for zone in config.zones:
        for cores in products:
            if threat := _threat(zone, cores):
                dbz, where = threat
                yield ZoneForecast(
                    site=config.site,
                    zone=zone.name,
                    issued_at=to_datetime(scene.now_s),
                    source=FIRST_FLASH,
                    model=VERSION,
                    inputs=list(cores.inputs),
                    probability={},
                    warning="Lightning may strike soon: radar shows a cloud that can flash"
                    f" ({dbz:.0f} dBZ at the -10 C level) {where}",
                    warning_value=round(dbz, 1),
                    warning_unit="dBZ",
                    hold_s=config.forecast.warning_hold_s,
                )
                break


def _within_reach(config: HubConfig, tile: Tile) -> Cells:
    """The tile's cells from which a core could come to the ground that it answers for."""
    rows, columns = np.ogrid[tile.window.cells]
    near = np.zeros(tile.grid.shape, bool)
    for zone in config.zones:
        row, column = position(tile.whole, zone.centre.lat, zone.centre.lon)
        reach = (zone.extent_km + _FARTHEST_KM) / CELL_KM
        near |= (np.abs(rows - row) <= reach) & (np.abs(columns - column) <= reach)
    return near & tile.square.holds(rows, columns, round(_FARTHEST_KM / CELL_KM))


def _threat(zone: Area, cores: Cores) -> tuple[float, str] | None:
    """The strongest echo that comes within reach, and words for where the nearest of them is."""
    cores = cores[(zone.distances_km(cores.lat, cores.lon, REACH_KM) <= REACH_KM).any(axis=0)]
    if not len(cores.dbz):
        return None
    away_km = zone.distances_km(cores.lat, cores.lon, np.inf)
    now = np.abs(cores.ahead_s).argmin()
    nearest = away_km[now].argmin()
    km = away_km[now, nearest]
    east_km, north_km = zone.plane.to_km(cores.lat[now, nearest], cores.lon[now, nearest])
    where = f"{km:.0f} km to the {compass_point(float(east_km), float(north_km))}"
    if km < CELL_KM:
        where = "over the zone"
    elif away_km[-1, nearest] < km - CELL_KM / 2:
        where += ", coming closer"
    return float(cores.dbz.max()), where
