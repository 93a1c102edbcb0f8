"""Noticing that a mill's fair-weather reading has drifted from its calibration."""

import math
from collections import deque
from statistics import median

import numpy as np

from fulmen_edge.disk.mill_history import MillHistory

_LEAST_MINUTES = 20
_DEAD_MINUTES = 30
_RECENT_MINUTES = 180
# The fair-weather field varies severalfold within a day, so its level is judged over one.
_DAY_MINUTES = 1440
_SAVE_EVERY_MINUTES = 10
_CALM = 4.0
DEAD = 0.12
LOW, HIGH = 0.4, 3.0


class DriftCheck:
    """Judges one-minute means, as multiples of the commissioned fair-weather level.

    The means are kept in `history`, if given, so that a restart does not end a drift fault.
    """

    def __init__(self, fair_weather_v_per_m: float, history: MillHistory | None = None) -> None:
        self._fair_v_per_m, self._history = fair_weather_v_per_m, history
        self._minutes: deque[float] = deque(maxlen=_DAY_MINUTES)
        self._open: list[float] = []
        self._opened_s = -math.inf
        self._closed = 0
        self._minutes.extend(history.minutes if history else ())
        # The lost minutes may have shown a drift, which must not go unseen for half a day.
        self._least_for_drift = _LEAST_MINUTES if history and history.damaged else _DAY_MINUTES / 2
        self._doubt = self._judge()

    def doubt(self, time_s: float, field_v_per_m: float) -> str | None:
        if time_s - self._opened_s >= 59.5:
            if self._open:
                self._close_minute()
            self._opened_s = time_s
        self._open.append(field_v_per_m)
        return self._doubt

    def _close_minute(self) -> None:
        self._minutes.append(sum(self._open) / len(self._open))
        self._open.clear()
        self._doubt = self._judge()
        self._closed += 1
        if self._history and self._closed % _SAVE_EVERY_MINUTES == 0:
            self._history.keep(self._minutes)

    def _judge(self) -> str | None:
        if len(self._minutes) < _LEAST_MINUTES:
            return None
        day = np.array(self._minutes) / self._fair_v_per_m
        recent = day[-_RECENT_MINUTES:]
        if np.abs(day[-_DEAD_MINUTES:]).max() < DEAD:
            return "reads almost no field: clean it, and check that nothing covers it"
        # Drizzle and fog turn a sound mill's field negative too, but weakly or unsteadily.
        if np.abs(recent).max() < _CALM and (recent < -LOW).mean() > 0.9:
            return "has the wrong sign in fair weather: run fulmen calibrate"
        calm = day[np.abs(day) < 2 * _CALM] if len(day) >= self._least_for_drift else day[:0]
        # NumPy's median imports a module at its first call, and a step must not read the disk.
        if len(calm) and not LOW <= (level := median(np.abs(calm).tolist())) <= HIGH:
            return (
                f"has drifted to {level * self._fair_v_per_m:.0f} V/m in fair weather, from"
                f" {self._fair_v_per_m:.0f}: clean it and run fulmen calibrate"
            )
        return None
