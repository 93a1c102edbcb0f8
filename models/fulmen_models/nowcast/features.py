"""The nowcaster's inputs: where lightning has been, and where that is heading."""

import functools
import hashlib
import pickle

import numpy as np

from fulmen_models.gridded.dots import CELL_KM, Dots
from fulmen_models.gridded.motion import EVERYWHERE, Box, Maps, blur, carried, motion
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
    wanted: Box = EVERYWHERE,
) -> tuple[Maps, Maps]:
    """The frames, (FRAMES, channel, row, column) oldest first, and the context, (channel, ...).

    `infrared_k` has a map for each frame, NaN where it is missing. None is an absent input.
    The result has only the cells that are `wanted`.
    """
    seen = dots or Dots(*np.empty((3, 0)))
    spans = [seen.aged(age, age + FRAME_S) for age in np.arange(0, HISTORY_S, FRAME_S)[::-1]]
    counts = np.stack([span.counts(shape) for span in spans])
    per_s = motion(np.log1p(counts)) / np.float32(FRAME_S)

    latest = counts[-FRAMES:, *wanted]
    frames = np.zeros((FRAMES, len(FRAME_CHANNELS), *latest.shape[1:]), np.float32)
    frames[:, 0] = dots is not None
    frames[:, 1] = np.log1p(latest) / 2
    for age, frame in enumerate(frames[::-1]):
        maps = _density_and_nearness(spans[-1 - age], shape)
        frame[2:4] = maps[:, *wanted]
        # Carried to the same moment ahead, the frames show a cell's growth in one place.
        frame[4:6] = carried(maps, per_s * np.float32((age + 1.5) * FRAME_S), wanted)
    if infrared_k is not None:
        tops_k = infrared_k[:, *wanted]
        frames[:, 6] = np.isfinite(tops_k)
        frames[:, 7] = np.nan_to_num((WARM_K - tops_k) / (WARM_K - COLD_K)).clip(0, 2)

    newest, recent = seen.aged(0, 300), seen.aged(0, 600)
    moving = np.array([_density(recent.counts(shape), 5.0), _nearness(recent, shape)])
    in_place = [
        _density(seen.aged(0, 120).counts(shape), 4.0),
        _density(newest.counts(shape), 5.0),
        _nearness(newest, shape),
        *_density(counts[[-1, -2]], 20.0),
        _density(counts[:FRAMES].sum(axis=0), 10.0),
    ]
    context = [
        *(one[wanted] for one in in_place),
        np.hypot(*per_s[:, *wanted]) * CELL_KM * 60,
        *(one for ahead_s in HORIZONS_S for one in carried(moving, per_s * ahead_s, wanted)),
    ]
    return frames, np.array(context, np.float32)


def presence(frames: Maps, context: Maps) -> dict[str, Maps]:
    """Where each input sees now."""
    return {"strikes": frames[-1, 0], "satellite": frames[-1, 6]}


def _density_and_nearness(span: Dots, shape: tuple[int, int]) -> Maps:
    """Remembered, since forecasts at even steps meet the same strikes in each frame in turn."""
    strikes = pickle.dumps((span.row, span.column, span.count))
    made = _made_for(hashlib.sha256(strikes).digest(), shape)
    if not made:
        made.append(np.array([_density(span.counts(shape), 6.0), _nearness(span, shape)]))
    return made[0]


# With a forecast every five minutes, a frame comes again after about 12 others. The key holds no
# strikes, which are many in a flood.
@functools.lru_cache(maxsize=20)
def _made_for(_digest: bytes, _shape: tuple[int, int]) -> list[Maps]:
    return []


def _density(counts: Maps, sigma_km: float) -> Maps:
    """The log of the strikes nearby, scaled so that a lone one still shows."""
    sigma = sigma_km / CELL_KM
    return np.asarray(np.log1p(blur(counts, sigma) * (4 * np.pi * sigma**2)) / 4, np.float32)


def _nearness(dots: Dots, shape: tuple[int, int]) -> Maps:
    return np.asarray(np.exp(-dots.distance_km(shape, 4 * NEARNESS_KM) / NEARNESS_KM))
