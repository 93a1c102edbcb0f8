"""The steps that flashes leave in a mill's field.

A flash moves the field within a second, and the recovery that follows is steep but smooth. The
median slope over three seconds follows the recovery and ignores the step, so a step is whatever
the field does beyond that slope.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import median
from typing import NamedTuple

from fulmen_core.clock import Instant
from fulmen_core.quality import Quality
from fulmen_edge.contracts import Detected, MillSample

LEAST_STEP_V_PER_M = 50.0
_SLOWEST_S = 0.2
_LAG_S = 0.19
_HALF_WINDOW_S = 1.5
_LONGEST_GAP_S = 0.5
# Above two counts of an EFM-100, which is the most that it moves at once in fair weather.
_LEAST_JUMP_V_PER_M = 25.0
# Of the median deviation, so about five standard deviations of a noisy mill.
_NOISE_MULTIPLE = 7.0
# The strokes of one flash come closer together than this.
_QUIET_S = 0.4


class _Move(NamedTuple):
    """From the reading `_LAG_S` earlier to this one."""

    start: MillSample
    end: MillSample
    slope_v_per_m_s: float

    def beyond(self, slope_v_per_m_s: float) -> float:
        return (self.slope_v_per_m_s - slope_v_per_m_s) * (self.end.mono_s - self.start.mono_s)


@dataclass(slots=True)
class _Rise:
    first: _Move
    last: _Move
    slope_v_per_m_s: float
    noise_v_per_m: float


class StepDetector:
    """Reports a step about 2 s after it. A mill slower than five readings a second shows none."""

    def __init__(self) -> None:
        self._restart()

    def _restart(self) -> None:
        self._recent: deque[MillSample] = deque()
        self._window: deque[_Move] = deque()
        self._unjudged: deque[_Move] = deque()
        self._rise: _Rise | None = None

    def step(self, samples: Sequence[MillSample], now: Instant) -> Iterator[Detected]:
        for sample in samples:
            if sample.span_s > _SLOWEST_S or sample.quality in (Quality.FAULT, Quality.STUCK):
                continue
            # What the field did during a gap is unknown, and no step.
            if self._recent and not 0 <= sample.mono_s - self._recent[-1].mono_s <= _LONGEST_GAP_S:
                self._restart()
            self._slide(sample)
            while self._unjudged and self._unjudged[0].end.mono_s <= sample.mono_s - _HALF_WINDOW_S:
                yield from self._judge(self._unjudged.popleft())

    def _slide(self, sample: MillSample) -> None:
        self._recent.append(sample)
        while len(self._recent) > 1 and self._recent[1].mono_s <= sample.mono_s - _LAG_S:
            self._recent.popleft()
        start = self._recent[0]
        if (lag_s := sample.mono_s - start.mono_s) >= _LAG_S:
            move = _Move(start, sample, (sample.field_v_per_m - start.field_v_per_m) / lag_s)
            self._window.append(move)
            self._unjudged.append(move)
            while self._window[0].end.mono_s < sample.mono_s - 2 * _HALF_WINDOW_S:
                self._window.popleft()

    def _judge(self, move: _Move) -> Iterator[Detected]:
        slope = median(other.slope_v_per_m_s for other in self._window)
        jump, rise = abs(move.beyond(slope)), self._rise
        if jump >= _LEAST_JUMP_V_PER_M:
            noise = _NOISE_MULTIPLE * median(abs(other.beyond(slope)) for other in self._window)
            if rise and jump >= rise.noise_v_per_m:
                rise.last = move
            elif not rise and jump >= noise:
                self._rise = _Rise(move, move, slope, noise)
        if rise and move.end.mono_s - rise.last.end.mono_s >= _QUIET_S:
            self._rise = None
            yield from _measured(rise, move.end, slope)


def _measured(rise: _Rise, after: MillSample, slope_after: float) -> Iterator[Detected]:
    """A step is the gap between the trends before and after it, so a spike gives no step."""
    before, onset_s = rise.first.start, rise.first.end.mono_s
    size = after.field_v_per_m - before.field_v_per_m
    size -= rise.slope_v_per_m_s * (onset_s - before.mono_s)
    size -= slope_after * (after.mono_s - onset_s)
    if abs(size) >= max(LEAST_STEP_V_PER_M, rise.noise_v_per_m):
        yield Detected("step", onset_s, round(size, 1))
