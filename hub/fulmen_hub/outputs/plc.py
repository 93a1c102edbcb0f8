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
    counter = int(levels.view.real.mono_s) % COUNTER_WRAP
    state = levels.zones.get(levels.view.former_names.get(zone, zone))
    if state is None:
        return PlcSignal(counter=counter)
    return PlcSignal(
        level=CODES[state.level],
        safe=int(is_safe(state.level, state.covered)),
        counter=counter,
        safe_or_watch=int(is_safe(state.level, state.covered, trips_on=Level.WARNING)),
        drill=CODES[state.drill.level] if state.drill else 0,
        may_work=int(may_work(state.level, state.covered, state.sheltering)),
    )


def run(hub: HubAccess, stop: threading.Event) -> None:
    """Publishes each change, including the counter's. A stall is published once only."""
    said: dict[str, PlcSignal] = {}
    for levels in follow_levels(hub, stop, threading.Event()):
        for zone in (*levels.zones, *levels.view.former_names):
            signal, topic = signal_of(levels, zone), topics.zone(hub.config.site, zone, "plc")
            if said.get(zone) != signal and hub.publish(topic, signal.model_dump_json()):
                said[zone] = signal
