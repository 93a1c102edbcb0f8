"""Building the `View` of a site that other threads read."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from fulmen_core.alerts import ZoneState
from fulmen_core.clock import Instant
from fulmen_hub.decide.checkpoint import saved_zones
from fulmen_hub.decide.site import Site
from fulmen_hub.decide.station_view import StationViews
from fulmen_hub.messages.checkpoint import SavedZones
from fulmen_hub.messages.day_ahead import DayAhead
from fulmen_hub.messages.forecast import ZoneForecast
from fulmen_hub.messages.located import FieldMap, Flash
from fulmen_hub.messages.notice import Notice
from fulmen_hub.messages.recent_strikes import RecentStrikes
from fulmen_hub.messages.step import StepResult
from fulmen_hub.messages.strikes import CheckedReport
from fulmen_hub.messages.view import STRIKE_MEMORY_S, FeedView, Past, View, ViewUpdate
from fulmen_models.readers.records import Strikes

_FEW = 100
# Sources whose coverage is copied in a second. Only the preview of a change reads the copy.
_COPIED_PER_S = 1500


class ViewBuilder:
    """Keeps the recent past that a view shows. Only the step's thread calls it."""

    def __init__(self, site: Site) -> None:
        self._site, self._stations = site, StationViews(site)
        self._strikes, self._arrivals = RecentStrikes(), list[tuple[str, Strikes]]()
        self._stored_wall_s: float | None = None
        self._flashes: dict[float, Flash] = {}
        self._forecasts: dict[tuple[str, str], ZoneForecast] = {}
        self._field_map: FieldMap | None = None
        self._cap_notices: Sequence[Notice] = ()
        self._days_ahead: Sequence[DayAhead] = ()
        self._zone_ids: Mapping[str, str] = site.zone_ids
        self._pruned_s = self._copied_s = -math.inf
        self._saved: SavedZones | None = None
        self._past: Past | None = None

    @property
    def is_large(self) -> bool:
        """A large site's view has the published states and the last checkpoint, not new ones.

        Its levels are as prompt, but the figures in a reason may be a few seconds old.
        """
        return max(len(self._site.config.zones), len(self._site.config.stations)) > _FEW

    def note_saved(self, saved: SavedZones | None) -> None:
        self._saved = saved

    def note(self, outputs: StepResult) -> None:
        for flash in outputs.flashes:
            self._flashes[flash.at_s] = replace(flash, at_s=outputs.now.wall_of(flash.at_s))
        for item in outputs.recorded:
            if isinstance(item, CheckedReport) and len(item.strikes):
                self._arrivals.append((item.feed, item.strikes))
            elif isinstance(item, ZoneForecast):
                self._forecasts[item.zone, item.source] = item
        if outputs.settings:
            self._follow_settings()
        if outputs.now.mono_s - self._pruned_s >= 60:
            self._pruned_s, oldest_s = outputs.now.mono_s, outputs.now.wall_s - STRIKE_MEMORY_S
            self._strikes = self._strikes.kept(oldest_s)
            self._flashes = {k: v for k, v in self._flashes.items() if v.at_s >= oldest_s}

    def _follow_settings(self) -> None:
        site, ids = self._site, self._zone_ids
        names, self._zone_ids = {key: name for name, key in site.zone_ids.items()}, site.zone_ids
        self._forecasts = {
            (name, source): forecast.model_copy(update={"zone": name})
            for (old, source), forecast in self._forecasts.items()
            if (name := names.get(ids.get(old, "")))
        }
        self._days_ahead = [
            day.model_copy(update={"zone": name})
            for day in self._days_ahead
            if site.config.feeds and (name := names.get(ids.get(day.zone, "")))
        ]

    def show(self, update: ViewUpdate) -> None:
        self._field_map = update.field_map or self._field_map
        self._cap_notices = self._cap_notices if update.cap_notices is None else update.cap_notices
        self._days_ahead = update.days_ahead or self._days_ahead
        if (stored := update.stored_strikes) is not None:
            strikes = self._strikes.followed_by(stored)
            self._strikes = replace(strikes, whole_since_s=stored.whole_since_s)

    def view(self, now: Instant, real: Instant, received: int = 0, unstored: int = 0) -> View:
        site = self._site
        histories = site.rules.log.histories
        strikes = self._recent_strikes(now)
        taken_out = {k for k in strikes.feeds if not site.overrides.in_service(k, now.mono_s)}
        return View(
            now=now,
            real=real,
            config=site.config,
            zone_ids=site.zone_ids,
            former_names=site.old_topics.former_names,
            past=self._recent_past(now),
            zones=self._zones(now, real),
            stations=self._stations.at(now),
            feeds={
                name: FeedView(feed.covered, histories[name].problem(now.mono_s))
                for name, feed in site.intake.feeds.items()
            },
            faults=site.faults.current(now.mono_s),
            strikes=strikes,
            strikes_in_service=strikes.without(taken_out),
            flashes=list(self._flashes.values()),
            forecasts=dict(self._forecasts),
            dangers=site.dangers.of(site.zone_ids.values()),
            acknowledged=dict(site.overrides.acknowledged),
            out_of_service_until_s={
                name: now.wall_of(until_s)
                for name, until_s in site.overrides.out_of_service_until_s.items()
                if until_s > now.mono_s
            },
            taken_out=dict(site.overrides.taken_out),
            set_aside=site.set_aside,
            restored=site.restored,
            state_loss_id=site.state_loss_id,
            received=received,
            unstored=unstored,
            field_map=self._field_map if any(one.mill for one in site.config.stations) else None,
            cap_notices=self._cap_notices,
            days_ahead=self._days_ahead,
        )

    def _recent_past(self, now: Instant) -> Past:
        site, saved = self._site, self._saved if self.is_large else None
        if self._past is None or self._past.saved is not saved:
            log = site.rules.log
            if self._past and now.mono_s - self._copied_s < len(log.histories) // _COPIED_PER_S:
                coverage = self._past.coverage
            else:
                coverage, self._copied_s = log.copy(), now.mono_s
            self._past = Past(
                saved or saved_zones(site, now.mono_s),
                coverage,
                site.evidence.since_s,
                site.evidence.to_recall,
            )
        return self._past

    def _zones(self, now: Instant, real: Instant) -> dict[str, ZoneState]:
        announcer = self._site.announcer
        if self.is_large:
            return dict(announcer.states)
        return {
            k: announcer.describe(k, one.drill, now, real) for k, one in announcer.states.items()
        }

    def _recent_strikes(self, now: Instant) -> RecentStrikes:
        if self._arrivals:
            arrived, self._arrivals = RecentStrikes.of(self._arrivals, now.wall_s), []
            self._strikes = self._strikes.followed_by(arrived)
        if (stored_s := self._site.stored_wall_s) and stored_s != self._stored_wall_s:
            self._stored_wall_s = stored_s
            self._strikes = replace(self._strikes, whole_since_s=stored_s)
        return self._strikes
