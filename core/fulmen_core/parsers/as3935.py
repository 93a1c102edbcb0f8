"""The registers of the AS3935 lightning sensor."""

from collections.abc import Sequence
from enum import IntEnum

from fulmen_core.parsers.reports import Alive, DetectorReport, DetectorStatus, StrikeAt

OUT_OF_RANGE = 63
TOO_NOISY = "is deafened by radio noise: move it away from power supplies and screens"


class Register(IntEnum):
    GAIN = 0x00
    THRESHOLDS = 0x01
    REJECTION = 0x02
    INTERRUPT = 0x03
    ENERGY = 0x04
    DISTANCE = 0x07
    TUNING = 0x08
    CALIBRATE = 0x3D


class Interrupt(IntEnum):
    NOISE = 1
    DISTURBER = 4
    LIGHTNING = 8


def storm_head(distance_km: float, identity: tuple[float, ...]) -> DetectorReport:
    """The chip gives the distance to the storm's nearest edge, in steps of up to 4 km."""
    if distance_km == OUT_OF_RANGE:
        return Alive()
    return StrikeAt(distance_km, min(4.0, 1 + distance_km / 4), identity)


def parse(registers: Sequence[int]) -> DetectorReport:
    """Reads the five registers that begin at `Register.INTERRUPT`."""
    interrupt, low, middle, high, distance = registers
    if interrupt & Interrupt.LIGHTNING:
        energy = (high & 0x1F) << 16 | middle << 8 | low
        return storm_head(distance & 0x3F, (energy, distance & 0x3F))
    return DetectorStatus(
        TOO_NOISY if interrupt & (Interrupt.NOISE | Interrupt.DISTURBER) else None
    )
