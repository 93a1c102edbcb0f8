"""How far a mill's reading can be believed."""

from enum import StrEnum


class Quality(StrEnum):
    GOOD = "good"
    SATURATED = "saturated"
    STUCK = "stuck"
    FAULT = "fault"


# The textbook field near the ground, which a calibrated mill reads on a calm, clear day.
FAIR_WEATHER_V_PER_M = 130.0
# The value given to an over-range reading that came without one.
FULL_SCALE_V_PER_M = 20_000.0
