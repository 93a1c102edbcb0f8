"""A site's step: inputs in; states, events and rows to store out. It does no input or output."""

import itertools
import logging
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

from fulmen_core.alerts import ZoneEvent, ZoneState
from fulmen_core.clock import Instant
from fulmen_core.messages import Detection, Health, Readings
from fulmen_core.rules.identity import zone_ids
from fulmen_core.rules.inputs import Coverage, Evidence, Input
from fulmen_core.rules.site import Rules
from fulmen_hub.decide import checkpoint
from fulmen_hub.decide.announcer import Announcer
from fulmen_hub.decide.changes.evidence_log import EvidenceLog
from fulmen_hub.decide.changes.old_topics import OldTopics
from fulmen_hub.decide.changes.reconfiguration import Reconfiguration
from fulmen_hub.decide.changes.sights import Sights
from fulmen_hub.decide.dangers import Dangers
from fulmen_hub.decide.faults import Faults
from fulmen_hub.decide.ingest.feed_strikes import FeedStrikes, one_by_one
from fulmen_hub.decide.ingest.forecasts import forecast_evidence
from fulmen_hub.decide.ingest.intake import Intake
from fulmen_hub.decide.locate.flashes import FlashLocator, Sighting
from fulmen_hub.decide.overrides import OperatorOverrides
from fulmen_hub.decide.saved_zones import ZoneSaver
from fulmen_hub.messages.actions import Action
from fulmen_hub.messages.checkpoint import Checkpoint
from fulmen_hub.messages.forecast import ZoneForecast
from fulmen_hub.messages.inputs import (
    STORE,
    Fault,
    Interruption,
    Recorded,
    RivalState,
    SiteInput,
    Unreadable,
)
from fulmen_hub.messages.recall import Recalled
from fulmen_hub.messages.step import StepResult
from fulmen_hub.messages.strikes import Answer, CheckedReport, printable
from fulmen_hub.settings.feeds import look_back_s
from fulmen_hub.settings.hub import HubConfig

log = logging.getLogger(__name__)

MOST_STRIKES_PER_STEP = 1000
_RIVAL = "another hub is publishing this site's levels"

Fact = Input | FeedStrikes


class Site:
    def __init__(self, config: HubConfig, now: Instant) -> None:
        self.config = config
        self.rules = Rules(config.zones, config.sources)
        self.zone_ids = zone_ids(config.zones, {})
        self.overrides = OperatorOverrides(self.rules.zones)
        self.intake = Intake(config, self.overrides)
        self.announcer = Announcer(config.site, self.rules.zones, now)
        self.saver = ZoneSaver()
        self.faults, self.dangers = Faults(config.site), Dangers({})
        self.evidence, self.sights = EvidenceLog(look_back_s(config.zones), now), Sights(config)
        self.old_topics = OldTopics(config.site, self.zone_ids)
        # The settings that are being brought into force, if any.
        self.change: Reconfiguration | None = None
        # Retained states under names that no zone has.
        self.strays: list[ZoneState] = []
        self.set_aside = 0
        self.restored = False
        # Changes each time that saved state is found to be lost.
        self.state_loss_id = ""
        # When the previous hub last committed, and the time of its last state on the broker.
        self.stored_wall_s: float | None = None
        self.said_wall_s = -math.inf
        self._rival_s = -math.inf
        self._doubts: dict[str, str] = {}
        self._locator = FlashLocator()

    @property
    def busy(self) -> bool:
        """Strikes are waiting for the next step."""
        return any(checks.waiting for checks in self.intake.checks.values())

    @property
    def unread(self) -> bool:
        """Strikes that may raise a level are waiting for the next step."""
        return any(checks.unread for checks in self.intake.checks.values())

    def quiet_until_s(self, now_s: float) -> float:
        """Until when a step without input changes no level, once this second has been judged.

        Only input starts a hold or extends coverage, so what is left is a source going overdue.
        """
        if self.busy or self.change or self._locator.waiting:
            return now_s
        times_s = [one.due_s for one in self.rules.log.histories.values() if one.due_s >= now_s]
        # The mills' gain is judged as each minute ends.
        times_s += [(now_s // 60 + 1) * 60] if self.intake.stations else []
        return min(times_s, default=math.inf)

    def name_now(self, zone: str) -> str:
        """The present name of the zone that has or had this one."""
        return zone if zone in self.rules.zones else self.old_topics.former_names.get(zone, zone)

    def step(
        self,
        inputs: Iterable[SiteInput],
        now: Instant,
        real: Instant | None = None,
        *,
        unread: bool = False,
    ) -> StepResult:
        """Takes the inputs, and returns what to publish and store.

        `real` is the true time when `now` is simulated, as in the demo. No level falls while there
        is `unread` input.
        """
        outputs = StepResult(now)
        found: list[Fact | Sighting] = []
        for item in itertools.chain(inputs, self._checked()):
            try:
                found += self._take(item, outputs)
            except Exception as error:
                log.exception("an input could not be used")
                self.faults.passing("input", f"an input could not be used: {error}", now.mono_s)
        if self.strays and self.restored:
            checkpoint.settle_strays(self, now)
        outputs.boots = self.intake.boot_starts(outputs.measured)
        facts = [fact for fact in found if not isinstance(fact, Sighting)]
        facts += self._locate([fact for fact in found if isinstance(fact, Sighting)], outputs)
        self.intake.gain.step(now.mono_s)
        facts += self.intake.field_watch.step(now.mono_s)
        self.faults.set("mills", self.intake.gain.problem)
        facts = list(self._in_service(facts, now.mono_s))
        stored, unread = STORE not in self.faults, unread or self.unread
        urgent = self._rival_s == now.mono_s or any(map(_ends_coverage, outputs.recorded))
        self.rules.step(
            one_by_one(facts, distant=False),
            now.mono_s,
            may_fall=stored,
            unread=unread,
            urgent=urgent,
        )
        arrived = self.evidence.note(facts, self.rules, self.zone_ids, now, stored, unread)
        if (change := self.change) and not self._has_risen:
            change.step(self, now, arrived, unread=unread)
            if change.ended:
                self.change = None
                outputs.settings = outputs.settings if change.problem else self.config
        self._announce(outputs, real or now)
        return outputs

    @property
    def _has_risen(self) -> bool:
        """An alarm is waiting to be published, and nothing may delay it."""
        return any(
            self.rules.zones[name].level.is_alarm and self.announcer.has_risen(name)
            for name in self.rules.changed
        )

    def _announce(self, outputs: StepResult, real: Instant) -> None:
        now, outputs.zone_ids, announcer = outputs.now, self.zone_ids, self.announcer
        changed, self.rules.changed, due = self.rules.changed, set(), announcer.due(real)
        for name in announcer.in_turn(changed | due | self.overrides.changed_drills(now.mono_s)):
            rules = self.rules.zones[name]
            grown = name in changed and self.dangers.has_grown(
                self.zone_ids[name], rules, now.wall_s
            )
            if grown or announcer.has_risen(name):
                self.overrides.acknowledged.pop(name, None)
            drill = self.overrides.drill(name, rules.level, now.mono_s)
            if state := announcer.announce(name, drill, now, real, due=grown or name in due):
                outputs.states.append(state)
        outputs.events = announcer.in_order(s for s in outputs.states if isinstance(s, ZoneEvent))
        outputs.old_topics += self.old_topics.step(outputs.states, self.announcer, now, real)

    def _take(self, item: SiteInput, outputs: StepResult) -> Iterable[Fact | Sighting]:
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
        elif isinstance(item, Answer | CheckedReport) and item.feed not in self.intake.feeds:
            # What the hub fetched itself was on its way when the feed was removed.
            if not (isinstance(item, Answer) and item.asked_with):
                problem = f"feed {printable(item.feed[:64])} is not in the hub's config: add it"
                self.faults.passing("unlisted", problem, now.mono_s)
        elif isinstance(item, Answer):
            return self._answered(item, outputs)
        elif isinstance(item, Recorded):
            if isinstance(item, Action | ZoneForecast) and item.zone in self.old_topics:
                item = item.model_copy(update={"zone": self.name_now(item.zone or "")})
            if isinstance(item, Action) and item.zones:
                item = item.model_copy(update={"zones": tuple(map(self.name_now, item.zones))})
            item = self.overrides.resolved(item) if isinstance(item, Action) else item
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
        elif isinstance(item, Checkpoint):
            checkpoint.restore(self, item, now)
            self.restored, outputs.settings = True, self.config
            if self.change:
                self.change.begin_again()
            return self.overrides.outages(self.rules.log.histories, now.mono_s)
        elif isinstance(item, Recalled):
            self._recall(item, now)
        elif isinstance(item, RivalState):
            self._rival(item.state, now)
        else:
            checkpoint.inherit(self, item, now)
        return ()

    def _recall(self, found: Recalled, now: Instant) -> None:
        """Judges again the zones that were changed while no hub was running."""
        self.evidence.recall(found)
        self.change = Reconfiguration.after_recall(self, now.mono_s)

    def _answered(self, answer: Answer, outputs: StepResult) -> Iterable[Fact | Sighting]:
        try:
            doubt = self.intake.check(answer, outputs.now)
        except Exception as error:
            log.exception("an answer could not be checked")
            doubt = CheckedReport(feed=answer.feed, problem=printable(f"{answer.name}: {error!r}"))
        return self._take(doubt, outputs) if doubt else ()

    def _checked(self) -> Iterator[CheckedReport]:
        for checks in self.intake.checks.values():
            yield from checks.release(MOST_STRIKES_PER_STEP)

    def _rival(self, state: ZoneState, now: Instant) -> None:
        """Makes every zone wait a dwell, since the rival's operators' reports may not reach us."""
        if self._rival_s != now.mono_s:
            self._rival_s = now.mono_s
            self.faults.passing("rival", f"{_RIVAL}: stop one of them", now.mono_s)
            for rules in self.rules.zones.values():
                rules.wait_a_dwell(now.mono_s, _RIVAL)
        checkpoint.answer_rival(self, state, now)

    def _note_doubt(self, item: CheckedReport, now_s: float) -> None:
        """Shows a feed's problem as a fault until it covers again, and for five minutes more."""
        name = f"feed {item.feed} input"
        if item.problem:
            if name in self.faults and self._doubts.get(name) != item.problem:
                log.warning("%s %s: %s", self.config.site, name, item.problem)
            self._doubts[name] = item.problem
            self.faults.set(name, item.problem)
        elif item.span and name in self._doubts:
            self.faults.passing(name, self._doubts.pop(name), now_s)

    def _recorded(self, item: Recorded, now: Instant) -> Iterator[Fact]:
        if isinstance(item, Action):
            self.old_topics.release(() if item.named else item.ended)
            yield from self.overrides.take(item, now)
            if item.kind == "out_of_service":
                yield from self.overrides.outages(self.rules.log.histories, now.mono_s)
        elif isinstance(item, ZoneForecast):
            yield from forecast_evidence(item, now.mono_s)
        elif isinstance(item, Interruption):
            yield from self.intake.interrupt(item, now)
        elif isinstance(item, CheckedReport):
            self._note_doubt(item, now.mono_s)
            yield from self.intake.hear_feed(item, now)

    def _locate(self, sightings: list[Sighting], outputs: StepResult) -> list[Evidence]:
        try:
            evidence, outputs.flashes = self._locator.step(sightings, outputs.now.mono_s)
        except Exception as error:
            log.exception("locating failed")
            self.faults.passing("locating", f"locating failed: {error}", outputs.now.mono_s)
            self._locator = FlashLocator()
            return []
        return evidence

    def _in_service(self, facts: Iterable[Fact], now_s: float) -> Iterator[Fact]:
        for fact in facts:
            if isinstance(fact, Coverage):
                # Coverage must not include a time when the source's triggers were ignored.
                back_s = self.overrides.back_in_service_s(fact.source)
                yield fact if back_s <= fact.start_s else replace(fact, start_s=back_s)
            elif not isinstance(fact, Evidence | FeedStrikes) or self.overrides.in_service(
                fact.source, now_s
            ):
                yield fact


def _ends_coverage(item: Recorded) -> bool:
    return isinstance(item, Interruption) or (
        isinstance(item, CheckedReport) and bool(item.problem)
    )
