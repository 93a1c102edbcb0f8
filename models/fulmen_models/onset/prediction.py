"""Preparing scenes for the onset network, which reads the echo forecast."""

from collections.abc import Sequence

import numpy as np

from fulmen_models.echo.features import PAST, STEP_S
from fulmen_models.echo.prediction import echo_ahead
from fulmen_models.gridded.motion import Maps
from fulmen_models.gridded.runner import Runner
from fulmen_models.gridded.scene import Scene
from fulmen_models.onset.features import onset_features


def onset_inputs(echo_model: Runner, scenes: Sequence[Scene]) -> dict[int, dict[str, Maps]]:
    """By scene. A scene with neither radar nor WRF is left out."""
    dbz = [scene.past("radar", "dbz", PAST, STEP_S) for scene in scenes]
    seen = {index: past for index, past in enumerate(dbz) if np.isfinite(past[-1]).any()}
    ahead = echo_ahead(echo_model, seen)
    inputs = {}
    for index, scene in enumerate(scenes):
        features = onset_features(scene, dbz[index], ahead.get(index))
        if index in seen or features["context"].any():
            inputs[index] = features
    return inputs
