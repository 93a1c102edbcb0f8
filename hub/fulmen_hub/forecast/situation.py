"""What a site knows at one moment, which is all that its forecasts are made from."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import shapely

from fulmen_core.area import Area
from fulmen_core.messages import Readings
from fulmen_core.rules.policy import Zone
from fulmen_hub.forecast.tiles import Tile
from fulmen_hub.messages.view import View
from fulmen_hub.settings.forecast import site_grid
from fulmen_hub.settings.hub import HubConfig
from fulmen_models.gridded.scene import Scene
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
        # Every tile must find the same lag, though the newest strike lies in only one.
        newest_s = min(self.strikes.time_s.max(initial=-np.inf), self.now_s)
        coverage = [replace(one, end_s=max(one.end_s, newest_s)) for one in self.coverage]
        return Situation(config, self.now_s, near, coverage, frames, tile=tile)

    @cached_property
    def _strike_cells(self) -> tuple[np.ndarray, np.ndarray]:
        return self.grid.cell_of(self.strikes.lat, self.strikes.lon)[:2]

    def scene(self) -> Scene:
        """The input of the gridded models."""
        grid = self.grid
        if not self.coverage:
            return Scene(grid, self.now_s, None, self.frames)
        inside = [
            shapely.contains_xy(feed.area.shape, *feed.area.plane.to_km(*grid.lat_lon))
            if feed.area
            else np.ones(grid.shape, bool)
            for feed in self.coverage
        ]
        # A model would take the minutes that a lagging feed has yet to report for the end of the
        # storm, so the strikes are moved later by the lag. One from the future counts as just now.
        time_s = self.strikes.time_s
        lag_s = max(0.0, self.now_s - time_s.max(initial=max(f.end_s for f in self.coverage)))
        strikes = replace(self.strikes, time_s=np.minimum(time_s + lag_s, self.now_s - 0.001))
        return Scene(grid, self.now_s, strikes, self.frames, np.any(inside, 0), lag_s)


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
        StrikeCoverage(*seen.covered[-1], feed.area)
        for feed in config.strike_feeds
        # The settings may have changed since the round began.
        if (seen := view.feeds.get(feed.name)) and seen.covered and not seen.problem
    ]
    strikes = view.strikes_in_service.since() if coverage else Strikes.merged([])
    return Situation(config, view.now.wall_s, strikes, coverage, mill_minutes=dict(mills.recent))
