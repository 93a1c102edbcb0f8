"""Boltek EFM-100 serial sentences: `$+00.65,0*CE`, in kV/m, positive in fair weather."""

import math
import re

from fulmen_core.quality import FULL_SCALE_V_PER_M, Quality

_SENTENCE = re.compile(rb"(\$([+-]\d\d\.\d\d),([01])\*)([0-9A-Fa-f]{2})\s*\Z")


def interpret(field_kv_per_m: float, rotor_fault: bool) -> tuple[float, Quality]:
    """The field in V/m and its quality, for a sentence or a line of the maker's log."""
    if rotor_fault or math.isnan(field_kv_per_m):
        return math.nan, Quality.FAULT
    value = round(field_kv_per_m * 1000, 3)
    return value, Quality.SATURATED if abs(value) >= FULL_SCALE_V_PER_M else Quality.GOOD


def parse(line: bytes) -> tuple[float, Quality] | None:
    """The field in V/m and its quality, or None for a damaged line.

    The checksum is the sum of the bytes from `$` through `*`, not NMEA's XOR.
    """
    match = _SENTENCE.search(line)
    if not match or sum(match[1]) % 256 != int(match[4], 16):
        return None
    return interpret(float(match[2]), match[3] == b"1")


def sentence(field_v_per_m: float, rotor_fault: bool = False) -> bytes:
    """What the mill sends for this field."""
    clipped = max(-FULL_SCALE_V_PER_M, min(FULL_SCALE_V_PER_M, field_v_per_m))
    body = f"${clipped / 1000:+06.2f},{rotor_fault:d}*".encode()
    return body + b"%02X\r\n" % (sum(body) % 256)
