"""Reading each zone's forecast off a grid."""

from collections.abc import Iterator

import numpy as np
import shapely

from fulmen_core.area import Area
from fulmen_core.clock import to_datetime
from fulmen_hub.messages.forecast import ZoneForecast
from fulmen_hub.settings.hub import HubConfig
from fulmen_models.gridded.dots import CELL_KM, RADIUS_KM
from fulmen_models.gridded.forecast import Forecast

WATCH_MINUTES = 30


def zone_forecasts(config: HubConfig, made: Forecast) -> Iterator[ZoneForecast]:
    """A zone takes the highest value anywhere in it. One that no input sees gets no forecast."""
    for zone in config.zones:
        highest = np.fmax.reduce(made.at(*_points_of(zone)), axis=1)
        by_minutes = {
            round(horizon_s / 60): round(float(value), 4)
            for horizon_s, value in zip(made.horizons_s, highest, strict=True)
            if np.isfinite(value)
        }
        chance = by_minutes.get(WATCH_MINUTES, 0.0)
        reason = (
            f"{chance:.0%} chance of lightning within {RADIUS_KM:g} km in {WATCH_MINUTES} min,"
            f" going by {' and '.join(made.inputs)}"
        )
        if by_minutes:
            yield ZoneForecast(
                site=config.site,
                zone=zone.name,
                issued_at=to_datetime(made.time_s),
                source="nowcast" if made.kind == "nowcast" else "outlook",
                model=" ".join(made.models),
                inputs=list(made.inputs),
                probability={} if made.kind == "lpi" else by_minutes,
                lpi_j_per_kg=by_minutes if made.kind == "lpi" else {},
                watch=reason if chance >= config.forecast.watch_probability else None,
                value=chance,
            )


def _points_of(zone: Area) -> tuple[np.ndarray, np.ndarray]:
    """Points a cell apart, along the zone's edge and inside it."""
    lattice_km = np.arange(-zone.extent_km, zone.extent_km, CELL_KM)
    east_km, north_km = np.meshgrid(lattice_km, lattice_km)
    inside = shapely.contains_xy(zone.shape, east_km, north_km)
    edge = shapely.get_coordinates(zone.shape.exterior.segmentize(CELL_KM)).T
    return zone.plane.to_degrees(*np.hstack([edge, [east_km[inside], north_km[inside]]]))
