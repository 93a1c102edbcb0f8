"""When each source was watching, and whether together they watched without a break."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from fulmen_core.ranges import join
from fulmen_core.rules.inputs import Coverage, Outage, Source, Unheard

# Absorbs drift between two monotonic clocks, and is well under one block of readings.
JOIN_S = 0.25


@dataclass(slots=True)
class SourceCoverage:
    """One source's coverage: sorted, separate intervals."""

    intervals: list[tuple[float, float]] = field(default_factory=list)
    due_s: float = -math.inf
    outage: Outage | None = None
    after: str | None = None
    unheard: dict[str, str] = field(default_factory=dict)

    @property
    def through_s(self) -> float:
        return self.intervals[-1][1] if self.intervals else -math.inf

    def problem(self, now_s: float) -> str | None:
        """Why the source is not covering now, if it is not."""
        if self.unheard:
            return next(iter(self.unheard.values()))
        if self.outage and self.outage.at_s >= self.through_s:
            return self.outage.problem
        if not self.intervals:
            return "has not been heard from: check its power and link"
        return None if now_s <= self.due_s else "is silent or late: check its power and link"

    def since(self, start_s: float) -> "SourceCoverage":
        """Without what it covered before `start_s`, when it was looking elsewhere."""
        intervals = [(max(start_s, a), b) for a, b in self.intervals if b >= start_s]
        if intervals or not self.intervals:
            return replace(self, intervals=intervals)
        changed = Outage("", start_s, "has not yet covered this zone with its new settings")
        return SourceCoverage(outage=changed, unheard=self.unheard)


class CoverageLog:
    """Each source's coverage over the last `keep_s`. The rules last looked at it at `now_s`."""

    def __init__(self, sources: Iterable[Source], keep_s: float) -> None:
        self.histories = {source.name: SourceCoverage() for source in sources}
        self.keep_s, self.now_s = keep_s, -math.inf

    def copy(self) -> dict[str, SourceCoverage]:
        return {
            name: SourceCoverage(
                one.intervals[:], one.due_s, one.outage, one.after, {**one.unheard}
            )
            for name, one in self.histories.items()
        }

    def record(self, report: Coverage | Outage | Unheard, now_s: float) -> None:
        history = self.histories.get(report.source)
        if history is None:
            return
        if isinstance(report, Unheard):
            history.unheard.pop(report.where, None)
            if report.problem:
                history.unheard[report.where] = report.problem
            return
        if isinstance(report, Outage):
            if history.outage is None or report.at_s >= history.outage.at_s:
                history.outage = report
            return
        if report.whole:
            history.intervals, history.due_s = [], -math.inf
        end_s = min(report.end_s, now_s)
        if report.start_s <= end_s:
            if report.whole:
                history.outage, history.after = None, report.after
            join(history.intervals, report.start_s, end_s, JOIN_S)
            history.due_s = max(history.due_s, end_s + report.grace_s)
            while len(history.intervals) > 1 and history.intervals[0][1] < now_s - self.keep_s:
                del history.intervals[0]


@dataclass(frozen=True, slots=True)
class CoverageRun:
    """Unbroken coverage that is still going on."""

    since_s: float
    through_s: float


def current_run(histories: Sequence[SourceCoverage], now_s: float) -> CoverageRun | None:
    """The longest run of coverage that these sources give together, or None if none covers now."""
    live = [history.through_s for history in histories if history.problem(now_s) is None]
    if not live:
        return None
    # A slow source's coverage may end before a quick one's begins. The slow source's run still
    # counts until that source is overdue.
    anchor_s = min(live)
    since_s = through_s = -math.inf
    for start_s, end_s in sorted(span for history in histories for span in history.intervals):
        if start_s > through_s + JOIN_S:
            if through_s >= anchor_s:
                break
            since_s = start_s
        through_s = max(through_s, end_s)
    return CoverageRun(since_s, through_s)
