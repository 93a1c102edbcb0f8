"""Which of a series of dated files are past keeping, whatever the clock says."""

import math
from collections.abc import Iterable

# A gap counts as this share of the time to keep, at most.
LONGEST_GAP = 1 / 24


def expired_through_s(times_s: Iterable[float], now_s: float, keep_s: float) -> float:
    """The latest of `times_s` that has `keep_s` of the series between it and now.

    A long gap counts for little, since it may be a clock that jumped ahead.
    """
    age_s, later_s = 0.0, now_s
    for time_s in sorted((time_s for time_s in times_s if time_s <= now_s), reverse=True):
        age_s += min(later_s - time_s, keep_s * LONGEST_GAP)
        if age_s > keep_s:
            return time_s
        later_s = time_s
    return -math.inf
