"""A frozen picture of a site, which other threads read while the step moves on."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from fulmen_core.alerts import ZoneState
from fulmen_core.clock import Instant
from fulmen_core.geometry import Place
from fulmen_core.messages import HEALTH_REPEAT_S, Health, Readings
from fulmen_core.rules.mills import mill_source
from fulmen_core.strikes import Strike
from fulmen_hub.actions import Acknowledgement
from fulmen_hub.config import Station
from fulmen_hub.forecast.message import ZoneForecast
from fulmen_hub.ingest.answer import FromFeed
from fulmen_hub.inputs import Recorded
from fulmen_hub.locate.flashes import Flash
from fulmen_hub.site import Outputs, Site

STRIKE_MEMORY_S = 2 * 3600.0
MOST_STRIKES = 200_000
_SILENT_S = 6 * HEALTH_REPEAT_S


@dataclass(frozen=True, slots=True)
class StationView:
    """Times are the hub's wall time. `problems` is empty for a station that is well."""

    place: Place
    mill: bool
    covering: bool
    heard_s: float | None
    block: Readings | None
    block_s: float | None
    probability: float | None
    health: Health | None
    problems: Mapping[str, str]


@dataclass(frozen=True, slots=True)
class FeedView:
    covered: Sequence[tuple[float, float]]
    problem: str | None


@dataclass(frozen=True, slots=True)
class View:
    """`real` is true time. A view that is more than a few seconds old means a stalled hub."""

    now: Instant
    real: Instant
    zones: Mapping[str, ZoneState]
    stations: Mapping[str, StationView]
    feeds: Mapping[str, FeedView]
    faults: Mapping[str, str]
    strikes: Sequence[Strike]
    flashes: Sequence[Flash]
    """With `at_s` in wall time."""
    forecasts: Mapping[tuple[str, str], ZoneForecast]
    """By zone and forecaster."""
    acknowledged: Mapping[str, Acknowledgement]
    out_of_service_until_s: Mapping[str, float]
    set_aside: int
    restored: bool
    """The saved state has been taken in."""
    memory: str
    """It changes when the hub has forgotten something, and so what people were last told."""


class Viewer:
    """Keeps the recent past that a view shows. Only the step's thread calls it.

    The store's thread leaves in `recalled` the strikes from before a restart.
    """

    def __init__(self, site: Site) -> None:
        self._site = site
        # By time and position, since a feed may repeat itself.
        self._strikes: dict[tuple[float, float, float], Strike] = {}
        self._flashes: dict[float, Flash] = {}
        self._forecasts: dict[tuple[str, str], ZoneForecast] = {}
        self._pruned_s = -math.inf
        self.recalled: Sequence[Recorded] = ()

    def note(self, outputs: Outputs) -> None:
        for flash in outputs.flashes:
            self._flashes[flash.at_s] = replace(flash, at_s=outputs.now.wall_of(flash.at_s))
        recalled = self.recalled
        if recalled:
            self.recalled = ()
        for item in (*recalled, *outputs.recorded):
            if isinstance(item, FromFeed):
                self._strikes |= {
                    (s.time.timestamp(), s.lat, s.lon): s for s in item.report.strikes
                }
            elif isinstance(item, ZoneForecast):
                self._forecasts[item.zone, item.source] = item
        if outputs.now.mono_s - self._pruned_s >= 60:
            self._pruned_s, oldest_s = outputs.now.mono_s, outputs.now.wall_s - STRIKE_MEMORY_S
            kept = [entry for entry in self._strikes.items() if entry[0][0] >= oldest_s]
            self._strikes = dict(kept[-MOST_STRIKES:])
            self._flashes = {k: v for k, v in self._flashes.items() if v.at_s >= oldest_s}

    def view(self, now: Instant, real: Instant) -> View:
        site = self._site
        histories = site.rules.log.histories
        return View(
            now=now,
            real=real,
            zones={
                name: site.announcer.describe(name, state.drill, now, real)
                for name, state in site.announcer.states.items()
            },
            stations={
                station.name: self._station(station, now) for station in site.config.stations
            },
            feeds={
                name: FeedView(feed.covered, histories[name].problem(now.mono_s))
                for name, feed in site.intake.feeds.items()
            },
            faults=site.faults.current(now.mono_s),
            strikes=list(self._strikes.values()),
            flashes=list(self._flashes.values()),
            forecasts=dict(self._forecasts),
            acknowledged=dict(site.desk.acknowledged),
            out_of_service_until_s={
                name: now.wall_of(until_s)
                for name, until_s in site.desk.out_of_service_until_s.items()
                if until_s > now.mono_s
            },
            set_aside=site.set_aside,
            restored=site.restored,
            memory=site.memory,
        )

    def _station(self, station: Station, now: Instant) -> StationView:
        intake = self._site.intake
        ledger = intake.stations[station.name]
        health = ledger.health
        problems = (health.faults if health else {}) | ledger.problems(now.mono_s)
        if health and health.dropped:
            problems["dropped"] = f"has lost {health.dropped:,} messages to its outbox's bound"
        if station.mill:
            history = self._site.rules.log.histories[mill_source(station.name)]
            if problem := history.problem(now.mono_s):
                problems["coverage"] = problem
        elif now.mono_s - ledger.heard_s > _SILENT_S:
            problems["silent"] = "is silent: check its power and link"
        block_s, block = intake.latest.get(station.name, (None, None))
        judged_s, probability = intake.probabilities.get(station.name, (-math.inf, None))
        return StationView(
            place=station.place,
            mill=station.mill,
            covering=station.mill and "coverage" not in problems,
            heard_s=now.wall_of(ledger.heard_s) if math.isfinite(ledger.heard_s) else None,
            block=block,
            block_s=None if block_s is None else now.wall_of(block_s),
            probability=probability if now.mono_s - judged_s < 180 else None,
            health=health,
            problems=problems,
        )
