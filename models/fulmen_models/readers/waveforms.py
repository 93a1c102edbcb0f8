"""Recorded radio signals: a sound file, or an `.npz` with rows `x` and a `sample_rate`."""

import zipfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fulmen_core.errors import InputError
from fulmen_models.readers.sound import MIN_RATE_HZ, read_first_channel


def read_waveforms(path: Path) -> tuple[NDArray[np.float64], int]:
    """(rows, samples) and the sample rate."""
    if path.suffix.lower() != ".npz":
        samples, rate_hz = read_first_channel(path)
        return samples[None].astype(float), rate_hz
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            rows, rate_hz = archive["x"].astype(float), round(float(archive["sample_rate"]))
    except (KeyError, OverflowError, TypeError, ValueError, zipfile.BadZipFile) as error:
        raise InputError(f"{path}: needs the numeric arrays x and sample_rate: {error}") from error
    if not (rows.ndim and rows.size and np.isfinite(rows).all() and rate_hz >= MIN_RATE_HZ):
        raise InputError(f"{path}: x must hold finite samples at {MIN_RATE_HZ:,} Hz or more")
    return rows.reshape(-1, rows.shape[-1]), rate_hz
