"""The `[forecast]` table."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from fulmen_core.area import Area
from fulmen_core.geometry import Place
from fulmen_core.settings import ConfigPath, Settings
from fulmen_core.units import Seconds
from fulmen_models.gridded.scene import grid_around
from fulmen_models.nowcast.features import LIKELY
from fulmen_models.readers.grid import Grid


class ForecastSettings(Settings):
    """A 30-minute chance of `watch_probability` raises a watch. Grids stay on disk for `keep`."""

    enabled: bool = True
    every_s: Seconds = Field(default=120.0, alias="every", ge=1, le=300)
    watch_probability: float = Field(default=LIKELY, gt=0, le=1)
    device: Literal["auto", "cpu", "cuda"] = "auto"
    keep_s: Seconds = Field(default=2 * 86_400.0, alias="keep", ge=3600)
    metar: ConfigPath | None = None


def site_grid(zones: Sequence[Area]) -> Grid:
    """Where the site's feeds and forecasts lie."""
    edges = [Place(*corner) for zone in zones for corner in zip(*zone.outline(), strict=True)]
    return grid_around([zones[0].centre, *edges])
