"""The nowcaster's inputs: where lightning has been, and where that is heading."""

import numpy as np
from numpy.typing import NDArray

from fulmen_models.gridded.dots import CELL_KM, Dots
from fulmen_models.gridded.motion import Maps, blur, carried, motion
from fulmen_models.gridded.next_hour import HORIZONS_S

FEATURE_VERSION = 1
# For a calibrated chance the CSI peaks at a threshold of CSI / (1 + CSI), and the CSI is near 0.5.
LIKELY = 1 / 3
FRAME_S = 900.0
FRAMES = 4
# Older lightning still shows the steering flow and where storms have already been.
HISTORY_S = 2 * FRAMES * FRAME_S

FRAME_CHANNELS = (
    "strikes_present",
    "count",
    "density",
    "nearness",
    "density_carried",
    "nearness_carried",
    "infrared_present",
    "coldness",
)
CONTEXT_CHANNELS = (
    "density_2min",
    "density_5min",
    "nearness_5min",
    "density_wide",
    "density_wide_before",
    "density_second_hour",
    "speed",
    *(f"{name}_in_{lead}min" for lead in range(10, 70, 10) for name in ("density", "nearness")),
)
NEARNESS_KM = 10.0
# Warmer cloud tops hold little ice.
WARM_K, COLD_K = 250.0, 200.0


def nowcast_features(
    dots: Dots | None,
    infrared_k: Maps | None,
    shape: tuple[int, int],
    wanted: NDArray[np.bool_] | bool = True,
) -> tuple[Maps, Maps]:
    """The frames, (FRAMES, channel, row, column) oldest first, and the context, (channel, ...).

    `infrared_k` has a map for each frame, NaN where it is missing. None is an absent input.
    Only the cells that are `wanted` get every channel.
    """
    seen = dots or Dots(*np.empty((3, 0)))
    spans = [seen.aged(age, age + FRAME_S) for age in np.arange(0, HISTORY_S, FRAME_S)[::-1]]
    counts = np.stack([span.counts(shape) for span in spans])
    per_s = motion(np.log1p(counts)) / np.float32(FRAME_S)

    frames = np.zeros((FRAMES, len(FRAME_CHANNELS), *shape), np.float32)
    frames[:, 0] = dots is not None
    frames[:, 1] = np.log1p(counts[-FRAMES:]) / 2
    frames[:, 2] = _density(counts[-FRAMES:], 6.0)
    frames[:, 3] = [_nearness(span, shape) for span in spans[-FRAMES:]]
    for age, frame in enumerate(frames[::-1]):
        # Carried to the same moment ahead, the frames show a cell's growth in one place.
        travel = per_s * np.float32((age + 1.5) * FRAME_S)
        frame[4:6] = carried(frame[2:4], travel, wanted)
    if infrared_k is not None:
        frames[:, 6] = np.isfinite(infrared_k)
        frames[:, 7] = np.nan_to_num((WARM_K - infrared_k) / (WARM_K - COLD_K)).clip(0, 2)

    newest, recent = seen.aged(0, 300), seen.aged(0, 600)
    moving = np.array([_density(recent.counts(shape), 5.0), _nearness(recent, shape)])
    context = [
        _density(seen.aged(0, 120).counts(shape), 4.0),
        _density(newest.counts(shape), 5.0),
        _nearness(newest, shape),
        *_density(counts[[-1, -2]], 20.0),
        _density(counts[:FRAMES].sum(axis=0), 10.0),
        np.hypot(*per_s) * CELL_KM * 60,
        *(one for ahead_s in HORIZONS_S for one in carried(moving, per_s * ahead_s, wanted)),
    ]
    return frames, np.array(context, np.float32)


def presence(frames: Maps, context: Maps) -> dict[str, Maps]:
    """Where each input sees now."""
    return {"strikes": frames[-1, 0], "satellite": frames[-1, 6]}


def _density(counts: Maps, sigma_km: float) -> Maps:
    """The log of the strikes nearby, scaled so that a lone one still shows."""
    sigma = sigma_km / CELL_KM
    return np.asarray(np.log1p(blur(counts, sigma) * (4 * np.pi * sigma**2)) / 4, np.float32)


def _nearness(dots: Dots, shape: tuple[int, int]) -> Maps:
    return np.asarray(np.exp(-dots.distance_km(shape, 4 * NEARNESS_KM) / NEARNESS_KM))
