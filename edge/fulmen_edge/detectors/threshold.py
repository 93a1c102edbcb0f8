"""A mill's blocks of readings, and the threshold rule at the mill's own rate."""

import math
from collections import deque
from collections.abc import Iterator, Sequence

from fulmen_core.clock import Instant
from fulmen_core.messages import MAX_BLOCK_READINGS
from fulmen_core.quality import FULL_SCALE_V_PER_M, Quality
from fulmen_edge.contracts import Block, Condition, Detected, Finding, MillSample

SMOOTHING_S = 1.0
BLOCK_S = 1.0
# Crossing one of these is sent at once. Any other threshold is met by the next block's peak.
URGENT_V_PER_M = (1000.0, 1500.0)
_REARM_S = 90.0
_PROBLEMS = {
    Quality.STUCK: "is stuck on one value: check the mill and its logger",
    Quality.FAULT: "reports a fault: check its rotor, supply and seals",
}


class Threshold:
    def __init__(self) -> None:
        self._recent: deque[tuple[float, float]] = deque()
        self._above_s = dict.fromkeys(URGENT_V_PER_M, -math.inf)
        self._samples: list[MillSample] = []
        self._start_s = self._last_s = -math.inf
        self._after_gap = True
        self._peak: float | None = None

    def step(self, samples: Sequence[MillSample], now: Instant) -> Iterator[Finding]:
        for sample in samples:
            late_s = sample.mono_s - self._last_s - sample.span_s
            if sample.mono_s < self._last_s or late_s > max(2.0, sample.span_s / 2):
                yield from self._close()
                self._start_s, self._after_gap = sample.mono_s - sample.span_s, True
                self._recent.clear()
            self._last_s = sample.mono_s
            self._samples.append(sample)
            if sample.quality not in _PROBLEMS:
                yield from self._weigh(sample)
            full = len(self._samples) == MAX_BLOCK_READINGS
            if full or sample.mono_s - self._start_s >= BLOCK_S - 0.01:
                yield from self._close()
        if now.mono_s - self._last_s > BLOCK_S:
            yield from self._close()

    def _weigh(self, sample: MillSample) -> Iterator[Detected]:
        # Magnitudes are averaged, so that a flash that reverses the field cannot cancel it.
        self._recent.append((sample.mono_s, abs(sample.field_v_per_m)))
        while self._recent[0][0] <= sample.mono_s - SMOOTHING_S + 0.01:
            self._recent.popleft()
        strength = sum(value for _, value in self._recent) / len(self._recent)
        if sample.quality is Quality.SATURATED:
            strength = max(strength, FULL_SCALE_V_PER_M)
        field = math.copysign(strength, sample.field_v_per_m)
        if self._peak is None or strength > abs(self._peak):
            self._peak = field
        passed = [level for level in URGENT_V_PER_M if strength >= level]
        if any(sample.mono_s - self._above_s[level] > _REARM_S for level in passed):
            yield Detected("threshold", sample.mono_s, field)
        self._above_s |= dict.fromkeys(passed, sample.mono_s)

    def _close(self) -> Iterator[Finding]:
        if not self._samples:
            return
        problems = (_PROBLEMS.get(sample.quality, sample.doubt) for sample in self._samples)
        problem = next(filter(None, problems), None)
        yield Block(self._start_s, self._samples, self._peak, self._after_gap, problem)
        yield Condition("readings", problem)
        self._samples, self._peak = [], None
        self._start_s, self._after_gap = self._last_s, False
