"""Whether one zone's sources cover it, since when, and if not why not."""

import math
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from fulmen_core.alerts import Level, Reason
from fulmen_core.geometry import Place
from fulmen_core.rules.coverage import CoverageLog, CoverageRun, SourceCoverage, current_run
from fulmen_core.rules.inputs import Covering, Source
from fulmen_core.rules.policy import Zone, digest
from fulmen_core.rules.teams import teams
from fulmen_core.units import MILL_REACH_KM

_NOBODY = {
    Covering.MILLS: "Part of the zone is over 5 nmi from every mill: add one, or set what the zone"
    " requires",
    Covering.STRIKES: "No strike feed spans the zone and its watch radius: widen one, or set what"
    " the zone requires",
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


@dataclass(slots=True)
class Review:
    """What the last review found. The zones of a cohort share one."""

    run: CoverageRun | None = None
    may_fall: bool = True


class ZoneCoverage:
    """`on_change` hears of everything that makes the zone need a review of its own."""

    def __init__(
        self, zone: Zone, sources: Sequence[Source], requires: Sequence[Covering], log: CoverageLog
    ) -> None:
        self.zone, self.requires = zone, requires
        self.on_change: Callable[[], None] = lambda: None
        self.last_review = Review()
        self._feeds = feeds = teams(zone, sources, Covering.STRIKES)[0]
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
        self._judging_since_s = self._evidence_since_s = -math.inf
        self._counts_since_s: Mapping[str, float] = {}
        self.waiting_because: str | None = None

    @property
    def judging_since_s(self) -> float:
        return self._judging_since_s

    @property
    def evidence_since_s(self) -> float:
        return self._evidence_since_s

    @evidence_since_s.setter
    def evidence_since_s(self, since_s: float) -> None:
        self._evidence_since_s = since_s
        self.on_change()

    @property
    def counts_since_s(self) -> Mapping[str, float]:
        return self._counts_since_s

    @counts_since_s.setter
    def counts_since_s(self, since_s: Mapping[str, float]) -> None:
        self._counts_since_s = since_s
        self.on_change()

    @property
    def cohort(self) -> Hashable:
        """Equal for zones whose coverage must be equal, whatever their sources do."""
        in_use, awaited = (
            tuple(tuple(team) for _, team in some) for some in (self.teams, self._in_full[1])
        )
        waits = self._judging_since_s, self._evidence_since_s, *self._counts_since_s.items()
        return in_use, self._is_awaiting and awaited, self.zone.dwell_s, waits

    def _teams_for(self, requires: Sequence[Covering]) -> Teams:
        covering = [
            source
            for source in self._sources
            if not source.late_s or source.lateness_accepted or Covering.MILLS in requires
        ]
        feeds = [[source.name for source in covering if source.name in self._feeds]]
        return [
            (kind, team)
            for kind in requires
            for team in (feeds if kind is Covering.STRIKES else teams(self.zone, covering, kind))
        ]

    def go_on_with(self, kinds: Collection[Covering]) -> None:
        """Requires only these kinds of source, until the others too have covered for a dwell."""
        self.requires, self.teams = self._in_full
        if (kept := [kind for kind in self.requires if kind in kinds]) and kept != self.requires:
            self.requires, self.teams = kept, self._teams_for(kept)
        self.on_change()

    @property
    def _is_awaiting(self) -> bool:
        return self.requires is not self._in_full[0]

    def has_gained(self, now_s: float) -> bool:
        """Whether the kinds that are not required yet have now covered for a dwell."""
        return self._is_awaiting and self._spans_a_dwell(self.current_run(now_s, self._in_full[1]))

    @property
    def awaited(self) -> Teams:
        """The teams of the kinds that are not required yet."""
        return [(kind, team) for kind, team in self._in_full[1] if kind not in self.requires]

    def wait_a_dwell(self, now_s: float, because: str | None = None) -> None:
        """Discounts all coverage up to now, because a trigger may have been missed in that time."""
        if now_s >= self.judging_since_s:
            self._judging_since_s, self.waiting_because = now_s, because
            self.on_change()

    def review_coverage(self, now_s: float, may_fall: bool) -> None:
        if self.has_gained(now_s):
            self.requires, self.teams = self._in_full
        self._log.now_s, self.last_review = now_s, Review(self.current_run(now_s), may_fall)
        self.on_change()

    @property
    def _run(self) -> CoverageRun | None:
        return self.last_review.run

    @property
    def covered(self) -> bool:
        return self._spans_a_dwell(self._run)

    def _spans_a_dwell(self, run: CoverageRun | None) -> bool:
        return run is not None and run.through_s >= run.since_s + self.zone.dwell_s

    def _history(self, source: str) -> SourceCoverage:
        history = self._log.histories[source]
        if source in self._counts_since_s:
            return history.since(self._counts_since_s[source])
        return history

    def current_run(self, now_s: float, among: Teams | None = None) -> CoverageRun | None:
        since_s, through_s = max(self._judging_since_s, self._evidence_since_s), now_s
        for _, team in among or self.teams:
            run = current_run([self._history(name) for name in team], now_s)
            if run is None:
                return None
            since_s, through_s = max(since_s, run.since_s), min(through_s, run.through_s)
        return CoverageRun(since_s, through_s)

    def _is_only_mill(self, source: str) -> bool:
        others = (name for name in self._mills if name != source)
        return all(self._history(name).problem(self._log.now_s) for name in others)

    def coverage_reasons(self, level: Level, may_fall: bool) -> list[Reason]:
        said = Reason(rule="no_coverage", text="", source="rules", config=self.zone.version)
        minutes = f"{self.zone.dwell_s / 60:g} min"
        found: dict[str, dict[str, str]] = {}
        for kind, team in self.teams if self._run is None else ():
            problems = {name: self._history(name).problem(self._log.now_s) for name in team}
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
        if level is Level.CLEAR:
            absent = " and no ".join(map(self._danger_seen_by, self.requires))
            notes = [{"rule": "all_clear", "text": f"No {absent} for {minutes}"}]
        elif not may_fall:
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
                if problem := self._history(name).problem(self._log.now_s):
                    text = f"{_OTHERS[kind]} stand in for {name}, which {problem}"
                    yield {"rule": "standing_in", "text": text, "source": name}

    def _warns_late(self) -> Iterator[dict[str, str]]:
        if self._late and all(self._history(k).problem(self._log.now_s) for k in self._prompt):
            for name, source in self._late.items():
                text = f"A warning from {name} can be {source.late_s / 60:.0f} min late"
                yield {"rule": "late_feed", "text": text, "source": name}
