"""Forecasting with a site's files: frames and METARs are read before, and grids saved after."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from fulmen_core.clock import to_datetime
from fulmen_hub.forecast.pipeline import Outcome, forecast_batch, frame_kinds, logged
from fulmen_hub.forecast.situation import Situation
from fulmen_hub.settings.forecast import grid_problem, site_grid
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.store.expiry import expired_through_s
from fulmen_hub.store.frames import FrameFolder
from fulmen_models.gridded.forecast import Forecast, write_forecasts
from fulmen_models.readers.metar import read_metars
from fulmen_models.registry import methods


def forecast_with_files(name: str, situations: Sequence[Situation]) -> list[Outcome]:
    """Runs one forecaster for several sites. The grids go to disk, and are not returned."""
    outcomes: dict[int, Outcome] = {}
    ready: dict[int, Situation] = {}
    for index, situation in enumerate(situations):
        try:
            ready[index] = _with_files(name, situation)
        except Exception as error:
            outcomes[index] = Outcome.failed(name, logged(situation.config.site, name, error))
    for index, outcome in zip(ready, forecast_batch(name, list(ready.values())), strict=True):
        outcomes[index] = _saved(name, ready[index].config, outcome)
    return [outcomes[index] for index in range(len(situations))]


def save_grid(config: HubConfig, made: Forecast) -> Path:
    """Also removes the files that are older than `[forecast] keep`."""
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


def _with_files(name: str, situation: Situation) -> Situation:
    config, method = situation.config, methods().get(name)
    if method and method.source == "reports" and config.forecast.metar:
        return replace(situation, metars=read_metars(config.forecast.metar))
    if not frame_kinds(name) or grid_problem(config.zones):
        return situation
    folder = FrameFolder(config.state_dir / "frames", site_grid(config.zones))
    return replace(
        situation, frames={k: folder.fresh(k, situation.now_s) for k in frame_kinds(name)}
    )


def _saved(name: str, config: HubConfig, outcome: Outcome) -> Outcome:
    """A full disk raises a fault, and the zones still get their forecasts."""
    problems = outcome.problems
    try:
        for grid in outcome.grids:
            save_grid(config, grid)
    except Exception as error:
        cause = logged(config.site, name, error)
        problems = {name: f"a forecast grid could not be saved: {cause}", **problems}
    return Outcome(outcome.forecasts, (), problems)


def _time_of(grid: Path) -> float | None:
    try:
        return datetime.fromisoformat(grid.name.partition("-")[0]).timestamp()
    except ValueError:
        return None
