"""What a site knows at one moment, which is all that its forecasts are made from."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import shapely
from numpy.typing import NDArray

from fulmen_core.area import Area
from fulmen_core.geometry import Floats
from fulmen_core.messages import Readings
from fulmen_core.rules.policy import Zone
from fulmen_hub.forecast.grids import GridModels
from fulmen_hub.forecast.tiles import Tile
from fulmen_hub.messages.view import View
from fulmen_hub.settings.forecast import site_grid
from fulmen_hub.settings.hub import HubConfig
from fulmen_models.gridded.scene import Scene, is_wide
from fulmen_models.readers.frames import SiteFrame
from fulmen_models.readers.grid import Grid
from fulmen_models.readers.records import Strikes
from fulmen_models.readers.series import Series
from fulmen_models.signals.means import Means
from fulmen_models.survey.features.mills import MINUTES

# At the edge of the site's grid, strikes that lie just outside still count.
_STRIKE_MARGIN_CELLS = 16


@dataclass(frozen=True)
class StrikeCoverage:
    """One strike feed's latest unbroken span. An `area` of None is everywhere."""

    start_s: float
    end_s: float
    area: Area | None = None

    def spans(self, lat: Floats, lon: Floats) -> NDArray[np.bool_]:
        if not self.area:
            return np.ones(lat.shape, bool)
        return np.asarray(shapely.contains_xy(self.area.shape, *self.area.plane.to_km(lat, lon)))


@dataclass(frozen=True)
class Situation:
    """`coverage` has an entry for each feed that is up to date. Without one, `strikes` are unused.

    `frames` are by kind, and on the site's grid. `mill_minutes` has each mill's latest one-minute
    means as (time, V/m). `metars` is the table that `[forecast] metar` names. With a `tile`, all of
    it is cut to that tile.
    """

    config: HubConfig
    now_s: float
    strikes: Strikes = field(default_factory=lambda: Strikes.merged([]))
    coverage: Sequence[StrikeCoverage] = ()
    frames: Mapping[str, Sequence[SiteFrame]] = field(default_factory=dict)
    mill_minutes: Mapping[str, Sequence[tuple[float, float]]] = field(default_factory=dict)
    metars: Series | None = None
    tile: Tile | None = None
    newest_strike_s: float = -math.inf
    """In any tile, so that all of them find the same lag."""
    levels_only: bool = False
    """For scoring: the nowcast is made only at the zones, and no reason says where the storm is."""
    models: GridModels | None = None
    """For a replay, which keeps its models. Otherwise the nowcast looks up those installed now."""

    @property
    def grid(self) -> Grid:
        return self.tile.grid if self.tile else site_grid(self.config.zones)

    def in_tile(self, tile: Tile | None, *, strikes: bool = True) -> "Situation":
        """Only what the tile needs, which is little to send to the forecast's process."""
        if tile is None:
            return self
        site = self.config
        config = HubConfig.model_construct(
            **{name: getattr(site, name) for name in ("site", "data_dir", "feeds", "forecast")},
            zones=[_bare(site.zones[index]) for index in tile.zones],
        )
        frames = {
            kind: [frame.part(tile.window) for frame in series]
            for kind, series in self.frames.items()
        }
        if not strikes:
            return Situation(config, self.now_s, frames=frames, tile=tile)
        inside = tile.window.holds(*self._strike_cells, _STRIKE_MARGIN_CELLS)
        near = self.strikes[np.flatnonzero(inside)]
        newest_s = self.strikes.time_s.max(initial=-math.inf)
        return Situation(
            config,
            self.now_s,
            near,
            self.coverage,
            frames,
            tile=tile,
            newest_strike_s=newest_s,
            levels_only=self.levels_only,
            models=self.models,
        )

    @cached_property
    def _strike_cells(self) -> tuple[np.ndarray, np.ndarray]:
        return self.grid.cell_of(self.strikes.lat, self.strikes.lon)[:2]

    def scene(self) -> Scene:
        """The input of the gridded models."""
        grid = self.grid
        if not self.coverage:
            return Scene(grid, self.now_s, None, self.frames)
        watched = np.ones(grid.shape, bool)
        if all(feed.area for feed in self.coverage):
            lat_lon = grid.lat_lon
            watched = np.asarray(np.any([feed.spans(*lat_lon) for feed in self.coverage], axis=0))
        # A model would take the minutes that a lagging feed has yet to report for the end of the
        # storm, so the strikes are moved later by the lag. One from the future counts as just now.
        strikes, end_s = self.strikes, max(feed.end_s for feed in self.coverage)
        lag_s = max(0.0, self.now_s - strikes.time_s.max(initial=max(end_s, self.newest_strike_s)))
        if len(self.coverage) > 1 and (self.tile or is_wide(grid)):
            strikes = self._level_with(end_s)
        strikes = replace(strikes, time_s=np.minimum(strikes.time_s + lag_s, self.now_s - 0.001))
        return Scene(grid, self.now_s, strikes, self.frames, watched, lag_s)

    def _level_with(self, end_s: float) -> Strikes:
        """The strikes, moved later wherever only feeds that end before `end_s` see."""
        lat, lon = self.strikes.lat, self.strikes.lon
        behind_s = np.fmin.reduce(
            [np.where(feed.spans(lat, lon), end_s - feed.end_s, np.nan) for feed in self.coverage]
        )
        time_s = self.strikes.time_s + np.nan_to_num(behind_s)
        return replace(self.strikes, time_s=time_s)[np.argsort(time_s, kind="stable")]


def _bare(zone: Zone) -> Zone:
    """Without the shapes that it has worked out, which take long to pickle."""
    return Zone.model_construct(**{name: getattr(zone, name) for name in Zone.model_fields})


class MillMinutes:
    """Averages each mill's readings by the minute, and keeps the latest minutes in `recent`."""

    def __init__(self) -> None:
        self._means: defaultdict[str, Means] = defaultdict(lambda: Means(60.0))
        self.recent: dict[str, tuple[tuple[float, float], ...]] = {}

    def add(self, messages: Iterable[object], now_s: float) -> None:
        for block in messages:
            if isinstance(block, Readings) and (mean := block.mean_v_per_m) is not None:
                reading = (now_s - block.age_s, block.span_s, mean)
                if not block.problem and (done := self._means[block.station].add([reading])):
                    minutes = (*self.recent.get(block.station, ()), *done)
                    self.recent[block.station] = minutes[-MINUTES:]


def situation_of(config: HubConfig, view: View, mills: MillMinutes) -> Situation:
    """What a live hub has in memory. Its frames and METARs are on disk."""
    coverage = [
        # After a restart, the older strikes may not have been read back yet.
        StrikeCoverage(max(start_s, min(end_s, view.strikes.whole_since_s)), end_s, feed.area)
        for feed in config.strike_feeds
        # The settings may have changed since the round began.
        if (seen := view.feeds.get(feed.name)) and not seen.problem
        for start_s, end_s in seen.covered[-1:]
    ]
    strikes = view.strikes_in_service.since() if coverage else Strikes.merged([])
    return Situation(config, view.now.wall_s, strikes, coverage, mill_minutes=dict(mills.recent))
