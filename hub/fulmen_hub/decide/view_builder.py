"""Building the `View` of a site that other threads read."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from fulmen_core.clock import Instant
from fulmen_core.strikes import Strike
from fulmen_hub.decide.checkpoint import saved_zones
from fulmen_hub.decide.site import Site
from fulmen_hub.decide.station_view import station_view
from fulmen_hub.messages.day_ahead import DayAhead
from fulmen_hub.messages.forecast import ZoneForecast
from fulmen_hub.messages.inputs import Recorded
from fulmen_hub.messages.located import FieldMap, Flash
from fulmen_hub.messages.notice import Notice
from fulmen_hub.messages.step import StepResult
from fulmen_hub.messages.strikes import CheckedReport
from fulmen_hub.messages.view import STRIKE_MEMORY_S, FeedView, Past, View, ViewUpdate

MOST_STRIKES = 200_000


class ViewBuilder:
    """Keeps the recent past that a view shows. Only the step's thread calls it.

    After a restart, the store's thread puts the stored strikes in `recalled`.
    """

    def __init__(self, site: Site) -> None:
        self._site = site
        # Keyed by time and position, since a feed may repeat a strike.
        self._strikes: dict[tuple[float, float, float], Strike] = {}
        self._keys_by_feed = defaultdict[str, set[tuple[float, float, float]]](set)
        self._flashes: dict[float, Flash] = {}
        self._forecasts: dict[tuple[str, str], ZoneForecast] = {}
        self._field_map: FieldMap | None = None
        self._cap_notices: Sequence[Notice] = ()
        self._days_ahead: Sequence[DayAhead] = ()
        self._zone_ids: Mapping[str, str] = site.zone_ids
        self._pruned_s = -math.inf
        self.recalled: Sequence[Recorded] = ()

    def note(self, outputs: StepResult) -> None:
        for flash in outputs.flashes:
            self._flashes[flash.at_s] = replace(flash, at_s=outputs.now.wall_of(flash.at_s))
        recalled = self.recalled
        if recalled:
            self.recalled = ()
        for item in (*recalled, *outputs.recorded):
            if isinstance(item, CheckedReport):
                strikes = {(s.time.timestamp(), s.lat, s.lon): s for s in item.report.strikes}
                self._strikes |= strikes
                self._keys_by_feed[item.feed].update(strikes)
            elif isinstance(item, ZoneForecast):
                self._forecasts[item.zone, item.source] = item
        if outputs.settings:
            self._follow_settings()
        if outputs.now.mono_s - self._pruned_s >= 60:
            self._pruned_s, oldest_s = outputs.now.mono_s, outputs.now.wall_s - STRIKE_MEMORY_S
            kept = [entry for entry in self._strikes.items() if entry[0][0] >= oldest_s]
            self._strikes = dict(kept[-MOST_STRIKES:])
            for keys in self._keys_by_feed.values():
                keys.intersection_update(self._strikes)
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

    def view(self, now: Instant, real: Instant, received: int = 0, unstored: int = 0) -> View:
        site = self._site
        histories = site.rules.log.histories
        strikes = list(self._strikes.values())
        return View(
            now=now,
            real=real,
            config=site.config,
            zone_ids=site.zone_ids,
            former_names=site.old_topics.former_names,
            past=Past(
                saved_zones(site, now.mono_s),
                site.rules.log.copy(),
                site.evidence.since_s,
                site.evidence.to_recall,
            ),
            zones={
                name: site.announcer.describe(name, state.drill, now, real)
                for name, state in site.announcer.states.items()
            },
            stations={
                station.name: station_view(site, station, now) for station in site.config.stations
            },
            feeds={
                name: FeedView(feed.covered, histories[name].problem(now.mono_s))
                for name, feed in site.intake.feeds.items()
            },
            faults=site.faults.current(now.mono_s),
            strikes=strikes,
            strikes_in_service=self._in_service(strikes, now),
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
            field_map=self._field_map if site.config.mills else None,
            cap_notices=self._cap_notices,
            days_ahead=self._days_ahead,
        )

    def _in_service(self, strikes: list[Strike], now: Instant) -> list[Strike]:
        in_service = self._site.overrides.in_service
        kept = [keys for feed, keys in self._keys_by_feed.items() if in_service(feed, now.mono_s)]
        if len(kept) == len(self._keys_by_feed):
            return strikes
        return [one for key, one in self._strikes.items() if any(key in keys for keys in kept)]
