"""Cutting a long period into parts whose strikes can each be read at once."""

import itertools

from sqlalchemy import BigInteger, Connection, cast, extract, func, select

from fulmen_hub.store import schema
from fulmen_hub.store.history import Period

# About 10,000 strikes.
PART_BYTES = 1_000_000
_HOUR_S = 3600


def strike_parts(connection: Connection, site: str, period: Period) -> list[Period]:
    """Quiet hours are joined until their reports reach `PART_BYTES`. No hour is split."""
    table = schema.inputs
    hour = (cast(extract("epoch", table.c.known_at), BigInteger) // _HOUR_S).label("hour")
    query = select(hour, func.sum(func.length(table.c.payload))).where(
        table.c.site == site, table.c.kind == "strikes", period.holds(table.c.known_at)
    )
    edges_s, held = [period.start_s], 0
    for number, size in connection.execute(query.group_by("hour").order_by("hour")):
        if held and held + size > PART_BYTES and number * _HOUR_S < period.end_s:
            edges_s.append(number * _HOUR_S)
            held = 0
        held += size
    return [Period(*ends) for ends in itertools.pairwise([*edges_s, period.end_s])]
