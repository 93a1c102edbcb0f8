"""The onset network's inputs: the radar and WRF signs of a storm that may not have flashed yet."""

import numpy as np

from fulmen_models.echo.features import AHEAD, CHANNELS, to_echo, with_presence
from fulmen_models.gridded.motion import Maps
from fulmen_models.gridded.scene import Scene
from fulmen_models.gridded.wrf import WRF_CHANNELS, wrf_frames

FEATURE_VERSION = 1
WRF_AHEAD_S = (0.0, 1800.0, 3600.0)
WRF_USED = 4
FRAME_CHANNELS = CHANNELS
CONTEXT_CHANNELS = (
    *(f"echo_in_{10 * step}min" for step in range(1, AHEAD + 1)),
    *(f"{name}_in_{s / 60:.0f}min" for s in WRF_AHEAD_S for name in WRF_CHANNELS[:WRF_USED]),
)


def onset_features(scene: Scene, past_dbz: Maps, echo_ahead: Maps | None) -> dict[str, Maps]:
    if echo_ahead is None:
        echo_ahead = np.zeros((AHEAD, *scene.grid.shape), np.float32)
    wrf = wrf_frames(scene, WRF_AHEAD_S)[:, :WRF_USED]
    return {
        "frames": with_presence(to_echo(past_dbz)),
        "context": np.concatenate([echo_ahead, *wrf]),
    }


def presence(frames: Maps, context: Maps) -> dict[str, Maps]:
    """Where each input sees."""
    return {"radar": frames[-1, 0], "wrf": context[AHEAD::WRF_USED].max(axis=0)}
