"""Reading each zone's forecast off a grid, and judging which level it raises."""

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from fulmen_core.area import Area
from fulmen_core.area_cache import remembered
from fulmen_core.clock import to_datetime
from fulmen_core.geometry import Floats
from fulmen_hub.forecast.storm_words import StormWords
from fulmen_hub.forecast.tiles import Tile, points_of
from fulmen_hub.messages.forecast import ZoneForecast
from fulmen_hub.settings.forecast import ForecastSettings
from fulmen_hub.settings.hub import HubConfig
from fulmen_models.gridded.dots import RADIUS_KM
from fulmen_models.gridded.forecast import Forecast
from fulmen_models.gridded.scene import position
from fulmen_models.nowcast.thresholds import KEEPING_SHARE, WARNING_MINUTES, WATCH_MINUTES
from fulmen_models.readers.grid import Grid, Window

REASONS = ("warning", "keeps_warning", "watch")


def zone_forecasts(
    config: HubConfig, made: Forecast, storms: StormWords | None = None, tile: Tile | None = None
) -> Iterator[ZoneForecast]:
    """A zone takes the highest value anywhere in it. One that no input sees gets no forecast.

    With the `storms` of the scene that it was made from, a reason also says where the storm is.
    With a `tile`, only the ground that it answers for counts.
    """
    cells, starts = remembered(_cells_of, config.zones, made.grid, tile)
    values = np.fmax.reduceat(made.at_cells(cells), starts, axis=1)
    minutes = [round(horizon_s / 60) for horizon_s in made.horizons_s]
    for zone, highest in zip(config.zones, values.T.tolist(), strict=True):
        by_minutes = {
            lead: round(value, 4)
            for lead, value in zip(minutes, highest, strict=True)
            if math.isfinite(value)
        }
        if not by_minutes:
            continue
        forecast = ZoneForecast(
            site=config.site,
            zone=zone.name,
            issued_at=to_datetime(made.time_s),
            source="nowcast" if made.kind == "nowcast" else "outlook",
            model=" ".join(made.models),
            inputs=list(made.inputs),
            probability={} if made.kind == "lpi" else by_minutes,
            lpi_j_per_kg=by_minutes if made.kind == "lpi" else {},
        )
        if made.kind == "nowcast":
            forecast = judged(forecast, config.forecast)
            if storms and (forecast.watch or forecast.warning or forecast.keeps_warning):
                forecast = judged(forecast, config.forecast, storms.near(zone))
        yield forecast


def window_of(config: HubConfig, grid: Grid, tile: Tile | None) -> Window | None:
    """The cells that `zone_forecasts` reads, if it reads any."""
    return remembered(_window_of, config.zones, grid, tile)


def _window_of(zones: Sequence[Area], grid: Grid, tile: Tile | None) -> Window | None:
    cells, _ = remembered(_cells_of, zones, grid, tile)
    cells = cells[:, cells[0] >= 0].astype(int)
    if not cells.size:
        return None
    (south, west), (north, east) = cells.min(axis=1).tolist(), (cells.max(axis=1) + 2).tolist()
    return Window(south, north, west, east)


def judged(
    nowcast: ZoneForecast, settings: ForecastSettings, storm: str | None = None
) -> ZoneForecast:
    """The nowcast with the reasons that its chances give under these settings."""
    later, soon = (nowcast.probability.get(one, 0.0) for one in (WATCH_MINUTES, WARNING_MINUTES))
    warns = soon >= settings.warning_probability
    keeps = not warns and soon >= KEEPING_SHARE * settings.warning_probability

    def reason(chance: float, minutes: int) -> str:
        said = f"{chance:.0%} chance of lightning within {RADIUS_KM:g} km in {minutes} min"
        return f"{said}, going by {' and '.join(nowcast.inputs)}{f'. {storm}' if storm else ''}"

    soon_reason = reason(soon, WARNING_MINUTES)
    return nowcast.model_copy(
        update={
            "watch": reason(later, WATCH_MINUTES) if later >= settings.watch_probability else None,
            "value": later,
            "warning": f"Lightning may strike soon: {soon_reason}" if warns else None,
            "keeps_warning": f"Lightning may still strike: {soon_reason}" if keeps else None,
            "warning_value": soon,
            "hold_s": settings.warning_hold_s,
        }
    )


def more_cautious(with_radar: ZoneForecast, plain: ZoneForecast) -> ZoneForecast:
    """Radar can lower a chance, but it may never delay a level or end one sooner."""
    lost = any(getattr(plain, name) and not getattr(with_radar, name) for name in REASONS)
    return plain if lost and not with_radar.warning else with_radar


def worst_of(parts: Sequence[ZoneForecast]) -> ZoneForecast:
    """One forecaster's forecast for a zone, from those for the parts of its ground."""
    soon = max(parts, key=lambda one: one.warning_value or 0.0)
    later = max(parts, key=lambda one: one.value)
    return soon.model_copy(
        update={
            "probability": _highest([one.probability for one in parts]),
            "lpi_j_per_kg": _highest([one.lpi_j_per_kg for one in parts]),
            "watch": later.watch,
            "value": later.value,
        }
    )


def _highest(parts: Sequence[dict[int, float]]) -> dict[int, float]:
    return {at: max(one.get(at, 0.0) for one in parts) for at in sorted(set().union(*parts))}


def _cells_of(zones: Sequence[Area], grid: Grid, tile: Tile | None) -> tuple[Floats, list[int]]:
    """The rows and columns of all the zones' points, and where each zone's points begin."""
    each = []
    for lat, lon in map(points_of, zones):
        cells = np.array(position(grid, lat, lon))
        # A point off the grid has no value.
        each.append(np.where(tile.answers_for(lat, lon), cells, -1.0) if tile else cells)
    return np.hstack(each), [0, *itertools.accumulate(one.shape[1] for one in each[:-1])]
