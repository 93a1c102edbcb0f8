"""Telling which of several brokers has fallen behind on a zone's state.

One broker replaces each retained state by the next. One that was away serves an older state than
the others, and one that was frozen delivers a dead hub's states as if they were new.
"""

import math
from collections.abc import Iterator

from fulmen_core.alerts import STATE_LIFETIME_S, ZoneState
from fulmen_core.link import Via


class OutdatedStates:
    """Times are true monotonic time."""

    def __init__(self, brokers: int) -> None:
        # For each zone, the newest state of another hub, and the broker that brought it.
        self._newest: dict[str, tuple[ZoneState, int]] = {}
        # For each zone and broker, when the last of this hub's states to come back was decided.
        self._returned_s: dict[str, list[float]] = {}
        self._heard_s = [-math.inf] * brokers
        # When a broker was found to hold an outdated state of each zone.
        self._found_s: dict[str, float] = {}

    def hear_own(
        self, zone: str, decided_s: float, retained: bool, via: Via, now_s: float
    ) -> tuple[bool, float]:
        """Whether it is the newest yet, and when the newest that all have returned was decided."""
        returned_s = self._returned_s.setdefault(zone, [-math.inf] * len(self._heard_s))
        returned_s[via.broker] = max(returned_s[via.broker], decided_s)
        newest = decided_s >= max(returned_s)
        if not retained:
            self._heard_s[via.broker] = now_s
        elif not newest:
            self._found_s[zone] = now_s
        return newest, min(returned_s)

    def is_news(
        self, state: ZoneState, retained: bool, via: Via, may_be_own: bool, now_s: float
    ) -> bool:
        """For a state that this hub does not know. It `may_be_own` if it has forgotten some."""
        if retained and may_be_own and via.connection > 1 and self._was_away_alone(via, now_s):
            self._found_s[state.zone] = now_s
            return False
        known, broker = self._newest.get(state.zone, (state, via.broker))
        if broker != via.broker:
            if retained and state.seq != known.seq:
                self._found_s[state.zone] = now_s
            # Two hubs that cannot hear each other count apart, so `seq` alone does not tell.
            if state.seq <= known.seq and state.issued_at <= known.issued_at:
                return False
        self._newest[state.zone] = state, via.broker
        return True

    def left_behind(self, now_s: float) -> Iterator[str]:
        """Each zone whose outdated state was found so long ago that the hub has dealt with it."""
        for zone, found_s in list(self._found_s.items()):
            if now_s - found_s > STATE_LIFETIME_S:
                del self._found_s[zone]
                yield zone

    def _was_away_alone(self, via: Via, now_s: float) -> bool:
        """Another broker served all along, so a rival's states would have been heard there."""
        others_s = (at_s for broker, at_s in enumerate(self._heard_s) if broker != via.broker)
        return now_s - max(others_s) < STATE_LIFETIME_S
