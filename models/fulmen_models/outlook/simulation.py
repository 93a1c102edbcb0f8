"""Simulated WRF runs and weather stations, to train and score the outlook networks on."""

import numpy as np

from fulmen_models.gridded.scene import Scene
from fulmen_models.gridded.schedule import HOUR_S
from fulmen_models.outlook.features import MID_HOURS_S, PAST_HOURS
from fulmen_models.simulator.scenes import GRID, frame_at, scene_of, storm_system, truth_and_run
from fulmen_models.simulator.stations import station_reports
from fulmen_models.simulator.wrf import wrf_fields

STATIONS = 30


def outlook_scene(rng: np.random.Generator) -> Scene:
    """Systems that each breed cells for some hours, with an hourly run and hourly stations."""
    starts_s = HOUR_S * rng.uniform(-5, 4, 4)
    systems = [storm_system(rng, start_s, 6 * HOUR_S, 16, 10.0) for start_s in starts_s]
    cells, forecast = truth_and_run(systems, rng)
    wrf = [frame_at(time_s, wrf_fields(forecast, GRID, time_s)) for time_s in MID_HOURS_S]
    row, column = rng.integers(GRID.shape, size=(STATIONS, 2)).T
    weather = []
    for time_s in -HOUR_S * np.arange(PAST_HOURS + 1):
        reports = station_reports(cells, GRID.east_km[column], GRID.north_km[row], time_s, rng)
        maps = np.full((len(reports), *GRID.shape), np.nan, np.float32)
        maps[:, row, column] = list(reports.values())
        weather.append(frame_at(time_s, dict(zip(reports, maps, strict=True))))
    return scene_of(cells, rng, wrf=wrf, weather=weather)
