"""One zone's level: triggers start holds, and only coverage ends them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from fulmen_core.alerts import Level, Reason
from fulmen_core.clock import Instant, to_datetime
from fulmen_core.rules.coverage import CoverageLog, CoverageRun
from fulmen_core.rules.inputs import Covering, Evidence, EvidenceKind, Source
from fulmen_core.rules.peals import LONE_RULES
from fulmen_core.rules.policy import Zone
from fulmen_core.rules.triggers import Trigger, Triggers
from fulmen_core.rules.zone_coverage import ZoneCoverage


@dataclass(frozen=True, slots=True)
class Decision:
    level: Level
    reasons: list[Reason]
    earliest_clear_s: float | None
    covered: bool


class ZoneRules(ZoneCoverage):
    def __init__(
        self, zone: Zone, sources: Sequence[Source], requires: Sequence[Covering], log: CoverageLog
    ) -> None:
        super().__init__(zone, sources, requires, log)
        self.level = Level.UNKNOWN
        # From a warning until the all-clear.
        self.sheltering = False
        self.holds: dict[str, Trigger] = {}
        self._triggers = Triggers(zone, self._is_only_mill)
        self._may_fall = True

    def carry_on(self, before: "ZoneRules | None", *, judged_again: bool) -> None:
        """Takes the place of the running rules. Holds and waits are passed on apart from this."""
        levels = [before.level if before else Level.UNKNOWN]
        levels += (hold.level for hold in self.holds.values())
        self.level = max(levels, key=lambda level: level.rank)
        self.judging_since_s = -math.inf
        if before and not judged_again:
            self._triggers.remember(before._triggers)

    def take(self, evidence: Evidence, now_s: float) -> None:
        """Start or extend holds. The level rises here at once, and falls only in `review`."""
        self._now_s = now_s
        if evidence.kind is EvidenceKind.RELEASE and evidence.zone in (None, self.zone.name):
            self.holds.pop(evidence.hold or EvidenceKind.MANUAL_HOLD, None)
        if evidence.kind is EvidenceKind.FORECAST_KEEPS_WARNING and not self._warned_by_weather:
            return
        for trigger in self._triggers.of(evidence):
            if trigger.rule in LONE_RULES and not self._held_by_other_weather(trigger.rule):
                continue
            if trigger.key in self.holds or not self._waited_out(trigger, evidence.lag_s):
                self.hold(trigger)

    @property
    def _warned_by_weather(self) -> bool:
        """A manual hold does not count, since its owner must be able to end it."""
        return any(hold.level is Level.WARNING and not hold.hold for hold in self.holds.values())

    def _held_by_other_weather(self, rule: str) -> bool:
        """A rule cannot keep itself going, or stray sounds would hold a watch for hours."""
        return any(hold.rule != rule and not hold.hold for hold in self.holds.values())

    def _waited_out(self, trigger: Trigger, lag_s: float) -> bool:
        """Whether the trigger's hold would already be over.

        A dwell is measured by coverage, so a slow feed's strike counts however late it comes.
        """
        if not self._now_s - lag_s < trigger.until_s <= self._now_s:
            return trigger.until_s <= self._now_s
        run = self.current_run(self._now_s)
        return run is not None and run.through_s >= trigger.until_s

    def hold(self, trigger: Trigger) -> None:
        running = self.holds.get(trigger.key)
        if running is None or trigger.until_s > running.until_s:
            self.holds[trigger.key] = trigger
        if trigger.level.rank > self.level.rank:
            self.level = trigger.level
        self.sheltering |= self.level is Level.WARNING

    def review(self, now_s: float, may_fall: bool, unread: bool = False) -> None:
        self._may_fall = may_fall
        may_fall = may_fall and not unread
        run = self.review_coverage(now_s)
        if run and may_fall:
            self.holds = {
                key: hold
                for key, hold in self.holds.items()
                if run.through_s < self._earned_s(hold, run)
            }
        levels = [hold.level for hold in self.holds.values()]
        levels.append(Level.CLEAR if self.covered else Level.UNKNOWN)
        if not may_fall:
            levels.append(self.level)
        self.level = max(levels, key=lambda level: level.rank)
        self.sheltering &= self.level is not Level.CLEAR

    def decision(self, now: Instant) -> Decision:
        # What was measured comes before what is forecast, however fresh the forecast is.
        holds = sorted(
            self.holds.values(),
            key=lambda hold: (hold.level.rank, not hold.is_forecast_warning, hold.at_s),
            reverse=True,
        )
        reasons = [reason_for(hold, self.zone.version, now) for hold in holds]
        earliest_s = None
        if self._run and self.level is not Level.CLEAR:
            ends = [self._earned_s(hold, self._run) for hold in holds]
            earliest_s = max(now.mono_s, self._run.since_s + self.zone.dwell_s, *ends)
        return Decision(
            self.level,
            reasons + self.coverage_reasons(self.level, self._may_fall),
            earliest_s,
            self.covered,
        )

    def _earned_s(self, hold: Trigger, run: CoverageRun) -> float:
        """The time that coverage must reach before `hold` ends."""
        # A gap during a manual hold of hours costs one dwell, not the whole hold again.
        longest_s = self.zone.dwell_s if hold.rule == EvidenceKind.MANUAL_HOLD else hold.dwell_s
        return max(hold.until_s, run.since_s + longest_s)

    def saved_holds(self, now_s: float) -> list[Trigger]:
        """The holds with times relative to now, so that time until a restore does not count."""
        return [replace(hold, at_s=hold.at_s - now_s) for hold in self.holds.values()]

    def restore(self, saved: Sequence[Trigger], now_s: float) -> None:
        for hold in saved:
            self.hold(replace(hold, at_s=hold.at_s + now_s))


def reason_for(hold: Trigger, version: str, now: Instant) -> Reason:
    """`version` is that of the zone's settings."""
    return Reason(
        rule=hold.rule,
        text=hold.text,
        source=hold.source,
        config=version,
        value=hold.value,
        unit=hold.unit,
        observed_at=to_datetime(hold.wall_s or now.wall_of(hold.at_s)),
        model=hold.model,
        hold=hold.hold,
        until=to_datetime(now.wall_of(hold.until_s)) if hold.hold else None,
    )
