"""The `[forecast]` table."""

import contextlib
from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import Field, field_validator

from fulmen_core.area import Area
from fulmen_core.area_cache import remembered
from fulmen_core.errors import InputError
from fulmen_core.geometry import Place
from fulmen_core.settings import ConfigPath, Settings
from fulmen_core.units import Seconds
from fulmen_models.entries import FORECAST_OFF
from fulmen_models.gridded.scene import MAX_REACH_KM, grid_around, wide_grid_around
from fulmen_models.nowcast.thresholds import WARNING_CHANCE, WARNING_HOLD_S, WATCH_CHANCE
from fulmen_models.readers.grid import Grid
from fulmen_models.registry import check_off

_TOO_WIDE = f"the zones reach over {MAX_REACH_KM:,.0f} km from their middle, too far for a forecast"


class ForecastSettings(Settings):
    """The nowcast raises each level at its probability, and its warning lasts `warning_hold`.

    Grids stay on disk for `keep`. The models that `off` names are neither loaded nor run.
    """

    enabled: bool = True
    off: tuple[str, ...] = ()
    every_s: Seconds = Field(default=120.0, alias="every", ge=1, le=300)
    watch_probability: float = Field(default=WATCH_CHANCE, gt=0, le=1)
    warning_probability: float = Field(default=WARNING_CHANCE, gt=0, le=1)
    # A shorter hold could run out between two forecasts, and the warning would flap.
    warning_hold_s: Seconds = Field(default=WARNING_HOLD_S, alias="warning_hold", ge=600, le=14_400)
    device: Literal["auto", "cpu", "cuda"] = "auto"
    keep_s: Seconds = Field(default=2 * 86_400.0, alias="keep", ge=3600)
    metar: ConfigPath | None = None

    @field_validator("off")
    @classmethod
    def _names_known_models(cls, off: tuple[str, ...]) -> tuple[str, ...]:
        check_off(FORECAST_OFF, off)
        return off


def site_grid(zones: Sequence[Area]) -> Grid:
    """The grid of the site's frames and forecasts."""
    if grid := remembered(_grid_of, zones):
        return grid
    raise InputError(_TOO_WIDE)


def grid_problem(zones: Sequence[Area]) -> str | None:
    """Says why the zones have no grid, if they have none."""
    if remembered(_grid_of, zones):
        return None
    return f"{_TOO_WIDE}: put them in separate sites, or set enabled = false under [forecast]"


def _grid_of(zones: Sequence[Area]) -> Grid | None:
    lat, lon = np.hstack([zone.outline() for zone in zones])
    place_km = np.array(zones[0].plane.to_km(lat, lon))
    outermost = [*place_km.argmin(axis=1), *place_km.argmax(axis=1)]
    with contextlib.suppress(InputError):
        return grid_around([zones[0].centre, *map(Place, lat[outermost], lon[outermost])])
    with contextlib.suppress(InputError):
        return wide_grid_around(lat, lon)
    return None
