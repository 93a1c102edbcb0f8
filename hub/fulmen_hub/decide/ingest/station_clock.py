"""When a station's messages were measured, by the hub's clock, however long they took to come.

A boot's uptime gives their order and spacing. Each message shows the latest moment at which the
boot can have begun, so the least delayed one places them all. This is for the record and the
console. The rules count evidence from its arrival, which can only lengthen a hold.
"""

import math
from dataclasses import dataclass

from fulmen_core.clock import Instant
from fulmen_core.messages import Measured
from fulmen_hub.messages.checkpoint import SavedStart
from fulmen_hub.messages.step import BootStart

# Two machines' clocks may run at rates that differ by this fraction.
DRIFT = 1e-4
# No link holds a message this long: a machine was paused, or a clock has been set.
LONGEST_DELAY_S = 600.0
# How many of a boot's latest messages move when a quicker one shows that they were placed late.
MOST_MOVED = 1000
_WORTH_MOVING_S = 0.25
_IN_STEP_S, _PAUSED_S = 2.0, 5.0
_BOOTS_KEPT = 50


def next_start_s(start_s: float, since_s: float, shown_s: float, skew_s: float) -> float:
    """A boot's start, given what was believed `since_s` ago and what a new message shows."""
    if abs(skew_s) <= _IN_STEP_S and shown_s > start_s + _PAUSED_S:
        # On time by the wall yet late by uptime: the station's machine was paused.
        return shown_s
    return min(shown_s, start_s + DRIFT * since_s)


@dataclass(slots=True)
class _Boot:
    """`start_s` is on the hub's monotonic clock, and `start_wall_s` is the same moment."""

    start_s: float
    start_wall_s: float
    # Its uptime when it was last heard running. None if all its messages came after it had ended.
    uptime_s: float | None = None
    # Its start by the station's own wall clock, as a prompt message last showed it.
    own_start_s: float = -math.inf
    # The latest start by which stored messages were placed, and their sequence numbers.
    used_start_s: float = -math.inf
    lowest: float = math.inf
    highest: int = 0


class StationClock:
    def __init__(self) -> None:
        self._boots: dict[str, _Boot] = {}
        self._restored: dict[str, SavedStart] = {}
        # How much longer the last message took than the quickest.
        self.delay_s = 0.0

    def hear(self, name: str, sent_s: float, skew_s: float, now: Instant, *, ended: bool) -> None:
        """Takes a message of the named boot, sent at the uptime `sent_s` or after it `ended`."""
        shown_s = now.mono_s - sent_s
        boot = self._boot(name, shown_s, now)
        if not ended:
            since_s = 0.0 if boot.uptime_s is None else max(0.0, sent_s - boot.uptime_s)
            # Only a wall clock that has jumped shows a pause. A fast one just hides a delay.
            own_start_s = now.wall_s + skew_s - sent_s
            jumped = own_start_s > boot.own_start_s + _PAUSED_S
            start_s = next_start_s(boot.start_s, since_s, shown_s, skew_s if jumped else math.inf)
            boot.start_s = start_s if shown_s - start_s <= LONGEST_DELAY_S else shown_s
            boot.uptime_s, self.delay_s = sent_s, shown_s - boot.start_s
            if self.delay_s <= _PAUSED_S:
                boot.own_start_s = own_start_s
        elif boot.uptime_s is None:
            # An age across boots rests on a wall clock, so it counts only for want of better.
            boot.start_s = min(boot.start_s, shown_s)
        boot.start_wall_s = now.wall_of(boot.start_s)

    def place(self, message: Measured) -> BootStart | None:
        """The start of the boot of a message that is about to be stored."""
        if (boot := self._boots.get(message.boot)) is None:
            return None
        boot.lowest = min(boot.lowest, message.sequence)
        boot.highest = max(boot.highest, message.sequence)
        if boot.used_start_s - boot.start_s < _WORTH_MOVING_S:
            boot.used_start_s = max(boot.used_start_s, boot.start_s)
            return BootStart(boot.start_wall_s)
        boot.used_start_s = boot.start_s
        return BootStart(boot.start_wall_s, int(max(boot.lowest, boot.highest - MOST_MOVED)))

    def saved(self, name: str) -> SavedStart | None:
        boot = self._boots.get(name)
        if boot is None or boot.uptime_s is None:
            return self._restored.get(name)
        return SavedStart(boot.start_wall_s, boot.uptime_s)

    def restore(self, name: str, saved: SavedStart) -> None:
        self._restored = {name: saved}

    def _boot(self, name: str, start_s: float, now: Instant) -> _Boot:
        # The boot that was heard longest ago comes first.
        boot = self._boots.pop(name, None) or _Boot(start_s, now.wall_of(start_s))
        self._boots[name] = boot
        if len(self._boots) > _BOOTS_KEPT:
            del self._boots[next(iter(self._boots))]
        if saved := self._restored.pop(name, None):
            boot.start_s = min(boot.start_s, now.mono_of(saved.wall_s))
            boot.uptime_s = saved.uptime_s
        return boot
