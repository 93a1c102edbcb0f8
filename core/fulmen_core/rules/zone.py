"""One zone's level: triggers start holds, and only coverage ends them."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from fulmen_core.alerts import Level, Reason
from fulmen_core.clock import Instant, to_datetime
from fulmen_core.geometry import Place
from fulmen_core.rules.coverage import CoverageLog, CoverageRun, SourceCoverage, current_run, teams
from fulmen_core.rules.inputs import Covering, Evidence, EvidenceKind, Source
from fulmen_core.rules.peals import LONE_RULES
from fulmen_core.rules.policy import Zone, digest
from fulmen_core.rules.triggers import Trigger, Triggers
from fulmen_core.units import MILL_REACH_KM

_NOBODY = {
    Covering.MILLS: "Part of the zone is over 5 nmi from every mill: add one, or set requires",
    Covering.STRIKES: "No strike feed spans the zone and its watch radius: widen one, or set"
    " requires",
}
_TOO_LATE = (
    "is too late to give an all-clear alone: add mills or a quicker feed, or set"
    " accept_late_warnings"
)
_OTHERS = {Covering.MILLS: "Other mills", Covering.STRIKES: "Other feeds"}
_KINDS = {Covering.MILLS: "Mills", Covering.STRIKES: "A strike feed"}
_CHANGED = "the zone is new or its settings have changed"
_MOST_NAMED = 5

Teams = Sequence[tuple[Covering, list[str]]]


@dataclass(frozen=True, slots=True)
class Decision:
    level: Level
    reasons: list[Reason]
    earliest_clear_s: float | None
    covered: bool


class ZoneRules:
    def __init__(
        self, zone: Zone, sources: Sequence[Source], requires: Sequence[Covering], log: CoverageLog
    ) -> None:
        self.zone = zone
        self.requires = requires
        self.level = Level.UNKNOWN
        # From a warning until the all-clear.
        self.sheltering = False
        self.holds: dict[str, Trigger] = {}
        feeds = teams(zone, sources, Covering.STRIKES)[0]
        self._late = {one.name: one for one in sources if one.late_s and one.name in feeds}
        self._prompt = [name for name in feeds if name not in self._late]
        self._sources, self._log = sources, log
        self.teams = self._teams_for(requires)
        self._in_full = requires, self.teams
        self._mills = {
            source.name: source.sees
            for source in sources
            if isinstance(source.sees, Place) and zone.distance_km(source.sees) <= MILL_REACH_KM
        }
        # `basis` identifies the zone's settings and sources, as version 0.1.0 saved them.
        basis = repr((zone.measuring_version, sorted(self._mills.items(), key=str), self.teams))
        self.basis = digest(basis)
        # No coverage counts from before the hub may have missed a trigger, or from before the
        # oldest evidence that these settings have judged. A source may have a start of its own.
        self.judging_since_s = self.evidence_since_s = -math.inf
        self.counts_since_s: Mapping[str, float] = {}
        self._triggers = Triggers(zone, self._is_only_mill)
        self._now_s = -math.inf
        self._run: CoverageRun | None = None
        self._may_fall = True
        self.waiting_because: str | None = None

    def _teams_for(self, requires: Sequence[Covering]) -> Teams:
        covering = [
            source
            for source in self._sources
            if not source.late_s or source.lateness_accepted or Covering.MILLS in requires
        ]
        return [(kind, team) for kind in requires for team in teams(self.zone, covering, kind)]

    def go_on_with(self, kinds: Collection[Covering]) -> None:
        """Requires only these kinds of source, until the others too have covered for a dwell."""
        self.requires, self.teams = self._in_full
        if (kept := [kind for kind in self.requires if kind in kinds]) and kept != self.requires:
            self.requires, self.teams = kept, self._teams_for(kept)

    @property
    def awaited(self) -> Teams:
        """The teams of the kinds that are not required yet."""
        return [(kind, team) for kind, team in self._in_full[1] if kind not in self.requires]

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

    def wait_a_dwell(self, now_s: float, because: str | None = None) -> None:
        """Discounts all coverage up to now, because a trigger may have been missed in that time."""
        if now_s >= self.judging_since_s:
            self.judging_since_s, self.waiting_because = now_s, because

    def hold(self, trigger: Trigger) -> None:
        running = self.holds.get(trigger.key)
        if running is None or trigger.until_s > running.until_s:
            self.holds[trigger.key] = trigger
        if trigger.level.rank > self.level.rank:
            self.level = trigger.level
        self.sheltering |= self.level is Level.WARNING

    def review(self, now_s: float, may_fall: bool, unread: bool = False) -> None:
        self._now_s, self._may_fall = now_s, may_fall
        may_fall = may_fall and not unread
        if self.requires is not self._in_full[0] and self._spans_a_dwell(
            self.current_run(now_s, self._in_full[1])
        ):
            self.requires, self.teams = self._in_full
        self._run = run = self.current_run(now_s)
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
        return Decision(self.level, reasons + self.coverage_reasons(), earliest_s, self.covered)

    @property
    def covered(self) -> bool:
        return self._spans_a_dwell(self._run)

    def _spans_a_dwell(self, run: CoverageRun | None) -> bool:
        return run is not None and run.through_s >= run.since_s + self.zone.dwell_s

    def _earned_s(self, hold: Trigger, run: CoverageRun) -> float:
        """The time that coverage must reach before `hold` ends."""
        # A gap during a manual hold of hours costs one dwell, not the whole hold again.
        longest_s = self.zone.dwell_s if hold.rule == EvidenceKind.MANUAL_HOLD else hold.dwell_s
        return max(hold.until_s, run.since_s + longest_s)

    def _history(self, source: str) -> SourceCoverage:
        history = self._log.histories[source]
        if source in self.counts_since_s:
            return history.since(self.counts_since_s[source])
        return history

    def current_run(self, now_s: float, among: Teams | None = None) -> CoverageRun | None:
        whole = CoverageRun(max(self.judging_since_s, self.evidence_since_s), now_s)
        for _, team in among or self.teams:
            run = current_run([self._history(name) for name in team], now_s)
            if run is None:
                return None
            whole = CoverageRun(
                max(whole.since_s, run.since_s), min(whole.through_s, run.through_s)
            )
        return whole

    def _is_only_mill(self, source: str) -> bool:
        others = (name for name in self._mills if name != source)
        return all(self._history(name).problem(self._now_s) for name in others)

    def coverage_reasons(self) -> list[Reason]:
        said = Reason(rule="no_coverage", text="", source="rules", config=self.zone.version)
        minutes = f"{self.zone.dwell_s / 60:g} min"
        found: dict[str, dict[str, str]] = {}
        for kind, team in self.teams if self._run is None else ():
            problems = {name: self._history(name).problem(self._now_s) for name in team}
            if not team and kind is Covering.STRIKES and self._late:
                found |= {k: {"text": f"{k} {_TOO_LATE}", "source": k} for k in self._late}
            elif not team:
                found[kind] = {"text": _NOBODY[kind], "source": kind}
            elif all(problems.values()):
                found |= {k: {"text": f"{k} {v}", "source": k} for k, v in problems.items()}
        notes = list(found.values())[:_MOST_NAMED]
        if not self.covered and not notes:
            text = f"Waiting for {minutes} of unbroken coverage"
            if because := self._run and self.began_because(self._run):
                text += f", because {because}"
            notes = [{"rule": "dwell", "text": text}]
        if self.level is Level.CLEAR:
            absent = " and no ".join(map(self._danger_seen_by, self.requires))
            notes = [{"rule": "all_clear", "text": f"No {absent} for {minutes}"}]
        elif not self._may_fall:
            text = "No level can fall until the database is back"
            notes.append({"rule": "store_down", "text": text})
        notes += islice(self._stood_in_for(), _MOST_NAMED)
        notes += islice(self._warns_late(), _MOST_NAMED)
        if (awaited := self.awaited) and all(team for _, team in awaited):
            kind = awaited[0][0]
            text = f"{_KINDS[kind]} will be required too, after {minutes} of unbroken coverage"
            notes.append({"rule": "not_yet_required", "text": text, "source": kind})
        return [said.model_copy(update=note) for note in notes]

    def _danger_seen_by(self, kind: Covering) -> str:
        if kind is Covering.MILLS:
            return "strong electric field"
        lightning = "lightning" if self.zone.in_cloud else "cloud-to-ground lightning"
        return f"{lightning} within {round(self.zone.watch_radius_km, 1):g} km"

    def began_because(self, run: CoverageRun) -> str | None:
        if run.since_s == self.judging_since_s:
            return self.waiting_because
        if run.since_s == self.evidence_since_s:
            return _CHANGED
        for name in (name for _, team in self.teams for name in team):
            history = self._history(name)
            if run.since_s == self.counts_since_s.get(name):
                return f"{name} did not cover this zone before the settings changed"
            if history.after and history.intervals and history.intervals[-1][0] == run.since_s:
                return f"{name} {history.after}"
        return None

    def _stood_in_for(self) -> Iterator[dict[str, str]]:
        """Notes on sources that are down while others cover, since the others may see less."""
        for kind in self.requires if self._run else ():
            names = {name for own, team in self.teams if own is kind for name in team}
            for name in sorted(self._mills if kind is Covering.MILLS else names):
                if problem := self._history(name).problem(self._now_s):
                    text = f"{_OTHERS[kind]} stand in for {name}, which {problem}"
                    yield {"rule": "standing_in", "text": text, "source": name}

    def _warns_late(self) -> Iterator[dict[str, str]]:
        if self._late and all(self._history(k).problem(self._now_s) for k in self._prompt):
            for name, source in self._late.items():
                text = f"A warning from {name} can be {source.late_s / 60:.0f} min late"
                yield {"rule": "late_feed", "text": text, "source": name}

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
