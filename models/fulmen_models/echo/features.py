"""The echo network's inputs. It works in the storms' own frame, where only growth is left."""

from dataclasses import dataclass

import numpy as np

from fulmen_models.gridded.motion import Maps, blur, carried, motion, refined
from fulmen_models.gridded.scene import Scene

FEATURE_VERSION = 1
STEP_S = 600.0
# Between frames further apart, a fast storm moves beyond the search for its motion.
LONGEST_STEP_S = 1200.0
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


@dataclass(frozen=True)
class RadarPast:
    """PAST maps of dBZ, oldest first and `step_s` apart. The last is `age_s` old."""

    dbz: Maps
    step_s: float = STEP_S
    age_s: float = 0.0


def radar_past(scene: Scene, name: str = "dbz") -> RadarPast | None:
    """None without a fresh frame. The step is a whole number of the radar's own, near STEP_S.

    With a fixed step, one frame of a slow radar would stand for two times, and storms would stall.
    """
    times_s = scene.times_s("radar", name)
    if not len(times_s):
        return None
    cadence_s = float(np.median(np.diff(times_s))) if len(times_s) > 1 else STEP_S
    frames_a_step = max(1, min(round(STEP_S / cadence_s), len(times_s) - 1))
    step_s = min(cadence_s * frames_a_step, LONGEST_STEP_S)
    # A frame from over half a step away would put the storms in the wrong place.
    within_s = min(step_s, STEP_S) / 2
    dbz = scene.maps("radar", name, times_s[-1] - step_s * np.arange(PAST)[::-1], within_s)
    return RadarPast(dbz, step_s, scene.now_s - times_s[-1]) if np.isfinite(dbz[-1]).any() else None


def cores_of(echo: Maps) -> Maps:
    """Cores are tracked, since a broad rain area matches itself under any small shift."""
    cores = echo - blur(echo, 3.0)
    return np.where(cores > 0.02, cores, 0)


def echo_motion(echo: Maps) -> Maps:
    """Rows and columns moved per frame, from maps without NaN."""
    power = blur(echo**2, 1.0)
    return refined(power - blur(power, 4.0), motion(cores_of(echo)))


def echo_features(dbz: Maps) -> tuple[Maps, Maps]:
    """The PAST frames, oldest first, carried to where the last one is; and the motion a step."""
    frames = with_presence(to_echo(dbz))
    per_step = echo_motion(frames[:, 1])
    return moved(frames, per_step, range(1 - PAST, 1)), per_step


def moved(frames: Maps, per_step: Maps, steps: range) -> Maps:
    """Each frame, taken `steps` from now, carried to where its storms are now."""
    return np.array(
        [carried(frame, -step * per_step) for step, frame in zip(steps, frames, strict=True)]
    )


def on_the_ground(ahead: Maps, per_step: Maps) -> Maps:
    """The network's AHEAD maps, carried to where the storms will be."""
    return moved(ahead[:, None], -per_step, range(1, AHEAD + 1))[:, 0]
