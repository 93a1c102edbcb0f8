"""Moving stored messages to their true times, once a quicker message has shown a link's delay."""

from collections.abc import Mapping

from sqlalchemy import BigInteger, Connection, Float, String

from fulmen_hub.messages.step import BootStart
from fulmen_hub.store import schema
from fulmen_hub.store.many_rows import as_query

# A message's time by the new start, as each database stores a time.
_PLACED = {
    "postgresql": "to_timestamp(start_s + (payload::json ->> 'uptime_s')::float)",
    "sqlite": "strftime('%Y-%m-%d %H:%M:%f000', start_s + json_extract(payload, '$.uptime_s'),"
    " 'unixepoch')",
}
_TYPES = String(), String(), String(), BigInteger(), Float()


def move_up(connection: Connection, site: str, boots: Mapping[tuple[str, str], BootStart]) -> None:
    """Places each boot's messages from its `moved_from` on by its start. None moves later.

    After a hub's slow start, thousands of boots move at once.
    """
    moves = [
        (site, station, boot, start.moved_from, start.wall_s)
        for (station, boot), start in boots.items()
        if start.moved_from is not None
    ]
    placed = _PLACED[connection.dialect.name]
    for query, values in as_query(connection, _TYPES, moves):
        for table in (schema.readings, schema.detections):
            connection.exec_driver_sql(
                f"UPDATE {table.name} SET observed_at = {placed}"
                f" FROM (SELECT column1, column2, column3, column4, column5 AS start_s"
                f" FROM ({query}) AS given) AS moves"
                " WHERE site = column1 AND station = column2 AND boot = column3"
                f" AND sequence >= column4 AND {placed} < observed_at",
                values,
            )
