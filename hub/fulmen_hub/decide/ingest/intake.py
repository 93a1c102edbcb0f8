"""All of a site's stations and feeds: their messages in, evidence and coverage out."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence

from fulmen_core.clock import Instant
from fulmen_core.messages import Detection, Measured, Readings
from fulmen_core.ranges import Span
from fulmen_core.rules.inputs import Coverage, Input, Outage, Unheard
from fulmen_core.rules.mills import mill_evidence, mill_source
from fulmen_core.rules.sensed import SENSOR_OF
from fulmen_hub.decide.changes.evidence_log import WEAKEST_KEPT_V_PER_M
from fulmen_hub.decide.ingest.feed_ledger import FeedLedger
from fulmen_hub.decide.ingest.feed_strikes import FeedStrikes
from fulmen_hub.decide.ingest.field_watch import FieldWatch
from fulmen_hub.decide.ingest.gain import NetworkGain
from fulmen_hub.decide.ingest.nearness import Nearness
from fulmen_hub.decide.ingest.stations import StationLedger
from fulmen_hub.decide.ingest.strike_checks import StrikeChecks
from fulmen_hub.decide.locate.flashes import Sighting
from fulmen_hub.decide.overrides import OperatorOverrides
from fulmen_hub.messages.checkpoint import SavedFeed
from fulmen_hub.messages.inputs import BROKER, HUB, Interruption
from fulmen_hub.messages.step import BootStart
from fulmen_hub.messages.strikes import Answer, CheckedReport
from fulmen_hub.settings.feeds import look_back_s
from fulmen_hub.settings.hub import HubConfig
from fulmen_models.field.features import HISTORY_MINUTES, MINUTE_S

# Older blocks are backlog: they say nothing of the field now.
_CURRENT_S = 120.0
# Work on a mill swings its field as a storm does, and the field model looks back this far.
_SETTLING_S = HISTORY_MINUTES * MINUTE_S
_LINK_WAS_DOWN = "may have lost strikes while its link was down"


class Intake:
    def __init__(self, config: HubConfig, overrides: OperatorOverrides) -> None:
        self._overrides = overrides
        self._model_watch = config.field_model_watch
        self.field_watch = FieldWatch(config.mills, self._is_trusted)
        self._places = {station.name: station.place for station in config.stations}
        self.stations = {name: StationLedger(name) for name in self._places}
        self._feeds = config.strike_feeds
        self.feeds = {feed.name: FeedLedger(feed) for feed in self._feeds}
        zones = Nearness(config.zones)
        self.checks = {feed.name: StrikeChecks(feed, zones) for feed in config.strike_feeds}
        self._look_back_s = look_back_s(config.zones)
        self._on_own_topics = [feed.name for feed in config.strike_feeds if not feed.polled]
        self._mills = list(map(mill_source, config.mills))
        # No zone, and no change of settings, has a use for a field that is weaker than this.
        self._weakest_v_per_m = min(
            WEAKEST_KEPT_V_PER_M, *(zone.watch_field_v_per_m for zone in config.zones)
        )
        self._unproven: set[str] = set()
        self.gain = NetworkGain(config.fair_weather_v_per_m)
        self.latest: dict[str, tuple[float, Readings]] = {}
        self.probabilities: dict[str, tuple[float, float]] = {}

    def take_over(self, running: "Intake", now: Instant) -> None:
        """Carries on from `running` for each source that both have, and leaves it as it is."""
        for name in self.stations.keys() & running.stations.keys():
            self.stations[name] = running.stations[name]
            self.stations[name].saved = None
        for feed in self._feeds:
            if feed.name in running.feeds:
                self.feeds[feed.name] = running.feeds[feed.name].successor(feed)
                fresh = self.checks[feed.name]
                self.checks[feed.name] = running.checks[feed.name].successor(fresh, now.wall_s)
        self._unproven = running._unproven & self.feeds.keys()
        self.field_watch.take_over(running.field_watch)
        if self._mills:
            self.gain = self.gain.after(running.gain)
        self.latest = {k: v for k, v in running.latest.items() if k in self.stations}
        self.probabilities = {k: v for k, v in running.probabilities.items() if k in self.stations}

    def check(self, answer: Answer, now: Instant) -> CheckedReport | None:
        """Checks an answer, and returns a report of its problem if it has one.

        Its strikes and coverage wait in `checks` until they are released.
        """
        # If the hub's clock has jumped ahead, a new strike must not be dropped as an old one.
        oldest_s = min(now.wall_s, self.feeds[answer.feed].wall_s(now)) - self._look_back_s
        return self.checks[answer.feed].take(answer, now.wall_s, oldest_s)

    def hear_feed(self, item: CheckedReport, now: Instant) -> Iterator[Input | FeedStrikes]:
        ledger = self.feeds[item.feed]
        if item.feed in self._unproven:
            self._unproven.remove(item.feed)
            yield ledger.lose(_LINK_WAS_DOWN, now)
        yield from ledger.hear(item, now)

    def interrupt(self, item: Interruption, now: Instant) -> Iterator[Input]:
        """What an interruption means for each source.

        Only feeds can lose messages. A station sends again what the hub has not acknowledged.
        """
        feeds = {BROKER: self._on_own_topics, HUB: list(self.feeds)}.get(item.where, [item.where])
        if item.lost:
            yield from (self.feeds[k].lose(_LINK_WAS_DOWN, now) for k in feeds if k in self.feeds)
            return
        mills = self._mills if item.where in (BROKER, HUB) else []
        yield from (Unheard(source, item.where, item.problem) for source in (*feeds, *mills))

    def saved_feeds(self, now: Instant) -> dict[str, SavedFeed]:
        return {
            name: SavedFeed(
                gaps=self.feeds[name].gaps,
                placed_wall_s=self.feeds[name].placed_wall_s(now),
                newest_s=checks.newest_s if math.isfinite(checks.newest_s) else None,
                lists_apart=checks.lists_apart,
            )
            for name, checks in self.checks.items()
        }

    def restore_feeds(
        self, covered: Mapping[str, Sequence[Span]], saved: Mapping[str, SavedFeed], now: Instant
    ) -> None:
        for name, checks in self.checks.items():
            feed = saved.get(name, SavedFeed())
            self.feeds[name].restore(covered.get(name, ()), feed, now)
            checks.known_before_s = feed.newest_s or -math.inf
            checks.newest_s = max(checks.newest_s, checks.known_before_s)
            checks.lists_apart |= feed.lists_apart
            if feed.lists_apart and name in self._on_own_topics:
                # Its reports do not repeat a strike that came while the hub was away.
                self._unproven.add(name)

    def boot_starts(self, heard: Iterable[Measured]) -> dict[tuple[str, str], BootStart]:
        starts: dict[tuple[str, str], BootStart] = {}
        for message in heard:
            if start := self.stations[message.station].clock.place(message):
                key = message.station, message.boot
                starts[key] = start.after(starts.get(key))
        return starts

    def _is_trusted(self, station: str, now_s: float) -> bool:
        doubted = self.gain.problem or self.stations[station].problems(now_s)
        return not doubted and self._may_forecast(station, now_s)

    def _may_forecast(self, station: str, at_s: float) -> bool:
        source = mill_source(station)
        return self._model_watch and self._overrides.in_service(source, at_s - _SETTLING_S)

    def hear(self, message: Readings | Detection, now: Instant) -> Iterator[Input | Sighting]:
        ledger = self.stations[message.station]
        if not ledger.admit(message, now):
            return
        at_s = now.mono_s - message.age_s
        if isinstance(message, Readings):
            if abs(message.peak_v_per_m or 0.0) >= self._weakest_v_per_m:
                yield from mill_evidence(message, self._places[message.station], at_s)
            self._note_field(message, at_s, now.mono_s)
        else:
            yield from self._detected(message, at_s, now.mono_s)
        for report in ledger.coverage(message, now.mono_s):
            doubted = self.gain.problem if isinstance(report, Coverage) else None
            yield Outage(report.source, now.mono_s, doubted) if doubted else report

    def _note_field(self, block: Readings, at_s: float, now_s: float) -> None:
        name = block.station
        if block.age_s < _CURRENT_S and at_s >= self.latest.get(name, (at_s,))[0]:
            self.latest[name] = (at_s, block)
            mean = block.mean_v_per_m
            self.field_watch.hear_mean(name, None if block.problem else mean, at_s)
            if mean is not None and self._overrides.in_service(mill_source(name), now_s):
                self.gain.hear(name, mean)

    def _detected(self, found: Detection, at_s: float, now_s: float) -> Iterator[Input | Sighting]:
        name, place = found.station, self._places[found.station]
        if found.kind != "field_watch" or (
            self._may_forecast(name, at_s) and not self.field_watch.judges(name, at_s, now_s)
        ):
            yield from mill_evidence(found, place, at_s)
        sensor = SENSOR_OF.get(found.kind)
        if sensor and self._overrides.in_service(f"{name}/{sensor}", now_s):
            yield Sighting(name, place, found, at_s)
        if found.kind == "probability" and found.age_s < _CURRENT_S:
            self.probabilities[name] = (at_s, found.value)
            self.field_watch.hear_probability(found, at_s)
