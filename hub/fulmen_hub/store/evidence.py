"""Reading back the inputs that could start a hold."""

import heapq
from collections.abc import Iterator

from sqlalchemy import ColumnElement, Connection, Table, func, select

from fulmen_core.messages import Detection, Readings
from fulmen_hub.messages.inputs import Recorded
from fulmen_hub.store import schema
from fulmen_hub.store.queries import recorded

_Known = tuple[float, Readings | Detection | Recorded]


def possible_triggers(
    connection: Connection,
    site: str,
    known: tuple[float, float],
    oldest_s: float,
    weakest_v_per_m: float,
) -> Iterator[_Known]:
    """What became known in that period, in that order, unless it was measured before `oldest_s`."""

    def measured(
        table: Table, kind: type[Readings | Detection], *wanted: ColumnElement[bool]
    ) -> Iterator[_Known]:
        query = (
            select(table.c.known_at, table.c.payload)
            .where(table.c.site == site, table.c.observed_at.between(oldest_s, known[1]))
            .where(table.c.known_at.between(*known), *wanted)
            .order_by(table.c.known_at, table.c.id)
        )
        for known_s, payload in connection.execute(query.execution_options(yield_per=1000)):
            yield known_s, kind.model_validate_json(payload)

    strong = func.abs(schema.readings.c.peak_v_per_m) >= weakest_v_per_m
    return heapq.merge(
        measured(schema.readings, Readings, strong),
        measured(schema.detections, Detection),
        recorded(connection, site, *known, kinds=["strikes", "action", "forecast"]),
        key=lambda entry: entry[0],
    )
