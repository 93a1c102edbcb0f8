"""Which of a series of dated files are old enough to delete, even if the clock has jumped."""

import math
from collections.abc import Iterable

# A gap between two files adds at most this share of `keep_s` to their age.
LONGEST_GAP = 1 / 24


def expired_through_s(times_s: Iterable[float], now_s: float, keep_s: float) -> float:
    """The latest of `times_s` that is older than `keep_s`, or -inf if none is.

    A long gap counts for little, since it may be a clock that jumped ahead.
    """
    age_s, later_s = 0.0, now_s
    for time_s in sorted((time_s for time_s in times_s if time_s <= now_s), reverse=True):
        age_s += min(later_s - time_s, keep_s * LONGEST_GAP)
        if age_s > keep_s:
            return time_s
        later_s = time_s
    return -math.inf
