"""Reading a site's history. Times are POSIX seconds; a period includes its start, not its end."""

import heapq
from collections.abc import Iterator, Sequence

from pydantic import ValidationError
from sqlalchemy import Connection, Table, func, select

from fulmen_core.alerts import ZoneEvent
from fulmen_core.messages import LONGEST_DELAY_S, Detection, Readings
from fulmen_hub.messages.checkpoint import Checkpoint
from fulmen_hub.messages.inputs import RECORDED, Recorded
from fulmen_hub.store import schema
from fulmen_hub.store.batch import CHECKPOINT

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
    try:
        return None if payload is None else Checkpoint.model_validate_json(payload)
    except ValidationError:
        return Checkpoint(forgotten="the hub's saved state cannot be read")


def alerts(
    connection: Connection,
    site: str,
    start_s: float = 0.0,
    end_s: float = END_OF_TIME_S,
    zone: str | None = None,
) -> list[ZoneEvent]:
    """A period's changes of level, in the order in which they were published."""
    table = schema.alerts
    query = select(table.c.payload).where(
        table.c.site == site, table.c.time >= start_s, table.c.time < end_s
    )
    if zone:
        query = query.where(table.c.zone == zone)
    return [ZoneEvent.model_validate_json(p) for p in connection.scalars(query.order_by("seq"))]


def recorded(
    connection: Connection,
    site: str,
    start_s: float = 0.0,
    end_s: float = END_OF_TIME_S,
    kinds: Sequence[str] = tuple(RECORDED),
) -> Iterator[tuple[float, Recorded]]:
    """Strike reports, actions and forecasts, each with when it was known."""
    table = schema.inputs
    query = (
        select(table.c.known_at, table.c.kind, table.c.payload)
        .where(table.c.site == site, table.c.kind.in_(kinds))
        .where(table.c.known_at >= start_s, table.c.known_at < end_s)
        .order_by(table.c.known_at, table.c.id)
    )
    for known_s, kind, payload in connection.execute(query.execution_options(yield_per=1000)):
        yield known_s, RECORDED[kind].model_validate_json(payload)


def history(
    connection: Connection, site: str, start_s: float = 0.0, end_s: float = END_OF_TIME_S
) -> Iterator[tuple[float, Readings | Detection | Recorded]]:
    """Every input that decided a level, in the order in which the hub knew them."""

    def measured(
        table: Table, kind: type[Readings | Detection]
    ) -> Iterator[tuple[float, Readings | Detection | Recorded]]:
        # A message may be known long after it was measured, and only the latter has an index.
        # Ids rise as messages are known, so those measured about then bound the period's ids.
        earliest_s, latest_s = max(0.0, start_s - LONGEST_DELAY_S), end_s + LONGEST_DELAY_S
        about_then = select(func.min(table.c.id), func.max(table.c.id)).where(
            table.c.site == site, table.c.observed_at.between(earliest_s, latest_s)
        )
        first, last = connection.execute(about_then).one()
        query = (
            select(table.c.known_at, table.c.payload)
            .where(table.c.site == site, table.c.id.between(first or 0, last or 0))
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
