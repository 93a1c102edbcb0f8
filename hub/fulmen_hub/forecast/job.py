"""What one site hands to the forecast process, and what that process does with it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import get_args

import numpy as np
import shapely

from fulmen_core.area import Area
from fulmen_hub.forecast.forecaster import forecast, save_grid, zone_forecasts
from fulmen_hub.messages.forecast import ZoneForecast
from fulmen_hub.messages.view import View
from fulmen_hub.settings.forecast import site_grid
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.store.frames import FrameFolder
from fulmen_models.gridded.scene import Scene
from fulmen_models.readers.frames import FrameKind
from fulmen_models.readers.records import Strikes


def strikes_of(view: View) -> Strikes:
    return Strikes.of(view.strikes)


@dataclass(frozen=True)
class ForecastJob:
    """`watching` has the area of each strike feed that is up to date; None is everywhere."""

    config: HubConfig
    now_s: float
    strikes: Strikes | None = None
    watching: Sequence[Area | None] = ()

    @classmethod
    def of(cls, config: HubConfig, view: View) -> "ForecastJob":
        now_s = view.now.wall_s
        feeds = [feed for feed in config.strike_feeds if not view.feeds[feed.name].problem]
        through_s = [end_s for feed in feeds for _, end_s in view.feeds[feed.name].covered]
        if not through_s:
            return cls(config, now_s)
        strikes = strikes_of(view)
        # The minutes that a lagging feed has yet to report would pass for a storm's end, so its
        # strikes are moved up to now. One stamped in the future counts as just now.
        lag_s = max(0.0, now_s - strikes.time_s.max(initial=max(through_s)))
        strikes = replace(strikes, time_s=np.minimum(strikes.time_s + lag_s, now_s - 0.001))
        return cls(config, now_s, strikes, [feed.area for feed in feeds])

    def scene(self) -> Scene:
        grid = site_grid(self.config.zones)
        folder = FrameFolder(self.config.state_dir / "frames", grid)
        frames = {kind: folder.fresh(kind, self.now_s) for kind in get_args(FrameKind)}
        inside = [
            shapely.contains_xy(area.shape, *area.plane.to_km(*grid.lat_lon))
            if area
            else np.ones(grid.shape, bool)
            for area in self.watching
        ]
        return Scene(grid, self.now_s, self.strikes, frames, np.any(inside, axis=0))


@dataclass(frozen=True)
class Outcome:
    forecasts: Sequence[ZoneForecast] = ()
    problem: str | None = None


def run_jobs(jobs: Sequence[ForecastJob]) -> list[Outcome]:
    """One site's failure, or a full disk, stops no other forecast."""
    try:
        made = forecast([(job.config, job.scene()) for job in jobs])
    except Exception as error:
        if len(jobs) > 1:
            return [outcome for job in jobs for outcome in run_jobs([job])]
        return [Outcome(problem=f"no forecast could be made: {error}")]
    outcomes = []
    for job, grids in zip(jobs, made, strict=True):
        outcome = Outcome([one for grid in grids for one in zone_forecasts(job.config, grid)])
        if not outcome.forecasts:
            outcome = Outcome(problem="no forecast, as no feed has fresh data for the zones")
        try:
            for grid in grids:
                save_grid(job.config, grid)
        except OSError as error:
            outcome = replace(outcome, problem=f"a forecast grid could not be saved: {error}")
        outcomes.append(outcome)
    return outcomes
