"""Cutting a long period into parts whose strikes can each be read at once."""

import itertools
from collections.abc import Collection

from sqlalchemy import Connection

from fulmen_hub.store import strikes
from fulmen_hub.store.history import Period

PART_STRIKES = 10_000


def strike_parts(
    connection: Connection, site: str, period: Period, tiles: Collection[int] | None = None
) -> list[Period]:
    """Quiet minutes are joined until they have `PART_STRIKES`. No minute is split."""
    edges_s, held = [period.start_s], 0
    for minute_s, count in strikes.counts(connection, site, period.start_s, period.end_s, tiles):
        if held and held + count > PART_STRIKES:
            edges_s.append(minute_s)
            held = 0
        held += count
    return [Period(*ends) for ends in itertools.pairwise([*edges_s, period.end_s])]
