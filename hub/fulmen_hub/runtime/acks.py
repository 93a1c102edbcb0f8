"""The hub's acknowledgements to its stations, of which there may be thousands a second."""

from collections.abc import Iterator, Mapping, Sequence

from pydantic_core import to_json

from fulmen_core import topics
from fulmen_core.clock import to_datetime
from fulmen_core.messages import Ack
from fulmen_hub.settings.hub import HubConfig

# How many backlog messages all the stations together may have awaiting an ack. The limit leaves
# room for live data.
BACKLOG_BUDGET = 3000
# A broker takes some 10 ms over this many. A warning that followed thousands would wait for all.
ACKS_AT_ONCE, BETWEEN_SHARES_S = 500, 0.015

Committed = Mapping[str, Mapping[str, Sequence[tuple[int, int]]]]


def acks(config: HubConfig, committed: Committed, wall_s: float) -> list[tuple[str, bytes]]:
    """The topic and payload for each station. `committed` has ranges by station and boot."""
    site, window = config.site, min(500, max(3, BACKLOG_BUDGET // (len(config.stations) or 1)))
    ack = Ack(site=site, station=site, ranges={}, hub_time=to_datetime(wall_s), window=window)
    shared = ack.model_dump(mode="json")
    return [
        (topics.station(site, name, "ack"), to_json(shared | {"station": name, "ranges": ranges}))
        for name, ranges in committed.items()
    ]


def in_shares(committed: Committed) -> Iterator[Committed]:
    stations = list(committed.items())
    for first in range(0, len(stations), ACKS_AT_ONCE):
        yield dict(stations[first : first + ACKS_AT_ONCE])
