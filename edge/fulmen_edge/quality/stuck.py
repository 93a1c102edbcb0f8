"""Telling a stuck mill from a calm one."""

import math

from fulmen_core.quality import Quality

# A healthy EFM-100 resolves 10 V/m and can repeat one value for minutes of calm weather, but
# nothing in nature holds a raised field that still.
CALM_V_PER_M = 500.0
CALM_LIMIT_S = 1200.0
RAISED_LIMIT_S = 120.0
# One-minute means in whole V/m repeat by chance.
LEAST_REPEATS = 10


class StuckCheck:
    """Marks readings `stuck` once one value has lasted too long."""

    def __init__(self) -> None:
        self._value = math.nan
        self._since_s = 0.0
        self._repeats = 0

    def judge(self, time_s: float, field_v_per_m: float, quality: Quality) -> Quality:
        if quality is not Quality.GOOD:
            return quality
        if field_v_per_m != self._value:
            self._value, self._since_s, self._repeats = field_v_per_m, time_s, 0
        self._repeats += 1
        limit_s = CALM_LIMIT_S if abs(field_v_per_m) < CALM_V_PER_M else RAISED_LIMIT_S
        stuck = time_s - self._since_s >= limit_s and self._repeats >= LEAST_REPEATS
        return Quality.STUCK if stuck else quality
