"""Preparing scenes for the onset network, which reads the echo forecast."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fulmen_models.echo.features import PAST, STEP_S
from fulmen_models.echo.prediction import echo_ahead
from fulmen_models.gridded.motion import Maps
from fulmen_models.gridded.runner import Runner
from fulmen_models.gridded.scene import Scene
from fulmen_models.onset.features import onset_features


def onset_inputs(echo_model: Runner | None, scenes: Sequence[Scene]) -> dict[int, dict[str, Maps]]:
    """The inputs by scene, leaving out any scene that has neither radar nor WRF.

    Without an echo model no radar is used, since onset never learnt from radar without its echo.
    """
    if echo_model is None:
        scenes = [replace(scene, frames={**scene.frames, "radar": ()}) for scene in scenes]
    dbz = [scene.past("radar", "dbz", PAST, STEP_S) for scene in scenes]
    seen = {index: past for index, past in enumerate(dbz) if np.isfinite(past[-1]).any()}
    ahead = echo_ahead(echo_model, seen) if echo_model else {}
    inputs = {}
    for index, scene in enumerate(scenes):
        features = onset_features(scene, dbz[index], ahead.get(index))
        if index in seen or features["context"].any():
            inputs[index] = features
    return inputs
