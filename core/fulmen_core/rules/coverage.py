"""When each source was watching, and whether together they watched a whole zone."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import shapely

from fulmen_core.area import Area
from fulmen_core.geometry import Floats, Place, great_circle_km
from fulmen_core.ranges import join
from fulmen_core.rules.inputs import Coverage, Covering, Outage, Source, Unheard
from fulmen_core.rules.policy import Zone
from fulmen_core.units import MILL_REACH_KM

# Absorbs drift between two monotonic clocks, and is well under one block of readings.
JOIN_S = 0.25
_CELLS_ACROSS = 40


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
    """Each source's coverage over the last `keep_s`."""

    def __init__(self, sources: Iterable[Source], keep_s: float) -> None:
        self.histories = {source.name: SourceCoverage() for source in sources}
        self.keep_s = keep_s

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


def teams(zone: Zone, sources: Iterable[Source], kind: Covering) -> list[list[str]]:
    """Groups the sources of one kind. The zone is covered while one in each group covers."""
    seeing = {source.name: source.sees for source in sources if source.kind is kind}
    if kind is Covering.MILLS:
        return _mill_teams(zone, {k: v for k, v in seeing.items() if isinstance(v, Place)})
    return [
        [
            name
            for name, area in seeing.items()
            if not isinstance(area, Area) or area.spans(zone, zone.watch_radius_km)
        ]
    ]


def _mill_teams(zone: Zone, mills: Mapping[str, Place]) -> list[list[str]]:
    near = {name: at for name, at in mills.items() if zone.distance_km(at) <= MILL_REACH_KM}
    if not near:
        return [[]]
    lat, lon = np.array([(at.lat, at.lon) for at in near.values()]).T[:, :, None]
    sees_all = np.max(great_circle_km(lat, lon, *zone.outline()), axis=1) <= MILL_REACH_KM
    cell_lat, cell_lon, slack_km = _cells(zone)
    sees_cell = great_circle_km(lat, lon, cell_lat, cell_lon) + slack_km <= MILL_REACH_KM
    groups = np.unique((sees_cell | sees_all[:, None]).T, axis=0)
    smallest: list[set[str]] = []
    for group in sorted(groups, key=np.count_nonzero):
        names = {name for name, member in zip(near, group, strict=True) if member}
        if not any(other <= names for other in smallest):
            smallest.append(names)
    return [sorted(names) for names in smallest]


def _cells(zone: Zone) -> tuple[Floats, Floats, float]:
    """Centres of squares that tile the zone, and the distance from a centre to a corner."""
    steps, size_km = np.linspace(-zone.extent_km, zone.extent_km, _CELLS_ACROSS, retstep=True)
    east_km, north_km = (axis.ravel() for axis in np.meshgrid(steps, steps))
    slack_km = float(size_km) / math.sqrt(2)
    touching = shapely.distance(zone.shape, shapely.points(east_km, north_km)) <= slack_km
    return *zone.plane.to_degrees(east_km[touching], north_km[touching]), slack_km
