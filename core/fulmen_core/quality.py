"""How far a mill's reading can be believed."""

from enum import StrEnum


class Quality(StrEnum):
    GOOD = "good"
    SATURATED = "saturated"
    STUCK = "stuck"
    FAULT = "fault"


# Stands in for an over-range reading that came without a value.
FULL_SCALE_V_PER_M = 20_000.0
