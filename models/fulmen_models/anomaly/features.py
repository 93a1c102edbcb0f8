"""What the anomaly LSTM sees and what is made of its errors, after Fukawa et al."""

import math
from collections.abc import Collection

TASK = "anomaly"
VERSION = 1
# It predicts each mean of the field from this many before it.
HISTORY = 15
WINDOW_S = 300.0


def log_sum(sizes_v_per_m: Collection[float], period_s: float) -> float:
    """log2 of a sum over five minutes, with the mean standing in for what is missing.

    Of prediction errors it is Fukawa's anomaly score alpha, and of abs(field) the field sum beta.
    """
    return math.log2(max(sum(sizes_v_per_m) / len(sizes_v_per_m) * WINDOW_S / period_s, 1.0))
