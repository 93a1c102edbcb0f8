"""Whole simulated scenes, with the lightning that follows them, to train and score networks on."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fulmen_core.geometry import Place
from fulmen_models.echo import features as echo
from fulmen_models.gridded.scene import Scene
from fulmen_models.nowcast.features import CELL_KM
from fulmen_models.outlook import features as outlook
from fulmen_models.readers.frames import Image, SiteFrame
from fulmen_models.readers.grid import Grid
from fulmen_models.simulator.cells import Cell
from fulmen_models.simulator.radar import reflectivity_dbz
from fulmen_models.simulator.scenarios import random_weather
from fulmen_models.simulator.stations import station_reports
from fulmen_models.simulator.weather import Weather
from fulmen_models.simulator.wrf import misplaced, wrf_fields

ORIGIN = Place(28.5, -80.6)
GRID = Grid.around(ORIGIN, 64, CELL_KM)
HOUR_S = outlook.HOUR_S
# The shares of storm systems that a run misses, and of its own that never come.
MISSED, SPURIOUS = 0.25, 0.25
STATIONS = 30


def nowcast_scene(rng: np.random.Generator) -> Scene:
    """Scattered cells around time 0. The radar is a few minutes late and a few dB out."""
    systems = [_system(rng, -HOUR_S, 3 * HOUR_S, 3, 35.0) for _ in range(3)]
    cells, forecast = _truth_and_run(systems, rng)
    late_s, bias_db = rng.uniform(0, 600), rng.normal(0, 2.5)
    radar = [
        _frame(time_s, {"dbz": reflectivity_dbz(cells, GRID, time_s, rng) + bias_db})
        for time_s in -late_s - echo.STEP_S * np.arange(echo.PAST)
    ]
    every_s = rng.choice([900.0, 1800.0, HOUR_S])
    valid_s = np.arange(-rng.uniform(0, every_s), HOUR_S + every_s, every_s)
    wrf = [_frame(time_s, wrf_fields(forecast, GRID, time_s)) for time_s in valid_s]
    return _scene(cells, rng, radar=radar, wrf=wrf)


def outlook_scene(rng: np.random.Generator) -> Scene:
    """Systems that each breed cells for some hours, with an hourly run and hourly stations."""
    starts_s = HOUR_S * rng.uniform(-5, 4, 4)
    systems = [_system(rng, start_s, 6 * HOUR_S, 16, 10.0) for start_s in starts_s]
    cells, forecast = _truth_and_run(systems, rng)
    wrf = [_frame(time_s, wrf_fields(forecast, GRID, time_s)) for time_s in outlook.MID_HOURS_S]
    row, column = rng.integers(GRID.shape, size=(STATIONS, 2)).T
    weather = []
    for time_s in -HOUR_S * np.arange(outlook.PAST_HOURS + 1):
        reports = station_reports(cells, GRID.east_km[column], GRID.north_km[row], time_s, rng)
        maps = np.full((len(reports), *GRID.shape), np.nan, np.float32)
        maps[:, row, column] = list(reports.values())
        weather.append(_frame(time_s, dict(zip(reports, maps, strict=True))))
    return _scene(cells, rng, wrf=wrf, weather=weather)


def _system(
    rng: np.random.Generator, start_s: float, duration_s: float, most: int, reach_km: float
) -> list[Cell]:
    storms, showers = rng.integers(most // 3, most + 1, 2).tolist()
    seed, (east_km, north_km) = int(rng.integers(2**31)), rng.uniform(-1, 1, 2) * (60 - reach_km)
    weather = random_weather(
        ORIGIN, start_s, duration_s, seed=seed, storms=storms, showers=showers, reach_km=reach_km
    )
    return [
        replace(cell, east_km=cell.east_km + east_km, north_km=cell.north_km + north_km)
        for cell in weather.cells
    ]


def _truth_and_run(
    systems: Sequence[list[Cell]], rng: np.random.Generator
) -> tuple[list[Cell], list[Cell]]:
    truth, run = [], []
    for cells in systems:
        truth += cells if rng.random() > SPURIOUS else []
        run += misplaced(cells, rng) if rng.random() > MISSED else []
    return truth, run


def _frame(time_s: float, fields: dict[str, Image]) -> SiteFrame:
    return SiteFrame(time_s, min(time_s, 0.0), fields)


def _scene(cells: Sequence[Cell], rng: np.random.Generator, **frames: list[SiteFrame]) -> Scene:
    weather = Weather(GRID.plane, tuple(cells), int(rng.integers(2**31)))
    return Scene(GRID, 0.0, weather.strikes, frames)
