"""What an output may believe about each zone, whether or not the rules are still running."""

import math
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from fulmen_core.alerts import Level, Reason, ZoneState
from fulmen_core.clock import system_clock, to_datetime
from fulmen_hub.messages.view import View
from fulmen_hub.service import HubAccess

LOOK_EVERY_S = 0.5
_REST_PER_200_S = 0.02
# Rules that have not run for this long have stalled. A leader that has stalled, or has had no
# broker for this long, lets another hub try.
STALLED_S = 5.0
_STALLED = Reason(rule="stalled", text="The hub has stopped deciding", source="hub", config="")
REMOVED = Reason(rule="removed", text="The hub no longer reports on it", source="hub", config="")


@dataclass(frozen=True, slots=True)
class SiteLevels:
    """Unless `live`, no zone is clear or covered. A zone with no level yet is left out."""

    view: View
    zones: Mapping[str, ZoneState]
    live: bool


def levels_of(hub: HubAccess) -> SiteLevels:
    view = hub.view
    if hub.publishing and system_clock().mono_s - view.real.mono_s < STALLED_S:
        return SiteLevels(view, view.zones, live=True)
    return stalled(view)


def stalled(view: View) -> SiteLevels:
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
    return SiteLevels(view, zones, live=False)


def announced_clear_s(earliest_s: float) -> float:
    """People are told a whole minute, and never one before the earliest all-clear."""
    return math.ceil(earliest_s / 60) * 60


def removed(last: ZoneState, wall_s: float) -> ZoneState:
    """All that can be said of a zone that is no longer followed."""
    now = to_datetime(wall_s)
    unknown = {"level": Level.UNKNOWN, "covered": False, "earliest_clear": None, "drill": None}
    return last.model_copy(update=unknown | {"since": now, "issued_at": now, "reasons": [REMOVED]})


def follow_levels(
    hub: HubAccess, stop: threading.Event, wake: threading.Event
) -> Iterator[SiteLevels]:
    """Yields the levels at each change, on `wake`, and twice a second, while this hub leads.

    On a large site a new view is followed by a rest, so that a stream of changes leaves the
    interpreter to the rules.
    """
    seen = None
    remove_listener = hub.listen(lambda outputs: wake.set() if outputs.events else None)
    try:
        while not stop.is_set():
            wake.clear()
            if hub.publishing:
                levels = levels_of(hub)
                yield levels
                if levels.view is not seen:
                    seen = levels.view
                    stop.wait(len(seen.zones) // 200 * _REST_PER_200_S)
            wake.wait(LOOK_EVERY_S)
    finally:
        remove_listener()
