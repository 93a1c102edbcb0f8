"""The queries behind the console's history pages and reports."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from sqlalchemy import BigInteger, Column, ColumnElement, Connection, cast, extract, func, select

from fulmen_core.alerts import ZoneEvent
from fulmen_core.errors import InputError
from fulmen_core.messages import Detection, Readings
from fulmen_core.rules.policy import Zone
from fulmen_hub.messages.actions import Action
from fulmen_hub.messages.strikes import CheckedReport
from fulmen_hub.store import queries, schema
from fulmen_hub.store.strikes import counts, fallen, tiles_around
from fulmen_models.readers.records import Strikes

SILENCE_S = 180.0
# How many are read at once. They take about 300 MB.
MOST_STRIKES = 1_000_000
# Detections that repeat what the field or a peal says, and are no further sign of a flash.
ROUTINE = ("probability", "field_watch", "threshold", "roll", "anomaly")
# A mill scores its field each minute. This is twice the limit of its fair weather.
UNUSUAL_SCORE = 1.0


@dataclass(frozen=True, slots=True)
class Period:
    start_s: float
    end_s: float

    @classmethod
    def at(cls, time_s: float) -> "Period":
        """The millisecond from `time_s`, which is as exactly as the API gives a time."""
        return cls(time_s, time_s + 0.001)

    @property
    def length_s(self) -> float:
        return self.end_s - self.start_s

    def holds(self, column: Column[float]) -> ColumnElement[bool]:
        return (column >= self.start_s) & (column < self.end_s)


def levels(
    connection: Connection, site: str, period: Period, zones: Iterable[str]
) -> list[ZoneEvent]:
    """The alerts with which the named zones began the period, and then each alert in it."""
    table = schema.alerts
    query = select(table.c.payload).where(table.c.site == site, table.c.time < period.start_s)
    query = query.order_by(table.c.time.desc(), table.c.seq.desc()).limit(1)
    found = (connection.scalar(query.where(table.c.zone == name)) for name in zones)
    before = [ZoneEvent.model_validate_json(payload) for payload in found if payload]
    changes = queries.alerts(connection, site, period.start_s, period.end_s)
    return sorted(before, key=lambda event: event.seq) + changes


def actions(connection: Connection, site: str, period: Period) -> list[tuple[float, Action]]:
    stored = queries.recorded(connection, site, period.start_s, period.end_s, ["action"])
    return [(known_s, item) for known_s, item in stored if isinstance(item, Action)]


def strike_reports(connection: Connection, site: str, known: Period) -> Iterator[CheckedReport]:
    """The feeds' coverage and problems."""
    stored = queries.inputs(connection, site, known.start_s, known.end_s, ["strikes"])
    return (item for _, item in stored if isinstance(item, CheckedReport))


def strikes(
    connection: Connection, site: str, period: Period, around: Iterable[Zone] | None = None
) -> Strikes:
    """The period's strikes, in time order and without repeats: all, or those `around` zones."""
    where = site, period.start_s, period.end_s, None if around is None else tiles_around(around)
    if (count := sum(count for _, count in counts(connection, *where))) > MOST_STRIKES:
        advice = "choose a shorter one" + (", or one zone" if around is None else "")
        raise InputError(
            f"the period has {count:,} strikes, and {MOST_STRIKES:,} is the most: {advice}"
        )
    found = Strikes.merged(list(fallen(connection, *where).values()))
    return found[found.firsts()]


def detections(
    connection: Connection, site: str, period: Period, station: str | None, most: int
) -> list[tuple[float, Detection]]:
    """The latest signs of lightning, newest first. An unusual field is one when it begins."""
    table = schema.detections
    asked = [table.c.site == site, period.holds(table.c.observed_at)]
    if station:
        asked.append(table.c.station == station)
    before = func.lag(table.c.value).over(
        partition_by=table.c.station, order_by=table.c.observed_at
    )
    scores = select(table.c.id, table.c.value, before.label("before"))
    score = scores.where(*asked, table.c.kind == "anomaly").subquery().c
    onsets = select(score.id).where(score.value >= UNUSUAL_SCORE, score.before < UNUSUAL_SCORE)
    query = select(table.c.observed_at, table.c.payload).where(
        *asked, table.c.kind.not_in(ROUTINE) | table.c.id.in_(onsets)
    )
    rows = connection.execute(query.order_by(table.c.observed_at.desc()).limit(most))
    return [(time_s, Detection.model_validate_json(payload)) for time_s, payload in rows]


def _bucket(column: Column[float], step_s: int) -> ColumnElement[int]:
    return (cast(extract("epoch", column), BigInteger) // step_s * step_s).label("bucket")


def field_range(
    connection: Connection, site: str, period: Period, step_s: int, station: str | None = None
) -> list[tuple[int, float, float]]:
    """The start, lowest and highest field of each step that has readings, over all mills or one."""
    found = {}
    # Old readings live on as one row a minute. Where both are kept, the readings win.
    for table, time in (
        (schema.minutes, schema.minutes.c.start),
        (schema.readings, schema.readings.c.observed_at),
    ):
        mean, peak = table.c.mean_v_per_m, table.c.peak_v_per_m
        query = select(
            _bucket(time, step_s), func.min(mean), func.max(mean), func.min(peak), func.max(peak)
        ).where(table.c.site == site, period.holds(time), peak.is_not(None))
        if station:
            query = query.where(table.c.station == station)
        for start_s, *extremes in connection.execute(query.group_by("bucket")):
            values = [round(value, 1) for value in extremes if value is not None]
            found[start_s] = start_s, min(values), max(values)
    return sorted(found.values())


def detection_counts(connection: Connection, site: str, period: Period) -> Counter[tuple[str, str]]:
    table = schema.detections
    query = (
        select(table.c.station, table.c.kind, func.count())
        .where(table.c.site == site, period.holds(table.c.observed_at))
        .where(table.c.kind.not_in(ROUTINE))
        .group_by(table.c.station, table.c.kind)
    )
    return Counter({(name, kind): count for name, kind, count in connection.execute(query)})


def last_block(
    connection: Connection, site: str, station: str, time_s: float
) -> tuple[float, Readings] | None:
    """A mill's latest readings up to `time_s`, with their time, unless it had fallen silent."""
    table = schema.readings
    query = (
        select(table.c.observed_at, table.c.payload)
        .where(table.c.site == site, table.c.station == station)
        .where(table.c.observed_at.between(time_s - SILENCE_S, time_s))
        .order_by(table.c.observed_at.desc())
    )
    row = connection.execute(query.limit(1)).first()
    return (row[0], Readings.model_validate_json(row[1])) if row else None
