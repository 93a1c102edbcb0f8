"""What the map shows at one moment, now or in the past."""

import contextlib
import functools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np
from pydantic import Field
from scipy import ndimage
from scipy.io import netcdf_file

from fulmen_core.clock import to_datetime
from fulmen_core.geometry import Plane
from fulmen_core.messages import Payload
from fulmen_hub.console.shapes import Band, Ring, bands, ring, rounded, sight
from fulmen_hub.console.status import FORECAST_LIFETIME_S
from fulmen_hub.messages.located import FieldMap, Flash, Threat
from fulmen_hub.settings.forecast import site_grid
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.store.frames import FrameFolder
from fulmen_models.gridded.scene import is_wide
from fulmen_models.readers.frames import Image
from fulmen_models.readers.grid import Grid

STEPS = {
    "field": (-1e9, -5000, -3000, -1500, -1000, -500, 500, 1000, 1500, 3000, 5000),
    "radar": (20, 30, 40, 50),
    "forecast": (0.1, 0.3, 0.6),
}
FLASH_MEMORY_S = 600.0
MOST_FLASHES = 8
_SMOOTHING = 3


class MapLayer(Payload):
    time: datetime
    bands: list[Band]


class LocatedFlash(Payload):
    """A flash that the site's own stations placed."""

    time: datetime
    lat: float
    lon: float
    ellipse: Ring = Field(description="Contains the true place nine times in ten.")
    sources: tuple[str, ...]


class OutOfService(Payload):
    source: str
    until: datetime
    since: datetime | None = None
    by: str | None = None
    note: str = ""


class SourceHealth(Payload):
    """A station or a feed."""

    covering: bool
    problems: Sequence[str] = ()
    heard: datetime | None = None
    field_v_per_m: float | None = Field(default=None, description="Null unless it is current.")
    probability: float | None = Field(
        default=None, description="The chance of a stroke within 15 min."
    )
    offline: bool = False
    slow_link: bool = False
    backlog: int | None = Field(default=None, description="Messages that it has yet to deliver.")
    relays: Mapping[str, bool | None] = Field(
        default={}, description="True while energised. Null when the hub cannot know."
    )
    sensors: Sequence[str] = Field(default=(), description="The kinds that a station has.")
    out_of_service: Sequence[OutOfService] = ()
    excused: Sequence[str] = Field(default=(), description="Problems of what is out of service.")


class MapLayers(Payload):
    time: datetime
    sources: dict[str, SourceHealth]
    out_of_service_until: dict[str, datetime]
    sight: list[Ring] = Field(description="The areas that working sources cover.")
    layers: dict[str, MapLayer] = Field(description="field (V/m), radar (dBZ) and 30-min forecast.")
    threats: Sequence[Threat]
    flashes: list[LocatedFlash]


class MapBuilder:
    """Builds the map's layers. It caches their outlines, as most stay the same for minutes."""

    def __init__(self, config: HubConfig) -> None:
        self._config = config
        self._sight = functools.lru_cache(1)(functools.partial(sight, config))
        self._forecast = functools.lru_cache(1)(self._read_forecast)
        self._layers: dict[str, MapLayer] = {}

    def build(
        self,
        time_s: float,
        sources: dict[str, SourceHealth],
        out_of_service_until_s: Mapping[str, float],
        field: FieldMap | None,
        flashes: Sequence[Flash],
        covering: Iterable[str] = (),
    ) -> MapLayers:
        """`covering` names sources that cover, beside those that `sources` has."""
        covering = frozenset([*covering, *(k for k, one in sources.items() if one.covering)])
        layers = {"field": self._field(field) if field else None}
        # A grid that cannot be read is left out. The feeds and the forecaster raise the fault.
        with contextlib.suppress(OSError, TypeError, ValueError):
            layers["radar"] = self._radar(time_s)
            layers["forecast"] = self._latest_forecast(time_s)
        self._layers = {name: layer for name, layer in layers.items() if layer}
        recent = [one for one in flashes if one.fix and time_s - one.at_s <= FLASH_MEMORY_S]
        return MapLayers(
            time=to_datetime(time_s),
            sources=sources,
            out_of_service_until={k: to_datetime(s) for k, s in out_of_service_until_s.items()},
            sight=self._sight(covering),
            layers=self._layers,
            threats=[_tidied(threat) for threat in field.threats] if field else (),
            flashes=[_located(one) for one in sorted(recent, key=lambda f: f.at_s)[-MOST_FLASHES:]],
        )

    @functools.cached_property
    def _grid(self) -> Grid:
        return site_grid(self._config.zones)

    def _known(self, name: str, time_s: float) -> MapLayer | None:
        layer = self._layers.get(name)
        return layer if layer and layer.time == to_datetime(time_s) else None

    def _field(self, made: FieldMap) -> MapLayer:
        return self._known("field", made.time_s) or MapLayer(
            time=to_datetime(made.time_s),
            bands=bands(made.plane, made.axis_km, made.axis_km, made.field_v_per_m, STEPS["field"]),
        )

    def _radar(self, time_s: float) -> MapLayer | None:
        folder = FrameFolder(self._config.state_dir / "frames", self._grid)
        if frame := folder.latest("radar", time_s):
            known = self._known("radar", frame.time_s)
            return known or self._gridded("radar", frame.time_s, frame.fields["dbz"])
        return None

    def _latest_forecast(self, time_s: float) -> MapLayer | None:
        oldest, newest = (
            f"{to_datetime(at_s):%Y%m%dT%H%M%SZ}-nowcast.nc"
            for at_s in (time_s - FORECAST_LIFETIME_S, time_s)
        )
        paths = (self._config.state_dir / "forecasts").glob("*Z-nowcast.nc")
        path = max((path for path in paths if oldest <= path.name <= newest), default=None)
        return self._forecast(path) if path else None

    def _read_forecast(self, path: Path) -> MapLayer | None:
        with netcdf_file(path, mmap=False, maskandscale=True) as file:
            time_s, chance = file.variables["time"][0], file.variables["p30"][0]
        return self._gridded("forecast", float(time_s), np.ma.filled(chance, 0).astype(np.float32))

    def _gridded(self, name: str, time_s: float, values: Image) -> MapLayer | None:
        """A grid as a layer, or None if the grid was made before the zones were moved."""
        if values.shape != self._grid.shape:
            return None
        grid, values = (_thinned if is_wide(self._grid) else _smoothed)(self._grid, values)
        outlines = bands(grid.plane, grid.east_km, grid.north_km, values, STEPS[name])
        return MapLayer(time=to_datetime(time_s), bands=outlines)


def _smoothed(grid: Grid, values: Image) -> tuple[Grid, Image]:
    smooth = ndimage.zoom(np.nan_to_num(values), _SMOOTHING, mode="nearest", grid_mode=True)
    return grid.finer(_SMOOTHING), smooth


def _thinned(grid: Grid, values: Image) -> tuple[Grid, Image]:
    """The highest of each four cells, since a continent's outlines are slow to draw and to send."""
    rows, columns = (side // 2 for side in grid.shape)
    highest = np.nan_to_num(values).reshape(rows, 2, columns, 2).max(axis=(1, 3))
    return replace(grid, cell_km=2 * grid.cell_km, shape=(rows, columns)), highest


def _tidied(threat: Threat) -> Threat:
    plane = Plane(threat.centre)
    points_km = np.column_stack(plane.to_km(*np.transpose(threat.outline)))
    return replace(threat, outline=tuple(ring(plane, rounded(points_km))))


def _located(flash: Flash) -> LocatedFlash:
    assert flash.fix
    place, ellipse = flash.fix.place, flash.fix.ellipse
    turn, bearing = np.linspace(0, math.tau, 32), math.radians(ellipse.bearing_deg)
    along = np.outer(ellipse.major_km * np.cos(turn), (math.sin(bearing), math.cos(bearing)))
    across = np.outer(ellipse.minor_km * np.sin(turn), (math.cos(bearing), -math.sin(bearing)))
    return LocatedFlash(
        time=to_datetime(flash.at_s),
        lat=place.lat,
        lon=place.lon,
        ellipse=ring(Plane(place), along + across),
        sources=flash.sources,
    )
