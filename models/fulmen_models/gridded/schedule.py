"""The times at which past forecasts can be made and checked."""

from collections.abc import Sequence

import numpy as np

from fulmen_core.geometry import Floats

HOUR_S = 3600.0


def issue_times(
    covered: Sequence[tuple[float, float]], every_s: float, before_s: float, after_s: float
) -> Floats:
    """The round times that have that much unbroken coverage before and after them."""
    steps = [
        np.arange(np.ceil((start_s + before_s) / every_s), (end_s - after_s) // every_s + 1)
        for start_s, end_s in covered
    ]
    return every_s * np.concatenate([np.empty(0), *steps])
