"""Groups the stations' detections into flashes, and gives the zone rules evidence of them."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import compress

from fulmen_core.geometry import Place, great_circle_km
from fulmen_core.messages import Detection
from fulmen_core.rules.inputs import Evidence, EvidenceKind
from fulmen_core.rules.sensed import NEAR_STEP_V_PER_M, SENSOR_OF, THUNDER, evidence_of, source_of
from fulmen_core.rules.versions import join_versions
from fulmen_hub.decide.locate.charges import fix_from_steps, step_reach_km
from fulmen_hub.decide.locate.ranges import fix_from_ranges
from fulmen_hub.messages.located import Fix, Flash

SAME_FLASH_S = 0.6
# Stations further apart than this see different storms, whose flashes may still coincide.
SAME_STORM_KM = 100.0
# Stations send once a second, so this brings in every mill's step before the flash is placed.
GATHER_S = 2.0
# Longer than a dwell, so that a station's backlog can still be matched with the others' sightings.
_KEPT_S = 3600.0
# A backlog of flashes must not hold up the hub's step.
_MOST_AT_ONCE = 5


@dataclass(frozen=True, slots=True)
class Sighting:
    """`at_s` is on the hub's monotonic clock; for a range it is the time of the flash."""

    station: str
    place: Place
    detection: Detection
    at_s: float

    @property
    def source(self) -> str:
        return source_of(self.station, self.detection)


@dataclass(eq=False, slots=True)
class _Event:
    at_s: float
    place: Place
    sightings: dict[str, Sighting] = field(default_factory=dict)

    def of(self, kind: str) -> list[Sighting]:
        return [seen for seen in self.sightings.values() if seen.detection.kind == kind]


class FlashLocator:
    def __init__(self) -> None:
        self._events: list[_Event] = []
        self._due_s: dict[_Event, float] = {}

    @property
    def waiting(self) -> bool:
        """A later step will have evidence from several sightings together."""
        return bool(self._due_s)

    def step(
        self, sightings: Iterable[Sighting], now_s: float
    ) -> tuple[list[Evidence], list[Flash]]:
        """Each sighting gives evidence at once. Evidence from several together follows in 2 s."""
        evidence, flashes = [], []
        for seen in sightings:
            if alone := evidence_of(seen.station, seen.place, seen.detection, seen.at_s):
                evidence.append(alone)
            # Thunder belongs to a flash only through the range that its station made of it.
            if seen.detection.kind in SENSOR_OF and seen.detection.kind not in THUNDER:
                self._join(seen, now_s)
        due = [event for event, due_s in self._due_s.items() if due_s <= now_s]
        for event in sorted(due, key=_time_s)[-_MOST_AT_ONCE:]:
            del self._due_s[event]
            steps, ranges = event.of("step"), event.of("range")
            if ranges or len(steps) >= 2:
                fix = _fix(steps, ranges)
                flashes.append(Flash(event.at_s, tuple(sorted(event.sightings)), fix))
                if fix or len(steps) >= 2:
                    evidence.append(_together(event.at_s, steps, ranges, fix))
        return evidence, flashes

    def _join(self, seen: Sighting, now_s: float) -> None:
        del self._events[: bisect_left(self._events, now_s - _KEPT_S, key=_time_s)]
        first = bisect_left(self._events, seen.at_s - SAME_FLASH_S, key=_time_s)
        last = bisect_right(self._events, seen.at_s + SAME_FLASH_S, key=_time_s)
        then = self._events[first:last]
        lat, lon = [one.place.lat for one in then], [one.place.lon for one in then]
        near = compress(
            then, great_circle_km(seen.place.lat, seen.place.lon, lat, lon) <= SAME_STORM_KM
        )
        event = min(near, key=lambda one: abs(one.at_s - seen.at_s), default=None)
        if event is None:
            event = _Event(seen.at_s, seen.place)
            insort(self._events, event, key=_time_s)
        if seen.source not in event.sightings:
            event.sightings[seen.source] = seen
            self._due_s.setdefault(event, now_s + GATHER_S)


def _time_s(event: _Event) -> float:
    return event.at_s


def _fix(steps: list[Sighting], ranges: list[Sighting]) -> Fix | None:
    fixes = [
        fix_from_steps([seen.place for seen in steps], [seen.detection.value for seen in steps]),
        fix_from_ranges(
            [seen.place for seen in ranges],
            [seen.detection.range_km or 0.0 for seen in ranges],
            [seen.detection.uncertainty_km or 0.0 for seen in ranges],
        ),
    ]
    return min(filter(None, fixes), key=lambda fix: fix.ellipse.major_km, default=None)


def _together(
    at_s: float, steps: list[Sighting], ranges: list[Sighting], fix: Fix | None
) -> Evidence:
    """Never marked as in-cloud: a wrong guess would let a ground flash past some presets."""
    lead = max(steps or ranges, key=lambda seen: abs(seen.detection.value))
    size = abs(lead.detection.value)
    if fix:
        kind, place, uncertainty_km = EvidenceKind.STRIKE, fix.place, fix.ellipse.major_km
        text = f"Lightning located by {len({seen.station for seen in steps + ranges})} stations"
    elif size >= NEAR_STEP_V_PER_M:
        kind, place, uncertainty_km = EvidenceKind.STRIKE, lead.place, step_reach_km(size)
        text = f"Lightning stepped the field at {len(steps)} mills, and may be"
    else:
        kind, place, uncertainty_km = EvidenceKind.HINT, lead.place, 0.0
        text = f"Faint lightning stepped the field at {len(steps)} mills"
    sensor = SENSOR_OF[lead.detection.kind]
    return Evidence(
        lead.source,
        kind,
        at_s,
        place=place,
        uncertainty_km=uncertainty_km,
        sensor=sensor,
        text=text,
        located=fix is not None,
        # Without a fix the evidence rests on the steps alone, and no model finds those.
        model=join_versions(*(seen.detection.model for seen in ranges)) if fix else None,
    )
