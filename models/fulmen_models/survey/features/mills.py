"""A mill network as an image of stations by minutes (Bao)."""

import numpy as np

from fulmen_models.survey.features.samples import Records, Samples, rows_at

MINUTES = 16
SCALE_V_PER_M = 500.0


def network_image(records: Records) -> Samples:
    """(field and mask, station, minute), while at least half of the mills report."""
    series, names = records.series, sorted(records.places)
    absent = np.full(len(series.time_s), np.nan)
    field = np.column_stack([series.columns.get(name, absent) for name in names])
    field = np.vstack([field, np.full(len(names), np.nan)]).astype(np.float32)
    rows = rows_at(series.time_s, series.time_s[:, None] - 60.0 * np.arange(MINUTES)[::-1])
    image = field[rows].transpose(0, 2, 1)
    present, image = np.isfinite(image), np.nan_to_num(image)
    inputs = np.stack([np.arcsinh(image / SCALE_V_PER_M) / 2, present], axis=1, dtype=np.float16)
    latest = np.abs(image[:, :, -1])
    plain = np.c_[latest.max(axis=1), latest.mean(axis=1)]
    samples = Samples(series.time_s, np.zeros(len(image), np.intp), inputs, plain, names)
    return samples[present[:, :, -1].mean(axis=1) >= 0.5]
