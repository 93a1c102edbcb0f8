"""Warning a zone of a cloud that is about to flash."""

import math
from collections.abc import Iterator

import numpy as np

from fulmen_core.area import Area
from fulmen_core.clock import to_datetime
from fulmen_core.geometry import compass_point
from fulmen_hub.forecast.tiles import Tile
from fulmen_hub.messages.forecast import ZoneForecast
from fulmen_hub.settings.hub import HubConfig
from fulmen_models.first_flash.prediction import VERSION, Cores, cores_aloft
from fulmen_models.gridded.dots import CELL_KM, RADIUS_KM
from fulmen_models.gridded.scene import Scene
from fulmen_models.registry import FIRST_FLASH

# A core may lie anywhere in its cell.
REACH_KM = RADIUS_KM + CELL_KM / 2
_REACH_CELLS = math.ceil(REACH_KM / CELL_KM) + 1


def first_flash_forecasts(
    config: HubConfig, scene: Scene, tile: Tile | None = None
) -> Iterator[ZoneForecast]:
    """Only for the zones that a core is at, or will be carried to within minutes."""
    products = cores_aloft(scene)
    if tile:
        # A zone that runs on into other tiles leaves to them the cores that they see better.
        products = [
            cores[tile.answers_for(cores.lat, cores.lon, _REACH_CELLS).any(axis=0)]
            for cores in products
        ]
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
