"""Flashes at chosen ranges, and a sound card that hears them."""

import numpy as np

from fulmen_core.clock import Instant
from fulmen_core.geometry import Place, Plane
from fulmen_edge.detectors.sound import SoundBlock
from fulmen_models.simulator.flashes import Flashes
from fulmen_models.simulator.weather import Weather

HERE = Place(-23.4, 119.7)
WALL_S = 1_700_000_000.0


def flashes_at(*flashes):
    """Weather with only these ground flashes, each (time_s, km to the east)."""
    time_s, east_km = np.array(flashes, float).reshape(-1, 2).T
    ones = np.ones_like(time_s)
    weather = Weather(Plane(HERE), (), seed=1)
    flashes = Flashes(
        time_s, east_km, 0 * ones, 6 * ones, -9 * ones, ones < 0, np.outer(ones, [0] * 3)
    )
    vars(weather)["flashes"] = flashes
    return weather


def blocks_of(samples, rate_hz, *, start_s=0.0, block_s=0.5):
    samples = np.asarray(samples, np.float32).reshape(len(samples), -1)
    size = round(block_s * rate_hz)
    return [
        SoundBlock(start_s + first / rate_hz, rate_hz, samples[first : first + size])
        for first in range(0, len(samples), size)
    ]


def heard(track, seconds, **options):
    return blocks_of(track.read(0, seconds * track.rate_hz), track.rate_hz, **options)


def after(block):
    end_s = block.start_s + block.duration_s
    return Instant(WALL_S + end_s, end_s)


def findings(stage, blocks, kind):
    found = [finding for block in blocks for finding in stage.step([block], after(block))]
    return [finding for finding in found if isinstance(finding, kind)]
