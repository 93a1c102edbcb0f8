"""When no strike feed was covering, so that a lack of strikes is never read as calm."""

from collections.abc import Iterator, Sequence

from sqlalchemy import Connection, select

from fulmen_core.ranges import Span, between, join
from fulmen_hub.messages.record import Run
from fulmen_hub.store import schema
from fulmen_hub.store.history import Period
from fulmen_hub.store.record.levels import recorded_through_s
from fulmen_hub.store.record.setups import setups
from fulmen_hub.store.record.timeline import read_runs


def strike_gaps(connection: Connection, site: str, period: Period) -> list[Period]:
    """The times in which no hub ran, or none of its strike feeds covered.

    A feed may have sent its strikes later. Before the hub stored coverage, only its outages show.
    """
    runs = read_runs(connection, site)
    period = Period(period.start_s, recorded_through_s(runs, period.end_s))
    covered: list[Span] = []
    for setup in setups(connection, site, period, runs):
        for run in runs:
            part = Period(max(run.start_s, setup.start_s), min(_end_s(run), setup.end_s))
            if part.length_s <= 0:
                continue
            if setup.sources is None:
                join(covered, part.start_s, part.end_s, 0.0)
                continue
            for span in _covering(connection, site, run, list(setup.sources.feeds), part):
                join(covered, *span, 0.0)
    return [Period(*gap) for gap in between(covered, period.start_s, period.end_s)]


def _end_s(run: Run) -> float:
    return Period.at(run.through_s).end_s


def _covering(
    connection: Connection, site: str, run: Run, feeds: Sequence[str], part: Period
) -> Iterator[Span]:
    table = schema.coverage
    for feed in feeds:
        query = (
            select(table.c.time, table.c.problem)
            .where(table.c.site == site, table.c.source == feed, table.c.run == run.key)
            .where(table.c.time >= run.start_s)
            .order_by(table.c.time.desc(), table.c.id.desc())
        )
        within = connection.execute(query.where(part.holds(table.c.time))).all()
        before = connection.execute(query.where(table.c.time < part.start_s).limit(1)).all()
        until_s = part.end_s
        for time_s, problem in (*within, *before):
            if problem is None:
                yield max(time_s, part.start_s), until_s
            until_s = time_s
