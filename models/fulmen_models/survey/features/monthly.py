"""Monthly climate and the modes of past lightning (Azad)."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fulmen_core.geometry import Floats
from fulmen_models.survey.features.samples import Records, Samples, month_number, whole_rows

PAST_MONTHS = 60
MODES = ("mode_1", "mode_2", "mode_3", "residue")
ENSEMBLE, SIFTS = 12, 4
NOISE_SHARE = 0.2  # Of the series' spread, as Wu and Huang (2009) advise.


def _upper_envelope(series: Floats) -> Floats:
    """Cubic arcs from peak to peak along the last axis, level beyond the outermost peaks."""
    length = series.shape[-1]
    at = np.arange(length)
    padded = np.pad(series, [(0, 0), (1, 1)], mode="edge")
    peak = (series >= padded[:, :-2]) & (series >= padded[:, 2:])
    left = np.maximum.accumulate(np.where(peak, at, -1), axis=1)
    right = np.minimum.accumulate(np.where(peak, at, length)[:, ::-1], axis=1)[:, ::-1]
    left, right = np.where(left < 0, right, left), np.where(right == length, left, right)
    share = (at - left) / np.maximum(right - left, 1)
    start, end = np.take_along_axis(series, left, 1), np.take_along_axis(series, right, 1)
    return np.asarray(start + (end - start) * share**2 * (3 - 2 * share))


def eemd(windows: Floats) -> Floats:
    """Ensemble empirical mode decomposition of each row: (mode, row, month), summing to it."""
    noises = np.random.default_rng(0).normal(size=(ENSEMBLE // 2, windows.shape[1]))
    modes = np.zeros((len(MODES), *windows.shape))
    for noise in (*noises, *-noises):
        rest = windows + NOISE_SHARE * windows.std(axis=1, keepdims=True) * noise
        for total in modes[:-1]:
            mode = rest
            for _ in range(SIFTS):
                mode = mode - (_upper_envelope(mode) - _upper_envelope(-mode)) / 2
            total += mode
            rest = rest - mode
        modes[-1] += rest
    return modes / ENSEMBLE


def months(records: Records) -> Samples:
    """A row at each month's end, for the month that follows.

    Each row decomposes its own past. One decomposition of the whole record would spread every
    month's count over the modes of the months before it.
    """
    series = records.series
    number = month_number(series.time_s)
    slot = number - number[0]

    def past(values: Floats) -> Floats:
        even = np.full(slot[-1] + PAST_MONTHS, np.nan)
        even[slot + PAST_MONTHS - 1] = values
        return np.asarray(sliding_window_view(even, PAST_MONTHS)[slot])

    counts = past(series.counts)
    whole = np.isfinite(counts).all(axis=1, keepdims=True)
    modes = np.where(whole, eemd(np.nan_to_num(counts)), np.nan)
    columns: dict[str, Floats] = {}
    for name, values in (
        *zip(MODES, modes, strict=True),
        *((f"climate {name}", past(values)) for name, values in series.columns.items()),
    ):
        columns |= {name: values[:, -1], f"{name} a year before": values[:, -12]}
    known_s = (number + 1).astype("datetime64[M]").astype("datetime64[s]").astype(float)
    return whole_rows(known_s, columns, (number + 1) % 12)
