"""A WRF run as a network's input."""

from collections.abc import Sequence

import numpy as np

from fulmen_models.gridded.motion import Maps
from fulmen_models.gridded.scene import Scene

# Each field enters as log(1 + value / scale), since a storm's values span decades.
WRF_SCALES = {
    "lpi": 5.0,
    "graupel_kg_m2": 1.0,
    "w_max_m_s": 3.0,
    "ice_kg_m2": 0.1,
    "snow_kg_m2": 1.0,
    "dbz": 10.0,
}
WRF_CHANNELS = ("wrf_present", *WRF_SCALES)


def wrf_frames(scene: Scene, ahead_s: Sequence[float]) -> Maps:
    """(time, channel, row, column). A run counts as present where it has the ice for an LPI."""
    times_s = scene.now_s + np.asarray(ahead_s)
    fields = np.stack([scene.maps("wrf", name, times_s) for name in WRF_SCALES], axis=1)
    scales = np.reshape(list(WRF_SCALES.values()), (-1, 1, 1))
    present = np.isfinite(fields[:, :1])
    scaled = np.log1p(np.nan_to_num(fields).clip(0) / scales) / 2
    return np.concatenate([present, present * scaled], axis=1, dtype=np.float32)
