"""The echo network's inputs. It works in the storms' own frame, where only growth is left."""

import numpy as np

from fulmen_models.gridded.motion import Maps, blur, carried, motion

FEATURE_VERSION = 1
STEP_S = 600.0
PAST, AHEAD = 4, 6
CHANNELS = ("radar_present", "echo")
# Weaker echo is drizzle or clutter; stronger is hail, which adds no news.
FLOOR_DBZ, SPAN_DBZ = 10.0, 50.0


def to_echo(dbz: Maps) -> Maps:
    """From 0 to 1, and still NaN where missing."""
    return np.asarray((dbz - FLOOR_DBZ) / SPAN_DBZ, np.float32).clip(0, 1)


def to_dbz(echo: Maps) -> Maps:
    return np.asarray(FLOOR_DBZ + SPAN_DBZ * echo, np.float32)


def with_presence(echo: Maps) -> Maps:
    """(time, channel, row, column), with what is missing kept apart from no echo."""
    return np.stack([np.isfinite(echo), np.nan_to_num(echo)], axis=1, dtype=np.float32)


def echo_features(dbz: Maps) -> tuple[Maps, Maps]:
    """The PAST frames, oldest first, carried to where the last one is; and the motion a step."""
    frames = with_presence(to_echo(dbz))
    # Cores are tracked, since a broad rain area matches itself under any small shift.
    cores = frames[:, 1] - blur(frames[:, 1], 3.0)
    per_step = motion(np.where(cores > 0.02, cores, 0))
    return moved(frames, per_step, range(1 - PAST, 1)), per_step


def moved(frames: Maps, per_step: Maps, steps: range) -> Maps:
    """Each frame, taken `steps` from now, carried to where its storms are now."""
    return np.array(
        [
            [carried(values, -step * per_step) for values in frame]
            for step, frame in zip(steps, frames, strict=True)
        ]
    )


def on_the_ground(ahead: Maps, per_step: Maps) -> Maps:
    """The network's AHEAD maps, carried to where the storms will be."""
    return moved(ahead[:, None], -per_step, range(1, AHEAD + 1))[:, 0]
