"""Stations' readings and detections, as the rows that will be stored."""

import functools
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from sqlalchemy import Connection

from fulmen_core.messages import Detection, Readings
from fulmen_core.quality import Quality
from fulmen_hub.messages.step import BootStart
from fulmen_hub.store import schema
from fulmen_hub.store.many_rows import Row, insert_new, stored_time
from fulmen_hub.store.placing import move_up

_WORST_FIRST = (Quality.FAULT, Quality.STUCK, Quality.SATURATED, Quality.GOOD)
_SHARED = ("site", "station", "boot", "sequence", "observed_at", "known_at", "payload")
_OF_READINGS = (*_SHARED, "mean_v_per_m", "peak_v_per_m", "quality")
_OF_DETECTIONS = (*_SHARED, "kind", "value")


class MeasuredRow(NamedTuple):
    """A message that waits for its commit. Thousands do, and this takes a quarter of its memory.

    `latest_s` is the latest that it can have been measured. `own` has its own table's columns.
    """

    station: str
    boot: str
    sequence: int
    uptime_s: float
    latest_s: float
    known_s: float
    payload: str
    is_readings: bool
    own: Row


def measured_row(message: Readings | Detection, known_s: float) -> MeasuredRow:
    if isinstance(message, Readings):
        own: Row = message.mean_v_per_m, message.peak_v_per_m, _worst(frozenset(message.quality))
    else:
        own = message.kind, message.value
    return MeasuredRow(
        message.station,
        message.boot,
        message.sequence,
        message.uptime_s,
        known_s - message.age_s,
        known_s,
        message.__pydantic_serializer__.to_json(message).decode(),
        isinstance(message, Readings),
        own,
    )


def write_measured(
    connection: Connection,
    site: str,
    rows: Iterable[MeasuredRow],
    boots: Mapping[tuple[str, str], BootStart],
) -> None:
    move_up(connection, site, boots)
    dialect = connection.dialect.name
    # All of a step's messages were known at one time.
    known_at = functools.cache(functools.partial(stored_time, dialect))
    readings: list[Row] = []
    detections: list[Row] = []
    for station, boot, sequence, uptime_s, latest_s, known_s, payload, is_readings, own in rows:
        start = boots.get((station, boot))
        at = stored_time(dialect, min(latest_s, start.wall_s + uptime_s) if start else latest_s)
        (readings if is_readings else detections).append(
            (site, station, boot, sequence, at, known_at(known_s), payload, *own)
        )
    insert_new(connection, schema.readings, _OF_READINGS, readings)
    insert_new(connection, schema.detections, _OF_DETECTIONS, detections)


@functools.cache
def _worst(qualities: frozenset[Quality]) -> str:
    return min(qualities, key=_WORST_FIRST.index).value
