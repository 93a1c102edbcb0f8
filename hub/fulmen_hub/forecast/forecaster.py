"""From sites' scenes to their zones' forecasts: a plain function of its inputs and their time."""

import functools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path

import numpy as np
import shapely

from fulmen_core.area import Area
from fulmen_core.clock import to_datetime
from fulmen_hub.forecast.devices import load_model
from fulmen_hub.messages.forecast import ZoneForecast
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.store.expiry import expired_through_s
from fulmen_models.gridded.dots import CELL_KM, RADIUS_KM
from fulmen_models.gridded.forecast import Forecast, write_forecasts
from fulmen_models.gridded.scene import Scene
from fulmen_models.nowcast.prediction import Nowcaster
from fulmen_models.outlook.prediction import outlook
from fulmen_models.registry import nowcast_networks, outlook_networks
from fulmen_models.store import ModelStore

WATCH_MINUTES = 30


def forecast(sites: Sequence[tuple[HubConfig, Scene]]) -> list[list[Forecast]]:
    """Each site's nowcast and outlook, or whichever of them it has the inputs for.

    Sites with the same models, device and shape of grid run as one batch.
    """
    made: list[list[Forecast]] = [[] for _ in sites]
    batches = defaultdict(list)
    for index, (config, scene) in enumerate(sites):
        store = ModelStore(config.state_dir / "models")
        installed = tuple(
            (task, path)
            for task in (*nowcast_networks(), *outlook_networks())
            if (path := store.current(task))
        )
        batches[installed, config.forecast.device, scene.grid.shape].append(index)
    for (installed, device, _), batch in batches.items():
        own = dict(installed)
        load, scenes = functools.partial(load_model, device=device), [sites[i][1] for i in batch]
        for index, scene, nowcast in zip(batch, scenes, Nowcaster(own, load)(scenes), strict=True):
            made[index] = [one for one in (nowcast, outlook(scene, own, load)) if one.inputs]
    return made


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


def save_grid(config: HubConfig, made: Forecast) -> Path:
    """Also removes the files that are past keeping."""
    folder = config.state_dir / "forecasts"
    folder.mkdir(parents=True, exist_ok=True)
    saved = {path: time_s for path in folder.glob("*Z-*.nc") if (time_s := _time_of(path))}
    expired_s = expired_through_s(saved.values(), made.time_s, config.forecast.keep_s)
    for path, time_s in saved.items():
        if time_s <= expired_s:
            path.unlink()
    newest = folder / f"{to_datetime(made.time_s):%Y%m%dT%H%M%SZ}-{made.kind}.nc"
    write_forecasts(newest, [made])
    return newest


def _time_of(grid: Path) -> float | None:
    try:
        return datetime.fromisoformat(grid.name.partition("-")[0]).timestamp()
    except ValueError:
        return None


def _points_of(zone: Area) -> tuple[np.ndarray, np.ndarray]:
    """Around its edge, and a cell apart within it."""
    lattice_km = np.arange(-zone.extent_km, zone.extent_km, CELL_KM)
    east_km, north_km = np.meshgrid(lattice_km, lattice_km)
    inside = shapely.contains_xy(zone.shape, east_km, north_km)
    edge = shapely.get_coordinates(zone.shape.exterior.segmentize(CELL_KM)).T
    return zone.plane.to_degrees(*np.hstack([edge, [east_km[inside], north_km[inside]]]))
