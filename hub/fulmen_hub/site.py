"""A site's step: inputs in; states, events and rows to store out. It does no input or output."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from fulmen_core import topics
from fulmen_core.alerts import Level, ZoneEvent, ZoneState
from fulmen_core.clock import Instant
from fulmen_core.messages import Detection, Health, Readings
from fulmen_core.rules.inputs import Coverage, Evidence, Input, Kind, Outage
from fulmen_core.rules.site import Rules
from fulmen_hub import memory
from fulmen_hub.actions import Action, Desk
from fulmen_hub.announcer import Announcer
from fulmen_hub.config import HubConfig
from fulmen_hub.faults import Faults
from fulmen_hub.forecast.message import ZoneForecast
from fulmen_hub.ingest.intake import Intake
from fulmen_hub.inputs import Fault, FromFeed, Recorded, SiteInput, Snapshot, Unreadable
from fulmen_hub.locate.flashes import Flash, FlashLocator, Sighting

log = logging.getLogger(__name__)

STORE = "store"


@dataclass(slots=True)
class Outputs:
    """`states` has the events too. `measured` has repeats too, which need their ack again."""

    now: Instant
    states: list[ZoneState] = field(default_factory=list)
    events: list[ZoneEvent] = field(default_factory=list)
    measured: list[Readings | Detection] = field(default_factory=list)
    recorded: list[Recorded] = field(default_factory=list)
    unreadable: list[Unreadable] = field(default_factory=list)
    greeted: list[str] = field(default_factory=list)
    flashes: list[Flash] = field(default_factory=list)


class Site:
    def __init__(self, config: HubConfig, now: Instant) -> None:
        self.config = config
        self.rules = Rules(config.zones, config.sources)
        self.desk = Desk(list(self.rules.zones))
        self.intake = Intake(config, self.desk)
        self.announcer = Announcer(config.site, self.rules.zones, now)
        self.faults = Faults(config.site)
        self.set_aside = 0
        self.restored = False
        self._locator = FlashLocator()

    def step(
        self, inputs: Iterable[SiteInput], now: Instant, real: Instant | None = None
    ) -> Outputs:
        """`real` is true time where `now` is not, as in the demo."""
        outputs = Outputs(now)
        found: list[Input | Sighting] = []
        for item in inputs:
            try:
                found += self._take(item, outputs)
            except Exception as error:
                log.exception("an input could not be used")
                self.faults.passing("input", f"an input could not be used: {error}", now.mono_s)
        facts = [fact for fact in found if not isinstance(fact, Sighting)]
        facts += self._locate([fact for fact in found if isinstance(fact, Sighting)], outputs)
        self.intake.gain.step(now.mono_s)
        self.faults.set("mills", self.intake.gain.problem)
        self.rules.step(
            self._in_service(facts, now.mono_s), now.mono_s, may_fall=STORE not in self.faults
        )
        for name, rules in self.rules.zones.items():
            drill = self.desk.drill(name, rules.level, now.mono_s)
            if state := self.announcer.announce(name, drill, now, real or now):
                outputs.states.append(state)
                if isinstance(state, ZoneEvent):
                    outputs.events.append(state)
                    if state.level.rank > (state.previous or Level.CLEAR).rank:
                        self.desk.acknowledged.pop(name, None)
        return outputs

    def _take(self, item: SiteInput, outputs: Outputs) -> Iterable[Input | Sighting]:
        now = outputs.now
        if isinstance(item, Readings | Detection | Health):
            if item.station not in self.intake.stations:
                # Not acknowledged, so the station keeps its messages until it is listed.
                problem = f"station {item.station} is not in the hub's config: add it"
                self.faults.passing("unlisted", problem, now.mono_s)
            elif isinstance(item, Health):
                self.intake.stations[item.station].report(item, now)
                outputs.greeted.append(item.station)
            else:
                outputs.measured.append(item)
                return self.intake.hear(item, now)
        elif isinstance(item, FromFeed | Action | ZoneForecast):
            outputs.recorded.append(item)
            return self._recorded(item, now)
        elif isinstance(item, Fault) and item.passing and item.problem:
            self.faults.passing(item.name, item.problem, now.mono_s)
        elif isinstance(item, Fault):
            self.faults.set(item.name, item.problem)
        elif isinstance(item, Unreadable):
            self.set_aside += 1
            outputs.unreadable.append(item)
            problem = f"set aside a message on {item.topic}: {item.cause}"
            self.faults.passing("unreadable", problem, now.mono_s)
            return [
                ledger.missed(now)
                for name, ledger in self.intake.feeds.items()
                if item.topic == topics.feed(self.config.site, name)
            ]
        elif isinstance(item, Snapshot):
            memory.restore(self, item, now)
            self.restored = True
        else:
            memory.inherit(self, item, now)
        return ()

    def _recorded(self, item: Recorded, now: Instant) -> Iterator[Input]:
        if isinstance(item, Action):
            yield from self.desk.take(item, now)
            for source in self.rules.log.histories if item.kind == "out_of_service" else ():
                if not self.desk.in_service(source, now.mono_s):
                    yield Outage(source, now.mono_s, "is out of service")
        elif isinstance(item, ZoneForecast):
            if item.watch:
                yield Evidence(
                    item.source,
                    Kind.FORECAST,
                    now.mono_s,
                    item.value,
                    zone=item.zone,
                    text=item.watch,
                    unit="probability",
                    model=item.model,
                )
        elif item.feed in self.intake.feeds:
            yield from self.intake.feeds[item.feed].hear(item.report, now)
        else:
            problem = f"feed {item.feed[:64]} is not in the hub's config: add it"
            self.faults.passing("unlisted", problem, now.mono_s)

    def _locate(self, sightings: list[Sighting], outputs: Outputs) -> list[Evidence]:
        try:
            evidence, outputs.flashes = self._locator.step(sightings, outputs.now.mono_s)
        except Exception as error:
            log.exception("locating failed")
            self.faults.passing("locating", f"locating failed: {error}", outputs.now.mono_s)
            self._locator = FlashLocator()
            return []
        return evidence

    def _in_service(self, facts: Iterable[Input], now_s: float) -> Iterator[Input]:
        for fact in facts:
            if isinstance(fact, Coverage):
                # None of it may span a time when the source's triggers were ignored.
                back_s = self.desk.back_in_service_s(fact.source)
                yield fact if back_s <= fact.start_s else replace(fact, start_s=back_s)
            elif isinstance(fact, Outage) or self.desk.in_service(fact.source, now_s):
                yield fact
