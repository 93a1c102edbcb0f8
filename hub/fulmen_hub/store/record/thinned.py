"""Where old data has been deleted, so that its absence is never read as calm."""

from typing import Literal

from sqlalchemy import Connection, delete, select

from fulmen_hub.store import schema
from fulmen_hub.store.history import Period

# `detail` is strikes, forecasts, detections and readings. `minutes` is what is left of readings.
# `distant` is the detail of the places that were far from every alarm.
Kind = Literal["detail", "minutes", "distant"]


def thinned(
    connection: Connection, site: str, period: Period, kind: Kind = "detail"
) -> list[Period]:
    """The parts of the period in which such data may be missing because it was deleted."""
    table = schema.thinned
    query = (
        select(table.c.start, table.c.until)
        .where(table.c.site == site, table.c.kind == kind)
        .where(table.c.start < period.end_s, table.c.until > period.start_s)
        .order_by(table.c.start)
    )
    return [
        Period(max(start_s, period.start_s), min(until_s, period.end_s))
        for start_s, until_s in connection.execute(query)
    ]


def note_thinned(connection: Connection, site: str, kind: Kind, period: Period) -> None:
    """Call it in the transaction that deletes. It joins the periods that this one touches."""
    table = schema.thinned
    touched = (
        delete(table)
        .where(table.c.site == site, table.c.kind == kind)
        .where(table.c.start <= period.end_s, table.c.until >= period.start_s)
        .returning(table.c.start, table.c.until)
    )
    starts_s, ends_s = zip(
        (period.start_s, period.end_s), *connection.execute(touched), strict=True
    )
    row = {"site": site, "kind": kind, "start": min(starts_s), "until": max(ends_s)}
    connection.execute(table.insert(), row)
