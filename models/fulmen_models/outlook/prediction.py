"""Lightning in each of the next six hours, from a WRF run."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from scipy import ndimage

from fulmen_models.gridded.dots import CELL_KM, RADIUS_KM
from fulmen_models.gridded.forecast import Forecast
from fulmen_models.gridded.runner import Loader, run_batch
from fulmen_models.gridded.scene import Scene
from fulmen_models.model import Model
from fulmen_models.outlook.features import (
    FEATURE_VERSION,
    HORIZONS_S,
    MID_HOURS_S,
    outlook_features,
)
from fulmen_models.registry import outlook_networks

# Samples of each hour, for runs that write more often than hourly.
_WITHIN_HOUR_S = np.arange(-1500.0, 1800.0, 600.0)


def outlook(scene: Scene, own: Mapping[str, Path] = {}, load: Loader = Model) -> Forecast:
    """Runs the latest design among a site's `own` models. With none, it gives WRF's own LPI.

    It is NaN for the cells and hours that no run reaches.
    """
    times_s = scene.now_s + np.add.outer(MID_HOURS_S, _WITHIN_HOUR_S)
    lpi = scene.maps("wrf", "lpi", times_s.ravel()).reshape(*times_s.shape, *scene.grid.shape)
    reached = np.isfinite(scene.maps("wrf", "lpi", scene.now_s + np.array(MID_HOURS_S)))
    trained = [task for task in outlook_networks() if task in own]
    if not (trained and reached.any()):
        reach = round(RADIUS_KM / CELL_KM)
        disc = np.hypot(*np.mgrid[-reach : reach + 1, -reach : reach + 1]) <= reach
        peak = ndimage.maximum_filter(np.nan_to_num(lpi).max(axis=1), footprint=disc[None])
        values, used = np.where(reached, peak, np.nan), ("wrf",) if reached.any() else ()
        return Forecast("lpi", scene.grid, scene.now_s, HORIZONS_S, values, used, ("lpi",))
    task = trained[-1]
    model, features = load(task, FEATURE_VERSION, own[task]), outlook_features(scene, task)
    chance = np.where(reached, run_batch(model, {0: features})[0], np.nan)
    inputs = tuple(name for name, frames in features.items() if frames[:, 0].any())
    return Forecast(
        "outlook", scene.grid, scene.now_s, HORIZONS_S, chance, inputs, (model.manifest.version,)
    )
