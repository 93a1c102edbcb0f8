"""Checking one station's messages for repeats, for missing ones and for a wrong clock.

A mill covers only where no message is missing. A station's wall clock is trusted for one thing: to
show once in each boot that its messages are not delayed. After that its own monotonic time places
them, so no clock step can move them.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from fulmen_core.clock import Instant
from fulmen_core.messages import MAX_CLOCK_SKEW_S, Detection, Health, Readings
from fulmen_core.ranges import Ranges
from fulmen_core.rules.inputs import Coverage, Outage
from fulmen_core.rules.mills import grace_s, mill_coverage, mill_source
from fulmen_core.rules.sensed import SENSOR_OF
from fulmen_hub.decide.ingest.station_clock import StationClock, next_start_s
from fulmen_hub.messages.checkpoint import SavedBoot

CLONE_MEMORY_S = 60.0
_BOOTS_KEPT = 4
_MOST_HOLES = 200
_MOST_WAITING = 4000
CLONED = "shares its name with another running agent: enrol each under its own"


@dataclass(slots=True)
class _Boot:
    received: Ranges = field(default_factory=Ranges)
    # Hub time minus uptime, by the least delayed message; None until the clocks have agreed.
    offset_s: float | None = None
    measured_s: float = 0.0
    # A block's uptime and span, by the sequence numbers that must all arrive before it covers.
    waiting: dict[tuple[int, int], tuple[float, float]] = field(default_factory=dict)
    # Coverage from before the hub restarted, in uptime. It counts once `offset_s` is known.
    dormant: Sequence[tuple[float, float]] = ()
    # Sequence numbers up to this are forgotten, so coverage that needs one would wait for ever.
    forgotten: int = 0

    def receive(self, sequence: int) -> None:
        self.received.add(sequence)
        if len(self.received.spans) > _MOST_HOLES:
            self.forgotten = max(self.forgotten, self.received.spans[-_MOST_HOLES - 1][1])
            del self.received.spans[:-_MOST_HOLES]

    def synchronise(self, uptime_s: float, skew_s: float, now_s: float) -> None:
        offset_s = now_s - uptime_s
        if self.offset_s is None:
            self.offset_s = offset_s if abs(skew_s) <= MAX_CLOCK_SKEW_S else None
        else:
            self.offset_s = next_start_s(self.offset_s, now_s - self.measured_s, offset_s, skew_s)
        self.measured_s = now_s


class StationLedger:
    def __init__(self, name: str) -> None:
        self._source = mill_source(name)
        self._boots: dict[str, _Boot] = {}
        self._live: list[str] = []
        self._cloned_s = -math.inf
        self._skew_s = 0.0
        self._kinds_heard: dict[str, str] = {}
        self.clock = StationClock()
        self.heard_s = -math.inf
        self.health: Health | None = None
        # When the station made that report, which a slow link puts well before its arrival.
        self.health_s = -math.inf
        self.saved: SavedBoot | None = None
        """What `save` last gave, unless the station has been heard since."""

    @property
    def sensors(self) -> Mapping[str, Sequence[str]]:
        """Each sensor's kinds, as the station lists them or else as its messages have shown."""
        heard: dict[str, list[str]] = {}
        for kind, name in self._kinds_heard.items():
            heard.setdefault(name, []).append(kind)
        listed = self.health.sensors if self.health else {}
        return {name: kinds or heard.get(name, []) for name, kinds in listed.items()} or heard

    def problems(self, now_s: float) -> dict[str, str]:
        problems = {"clone": CLONED} if self._is_cloned(now_s) else {}
        if abs(self._skew_s) > MAX_CLOCK_SKEW_S:
            part, problem = self._timing_problem()
            problems[part] = problem
        return problems

    def report(self, health: Health, now: Instant) -> None:
        self.saved = None
        self._alive(health.boot, health.observed_at.timestamp(), now)
        self.clock.hear(health.boot, health.uptime_s, self._skew_s, now, ended=False)
        self.health, self.health_s = health, now.mono_s - self.clock.delay_s

    def admit(self, message: Readings | Detection, now: Instant) -> bool:
        """Records that a message arrived. Returns False if it is a repeat."""
        boot, self.saved = self._boot(message.boot), None
        if kind := "mill" if isinstance(message, Readings) else SENSOR_OF.get(message.kind):
            self._kinds_heard[kind] = message.sensor
        uptime_s, ended = message.uptime_s + message.age_s, message.earlier_boot
        if not ended:
            sent = message.sent_at
            sent_s = sent.timestamp() if sent else message.observed_at.timestamp() + message.age_s
            # A detection may have passed the last boot's messages in the hub's inbox.
            in_order = isinstance(message, Readings) or not self._live
            self._alive(message.boot if in_order else self._live[-1], sent_s, now)
            boot.synchronise(uptime_s, self._skew_s, now.mono_s)
        self.clock.hear(message.boot, uptime_s, self._skew_s, now, ended=ended)
        if boot.received.holds(message.sequence, message.sequence):
            return False
        boot.receive(message.sequence)
        return True

    def coverage(self, message: Readings | Detection, now_s: float) -> Iterator[Coverage | Outage]:
        """The coverage that this message gives, or that was waiting for it.

        A message from an earlier boot gives none, because the restart left a gap.
        """
        if message.earlier_boot:
            return
        boot = self._boots[message.boot]
        if self._is_cloned(now_s):
            yield Outage(self._source, now_s, CLONED)
            return
        if isinstance(message, Readings):
            if message.problem:
                yield mill_coverage(message, now_s - message.age_s)
            else:
                needed = min(message.follows + 1, message.sequence), message.sequence
                boot.waiting[needed] = message.uptime_s, message.span_s
                if len(boot.waiting) > _MOST_WAITING:
                    del boot.waiting[min(boot.waiting)]
        if (offset_s := boot.offset_s) is None:
            yield Outage(self._source, now_s, self._timing_problem()[1])
            return
        for start_s, end_s in boot.dormant:
            yield Coverage(self._source, start_s + offset_s, end_s + offset_s, 0.0)
        boot.dormant = ()
        for needed in list(boot.waiting):
            if boot.received.holds(*needed):
                end_s, span_s = boot.waiting.pop(needed)
                start_s = end_s - span_s
                yield Coverage(self._source, start_s + offset_s, end_s + offset_s, grace_s(span_s))
            elif needed[0] <= boot.forgotten:
                del boot.waiting[needed]

    def save(self, covered: Sequence[tuple[float, float]]) -> SavedBoot | None:
        name = self._live[-1] if self._live else next(iter(self._boots), None)
        if name is None or (boot := self._boots.get(name)) is None:
            return None
        spans = list(boot.dormant)
        if (offset_s := boot.offset_s) is not None:
            spans += [(start_s - offset_s, end_s - offset_s) for start_s, end_s in covered]
        self.saved = SavedBoot(name, list(boot.received.spans), spans, self.clock.saved(name))
        return self.saved

    def restore(self, saved: SavedBoot) -> None:
        if saved.start:
            self.clock.restore(saved.boot, saved.start)
        boot, self.saved = self._boot(saved.boot), None
        boot.received.update(saved.received)
        boot.dormant = saved.covered

    def _is_cloned(self, now_s: float) -> bool:
        return now_s - self._cloned_s < CLONE_MEMORY_S

    def _timing_problem(self) -> tuple[str, str]:
        """Why the station's stamps are far from the hub's time: its `clock` or its `link`."""
        skew_s, delay_s = self._skew_s, self.clock.delay_s
        boot = self._boots.get(self._live[-1])
        health = self.health if self.health and self.health.boot == self._live[-1] else None
        lead_s = health.clock_lead_s if health else None
        # A slow link makes a clock look behind to the hub, and ahead to the station.
        if skew_s < 0 and (lead_s is None or lead_s >= -MAX_CLOCK_SKEW_S):
            was_in_step = boot is not None and boot.offset_s is not None
            if skew_s + delay_s >= -MAX_CLOCK_SKEW_S or not (was_in_step or lead_s is None):
                return "link", f"has a slow link: its messages take {-skew_s:.0f} s to arrive"
            if not was_in_step:
                return "clock", f"has a clock {skew_s:+.0f} s from the hub's, or a slow link"
        return "clock", f"has a clock {skew_s:+.0f} s from the hub's: set whichever is wrong"

    def _boot(self, name: str) -> _Boot:
        if name not in self._boots:
            spare = [old for old in self._boots if old not in self._live[-1:]]
            for old in spare[:-_BOOTS_KEPT]:
                del self._boots[old]
            self._boots[name] = _Boot()
        return self._boots[name]

    def _alive(self, boot: str, sent_wall_s: float, now: Instant) -> None:
        self.heard_s, self._skew_s = now.mono_s, sent_wall_s - now.wall_s
        if self._live and boot == self._live[-1]:
            return
        # If a boot sends again after a later one has begun, two agents are running.
        if boot in self._live:
            self._cloned_s = now.mono_s
            self._live.remove(boot)
        self._live = [*self._live[-_BOOTS_KEPT:], boot]
