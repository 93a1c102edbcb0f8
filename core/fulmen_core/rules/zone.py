"""One zone's level: triggers start holds, and only coverage ends them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from fulmen_core.alerts import Level, Reason
from fulmen_core.clock import Instant, to_datetime
from fulmen_core.rules.coverage import CoverageLog, CoverageRun
from fulmen_core.rules.inputs import Covering, Evidence, EvidenceKind, Source
from fulmen_core.rules.peals import LONE_RULES
from fulmen_core.rules.policy import Zone
from fulmen_core.rules.triggers import AGREEMENT, STRIKE_LEVELS, Trigger, Triggers
from fulmen_core.rules.zone_coverage import ZoneCoverage


@dataclass(frozen=True, slots=True)
class Decision:
    level: Level
    reasons: list[Reason]
    earliest_clear_s: float | None
    covered: bool


class ZoneRules(ZoneCoverage):
    """`take` and `review` are the rules. `take_strikes` and `prolong` do the same, for less."""

    def __init__(
        self, zone: Zone, sources: Sequence[Source], requires: Sequence[Covering], log: CoverageLog
    ) -> None:
        super().__init__(zone, sources, requires, log)
        self.level = Level.UNKNOWN
        self._sheltering = False
        self._holds: dict[str, Trigger] = {}
        # By rule, the strike that has prolonged a hold since anyone last looked at it.
        self._prolonged: dict[str, Evidence] = {}
        self.triggers = Triggers(zone, self._is_only_mill)

    @property
    def holds(self) -> Mapping[str, Trigger]:
        for rule, strike in self._prolonged.items():
            self._holds[rule] = self.triggers.strike(strike, *self.triggers.measure(strike))
        self._prolonged.clear()
        return self._holds

    @property
    def sheltering(self) -> bool:
        """From a warning until the all-clear."""
        return self._sheltering

    @sheltering.setter
    def sheltering(self, sheltering: bool) -> None:
        self._sheltering = sheltering
        self.on_change()

    @property
    def first_end_s(self) -> float:
        """No hold ends before coverage has reached this time."""
        return min((hold.until_s for hold in self._holds.values()), default=math.inf)

    def carry_on(self, before: "ZoneRules | None", *, judged_again: bool) -> None:
        """Takes the place of the running rules. Holds and waits are passed on apart from this."""
        levels = [before.level if before else Level.UNKNOWN]
        levels += (hold.level for hold in self._holds.values())
        self.level = max(levels, key=lambda level: level.rank)
        self._judging_since_s = -math.inf
        if before and not judged_again:
            self.triggers.remember(before.triggers)
        self.on_change()

    def take(self, evidence: Evidence, now_s: float) -> None:
        """Start or extend holds. The level rises here at once, and falls only in `review`."""
        self._log.now_s = now_s
        if evidence.kind is EvidenceKind.RELEASE and evidence.zone in (None, self.zone.name):
            released = evidence.hold or EvidenceKind.MANUAL_HOLD
            self._holds = {key: hold for key, hold in self.holds.items() if key != released}
            self.on_change()
        if evidence.kind is EvidenceKind.FORECAST_KEEPS_WARNING and not self._warned_by_weather:
            return
        for trigger in self.triggers.of(evidence):
            if trigger.rule in LONE_RULES and not self._held_by_other_weather(trigger.rule):
                continue
            if trigger.key in self._holds or not self._waited_out(trigger.until_s, evidence.lag_s):
                self.hold(trigger)

    def take_strikes(self, strikes: Sequence[tuple[Evidence, str]], now_s: float) -> None:
        """As `take` for each of one feed's strikes, which come with the rule that each triggers.

        Only two can matter to a hold: the first to trigger it, and the first of the latest.
        """
        self._log.now_s = now_s
        first: dict[str, int] = {}
        latest: dict[str, tuple[float, int]] = {}
        for number, (strike, own) in enumerate(strikes):
            for rule, at_s in ((own, strike.at_s), (AGREEMENT, self.triggers.agreed_s(strike))):
                if at_s is None or (rule in latest and at_s <= latest[rule][0]):
                    continue
                latest[rule] = at_s, number
                if not (rule in first or self._waited_out(at_s + self.zone.dwell_s, strike.lag_s)):
                    first[rule] = number
        for number in sorted({*first.values(), *(number for _, number in latest.values())}):
            self.take(strikes[number][0], now_s)
        self.triggers.note_strikes(strikes[0][0], sorted(strike.at_s for strike, _ in strikes))

    def prolong(self, rule: str, latest: Evidence, times_s: Sequence[float]) -> bool:
        """Takes strikes that all trigger `rule`, if they can only make its hold last longer.

        That is most of a storm. The hold's words are put together when someone reads `holds`.
        """
        hold = self._holds.get(rule)
        if not hold or hold.level is not STRIKE_LEVELS[rule] or self.triggers.may_agree(times_s[0]):
            return False
        if latest.at_s + self.zone.dwell_s > self._until_s(rule):
            self._prolonged[rule] = latest
        self.triggers.note_strikes(latest, times_s)
        return True

    @property
    def _warned_by_weather(self) -> bool:
        """A manual hold does not count, since its owner must be able to end it."""
        return any(hold.level is Level.WARNING and not hold.hold for hold in self._holds.values())

    def _held_by_other_weather(self, rule: str) -> bool:
        """A rule cannot keep itself going, or stray sounds would hold a watch for hours."""
        return any(hold.rule != rule and not hold.hold for hold in self._holds.values())

    def _waited_out(self, until_s: float, lag_s: float) -> bool:
        """Whether a hold that lasts until then would already be over.

        A dwell is measured by coverage, so a slow feed's strike counts however late it comes.
        """
        now_s = self._log.now_s
        if not now_s - lag_s < until_s <= now_s:
            return until_s <= now_s
        run = self.current_run(now_s)
        return run is not None and run.through_s >= until_s

    def _until_s(self, key: str) -> float:
        strike = self._prolonged.get(key)
        return strike.at_s + self.zone.dwell_s if strike else self._holds[key].until_s

    def hold(self, trigger: Trigger) -> None:
        if trigger.key not in self._holds or trigger.until_s > self._until_s(trigger.key):
            self._holds[trigger.key] = trigger
            self._prolonged.pop(trigger.key, None)
        if trigger.level.rank > self.level.rank:
            self.level = trigger.level
        self._sheltering |= self.level is Level.WARNING
        self.on_change()

    def review(self, now_s: float, may_fall: bool, unread: bool = False) -> None:
        self.review_coverage(now_s, may_fall)
        self.review_level(may_fall and not unread)

    def review_level(self, may_fall: bool) -> None:
        """Ends the holds that the last review of coverage has earned, and sets the level."""
        run = self._run
        if run and may_fall and run.through_s >= self.first_end_s:
            self._holds = {
                key: hold
                for key, hold in self.holds.items()
                if run.through_s < self._earned_s(hold, run)
            }
        levels = [hold.level for hold in self._holds.values()]
        levels.append(Level.CLEAR if self.covered else Level.UNKNOWN)
        if not may_fall:
            levels.append(self.level)
        self.level = max(levels, key=lambda level: level.rank)
        self._sheltering &= self.level is not Level.CLEAR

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
            reasons + self.coverage_reasons(self.level, self.last_review.may_fall),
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
