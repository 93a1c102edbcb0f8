"""When to publish a zone's state, and which `seq` it gets."""

import copy
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

from fulmen_core.alerts import STATE_LIFETIME_S, STATE_REPEAT_S, Drill, Level, ZoneEvent, ZoneState
from fulmen_core.clock import Instant, to_datetime
from fulmen_core.rules.inputs import Covering
from fulmen_core.rules.zone import ZoneRules

# More than a hub publishes between two commits, so that a successor's numbers are higher.
SEQ_LEAP = 1_000_000
# Well below the 2^53 that a state can carry. A higher `seq` is corrupt, and is ignored.
HIGHEST_FOLLOWED = 3 * 2**51
_RETRY_S = 0.25


@dataclass(slots=True)
class AnnouncedLevel:
    level: Level | None = None
    since_wall_s: float = 0.0
    said_s: float = -math.inf


class Announcer:
    def __init__(self, site: str, zones: Mapping[str, ZoneRules], now: Instant) -> None:
        self._site, self._zones = site, zones
        # No hub publishes a state every microsecond, so starting from the time in microseconds
        # keeps `seq` rising even if all saved state is lost.
        self.seq = min(max(0, int(now.wall_s * 1e6)), HIGHEST_FOLLOWED)
        self.announced = {name: AnnouncedLevel() for name in zones}
        self.states: dict[str, ZoneState] = {}

    def successor(
        self, zones: Mapping[str, ZoneRules], old_names: Mapping[str, str]
    ) -> "Announcer":
        """For new settings. Each zone carries on from its old name, and has a state due now."""
        new = copy.copy(self)
        new._zones = zones
        new.announced = {name: AnnouncedLevel() for name in zones} | {
            name: replace(self.announced[old], said_s=-math.inf) for name, old in old_names.items()
        }
        new.states = {k: self.states[old] for k, old in old_names.items() if old in self.states}
        return new

    def next_seq(self) -> int:
        self.seq += 1
        return self.seq

    def follow(self, seq: int, leap: int = SEQ_LEAP) -> None:
        if seq <= HIGHEST_FOLLOWED:
            self.seq = max(self.seq, seq + leap)

    def repeat(self, name: str) -> None:
        """Makes a state due now."""
        self.announced[name].said_s = -math.inf

    def retry(self, name: str) -> None:
        """Makes a new state due soon, in place of one that could not be sent."""
        self.announced[name].said_s -= STATE_REPEAT_S - _RETRY_S

    def announce(
        self, name: str, drill: Drill | None, now: Instant, real: Instant
    ) -> ZoneState | None:
        """A ZoneEvent if the level has changed, else a state if one is due.

        `real` is true time, which paces and dates states even when `now` is sped up.
        """
        rules, announced, last = self._zones[name], self.announced[name], self.states.get(name)
        previous = announced.level
        changed = rules.level is not previous
        same = last is not None and (last.covered, last.drill) == (rules.covered, drill)
        if same and not changed and real.mono_s - announced.said_s < STATE_REPEAT_S:
            return None
        if changed:
            announced.level, announced.since_wall_s = rules.level, now.wall_s
        announced.said_s = real.mono_s
        self.seq += 1
        self.states[name] = state = self.describe(name, drill, now, real)
        return ZoneEvent(**dict(state), previous=previous) if changed else state

    def describe(self, name: str, drill: Drill | None, now: Instant, real: Instant) -> ZoneState:
        rules = self._zones[name]
        decision = rules.decision(now)
        earliest_s = decision.earliest_clear_s
        return ZoneState(
            site=self._site,
            zone=name,
            level=decision.level,
            since=to_datetime(self.announced[name].since_wall_s),
            issued_at=to_datetime(now.wall_s),
            valid_until=to_datetime(real.wall_s + STATE_LIFETIME_S),
            earliest_clear=None if earliest_s is None else to_datetime(now.wall_of(earliest_s)),
            reasons=decision.reasons,
            seq=self.seq,
            covered=decision.covered,
            mills_only=Covering.STRIKES not in rules.requires,
            drill=drill,
            sheltering=rules.sheltering,
        )
