"""Boltek LD-250 and LD-350 serial sentences: `$WIMLI,12,13,045.0*41`, in miles.

The checksum's rule is unconfirmed and a wrong guess would drop every strike, so a sentence is
judged by its shape alone.
"""

import re

from fulmen_core.parsers.reports import Alive, DetectorReport, StrikeAt
from fulmen_core.units import KM_PER_MILE

MAX_MILES = 300
_STRIKE = re.compile(rb"\$WIMLI,(\d{1,3}),(\d{1,3}),(\d{1,3}\.\d) ?\*[0-9A-Fa-f]{2}\s*\Z")
_OTHER = re.compile(rb"\$WIM(LN|S[TU],[-\d,. ]+)\*[0-9A-Fa-f]{2}\s*\Z")
# Range is judged from strength alone, and strokes differ widely in that.
_RANGE_ERROR = 0.5


def parse(line: bytes) -> DetectorReport | None:
    """None for a damaged line."""
    if strike := _STRIKE.search(line):
        corrected, uncorrected, bearing = map(float, strike.groups())
        if max(corrected, uncorrected) > MAX_MILES or bearing > 360:
            return None
        range_km = corrected * KM_PER_MILE
        uncertainty_km = max(KM_PER_MILE, _RANGE_ERROR * range_km)
        return StrikeAt(range_km, uncertainty_km, (corrected, uncorrected, bearing))
    return Alive() if _OTHER.search(line) else None
