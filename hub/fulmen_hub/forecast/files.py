"""Forecasting with a site's files: frames and METARs are read before, and grids saved after."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np

from fulmen_core.clock import to_datetime
from fulmen_hub.forecast.jobs import NOWCAST, Job, Outcome
from fulmen_hub.forecast.pipeline import forecast_batch, frame_kinds, logged
from fulmen_hub.forecast.situation import Situation
from fulmen_hub.settings.forecast import grid_problem
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.store.expiry import expired_through_s
from fulmen_hub.store.frames import FrameFolder
from fulmen_models.gridded.forecast import Forecast, write_forecasts
from fulmen_models.gridded.next_hour import HORIZONS_S
from fulmen_models.readers.metar import read_metars
from fulmen_models.registry import methods

_MAP_HORIZON_S = 1800.0


def forecast_with_files(name: str, situations: Sequence[Situation]) -> list[Outcome]:
    """Runs one forecaster for several sites. A site's grids go to disk, and are not returned.

    A tile returns what `save_tiles` needs of its grid.
    """
    outcomes: dict[int, Outcome] = {}
    ready: dict[int, Situation] = {}
    for index, situation in enumerate(situations):
        try:
            ready[index] = _with_files(name, situation)
        except Exception as error:
            outcomes[index] = Outcome.failed(name, logged(situation.config.site, name, error))
    for index, outcome in zip(ready, forecast_batch(name, list(ready.values())), strict=True):
        config, tile = ready[index].config, ready[index].tile
        outcomes[index] = _for_the_map(outcome) if tile else _saved(name, config, outcome)
    return [outcomes[index] for index in range(len(situations))]


def save_grid(config: HubConfig, made: Forecast, *, compact: bool = False) -> Path:
    """Also removes the files that are older than `[forecast] keep`."""
    folder = config.state_dir / "forecasts"
    folder.mkdir(parents=True, exist_ok=True)
    saved = {path: time_s for path in folder.glob("*Z-*.nc") if (time_s := _time_of(path))}
    expired_s = expired_through_s(saved.values(), made.time_s, config.forecast.keep_s)
    for path, time_s in saved.items():
        if time_s <= expired_s:
            path.unlink()
    newest = folder / f"{to_datetime(made.time_s):%Y%m%dT%H%M%SZ}-{made.kind}.nc"
    write_forecasts(newest, [made], compact=compact)
    return newest


def save_tiles(config: HubConfig, outcomes: Mapping[Job, Outcome]) -> Outcome:
    """Saves the tiles' nowcasts as one grid, and returns any problem with that."""
    parts = [(job.tile, grid) for job, one in outcomes.items() for grid in one.grids if job.tile]
    if not parts:
        return Outcome()
    whole = parts[0][0].whole
    values = np.full((1, *whole.shape), np.nan, np.float32)
    for tile, grid in parts:
        cells = values[(slice(None), *tile.window.cells)]
        rows, columns = np.ogrid[tile.window.cells]
        np.copyto(cells, grid.values, where=tile.square.holds(rows, columns) | np.isnan(cells))
    newest = max((grid for _, grid in parts), key=lambda grid: grid.time_s)
    models = tuple(dict.fromkeys(model for _, grid in parts for model in grid.models))
    made = replace(newest, grid=whole, values=values, models=models)
    return _saved(NOWCAST, config, Outcome(grids=[made]), compact=True)


def _with_files(name: str, situation: Situation) -> Situation:
    config, method, tile = situation.config, methods().get(name), situation.tile
    if method and method.source == "reports" and config.forecast.metar:
        return replace(situation, metars=read_metars(config.forecast.metar))
    if not frame_kinds(name) or (not tile and grid_problem(config.zones)):
        return situation
    grid, window = (tile.whole, tile.window) if tile else (situation.grid, None)
    folder = FrameFolder(config.state_dir / "frames", grid, window)
    return replace(
        situation, frames={k: folder.fresh(k, situation.now_s) for k in frame_kinds(name)}
    )


def _for_the_map(outcome: Outcome) -> Outcome:
    """All the horizons of a continent would fill tens of gigabytes in a day."""
    at = HORIZONS_S.index(_MAP_HORIZON_S)
    grids = [
        replace(one, horizons_s=[_MAP_HORIZON_S], values=one.values[[at]], without_carrying=None)
        for one in outcome.grids
        if one.kind == "nowcast"
    ]
    return replace(outcome, grids=grids)


def _saved(name: str, config: HubConfig, outcome: Outcome, *, compact: bool = False) -> Outcome:
    """A full disk raises a fault, and the zones still get their forecasts."""
    problems = outcome.problems
    try:
        for grid in outcome.grids:
            save_grid(config, grid, compact=compact)
    except Exception as error:
        cause = logged(config.site, name, error)
        problems = {name: f"a forecast grid could not be saved: {cause}", **problems}
    return Outcome(outcome.forecasts, (), problems)


def _time_of(grid: Path) -> float | None:
    try:
        return datetime.fromisoformat(grid.name.partition("-")[0]).timestamp()
    except ValueError:
        return None
