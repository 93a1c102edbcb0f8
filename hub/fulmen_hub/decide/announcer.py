"""When to publish a zone's state, and which `seq` it gets."""

import copy
import heapq
import math
from collections import OrderedDict
from collections.abc import Iterable, Mapping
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
# So many states in one step hold up no warning. A site with more zones spreads its repeats.
FEW_STATES = 100


@dataclass(slots=True)
class AnnouncedLevel:
    level: Level | None = None
    since_wall_s: float = 0.0


class Announcer:
    def __init__(self, site: str, zones: Mapping[str, ZoneRules], now: Instant) -> None:
        self._site, self._zones = site, zones
        # No hub publishes a state every microsecond, so starting from the time in microseconds
        # keeps `seq` rising even if all saved state is lost.
        self.seq = min(max(0, int(now.wall_s * 1e6)), HIGHEST_FOLLOWED)
        self.announced = {name: AnnouncedLevel() for name in zones}
        self.states: dict[str, ZoneState] = {}
        self._order = {name: number for number, name in enumerate(zones)}
        # These are in true time: when each zone last had a state, the oldest first, and from when
        # one is wanted out of turn.
        self._said_s = OrderedDict[str, float]()
        self._wanted_s: dict[str, float] = {}
        self._paced_s, self._owed = math.inf, 0.0

    def successor(
        self, zones: Mapping[str, ZoneRules], old_names: Mapping[str, str]
    ) -> "Announcer":
        """For new settings. Each zone carries on from its old name, and has a state due."""
        new = copy.copy(self)
        new._zones, new._order = zones, {name: number for number, name in enumerate(zones)}
        new.announced = {name: AnnouncedLevel() for name in zones} | {
            name: replace(self.announced[old]) for name, old in old_names.items()
        }
        new.states = {k: state for k, state in self.states.items() if old_names.get(k) == k}
        new._said_s = OrderedDict(item for item in self._said_s.items() if item[0] in new.states)
        new._wanted_s = dict.fromkeys(zones, -math.inf)
        return new

    def next_seq(self) -> int:
        self.seq += 1
        return self.seq

    def follow(self, seq: int, leap: int = SEQ_LEAP) -> None:
        if seq <= HIGHEST_FOLLOWED:
            self.seq = max(self.seq, seq + leap)

    def repeat(self, name: str) -> None:
        """Makes a state due now. Of very many, the rest follow in the next steps."""
        self._wanted_s[name] = -math.inf

    def retry(self, name: str) -> None:
        """Makes a new state due soon, in place of one that could not be sent."""
        self._wanted_s[name] = self._said_s[name] + _RETRY_S

    def due(self, real: Instant) -> set[str]:
        """The zones whose states are to be repeated in this step."""
        due = {name for name, from_s in self._wanted_s.items() if from_s <= real.mono_s}
        if len(due) > FEW_STATES:
            due = set(heapq.nsmallest(FEW_STATES, due, key=self._gravest_first))
        self._owed %= 1
        if len(self._zones) > FEW_STATES:
            # Each step repeats its share, early if need be, so they never all fall due at once.
            share = max(0.0, real.mono_s - self._paced_s) / STATE_REPEAT_S
            self._owed += share * len(self._zones)
        self._paced_s = real.mono_s
        for count, (name, said_s) in enumerate(self._said_s.items(), 1):
            if count > self._owed and real.mono_s - said_s < STATE_REPEAT_S:
                break
            due.add(name)
        return due

    def has_risen(self, name: str) -> bool:
        """Whether the zone's level is above the one that was announced."""
        return self._zones[name].level.rank > (self.announced[name].level or Level.CLEAR).rank

    def in_turn(self, names: Iterable[str]) -> list[str]:
        """Levels that have risen come first, by gravity, and the rest in the config's order."""
        return sorted(
            names,
            key=lambda k: self._gravest_first(k) if self.has_risen(k) else (0, self._order[k]),
        )

    def in_order(self, events: Iterable[ZoneEvent]) -> list[ZoneEvent]:
        return sorted(events, key=lambda event: self._order[event.zone])

    def _gravest_first(self, name: str) -> tuple[int, int]:
        return -self._zones[name].level.rank, self._order[name]

    def announce(
        self, name: str, drill: Drill | None, now: Instant, real: Instant, *, due: bool
    ) -> ZoneState | None:
        """A ZoneEvent if the level has changed, else a state if one is `due` or has news.

        `real` is true time, which paces and dates states even when `now` is sped up.
        """
        rules, announced, last = self._zones[name], self.announced[name], self.states.get(name)
        previous = announced.level
        changed = rules.level is not previous
        same = last is not None and (last.covered, last.drill) == (rules.covered, drill)
        if same and not (changed or due):
            return None
        if changed:
            announced.level, announced.since_wall_s = rules.level, now.wall_s
        self._wanted_s.pop(name, None)
        self._said_s[name] = real.mono_s
        self._said_s.move_to_end(name)
        self.seq += 1
        self.states[name] = state = self.describe(name, drill, now, real)
        return ZoneEvent(**vars(state), previous=previous) if changed else state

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
