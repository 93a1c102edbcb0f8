"""A message as a row of the outbox. SQLite does not notice damage inside a row, so we do.

The checksum is one more key of the payload, which leaves the outbox's format as it is.
"""

import json
import zlib
from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

from pydantic import Field, TypeAdapter

from fulmen_core.messages import Detection, Readings


class DamageError(Exception):
    """The outbox holds something that no agent wrote."""


class OutboxEntry(NamedTuple):
    """`running_s` counts the time that agents have run with this outbox, and no time between.

    `checked_wall_s` is the time of observation if the hub had confirmed the station's clock.
    """

    boot: str
    sequence: int
    urgent: bool
    running_s: float
    checked_wall_s: float | None
    payload: str


COLUMNS = ", ".join(OutboxEntry._fields)
_KEY = ',"crc32":'
_Seconds = Annotated[float, Field(ge=-1e11, le=1e11)]
_TYPES = TypeAdapter(tuple[str, int, bool, _Seconds, _Seconds | None, str])


def to_row(entry: OutboxEntry) -> OutboxEntry:
    return entry._replace(payload=f"{entry.payload.removesuffix('}')}{_KEY}{_checksum(entry)}}}")


def from_row(row: Sequence[Any]) -> OutboxEntry:
    try:
        entry = OutboxEntry(*_TYPES.validate_python(row))
        start, key, end = entry.payload.rpartition(_KEY)
        if key:
            entry = entry._replace(payload=start + "}")
        if end == f"{_checksum(entry)}}}" if key else _is_consistent(entry):
            return entry
    except ValueError:
        pass
    raise DamageError("a message in it is damaged")


def _checksum(entry: OutboxEntry) -> int:
    boot, sequence, urgent, running_s, wall_s, payload = entry
    # Adding zero gives a number the type and the sign that SQLite hands back.
    times = running_s + 0.0, None if wall_s is None else wall_s + 0.0
    return zlib.crc32(f"{boot} {sequence} {urgent:d} {times} {payload}".encode())


def _is_consistent(entry: OutboxEntry) -> bool:
    """The only check possible on a row from version 0.1.0, which has no checksum."""
    message = (Detection if entry.urgent else Readings).model_validate_json(entry.payload)
    if not json.loads(entry.payload).keys() <= message.model_dump().keys():
        return False
    if entry.checked_wall_s not in (None, message.observed_at.timestamp()):
        return False
    return (message.boot, message.sequence) == (entry.boot, entry.sequence)
