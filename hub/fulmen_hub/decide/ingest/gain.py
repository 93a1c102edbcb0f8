"""Noticing that a whole network of mills reads too low.

One mill's calm day can look like a loss of gain, so a station needs half a day to tell. Several
mills together can tell within one dwell.
"""

import math
from array import array
from collections import defaultdict, deque
from collections.abc import Mapping
from statistics import fmean, median

LEAST_MILLS = 3
LEAST_MINUTES = 20
WINDOW_MINUTES = 360
RECOVERY_MINUTES = 120
# As multiples of the fair-weather level.
LOW, CALM = 0.55, 2.5


class NetworkGain:
    def __init__(self, fair_weather_v_per_m: float) -> None:
        self._fair_v_per_m = fair_weather_v_per_m
        self._minute = -math.inf
        self._open: defaultdict[str, list[float]] = defaultdict(list)
        self._minutes: defaultdict[str, array[float]] = defaultdict(lambda: array("d"))
        self._levels: deque[float] = deque(maxlen=RECOVERY_MINUTES)
        self.peaks: dict[str, float] = {}
        self.problem: str | None = None

    def after(self, earlier: "NetworkGain") -> "NetworkGain":
        """The one to go on with. Readings are kept as multiples of the fair-weather level."""
        if earlier._fair_v_per_m == self._fair_v_per_m:
            return earlier
        self.problem = earlier.problem
        return self

    def hear(self, station: str, mean_v_per_m: float) -> None:
        self._open[station].append(mean_v_per_m)

    def restore(self, peaks: Mapping[str, float], problem: str | None) -> None:
        """Restores the peaks, so a restart on a calm night neither raises nor ends the fault."""
        self.problem = self.problem or problem
        self.peaks = dict(self.peaks)
        for name, peak in peaks.items():
            self._add_minute(name, peak)

    def step(self, now_s: float) -> None:
        if now_s // 60 == self._minute:
            return
        self._minute = now_s // 60
        means = {name: abs(fmean(vs)) / self._fair_v_per_m for name, vs in self._open.items()}
        self._open.clear()
        # A checkpoint that is being written may hold the last one.
        self.peaks = dict(self.peaks)
        for name, mean in means.items():
            self._add_minute(name, mean)
        if means:
            self._levels.append(median(means.values()))
        if self.problem:
            # A storm lifts even a weak mill's reading, so only calm weather can show a repair.
            calm = len(self._levels) == RECOVERY_MINUTES and max(self._levels) < CALM
            if calm and median(self._levels) >= LOW:
                self.problem = None
            return
        peaks = [self.peaks[name] for name in means if len(self._minutes[name]) >= LEAST_MINUTES]
        if len(peaks) >= LEAST_MILLS and median(peaks) < LOW:
            self.problem = (
                f"has drifted: the mills peak at {median(peaks) * self._fair_v_per_m:.0f} V/m where"
                f" fair weather gives {self._fair_v_per_m:.0f}. Run fulmen calibrate"
            )

    def _add_minute(self, name: str, level: float) -> None:
        past, peak = self._minutes[name], self.peaks.get(name, level)
        past.append(level)
        # The window is searched only when its peak has left it.
        left = past.pop(0) if len(past) > WINDOW_MINUTES else None
        self.peaks[name] = max(past) if left == peak > level else max(peak, level)
