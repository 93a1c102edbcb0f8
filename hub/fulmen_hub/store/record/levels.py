"""Each zone's level over time, as its subscribers heard it."""

import itertools
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, select

from fulmen_core.alerts import STATE_LIFETIME_S, Level
from fulmen_core.ranges import join
from fulmen_core.rules.policy import Zone
from fulmen_hub.messages.record import Heard, Run, Silence
from fulmen_hub.store import schema
from fulmen_hub.store.history import Period
from fulmen_hub.store.queries import END_OF_TIME_S
from fulmen_hub.store.record.setups import Setup, setups
from fulmen_hub.store.record.timeline import Piece, overlay, read_runs

# A running hub's record is this far behind the present at most. That time is not yet an outage.
LAG_S = 5.0
# How far a run's rows can reach past its `through_s`: its last states outlive it.
TAIL_S = 3 * STATE_LIFETIME_S


@dataclass(frozen=True, slots=True)
class LevelSpan:
    """With a `silence`, subscribers had no valid state, and the level is `unknown`."""

    start_s: float
    end_s: float
    level: Level
    covered: bool
    sheltering: bool
    silence: Silence | None
    run: str | None = field(default=None, compare=False)
    """The run that began it."""

    @property
    def length_s(self) -> float:
        return self.end_s - self.start_s

    @property
    def blind(self) -> bool:
        """An alarm outranks `unknown`, and so can hide that nothing was watching."""
        return self.level is Level.UNKNOWN or not self.covered

    @property
    def heard(self) -> Heard:
        return Heard(self.level, self.covered, self.sheltering, self.silence)


@dataclass(frozen=True)
class ZoneRecord:
    """One zone in a period. `spans` fill the time in which it existed.

    `zone` has its last settings in the period, and `settings` all of them in turn.
    """

    id: str
    spans: list[LevelSpan]
    settings: list[Piece[Zone]]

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
    heard: Heard
    run: str


def zone_records(connection: Connection, site: str, period: Period) -> list[ZoneRecord]:
    """Every zone that existed in the period, in the order of the latest settings that had it."""
    runs = read_runs(connection, site)
    period = Period(period.start_s, recorded_through_s(runs, period.end_s))
    settings = _by_zone(setups(connection, site, period, runs))
    said, gaps = _said(connection, site, period, runs, settings), _Gaps(runs)
    return [
        ZoneRecord(key, _spans(said[key], existed, gaps), existed)
        for key, existed in settings.items()
    ]


def recorded_through_s(runs: Sequence[Run], time_s: float) -> float:
    """`time_s`, or the end of the record if a running hub has not yet had time to store more."""
    for run in runs[-1:]:
        if run.ending is None and 0 < time_s - run.through_s <= LAG_S * run.pace:
            return Period.at(run.through_s).end_s
    return time_s


def outages(records: Iterable[ZoneRecord]) -> list[HubOutage]:
    """The hub's outages in the period of `records`, cut to that period."""
    spoken: list[tuple[float, float]] = []
    silent = []
    for record in records:
        for span in record.spans:
            if span.silence:
                silent.append(Piece(span.start_s, span.end_s, span.silence))
            else:
                join(spoken, span.start_s, span.end_s, 0.0)
    pieces: list[Piece[Silence | None]] = [Piece(*span, None) for span in spoken]
    # Zones mostly fall silent together.
    pieces += (Piece(one.start_s, one.end_s, one.value) for one in dict.fromkeys(silent))
    found: list[HubOutage] = []
    for piece in overlay(pieces, rank=lambda cause: cause is None):
        if piece.value and found and found[-1].end_s == piece.start_s:
            found[-1] = replace(found[-1], end_s=piece.end_s)
        elif piece.value:
            found.append(HubOutage(piece.start_s, piece.end_s, piece.value))
    return found


def sheltering_before(connection: Connection, site: str, zone: str, time_s: float) -> bool:
    """Whether work had stopped, by the zone's last state before that time."""
    table = schema.levels
    query = (
        select(table.c.sheltering)
        .where(table.c.site == site, table.c.zone == zone)
        .where(table.c.time < time_s, table.c.silence.is_(None))
        .order_by(table.c.time.desc(), table.c.id.desc())
    )
    return bool(connection.scalar(query.limit(1)))


def _by_zone(found: Sequence[Setup]) -> dict[str, list[Piece[Zone]]]:
    settings: dict[str, list[Piece[Zone]]] = {
        key: [] for setup in reversed(found) for key in setup.zones
    }
    for setup in found:
        for key, zone in setup.zones.items():
            pieces, start_s = settings[key], setup.start_s
            if pieces and pieces[-1].end_s == start_s and pieces[-1].value is zone:
                start_s = pieces.pop().start_s
            pieces.append(Piece(start_s, setup.end_s, zone))
    return settings


def _said(
    connection: Connection, site: str, period: Period, runs: Sequence[Run], zones: Collection[str]
) -> Mapping[str, list[Piece[_Said]]]:
    table = schema.levels
    columns = "run", "zone", "time", "level", "covered", "sheltering", "silence"
    query = select(*(table.c[name] for name in columns)).where(table.c.site == site)
    last_before = (
        query.where(table.c.zone == bindparam("zone"), table.c.run == bindparam("run"))
        .where(table.c.time >= bindparam("start_s"), table.c.time < period.start_s)
        .order_by(table.c.time.desc(), table.c.id.desc())
        .limit(1)
    )
    rows: list[Any] = []
    for run in runs:
        for zone in zones if run.start_s < period.start_s < run.through_s + TAIL_S else ():
            keys = {"zone": zone, "run": run.key, "start_s": run.start_s}
            rows += connection.execute(last_before, keys)
    within = Period(period.start_s, min(END_OF_TIME_S, period.end_s + TAIL_S))
    rows += connection.execute(
        query.where(within.holds(table.c.time)).order_by(table.c.time, table.c.id)
    )
    through_s = {run.key: run.through_s for run in runs}
    if runs and runs[-1].ending is None:
        # What was said at the very end of the record can be asked about.
        through_s[runs[-1].key] = Period.at(runs[-1].through_s).end_s
    next_s: dict[tuple[str, str], float] = {}
    said = defaultdict(list)
    for key, zone, start_s, level, covered, sheltering, silence in reversed(rows):
        heard = Heard(Level(level), covered, sheltering, silence and Silence(silence))
        over_s = through_s[key]
        end_s, next_s[key, zone] = next_s.get((key, zone), over_s), start_s
        if start_s < min(end_s, over_s):
            said[zone].append(Piece(start_s, min(end_s, over_s), _Said(True, heard, key)))
        if max(start_s, over_s) < end_s and not silence:
            said[zone].append(Piece(max(start_s, over_s), end_s, _Said(False, heard, key)))
    return said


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
    return said.own, said.heard.level.rank, said.heard.sheltering, not said.heard.covered


def _spans(
    said: Sequence[Piece[_Said]], existed: Sequence[Piece[Zone]], gaps: _Gaps
) -> list[LevelSpan]:
    shown = list(overlay(said, _rank))
    spans: list[LevelSpan] = []
    for settings in existed:
        for start_s, end_s, one in _filled(shown, settings.start_s, settings.end_s):
            heard = one.heard if one else Heard(silence=gaps.cause(start_s))
            last = spans[-1] if spans and spans[-1].end_s == start_s else None
            if last and (last.heard == heard or (last.silence and not one)):
                spans[-1] = replace(last, end_s=end_s)
            else:
                facts = heard.level, heard.covered, heard.sheltering, heard.silence
                spans.append(LevelSpan(start_s, end_s, *facts, one.run if one else None))
    return spans


def _filled(
    shown: Sequence[Piece[_Said]], start_s: float, end_s: float
) -> Iterator[tuple[float, float, _Said | None]]:
    """All of a stretch of time, with None where nothing was said."""
    first = bisect_right(shown, start_s, key=lambda piece: piece.end_s)
    for piece in itertools.takewhile(lambda piece: piece.start_s < end_s, shown[first:]):
        if start_s < piece.start_s:
            yield start_s, piece.start_s, None
        yield max(start_s, piece.start_s), min(end_s, piece.end_s), piece.value
        start_s = piece.end_s
    if start_s < end_s:
        yield start_s, end_s, None
