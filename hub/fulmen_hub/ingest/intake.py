"""All of a site's stations and feeds: their messages in, evidence and coverage out."""

from collections.abc import Iterator

from fulmen_core.clock import Instant
from fulmen_core.messages import Detection, Readings
from fulmen_core.rules.inputs import Coverage, Input, Outage
from fulmen_core.rules.mills import mill_evidence, mill_source
from fulmen_core.rules.sensed import SENSOR_OF
from fulmen_hub.actions import Desk
from fulmen_hub.config import HubConfig
from fulmen_hub.ingest.gain import NetworkGain
from fulmen_hub.ingest.stations import StationLedger
from fulmen_hub.ingest.strikes import FeedLedger
from fulmen_hub.locate.flashes import Sighting

# Older blocks are backlog: they say nothing of the field now.
_CURRENT_S = 120.0


class Intake:
    def __init__(self, config: HubConfig, desk: Desk) -> None:
        self._desk = desk
        self._model_watch = config.field_model_watch
        self._places = {station.name: station.place for station in config.stations}
        self.stations = {name: StationLedger(name) for name in self._places}
        self.feeds = {feed.name: FeedLedger(feed) for feed in config.strike_feeds}
        self.gain = NetworkGain(config.fair_weather_v_per_m)
        self.latest: dict[str, tuple[float, Readings]] = {}
        self.probabilities: dict[str, tuple[float, float]] = {}

    def hear(self, message: Readings | Detection, now: Instant) -> Iterator[Input | Sighting]:
        name = message.station
        ledger, place, source = self.stations[name], self._places[name], mill_source(name)
        if not ledger.admit(message, now):
            return
        at_s = now.mono_s - message.age_s
        if message.kind != "field_watch" or self._model_watch:
            yield from mill_evidence(message, place, at_s)
        if isinstance(message, Detection):
            sensor = SENSOR_OF.get(message.kind)
            if sensor and self._desk.in_service(f"{name}/{sensor}", now.mono_s):
                yield Sighting(name, place, message, at_s)
            if message.kind == "probability" and message.age_s < _CURRENT_S:
                self.probabilities[name] = (at_s, message.value)
        elif message.age_s < _CURRENT_S and at_s >= self.latest.get(name, (at_s,))[0]:
            self.latest[name] = (at_s, message)
            if self._desk.in_service(source, now.mono_s):
                self.gain.hear(message)
        for report in ledger.coverage(message, now.mono_s):
            doubted = self.gain.problem if isinstance(report, Coverage) else None
            yield Outage(source, now.mono_s, doubted) if doubted else report
