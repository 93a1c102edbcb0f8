"""What a VLF antenna picks up: near flashes, far ones through the ionosphere's waveguide, sparks.

Sizes and spacings are round figures for typical flashes, not fits to a recording.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from fulmen_core.geometry import Place
from fulmen_models.simulator.sound import channel_km
from fulmen_models.simulator.tracks import Burst, Track, Wave, band, filtered
from fulmen_models.simulator.weather import Weather

FLASH_S = 0.5
_LIGHT_KM_PER_S = 299_792.0
_CUTOFF_HZ = 1700.0
# The waveguide passes the lowest and the highest frequencies, and little just above its cutoff.
_LOSS_HZ = (0, 500, 1200, 2000, 3000, 5000, 8000, 15_000)
_LOSS_DB_PER_1000_KM = (2, 8, 25, 35, 25, 11, 5, 2.5)
_PEAK_AT_1_KM = 4.0
_DISTANT_PEAK = 0.003

Pulses = tuple[Wave, Wave]
"""Times in seconds and signed heights."""


def flash_pulses(rng: np.random.Generator) -> Pulses:
    """A burst of breakdown, bunches of small pulses as leaders grow, and up to five strokes."""
    duration_s = rng.uniform(0.15, 0.45)
    breakdown_s = rng.uniform(0, rng.uniform(0.002, 0.02), rng.integers(5, 25))
    bunches_s = rng.uniform(0, duration_s, rng.integers(5, 30))
    leaders_s = rng.choice(bunches_s, rng.integers(25, 250))
    leaders_s += rng.exponential(0.006, len(leaders_s))
    small_s = np.append(breakdown_s, leaders_s)
    small = rng.lognormal(rng.uniform(-3.5, -2), 0.9, len(small_s)) * rng.choice(
        [-1, 1], len(small_s)
    )
    small[: len(breakdown_s)] *= 2
    strokes_s = 0.02 + np.cumsum(rng.lognormal(np.log(0.05), 0.6, rng.integers(0, 6)))
    strokes = rng.lognormal(0, 0.5, len(strokes_s))
    return np.append(small_s, strokes_s), np.append(small, strokes)


def spark_pulses(rng: np.random.Generator) -> Pulses:
    """A fence or a bouncing contact, a few clicks, or a dimmer or ignition in steady rhythm."""
    kind = rng.integers(3)
    if kind == 0:
        times_s = rng.uniform(0, rng.uniform(0, 0.015), rng.integers(1, 20))
    elif kind == 1:
        times_s = np.append(0, rng.uniform(0, FLASH_S, rng.integers(1, 5)))
    else:
        rate_hz = rng.choice([50, 60, 100, 120, rng.uniform(10, 200)])
        times_s = np.arange(0, rng.uniform(0.1, 0.7), 1 / rate_hz)
    return times_s, rng.lognormal(0, rng.uniform(0.02, 0.5), len(times_s))


def lay_out(pulses: Pulses, shapes: Wave, rate_hz: int, rng: np.random.Generator) -> Wave:
    """`FLASH_S` of signal with a peak of 1, each pulse shaped like a random row of `shapes`."""
    count = round(FLASH_S * rate_hz)
    times_s, heights = pulses
    places = (times_s * rate_hz).astype(int)[:, None] + np.arange(shapes.shape[1])
    values = heights[:, None] * rng.choice(shapes, len(heights))
    return unit_peak(np.bincount(places.ravel(), values.ravel(), count)[:count].astype(float))


def from_afar(wave: Wave, rate_hz: int, distance_km: float) -> Wave:
    """After the first waveguide mode has delayed and weakened the frequencies near its cutoff."""
    loss_db = partial(np.interp, xp=_LOSS_HZ, fp=_LOSS_DB_PER_1000_KM)

    def response(hz: Wave) -> np.ndarray:
        guided_hz = np.sqrt(np.maximum(hz**2 - _CUTOFF_HZ**2, 0))
        turns = np.where(hz > _CUTOFF_HZ, guided_hz - hz, 0) * distance_km / _LIGHT_KM_PER_S
        return np.asarray(10 ** (-loss_db(hz) * distance_km / 20_000) * np.exp(-2j * np.pi * turns))

    return unit_peak(filtered(wave, rate_hz, response))


def unit_peak(wave: Wave) -> Wave:
    return np.asarray(wave / (np.abs(wave).max(axis=-1, keepdims=True) + 1e-20))


def antenna(weather: Weather, place: Place, rate_hz: int, sparks_s: Sequence[float] = ()) -> Track:
    """The weather's flashes, weaker with distance, over distant ones that never stop."""
    time_s = np.arange(rate_hz // 1000) / rate_hz
    shapes = np.array([np.exp(-time_s / decay_s) for decay_s in (15e-6, 30e-6, 60e-6)])

    def render(peak: float, seed: int, *, spark: bool = False) -> Wave:
        rng = np.random.default_rng(seed)
        wave = lay_out((spark_pulses if spark else flash_pulses)(rng), shapes, rate_hz, rng)
        return peak * unit_peak(filtered(wave, rate_hz, lambda hz: band(hz, 500, 15_000)))

    flashes = zip(weather.flashes.time_s, channel_km(weather, place), strict=True)
    bursts = [
        Burst(at_s, FLASH_S, partial(render, _PEAK_AT_1_KM / (1 + km), seed))
        for seed, (at_s, km) in enumerate(flashes)
    ] + [
        Burst(at_s, FLASH_S, partial(render, 0.8, seed, spark=True))
        for seed, at_s in enumerate(sparks_s)
    ]
    rng = np.random.default_rng(weather.seed)
    distant = np.concatenate(
        [
            from_afar(render(1, seed), rate_hz, rng.uniform(800, 4000)) * rng.lognormal(0, 0.5)
            for seed in range(14)
        ]
    )
    return Track(rate_hz, _DISTANT_PEAK * (distant + rng.normal(0, 0.03, len(distant))), bursts)
