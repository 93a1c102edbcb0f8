"""Reading a site's history. Times are POSIX seconds; a period includes its start, not its end."""

import heapq
from collections.abc import Collection, Iterator, Sequence

from sqlalchemy import Connection, Table, func, select

from fulmen_core.alerts import ZoneEvent
from fulmen_core.messages import Detection, Readings
from fulmen_hub.messages.checkpoint import Checkpoint
from fulmen_hub.messages.inputs import RECORDED, Recorded
from fulmen_hub.store import schema, strikes
from fulmen_hub.store.checkpoint_text import CHECKPOINT, from_text

# The year 3000, which both databases can hold.
END_OF_TIME_S = 32_503_680_000.0


def read_note(connection: Connection, site: str, name: str) -> str | None:
    notes = schema.notes
    query = select(notes.c.payload).where(notes.c.site == site, notes.c.name == name)
    payload: str | None = connection.scalar(query)
    return payload


def read_checkpoint(connection: Connection, site: str) -> Checkpoint | None:
    """The site's checkpoint, or None if it has never stored one."""
    payload = read_note(connection, site, CHECKPOINT)
    return None if payload is None else from_text(payload)


def alerts(
    connection: Connection,
    site: str,
    start_s: float = 0.0,
    end_s: float = END_OF_TIME_S,
    zones: Collection[str] | None = None,
) -> list[ZoneEvent]:
    """A period's changes of level, in the order in which they were published."""
    table = schema.alerts
    query = select(table.c.payload).where(
        table.c.site == site, table.c.time >= start_s, table.c.time < end_s
    )
    if zones is not None:
        query = query.where(table.c.zone.in_(zones))
    return [ZoneEvent.model_validate_json(p) for p in connection.scalars(query.order_by("seq"))]


def recorded(
    connection: Connection,
    site: str,
    start_s: float = 0.0,
    end_s: float = END_OF_TIME_S,
    kinds: Sequence[str] = tuple(RECORDED),
) -> Iterator[tuple[float, Recorded]]:
    """Strike reports, actions and forecasts, each with when it was known.

    A step's strikes come before its coverage.
    """
    fell = strikes.as_known(connection, site, start_s, end_s) if "strikes" in kinds else iter(())
    others = inputs(connection, site, start_s, end_s, kinds)
    return heapq.merge(fell, others, key=lambda entry: entry[0])


def inputs(
    connection: Connection, site: str, start_s: float, end_s: float, kinds: Sequence[str]
) -> Iterator[tuple[float, Recorded]]:
    """As `recorded`, but with only the coverage and the problems of strike reports."""
    table = schema.inputs
    query = (
        select(table.c.known_at, table.c.kind, table.c.payload)
        .where(table.c.site == site, table.c.kind.in_(kinds))
        .where(table.c.known_at >= start_s, table.c.known_at < end_s)
        .order_by(table.c.known_at, table.c.id)
    )
    for known_s, kind, payload in connection.execute(query.execution_options(yield_per=1000)):
        yield known_s, RECORDED[kind].model_validate_json(payload)


def _ids_known(
    connection: Connection, table: Table, site: str, start_s: float, end_s: float
) -> tuple[int, int]:
    """Bounds the ids of the messages that became known in a period.

    Only the time of measuring has an index, and that may be long before. Ids rise as messages
    become known, so the last one known before the period and one measured after it are bounds.
    """
    time, ids = table.c.observed_at, select(table.c.id).where(table.c.site == site)
    before = ids.where(time < start_s, table.c.known_at < start_s).order_by(time.desc())
    first = connection.scalar(before.limit(1)) or 0
    last = connection.scalar(ids.where(time >= end_s).order_by(time).limit(1)) or 2**62
    # A hub's clock that was set breaks that order, so what was measured then is always included.
    within = ids.with_only_columns(func.min(table.c.id), func.max(table.c.id))
    low, high = connection.execute(within.where(time >= start_s, time < end_s)).one()
    return min(first, low or first), max(last, high or last)


def history(
    connection: Connection, site: str, start_s: float = 0.0, end_s: float = END_OF_TIME_S
) -> Iterator[tuple[float, Readings | Detection | Recorded]]:
    """Every input that decided a level, in the order in which the hub knew them."""

    def measured(
        table: Table, kind: type[Readings | Detection]
    ) -> Iterator[tuple[float, Readings | Detection | Recorded]]:
        first, last = _ids_known(connection, table, site, start_s, end_s)
        query = (
            select(table.c.known_at, table.c.payload)
            .where(table.c.site == site, table.c.id.between(first, last))
            .where(table.c.known_at >= start_s, table.c.known_at < end_s)
            .order_by(table.c.known_at, table.c.id)
        )
        for known_s, payload in connection.execute(query.execution_options(yield_per=1000)):
            yield known_s, kind.model_validate_json(payload)

    return heapq.merge(
        measured(schema.readings, Readings),
        measured(schema.detections, Detection),
        recorded(connection, site, start_s, end_s),
        key=lambda entry: entry[0],
    )
