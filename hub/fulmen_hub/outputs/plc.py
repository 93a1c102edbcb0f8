"""A zone as a few small integers, for controllers."""

import threading

from pydantic import Field

from fulmen_core import topics
from fulmen_core.alerts import Level
from fulmen_core.follower import is_safe, may_work
from fulmen_core.messages import Payload
from fulmen_hub.service import HubAccess
from fulmen_hub.status.zones import SiteLevels, follow_levels

# A controller's memory starts as zeros, and that must read as unsafe.
CODES = {Level.UNKNOWN: 0, Level.CLEAR: 1, Level.WATCH: 2, Level.WARNING: 3}
# It fits a signed 16-bit integer.
COUNTER_WRAP = 32_768

# All that a signal says of a state: its level, `covered`, `sheltering` and the level of its drill.
_Gist = tuple[Level, bool, bool, Level | None]


class PlcSignal(Payload):
    """Also a zone's Modbus registers, in this order."""

    level: int = Field(default=0, description="0 unknown, 1 clear, 2 watch, 3 warning.")
    safe: int = Field(default=0, description="1 only when clear.")
    counter: int = Field(description="Changes each second while the rules run; 0 to 32767.")
    safe_or_watch: int = Field(default=0, description="1 when clear, or in a covered watch.")
    drill: int = Field(default=0, description="The level being rehearsed, or 0.")
    may_work: int = Field(
        default=0, description="0 from a warning until the all-clear, and without coverage."
    )


def signal_of(levels: SiteLevels, zone: str) -> PlcSignal:
    return _signal(_gist(levels, zone), _counter(levels))


def run(hub: HubAccess, stop: threading.Event) -> None:
    """Publishes each change, including the counter's. A stall is published once only."""
    said: dict[str, tuple[_Gist, int]] = {}
    for levels in follow_levels(hub, stop, threading.Event()):
        counter = _counter(levels)
        gists = {zone: _gist(levels, zone) for zone in (*levels.zones, *levels.view.former_names)}
        due = [zone for zone, gist in gists.items() if said.get(zone) != (gist, counter)]
        # News goes ahead of the zones in which only the counter has moved.
        due.sort(key=lambda zone: zone in said and said[zone][0] == gists[zone])
        payloads = {gist: _signal(gist, counter).model_dump_json() for gist in set(gists.values())}
        for zone in due:
            if hub.publish(topics.zone(hub.config.site, zone, "plc"), payloads[gists[zone]]):
                said[zone] = gists[zone], counter


def _counter(levels: SiteLevels) -> int:
    return int(levels.view.real.mono_s) % COUNTER_WRAP


def _gist(levels: SiteLevels, zone: str) -> _Gist:
    state = levels.zones.get(levels.view.former_names.get(zone, zone))
    if state is None:
        return Level.UNKNOWN, False, False, None
    return state.level, state.covered, state.sheltering, state.drill.level if state.drill else None


def _signal(gist: _Gist, counter: int) -> PlcSignal:
    level, covered, sheltering, drill = gist
    return PlcSignal(
        level=CODES[level],
        safe=int(is_safe(level, covered)),
        counter=counter,
        safe_or_watch=int(is_safe(level, covered, trips_on=Level.WARNING)),
        drill=CODES[drill] if drill else 0,
        may_work=int(may_work(level, covered, sheltering)),
    )
