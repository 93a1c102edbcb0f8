"""The parts of a simulated scene: storm systems, and a WRF run that gets them partly wrong."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fulmen_core.geometry import Place
from fulmen_models.gridded.dots import CELL_KM
from fulmen_models.gridded.scene import Scene
from fulmen_models.readers.frames import Image, SiteFrame
from fulmen_models.readers.grid import Grid
from fulmen_models.simulator.cells import Cell
from fulmen_models.simulator.scenarios import random_weather
from fulmen_models.simulator.weather import Weather
from fulmen_models.simulator.wrf import misplaced

ORIGIN = Place(28.5, -80.6)
GRID = Grid.around(ORIGIN, 64, CELL_KM)
# The shares of storm systems that a run misses, and of its own that never come.
MISSED, SPURIOUS = 0.25, 0.25


def storm_system(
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


def truth_and_run(
    systems: Sequence[list[Cell]], rng: np.random.Generator
) -> tuple[list[Cell], list[Cell]]:
    truth, run = [], []
    for cells in systems:
        truth += cells if rng.random() > SPURIOUS else []
        run += misplaced(cells, rng) if rng.random() > MISSED else []
    return truth, run


def frame_at(time_s: float, fields: dict[str, Image]) -> SiteFrame:
    return SiteFrame(time_s, min(time_s, 0.0), fields)


def scene_of(cells: Sequence[Cell], rng: np.random.Generator, **frames: list[SiteFrame]) -> Scene:
    weather = Weather(GRID.plane, tuple(cells), int(rng.integers(2**31)))
    return Scene(GRID, 0.0, weather.strikes, frames)
