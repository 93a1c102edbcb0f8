"""What a microphone hears: thunder from simulated flashes, blasting, and a steady hiss of rain."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from fulmen_core.geometry import Place
from fulmen_models.simulator.tracks import Burst, Track, Wave, band, filtered
from fulmen_models.simulator.weather import Weather

AUDIBLE_KM = 18.0
_SOUND_KM_PER_S = 0.345  # at 23 degrees C
_THUNDER_S = 12
_BLAST_S = 6
_RAIN_RMS = 0.003


def channel_km(weather: Weather, place: Place) -> Wave:
    """From `place` to the nearest part of each flash: its foot, if it reaches the ground."""
    flashes = weather.flashes
    east, north = weather.plane.to_km(place.lat, place.lon)
    level_km = np.hypot(flashes.east_km - east, flashes.north_km - north)
    return np.asarray(np.hypot(level_km, flashes.height_km * flashes.in_cloud))


def microphone(
    weather: Weather, place: Place, rate_hz: int, blasts_s: Sequence[float] = ()
) -> Track:
    """Thunder arrives after its true delay. Blasts are heard at `blasts_s`."""
    flashes = zip(weather.flashes.time_s, channel_km(weather, place), strict=True)
    peals = [
        Burst(at_s + km / _SOUND_KM_PER_S, _THUNDER_S, partial(thunder, km, rate_hz, seed))
        for seed, (at_s, km) in enumerate(flashes)
        if km < AUDIBLE_KM
    ]
    blasts = [
        Burst(at_s, _BLAST_S, partial(blast, rate_hz, seed)) for seed, at_s in enumerate(blasts_s)
    ]
    rain = _noise(np.random.default_rng(weather.seed), 8, rate_hz, 150, 1500, order=0.5)
    return Track(rate_hz, _RAIN_RMS * rain, peals + blasts)


def thunder(distance_km: float, rate_hz: int, seed: int) -> Wave:
    """Claps from the parts of a crooked channel that lie across the line of sight, then a roll.

    Air takes the treble, so the farther the flash, the duller and softer the sound.
    """
    rng = np.random.default_rng(seed)
    claps_s = np.append(0, rng.exponential(2.0, 14))
    heights = np.append(1, rng.uniform(0.1, 1, 14)) * np.exp(-claps_s / 4)
    envelope = _envelope(claps_s, heights, rng.uniform(0.08, 0.7, 15), 2.5, _THUNDER_S, rate_hz)
    treble_hz = 140 + 700 / (1 + distance_km)
    sound = _noise(rng, _THUNDER_S, rate_hz, 60, treble_hz, order=2.5) * envelope
    return np.asarray(sound * 0.25 / (1 + distance_km))


def blast(rate_hz: int, seed: int) -> Wave:
    """A row of holes fired some 40 ms apart, and echoes from the pit's walls."""
    rng = np.random.default_rng(seed)
    holes_s = np.arange(rng.integers(1, 30)) * 0.042
    shots_s = np.append(holes_s, rng.uniform(0.5, 3, 5))
    heights = np.append(np.ones_like(holes_s), rng.uniform(0.1, 0.5, 5))
    decays_s = np.append(np.full_like(holes_s, 0.05), rng.uniform(0.1, 0.5, 5))
    envelope = _envelope(shots_s, heights, decays_s, rng.uniform(0.3, 1.5), _BLAST_S, rate_hz)
    return 0.1 * _noise(rng, _BLAST_S, rate_hz, 30, rng.uniform(120, 600), order=2) * envelope


def _envelope(
    starts_s: Wave, heights: Wave, decays_s: Wave, roll_s: float, duration_s: int, rate_hz: int
) -> Wave:
    """Sudden sounds that die away, adding as power, over a roll that fades in `roll_s`."""
    time_s = np.linspace(0, duration_s, 100 * duration_s)
    since_s = np.maximum(time_s[:, None] - starts_s, 0)
    bangs = heights * -np.expm1(-since_s / 0.03) * np.exp(-since_s / decays_s)
    roll = 0.4 * -np.expm1(-time_s / 0.2) * np.exp(-time_s / roll_s)
    level = np.sqrt((bangs**2).sum(axis=1) + roll**2) * np.minimum(1, (duration_s - time_s) / 2)
    return np.asarray(np.interp(np.arange(duration_s * rate_hz) / rate_hz, time_s, level))


def _noise(
    rng: np.random.Generator, seconds: int, rate_hz: int, low: float, high: float, order: float
) -> Wave:
    white = rng.standard_normal(seconds * rate_hz)
    noise = filtered(white, rate_hz, lambda hz: band(hz, low, high, order))
    return np.asarray(noise / noise.std())
