"""Position error and ellipse coverage on simulated storms, with noise and clock error.

Steps: twelve mills 6 km apart are read at 10 Hz and go through the step detector and the locator.
Ranges: five microphones 8 km apart, each with its own wind and error in the time of the onset.
"""

import numpy as np
import shapely

from fulmen_core.clock import Instant
from fulmen_core.geometry import Place, Plane
from fulmen_core.messages import Detection
from fulmen_core.quality import Quality
from fulmen_edge.contracts import Detected, MillSample
from fulmen_edge.detectors.ranging import FlashToBang
from fulmen_edge.detectors.steps import StepDetector
from fulmen_hub.decide.locate.flashes import FlashLocator, Sighting
from fulmen_models.scoring.intervals import bootstrap
from fulmen_models.simulator.mills import SimulatedMill
from fulmen_models.simulator.scenarios import random_weather
from fulmen_models.simulator.sound import AUDIBLE_KM, channel_km

PLANE = Plane(Place(28.55, -80.62))
NOW = Instant(0.0, 0.0)
# The locator's error model was settled on other seeds.
SEEDS = range(100, 148)
GAIN_ERROR = 0.05
CLOCK_ERROR_S = 0.1
ONSET_ERROR_S = 0.3
SOUND_SPEED_ERROR = 0.025
MILLS_KM = np.array([(x, y) for x in (-9, -3, 3, 9) for y in (-6, 0, 6)])
MICROPHONES_KM = np.array([(0, 0), (8, 0), (-8, 0), (0, 8), (0, -8)])


def steps(weather, place, rng):
    time_s = np.arange(weather.flashes.time_s[0] - 5, weather.flashes.time_s[-1] + 5, 0.1)
    field = SimulatedMill(place, gain=rng.normal(1, GAIN_ERROR)).read(weather, time_s, rng)
    samples = zip(time_s.tolist(), field.tolist(), strict=True)
    return StepDetector().step([MillSample(*at, Quality.GOOD, 0.1) for at in samples], NOW)


def ranges(weather, place, rng):
    """Every audible flash is paired, as if none overlapped: this scores the geometry alone."""
    air_km_per_s = rng.normal(0.343, 0.343 * SOUND_SPEED_ERROR, len(weather.flashes))
    distances_km = channel_km(weather, place)
    for at_s, km, speed in zip(weather.flashes.time_s, distances_km, air_km_per_s, strict=True):
        heard_s = at_s + km / speed + rng.normal(0, ONSET_ERROR_S)
        thunder = Detected("thunder", heard_s, 1.0, timing_s=ONSET_ERROR_S)
        if km < AUDIBLE_KM:
            yield from FlashToBang().step([Detected("sferic", at_s, 1.0), thunder], NOW)


def located(weather, stations_km, sense, rng):
    sightings = []
    for number, at_km in enumerate(stations_km):
        place, late_s = Place(*map(float, PLANE.to_degrees(*at_km))), rng.normal(0, CLOCK_ERROR_S)
        for found in sense(weather, place, rng):
            detection = Detection.model_construct(**_fields(found))
            sightings.append(Sighting(str(number), place, detection, found.mono_s + late_s))
    locator, flashes = FlashLocator(), {}
    for seen in sorted(sightings, key=lambda seen: seen.at_s):
        flashes |= {flash.at_s: flash for flash in locator.step([seen], seen.at_s)[1]}
    flashes |= {flash.at_s: flash for flash in locator.step([], np.inf)[1]}
    return [flash for flash in flashes.values() if flash.fix]


def _fields(found):
    return {name: getattr(found, name) for name in ("kind", "value", "range_km", "uncertainty_km")}


def storm_rows(seed, stations_km, sense):
    """For each true flash inside the network: error, whether the ellipse holds it, height error."""
    rng = np.random.default_rng(seed)
    weather = random_weather(PLANE.origin, 0.0, 600, seed=seed, storms=1, reach_km=6)
    stations_km = stations_km + rng.normal(0, 0.7, stations_km.shape)
    true, found = weather.flashes, located(weather, stations_km, sense, rng)
    rows = np.full((len(true), 3), np.nan)
    for flash in found:
        row, ellipse = np.abs(true.time_s - flash.at_s).argmin(), flash.fix.ellipse
        east, north = PLANE.to_km(flash.fix.place.lat, flash.fix.place.lon)
        miss = complex(true.north_km[row] - north, true.east_km[row] - east)
        miss *= np.exp(-1j * np.radians(ellipse.bearing_deg))
        held = np.hypot(miss.real / ellipse.major_km, miss.imag / ellipse.minor_km) <= 1
        rows[row] = abs(miss), held, abs((flash.fix.height_km or np.nan) - true.height_km[row])
    network = shapely.MultiPoint(stations_km).convex_hull
    return rows[shapely.contains_xy(network, true.east_km, true.north_km)]


def report(name, stations_km, sense, seeds):
    storms = [storm_rows(seed, stations_km, sense) for seed in seeds]
    rows = np.concatenate(storms)
    error = bootstrap(storms, lambda drawn: np.nanmedian(np.concatenate(drawn)[:, 0]))
    held = bootstrap(storms, lambda drawn: np.nanmean(np.concatenate(drawn)[:, 1]))
    print(
        f"{name} (simulated): {len(rows)} flashes, {np.isfinite(rows[:, 0]).mean():.0%} located;"
        f" median error {error:.2f} km; 90% ellipses hold {held:.3f}"
    )
    if sense is steps:
        print(f"  median error in height {np.nanmedian(rows[:, 2]):.2f} km")


if __name__ == "__main__":
    report("steps", MILLS_KM, steps, SEEDS)
    report("ranges", MICROPHONES_KM, ranges, SEEDS)
