"""Each zone's level over time, as its subscribers heard it."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, select

from fulmen_core.alerts import STATE_LIFETIME_S, Level
from fulmen_core.ranges import join
from fulmen_core.rules.policy import Zone
from fulmen_hub.messages.record import Run, Silence
from fulmen_hub.store import schema
from fulmen_hub.store.history import Period
from fulmen_hub.store.queries import END_OF_TIME_S
from fulmen_hub.store.record.setups import Setup, setups
from fulmen_hub.store.record.timeline import Piece, overlay, read_runs, united

# A running hub's record is this far behind the present at most. That time is not yet an outage.
LAG_S = 5.0
# How far a run's rows can reach past its `through_s`: its last states outlive it.
TAIL_S = 3 * STATE_LIFETIME_S
_ZONES_AT_ONCE = 100

# The ids of the zones that are asked about, or None for all.
Wanted = Collection[str] | None
# Level, covered, sheltering and silence.
_Facts = tuple[Level, bool, bool, Silence | None]

_LEVELS = schema.levels.c
_OF_SITE = select(
    *_LEVELS["id", "run", "zone", "time", "level", "covered", "sheltering", "silence"]
).where(_LEVELS.site == bindparam("site"))
_OF_ZONE = _OF_SITE.where(_LEVELS.zone == bindparam("zone")).limit(1)
_LAST_OF_RUN = (
    _OF_ZONE.where(_LEVELS.run == bindparam("run"))
    .where(_LEVELS.time >= bindparam("start_s"), _LEVELS.time < bindparam("before_s"))
    .order_by(_LEVELS.time.desc(), _LEVELS.id.desc())
)
_HEARD_BEFORE = _OF_ZONE.where(_LEVELS.id < bindparam("row"), _LEVELS.silence.is_(None))
_HEARD_BEFORE = _HEARD_BEFORE.order_by(_LEVELS.id.desc())


class LevelSpan(NamedTuple):
    """With a `silence`, subscribers had no valid state, and the level is `unknown`."""

    start_s: float
    end_s: float
    level: Level
    covered: bool
    sheltering: bool
    silence: Silence | None
    run: str | None = None
    """The run that began it."""

    @property
    def length_s(self) -> float:
        return self.end_s - self.start_s


@dataclass(frozen=True)
class ZoneRecord:
    """One zone in a period. `spans` fill the time in which it existed.

    `zone` has its last settings in the period, and `settings` all of them in turn. `stops_s`
    has the start of each stop that began in the period.
    """

    id: str
    spans: list[LevelSpan]
    settings: list[Piece[Zone]]
    stops_s: list[float]

    @property
    def zone(self) -> Zone:
        return self.settings[-1].value

    def span_at(self, time_s: float) -> LevelSpan | None:
        index = bisect_right(self.spans, time_s, key=lambda span: span.end_s)
        return next((one for one in self.spans[index : index + 1] if one.start_s <= time_s), None)


@dataclass(frozen=True, slots=True)
class HubOutage:
    """A time in which no zone had a valid state."""

    start_s: float
    end_s: float
    cause: Silence


class _Said(NamedTuple):
    """`own` is False once its run is over, when any other run's state replaces it."""

    own: bool
    facts: _Facts
    run: str


def zone_records(
    connection: Connection, site: str, period: Period, wanted: Wanted = None
) -> list[ZoneRecord]:
    """Every zone that existed in the period, in the order of the latest settings that had it."""
    return list(each_zone_record(connection, site, period, wanted))


def each_zone_record(
    connection: Connection, site: str, period: Period, wanted: Wanted = None
) -> Iterator[ZoneRecord]:
    """The same, read a few at a time, so that a continent's year need not fit in memory."""
    runs = read_runs(connection, site)
    period = Period(period.start_s, recorded_through_s(runs, period.end_s))
    settings, gaps = zone_settings(setups(connection, site, period, runs), wanted), _Gaps(runs)
    keys = list(settings)
    for first in range(0, len(keys), _ZONES_AT_ONCE):
        some = keys[first : first + _ZONES_AT_ONCE]
        rows = _rows(connection, site, period, runs, some)
        said, stops_s = _said(rows, runs), _stops_s(connection, site, rows, period)
        for key in some:
            existed = settings[key]
            began_s = [s for s in stops_s[key] if any(a <= s < b for a, b, _ in existed)]
            yield ZoneRecord(key, _spans(said[key], existed, gaps), existed, began_s)


def recorded_through_s(runs: Sequence[Run], time_s: float) -> float:
    """`time_s`, or the end of the record if a running hub has not yet had time to store more."""
    for run in runs[-1:]:
        if run.ending is None and 0 < time_s - run.through_s <= LAG_S * run.pace:
            return Period.at(run.through_s).end_s
    return time_s


def outages(records: Iterable[ZoneRecord]) -> list[HubOutage]:
    """The hub's outages in the period of `records`, cut to that period."""
    # Zones mostly fall silent together.
    pieces = united((one.start_s, one.end_s, one.silence) for zone in records for one in zone.spans)
    found: list[HubOutage] = []
    for piece in overlay(pieces, rank=lambda cause: cause is None):
        if piece.value and found and found[-1].end_s == piece.start_s:
            found[-1] = replace(found[-1], end_s=piece.end_s)
        elif piece.value:
            found.append(HubOutage(piece.start_s, piece.end_s, piece.value))
    return found


def zone_settings(found: Sequence[Setup], wanted: Wanted = None) -> dict[str, list[Piece[Zone]]]:
    """Each zone's settings in turn, by its id."""
    asked = None if wanted is None else set(wanted)
    settings: dict[str, list[Piece[Zone]]] = {
        key: [] for setup in reversed(found) for key in setup.zones if asked is None or key in asked
    }
    for setup in found:
        for key in setup.zones.keys() & settings.keys():
            zone, pieces, start_s = setup.zones[key], settings[key], setup.start_s
            if pieces and pieces[-1].end_s == start_s and pieces[-1].value is zone:
                start_s = pieces.pop().start_s
            pieces.append(Piece(start_s, setup.end_s, zone))
    return settings


def _rows(
    connection: Connection, site: str, period: Period, runs: Sequence[Run], zones: Sequence[str]
) -> list[Any]:
    """Each zone's are in time order."""
    rows: list[Any] = []
    for run in runs:
        for zone in zones if run.start_s < period.start_s < run.through_s + TAIL_S else ():
            keys = {"zone": zone, "run": run.key, "start_s": run.start_s}
            rows += connection.execute(
                _LAST_OF_RUN, keys | {"site": site, "before_s": period.start_s}
            )
    within = Period(period.start_s, min(END_OF_TIME_S, period.end_s + TAIL_S))
    query = _OF_SITE.where(_LEVELS.zone.in_(zones), within.holds(_LEVELS.time))
    rows += connection.execute(query.order_by(*_LEVELS["zone", "time", "id"]), {"site": site}).all()
    return rows


def _stops_s(
    connection: Connection, site: str, rows: Iterable[Any], period: Period
) -> Mapping[str, list[float]]:
    """No silence ends a stop. Runs follow in the order of their rows, whatever the clock said."""
    stopped: dict[tuple[str, str], bool] = {}
    stops_s = defaultdict[str, list[float]](list)
    for row, run, zone, time_s, _, _, sheltering, silence in rows:
        if silence:
            continue
        was_stopped, stopped[run, zone] = stopped.get((run, zone)), sheltering
        if sheltering and not was_stopped and period.start_s <= time_s < period.end_s:
            if was_stopped is None:
                keys = {"site": site, "zone": zone, "row": row}
                was_stopped = any(one.sheltering for one in connection.execute(_HEARD_BEFORE, keys))
            stops_s[zone] += [] if was_stopped else [time_s]
    return stops_s


def _said(rows: Sequence[Any], runs: Sequence[Run]) -> Mapping[str, list[Piece[_Said]]]:
    through_s = {run.key: run.through_s for run in runs}
    if runs and runs[-1].ending is None:
        # What was said at the very end of the record can be asked about.
        through_s[runs[-1].key] = Period.at(runs[-1].through_s).end_s
    next_s: dict[tuple[str, str], float] = {}
    said = defaultdict(list)
    for _, key, zone, start_s, level, covered, sheltering, silence in reversed(rows):
        own, outlived = _sayings(key, level, covered, sheltering, silence)
        over_s = through_s[key]
        end_s, next_s[key, zone] = next_s.get((key, zone), over_s), start_s
        if start_s < end_s <= over_s:
            said[zone].append(Piece(start_s, end_s, own))
        elif start_s < end_s:
            if start_s < over_s:
                said[zone].append(Piece(start_s, over_s, own))
            if not silence:
                said[zone].append(Piece(max(start_s, over_s), end_s, outlived))
    return said


@lru_cache(maxsize=10_000)
def _sayings(
    run: str, level: str, covered: bool, sheltering: bool, silence: str | None
) -> tuple[_Said, _Said]:
    """What a row says during its run, and after it."""
    facts = Level(level), covered, sheltering, Silence(silence) if silence else None
    return _Said(True, facts, run), _Said(False, facts, run)


class _Gaps:
    """Why no run has anything to say of a time."""

    def __init__(self, runs: Sequence[Run]) -> None:
        causes = [(run.through_s, run.ending or Silence.CRASHED) for run in runs]
        if runs and runs[-1].ending is None:
            causes[-1] = runs[-1].through_s, Silence.UNRECORDED
        self._causes = sorted(causes)
        self._running: list[tuple[float, float]] = []
        for run in runs:
            join(self._running, run.start_s, run.through_s, 0.0)

    def cause(self, time_s: float) -> Silence:
        index = bisect_right(self._running, time_s, key=lambda span: span[0])
        if index and time_s < self._running[index - 1][1]:
            return Silence.UNRECORDED
        index = bisect_right(self._causes, time_s, key=lambda pair: pair[0])
        return self._causes[index - 1][1] if index else Silence.UNRECORDED


def _rank(said: _Said) -> tuple[bool, int, bool, bool]:
    """A clock that was set back passes a time twice. The record then shows the worse level."""
    level, covered, sheltering, _ = said.facts
    return said.own, level.rank, sheltering, not covered


def _spans(
    said: Sequence[Piece[_Said]], existed: Sequence[Piece[Zone]], gaps: _Gaps
) -> list[LevelSpan]:
    shown = list(overlay(said, _rank))
    spans: list[LevelSpan] = []
    last_s, last = None, None
    for settings in existed:
        for start_s, end_s, one in _filled(shown, settings.start_s, settings.end_s):
            facts = one.facts if one else (Level.UNKNOWN, False, False, gaps.cause(start_s))
            if last_s == start_s and (last == facts or (not one and spans[-1].silence)):
                spans[-1] = spans[-1]._replace(end_s=end_s)
            else:
                spans.append(LevelSpan(start_s, end_s, *facts, one.run if one else None))
                last = facts
            last_s = end_s
    return spans


def _filled(
    shown: Sequence[Piece[_Said]], start_s: float, end_s: float
) -> Iterator[tuple[float, float, _Said | None]]:
    """All of a stretch of time, with None where nothing was said."""
    first = bisect_right(shown, start_s, key=lambda piece: piece.end_s)
    last = bisect_left(shown, end_s, key=lambda piece: piece.start_s)
    for from_s, until_s, said in shown[first:last]:
        if start_s < from_s:
            yield start_s, from_s, None
            start_s = from_s
        yield start_s, (until_s if until_s < end_s else end_s), said
        start_s = until_s
    if start_s < end_s:
        yield start_s, end_s, None
