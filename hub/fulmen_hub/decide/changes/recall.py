"""Stored inputs as evidence, for a hub that has restarted."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

from fulmen_core.clock import Instant
from fulmen_core.messages import Detection, Readings
from fulmen_core.rules.inputs import Evidence
from fulmen_core.rules.mills import mill_evidence
from fulmen_core.rules.sensed import SENSOR_OF
from fulmen_hub.decide.changes.evidence_log import MOST_KEPT
from fulmen_hub.decide.ingest.feed_strikes import strike_evidence
from fulmen_hub.decide.ingest.forecasts import forecast_evidence
from fulmen_hub.decide.locate.flashes import GATHER_S, FlashLocator, Sighting
from fulmen_hub.decide.overrides import OperatorOverrides
from fulmen_hub.messages.actions import Action
from fulmen_hub.messages.forecast import ZoneForecast
from fulmen_hub.messages.inputs import Recorded
from fulmen_hub.messages.recall import Recall, Recalled, Stretch
from fulmen_hub.messages.strikes import CheckedReport
from fulmen_hub.settings.hub import HubConfig

Stored = Readings | Detection | Recorded


def recalled(
    config: HubConfig,
    asked: Recall,
    stored: Iterable[tuple[Stretch, float, Stored]],
) -> Recalled:
    """`stored` has each input with the wall time at which it was known, in that order."""
    reader = _Reader(config, asked)
    found: list[Evidence] = []
    since_s = asked.since_s
    for stretch, known_s, item in stored:
        now = Instant(known_s, min(asked.at_s, known_s + stretch.offset_s))
        found += reader.evidence(item, now)
        if len(found) > MOST_KEPT:
            since_s = max(since_s, *(one.at_s for one in found[: MOST_KEPT // 10]))
            del found[: MOST_KEPT // 10]
    found += reader.located([], math.inf)
    return Recalled(asked, sorted(map(reader.lagging, found), key=lambda one: one.at_s), since_s)


class _Reader:
    def __init__(self, config: HubConfig, asked: Recall) -> None:
        self._places = {station.name: station.place for station in config.stations}
        self._lags_s = {feed.name: feed.grace_s for feed in config.strike_feeds}
        self._restored_s = asked.at_s
        self._covered_s: dict[str, float] = {}
        self._model_watch, self._out = config.field_model_watch, asked.out_of_service
        # Nothing says which of the hub's clocks a feed agreed with, so take the one by which its
        # strikes are newest.
        self._offset_s = max(stretch.offset_s for stretch in asked.stretches)
        self._overrides, self._locator = OperatorOverrides({}), FlashLocator()
        self._gathering_s = math.inf

    def evidence(self, item: Stored, now: Instant) -> Iterator[Evidence]:
        yield from self.located([], now.mono_s)
        for one in self._of(item, now):
            if self._in_service(one.source, now):
                yield one if one.at_s <= now.mono_s else replace(one, at_s=now.mono_s)

    def lagging(self, evidence: Evidence) -> Evidence:
        """A hold that the feed's coverage had already passed does not start again."""
        lag_s = self._restored_s - self._covered_s.get(evidence.source, -math.inf)
        return replace(evidence, lag_s=max(0.0, lag_s)) if lag_s < evidence.lag_s else evidence

    def located(self, sightings: list[Sighting], now_s: float) -> Iterator[Evidence]:
        while now_s >= self._gathering_s and self._locator.waiting:
            yield from self._locator.step([], now_s)[0]
        if sightings:
            self._gathering_s = now_s + GATHER_S
            yield from self._locator.step(sightings, now_s)[0]

    def _of(self, item: Stored, now: Instant) -> Iterator[Evidence]:
        if isinstance(item, CheckedReport):
            placing = Instant(0.0, self._offset_s)
            if item.span:
                self._covered_s[item.feed] = min(now.mono_s, placing.mono_of(item.span[1]))
            yield from strike_evidence(item, placing, self._lags_s.get(item.feed, 0.0))
        elif isinstance(item, ZoneForecast):
            yield from forecast_evidence(item, now.mono_s)
        elif isinstance(item, Action) and item.kind == "thunder_heard":
            yield from self._overrides.take(item, now)
        elif isinstance(item, Readings | Detection) and (place := self._places.get(item.station)):
            at_s = now.mono_s - item.age_s
            if item.kind != "field_watch" or self._model_watch:
                yield from mill_evidence(item, place, at_s)
            if isinstance(item, Detection) and item.kind in SENSOR_OF:
                seen = Sighting(item.station, place, item, at_s)
                yield from self.located([seen] * self._in_service(seen.source, now), now.mono_s)

    def _in_service(self, source: str, now: Instant) -> bool:
        spells = (self._out.get(name) for name in (source, source.partition("/")[0]))
        return not any(
            spell and spell[0] < now.wall_s and now.mono_s < spell[1] for spell in spells
        )
