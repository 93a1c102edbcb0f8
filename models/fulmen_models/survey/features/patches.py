"""Windows of satellite and radar maps round each point (Schön, Brodehl, Lu, Guastavino)."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from fulmen_core.geometry import Floats
from fulmen_models.gridded.motion import carried, motion
from fulmen_models.survey.features.samples import DAY_S, MapSeries, Records, Samples, cycle, rows_at

SIDE = 16
CENTRE = SIDE // 2
SATELLITE_STEP_S, RADAR_STEP_S = 900.0, 600.0
REACHES = (0, 1, 2, 4, 7)
MISSING = -1.0
# Cloud tops warmer than this are too low to hold charge.
WARMEST_K = 250.0

Array = NDArray[np.floating[Any]]


def _maps(records: Records) -> MapSeries:
    assert records.maps is not None
    return records.maps


def _coldness(maps: MapSeries) -> Array:
    return np.maximum(WARMEST_K - maps.values, 0) / 50


def _sequences(time_s: Floats, frames: int, step_s: float) -> NDArray[np.intp]:
    """The frames, oldest first, of each complete sequence."""
    rows = rows_at(time_s, time_s[:, None] - step_s * np.arange(frames)[::-1], step_s / 3)
    rows[:, -1] = np.arange(len(time_s))
    return rows[(rows >= 0).all(axis=1)]


def _around(patches: Array, reach: int) -> Array:
    near = slice(CENTRE - reach, CENTRE + reach + 1)
    return patches[..., near, near]


def _cut(records: Records, values: Array, sequences: NDArray[np.intp], name: str) -> Samples:
    """(layer, frame, row, column) windows, unless the centre or a quarter of one is missing."""
    maps = _maps(records)
    lat, lon = np.array([(at.lat, at.lon) for at in records.places.values()]).T
    row, column, _ = maps.grid.cell_of(lat, lon)
    margin = [(0, 0), (0, 0), (CENTRE, CENTRE), (CENTRE, CENTRE)]
    padded = np.pad(values.astype(np.float16), margin, constant_values=np.nan)
    windows = sliding_window_view(padded, (SIDE, SIDE), (2, 3))[:, :, row, column]
    missing = np.isnan(windows)
    usable = ~missing[..., CENTRE, CENTRE].all(axis=1) & (missing.mean(axis=(1, 3, 4)) <= 0.25)
    windows[missing] = MISSING
    which, point = np.nonzero(usable[sequences].all(axis=1))
    inputs = windows[sequences[which], :, point[:, None]].transpose(0, 2, 1, 3, 4)
    newest = inputs[:, :, -1].astype(np.float32)
    plain = [_around(newest, reach).max(axis=(2, 3)) for reach in REACHES]
    channels = [f"{name}_{layer}" for layer in range(values.shape[1])]
    return Samples(maps.time_s[sequences[which, -1]], point, inputs, np.hstack(plain), channels)


def infrared(records: Records) -> Samples:
    maps = _maps(records)
    return _cut(records, _coldness(maps), _sequences(maps.time_s, 3, SATELLITE_STEP_S), "coldness")


def flow_error(records: Records) -> Samples:
    """How far the clouds are from where their own motion would have put them.

    Motion explains drift and not growth, so a large error marks convection.
    """
    maps = _maps(records)
    cold, sequences = _coldness(maps), _sequences(maps.time_s, 3, SATELLITE_STEP_S)
    error = np.full_like(cold, np.nan)
    for *earlier, now in sequences:
        pair = np.nan_to_num(cold[earlier, 0]).astype(np.float32)
        error[now] = np.where(
            np.isnan(cold[earlier[-1]]), np.nan, cold[now] - carried(pair[-1], motion(pair))
        )
    samples = _cut(records, np.concatenate([cold, error], axis=1), sequences[:, -1:], "")
    columns = cycle("day", samples.time_s, DAY_S)
    for reach in REACHES:
        near = _around(samples.inputs[:, :, 0], reach).astype(np.float32)
        seen = np.ma.masked_equal(near, MISSING).reshape(len(near), 2, (2 * reach + 1) ** 2)
        for name, value in (("max", seen.max(2)), ("mean", seen.mean(2)), ("min", seen.min(2))):
            columns[f"coldness_{name}_{reach}"], columns[f"error_{name}_{reach}"] = value.filled(
                0
            ).T
    inputs = np.column_stack(list(columns.values())).astype(np.float32)
    return replace(samples, inputs=inputs, plain=samples.plain[:, ::2], channels=list(columns))


def _echo(records: Records, frames: int) -> Samples:
    maps = _maps(records)
    sequences = _sequences(maps.time_s, frames, RADAR_STEP_S)
    return _cut(records, np.maximum(maps.values, 0) / 50, sequences, "echo")


def echo_layers(records: Records) -> Samples:
    return _echo(records, 1)


def echo_sequence(records: Records) -> Samples:
    return _echo(records, 4)
