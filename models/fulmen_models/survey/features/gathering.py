"""Turns frames and mill readings into the records that the methods read."""

from collections.abc import Mapping, Sequence

import numpy as np

from fulmen_core.geometry import Floats
from fulmen_models.readers.frames import FrameKind, SiteFrame
from fulmen_models.readers.grid import Grid
from fulmen_models.readers.series import Series
from fulmen_models.survey.features.samples import MapSeries

LAYERS: Mapping[str, tuple[FrameKind, Sequence[str]]] = {
    "satellite": ("satellite", ["ir_k"]),
    "radar": ("radar", ["dbz"]),
    "volumes": ("radar", [f"dbz_{layer}" for layer in range(1, 10)]),
}


def stacked(frames: Sequence[SiteFrame], layers: Sequence[str], grid: Grid) -> MapSeries:
    """The frames that have every layer, one for each time."""
    whole = {frame.time_s: frame for frame in frames if set(layers) <= set(frame.fields)}
    time_s = sorted(whole)
    values = np.array([[whole[at].fields[name] for name in layers] for at in time_s], np.float32)
    return MapSeries(grid, np.array(time_s), values.reshape(-1, len(layers), *grid.shape))


def minute_table(means: Mapping[str, tuple[Floats, Floats]]) -> Series:
    """Each mill's (known at, one-minute mean) on one clock, rounded up to whole minutes."""
    minutes = {name: np.ceil(known_s / 60) * 60 for name, (known_s, _) in means.items()}
    time_s = np.unique(np.concatenate([np.empty(0), *minutes.values()]))
    table = {name: np.full(len(time_s), np.nan) for name in means}
    for name, (_, values) in means.items():
        table[name][np.searchsorted(time_s, minutes[name])] = values
    return Series(time_s, table)
