"""Noticing a mill that a storm has killed.

Such a mill goes on sending a small, noisy field, which would pass for calm weather. A healthy one
reads as little while its field changes sign, so the difference lies in how long that lasts.
"""

import math

from fulmen_core.quality import Quality

STORM_V_PER_M = 1000.0
# As a multiple of the fair-weather level. A weaker field is no sign of life.
LIVING = 0.25
# A field above `LIVING` for this long, without a break, proves that the mill works.
PROOF_S = 180.0
# How long the field may be weak before that proof, and after it.
UNPROVEN_WEAK_S = 30.0
PROVEN_WEAK_S = 600.0
# Calm nights are weak too, so the check ends once the mill has worked for this long.
WATCH_S = 3600.0
_SMOOTHING_S = 3.0
# A doubt ends only after this long above `LIVING`, so that a field at the limit does not raise and
# end the fault every second.
_RECOVERY_S = 30.0
_LONGEST_GAP_S = 300.0
_DOUBT = (
    "reads almost no field, and must show one after a storm or a start:"
    " if this lasts, dry and clean it, and check its sensing plate"
)


class LivenessCheck:
    """Doubts a mill whose field stays weak after a storm.

    A start or a gap counts as a storm, since one may have passed unseen. That is why the check
    needs no saved state.
    """

    def __init__(self, fair_weather_v_per_m: float) -> None:
        self._living_v_per_m = LIVING * fair_weather_v_per_m
        self._last_s = -math.inf
        self._doubted = False
        self._ask_for_proof(0.0)

    def doubt(
        self, time_s: float, field_v_per_m: float, quality: Quality, span_s: float
    ) -> str | None:
        if quality in (Quality.FAULT, Quality.STUCK):
            return None
        since_s, self._last_s = time_s - self._last_s, time_s
        if quality is Quality.SATURATED or not abs(field_v_per_m) < STORM_V_PER_M:
            self._ask_for_proof(UNPROVEN_WEAK_S)
            self._doubted = False
            return None
        if since_s > _LONGEST_GAP_S:
            self._ask_for_proof(0.0)
        self._weigh(field_v_per_m, min(since_s, span_s) if since_s >= 0 else span_s)
        return _DOUBT if self._doubted else None

    def _ask_for_proof(self, may_be_weak_s: float) -> None:
        self._may_be_weak_s, self._watch_s, self._living_s = may_be_weak_s, WATCH_S, 0.0
        self._mean_v_per_m: float | None = None

    def _weigh(self, field_v_per_m: float, step_s: float) -> None:
        # The mean keeps its sign, so that a dead mill's noise cancels.
        mean = field_v_per_m if self._mean_v_per_m is None else self._mean_v_per_m
        self._mean_v_per_m = field_v_per_m + (mean - field_v_per_m) * math.exp(
            -step_s / _SMOOTHING_S
        )
        if abs(self._mean_v_per_m) < self._living_v_per_m:
            self._living_s = 0.0
            self._may_be_weak_s -= step_s
            self._doubted |= self._watch_s > 0 and self._may_be_weak_s <= 0
            return
        self._living_s += step_s
        self._doubted &= self._living_s < _RECOVERY_S
        if self._living_s >= PROOF_S:
            self._may_be_weak_s = PROVEN_WEAK_S
            self._watch_s -= step_s
