"""The zones' states and the sources' coverage at one past time."""

from collections.abc import Mapping
from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, select

from fulmen_core.alerts import Level, Reason, ZoneState
from fulmen_core.clock import to_datetime
from fulmen_core.rules.policy import Zone
from fulmen_hub.messages.record import Run, Silence
from fulmen_hub.store import schema
from fulmen_hub.store.history import Period
from fulmen_hub.store.record.levels import Wanted, recorded_through_s, zone_records
from fulmen_hub.store.record.setups import Setup, setups
from fulmen_hub.store.record.timeline import read_runs


@dataclass(frozen=True)
class ZoneMoment:
    """In a `silence` no state was valid, and `state` is an `unknown` that says why."""

    id: str
    zone: Zone
    state: ZoneState
    silence: Silence | None
    covered_by: list[str]


@dataclass(frozen=True)
class SiteMoment:
    """`problems` has None for a source that covered, and lacks one of which nothing is stored.

    Before the site's first start there is no `setup`, and there are no zones.
    """

    setup: Setup | None
    zones: list[ZoneMoment]
    problems: Mapping[str, str | None]


def moment_at(
    connection: Connection, site: str, time_s: float, wanted: Wanted = None
) -> SiteMoment:
    runs = read_runs(connection, site)
    period = Period.at(time_s)
    if (through_s := recorded_through_s(runs, period.end_s)) != period.end_s:
        period = Period(through_s - period.length_s, through_s)
    found = setups(connection, site, period, runs)
    if not found:
        return SiteMoment(None, [], {})
    setup, by_key = found[-1], {run.key: run for run in runs}
    records = [
        one for one in zone_records(connection, site, period, wanted) if one.id in setup.zones
    ]
    # A hub that is silent may have stalled, and then it judges nothing.
    speaking = next((one.spans[-1].run for one in records if not one.spans[-1].silence), None)
    problems = _problems(connection, site, by_key[speaking], setup, period) if speaking else {}
    zones = []
    for record in records:
        span = record.spans[-1]
        if span.silence or not span.run:
            since_s = _silent_since_s(connection, site, by_key, record.id, period)
            state = _unknown(site, record.zone, span.silence or Silence.UNRECORDED, since_s)
        else:
            state = state_at(connection, site, span.run, record.id, period)
        sources = () if span.silence else setup.covering.get(record.id, ())
        covering = [name for name in sources if name in problems and problems[name] is None]
        zones.append(ZoneMoment(record.id, record.zone, state, span.silence, covering))
    return SiteMoment(setup, zones, problems)


def state_at(connection: Connection, site: str, run: str, zone: str, period: Period) -> ZoneState:
    """The last state of a zone that a run noted before the end of `period`."""
    table = schema.states
    query = (
        select(table.c.payload)
        .where(table.c.site == site, table.c.zone == zone, table.c.run == run)
        .where(table.c.time < period.end_s)
        .order_by(table.c.time.desc(), table.c.id.desc())
    )
    return ZoneState.model_validate_json(connection.execute(query.limit(1)).scalar_one())


def _silent_since_s(
    connection: Connection, site: str, runs: Mapping[str, Run], zone: str, period: Period
) -> float:
    table = schema.levels
    query = (
        select(table.c.run, table.c.time, table.c.silence)
        .where(table.c.site == site, table.c.zone == zone, table.c.time < period.end_s)
        .order_by(table.c.time.desc(), table.c.id.desc())
    )
    last = connection.execute(query.limit(1)).first()
    if last is None:
        return period.start_s
    return float(last.time if last.silence else runs[last.run].through_s)


def _unknown(site: str, zone: Zone, silence: Silence, since_s: float) -> ZoneState:
    text, time = silence.text, to_datetime(since_s)
    return ZoneState(
        site=site,
        zone=zone.name,
        level=Level.UNKNOWN,
        since=time,
        issued_at=time,
        valid_until=time,
        earliest_clear=None,
        reasons=[Reason(rule="unrecorded", text=text, source="hub", config=zone.version)],
        seq=0,
        covered=False,
        mills_only=False,
    )


def _problems(
    connection: Connection, site: str, run: Run, setup: Setup, period: Period
) -> dict[str, str | None]:
    table = schema.coverage
    query = (
        select(table.c.problem)
        .where(table.c.site == site, table.c.source == bindparam("source"), table.c.run == run.key)
        .where(table.c.time >= run.start_s, table.c.time < period.end_s)
        .order_by(table.c.time.desc(), table.c.id.desc())
        .limit(1)
    )
    return {
        source: problem
        for source in (setup.sources.names if setup.sources else ())
        for problem in connection.scalars(query, {"source": source})
    }
