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


class Kept(NamedTuple):
    """`running_s` counts the time that agents have run with this outbox, and no time between.

    `checked_wall_s` is the time of observation if the hub had confirmed the station's clock.
    """

    boot: str
    sequence: int
    urgent: bool
    running_s: float
    checked_wall_s: float | None
    payload: str


COLUMNS = ", ".join(Kept._fields)
_KEY = ',"crc32":'
_Seconds = Annotated[float, Field(ge=-1e11, le=1e11)]
_TYPES = TypeAdapter(tuple[str, int, bool, _Seconds, _Seconds | None, str])


def to_row(kept: Kept) -> Kept:
    return kept._replace(payload=f"{kept.payload.removesuffix('}')}{_KEY}{_checksum(kept)}}}")


def from_row(row: Sequence[Any]) -> Kept:
    try:
        kept = Kept(*_TYPES.validate_python(row))
        start, key, end = kept.payload.rpartition(_KEY)
        if key:
            kept = kept._replace(payload=start + "}")
        if end == f"{_checksum(kept)}}}" if key else _is_consistent(kept):
            return kept
    except ValueError:
        pass
    raise DamageError("a message in it is damaged")


def _checksum(kept: Kept) -> int:
    boot, sequence, urgent, running_s, wall_s, payload = kept
    # Adding zero gives a number the type and the sign that SQLite hands back.
    times = running_s + 0.0, None if wall_s is None else wall_s + 0.0
    return zlib.crc32(f"{boot} {sequence} {urgent:d} {times} {payload}".encode())


def _is_consistent(kept: Kept) -> bool:
    """All that can be asked of a row from version 0.1.0, which has no checksum."""
    message = (Detection if kept.urgent else Readings).model_validate_json(kept.payload)
    if not json.loads(kept.payload).keys() <= message.model_dump().keys():
        return False
    if kept.checked_wall_s not in (None, message.observed_at.timestamp()):
        return False
    return (message.boot, message.sequence) == (kept.boot, kept.sequence)
