"""Reading each zone's forecast off a grid, and judging which level it raises."""

from collections.abc import Iterator

import numpy as np
import shapely

from fulmen_core.area import Area
from fulmen_core.clock import to_datetime
from fulmen_hub.forecast.storm_words import StormWords
from fulmen_hub.messages.forecast import ZoneForecast
from fulmen_hub.settings.forecast import ForecastSettings
from fulmen_hub.settings.hub import HubConfig
from fulmen_models.gridded.dots import CELL_KM, RADIUS_KM
from fulmen_models.gridded.forecast import Forecast
from fulmen_models.nowcast.thresholds import KEEPING_SHARE, WARNING_MINUTES, WATCH_MINUTES


def zone_forecasts(
    config: HubConfig, made: Forecast, storms: StormWords | None = None
) -> Iterator[ZoneForecast]:
    """A zone takes the highest value anywhere in it. One that no input sees gets no forecast.

    With the `storms` of the scene that it was made from, a reason also says where the storm is.
    """
    for zone in config.zones:
        highest = np.fmax.reduce(made.at(*_points_of(zone)), axis=1)
        by_minutes = {
            round(horizon_s / 60): round(float(value), 4)
            for horizon_s, value in zip(made.horizons_s, highest, strict=True)
            if np.isfinite(value)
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


def _points_of(zone: Area) -> tuple[np.ndarray, np.ndarray]:
    """Points a cell apart, along the zone's edge and inside it."""
    lattice_km = np.arange(-zone.extent_km, zone.extent_km, CELL_KM)
    east_km, north_km = np.meshgrid(lattice_km, lattice_km)
    inside = shapely.contains_xy(zone.shape, east_km, north_km)
    edge = shapely.get_coordinates(zone.shape.exterior.segmentize(CELL_KM)).T
    return zone.plane.to_degrees(*np.hstack([edge, [east_km[inside], north_km[inside]]]))
