"""What an output may believe about each zone, whether or not the rules are still running."""

import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from fulmen_core.alerts import Level, Reason, ZoneState
from fulmen_core.clock import system_clock
from fulmen_hub.lead import STALLED_S
from fulmen_hub.view import View

if TYPE_CHECKING:
    from fulmen_hub.hub import Hub

LOOK_EVERY_S = 0.5
_STALLED = Reason(rule="stalled", text="The hub has stopped deciding", source="hub", config="")


@dataclass(frozen=True, slots=True)
class Standing:
    """Unless `live`, no zone is clear or covered. A zone with no level yet is left out."""

    view: View
    zones: Mapping[str, ZoneState]
    live: bool


def standing_of(hub: "Hub") -> Standing:
    view = hub.view
    if hub.publishing and system_clock().mono_s - view.real.mono_s < STALLED_S:
        return Standing(view, view.zones, live=True)
    return stalled(view)


def stalled(view: View) -> Standing:
    zones = {}
    for name, state in view.zones.items():
        alarm = state.level.is_alarm
        zones[name] = state.model_copy(
            update={
                "level": state.level if alarm else Level.UNKNOWN,
                "since": state.issued_at if state.level is Level.CLEAR else state.since,
                "reasons": [_STALLED, *state.reasons] if alarm else [_STALLED],
                "covered": False,
                "earliest_clear": None,
                "drill": None,
            }
        )
    return Standing(view, zones, live=False)


def standings(hub: "Hub", stop: threading.Event, wake: threading.Event) -> Iterator[Standing]:
    """At each change of level, when woken and twice a second, while this hub may speak."""
    forget = hub.listen(lambda outputs: wake.set() if outputs.events else None)
    try:
        while not stop.is_set():
            wake.clear()
            if hub.publishing:
                yield standing_of(hub)
            wake.wait(LOOK_EVERY_S)
    finally:
        forget()
