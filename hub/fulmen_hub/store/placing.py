"""Moving stored messages to their true times, once a quicker message has shown a link's delay."""

import json

from sqlalchemy import Connection, bindparam, select

from fulmen_hub.store import schema

_EXACT_S = 0.001


def move_up(
    connection: Connection, site: str, station: str, boot: str, start_s: float, sequence: int
) -> None:
    """Places a boot's messages from `sequence` on by its start. None moves to a later time."""
    for table in (schema.readings, schema.detections):
        stored = select(table.c.id, table.c.observed_at, table.c.payload).where(
            table.c.site == site,
            table.c.station == station,
            table.c.boot == boot,
            table.c.sequence >= sequence,
        )
        moved = [
            {"row": row, "observed_at": placed_s}
            for row, stored_s, payload in connection.execute(stored)
            if (placed_s := start_s + json.loads(payload)["uptime_s"]) < stored_s - _EXACT_S
        ]
        if moved:
            connection.execute(table.update().where(table.c.id == bindparam("row")), moved)
