"""Records for each survey method, in which lightning follows a signal that was planted there."""

import csv
import functools
from dataclasses import replace

import numpy as np
from scipy import ndimage

from fulmen_core.clock import iso
from fulmen_core.geometry import Place
from fulmen_models.readers.cf_output import Layer, write_maps
from fulmen_models.readers.grid import Grid
from fulmen_models.readers.metar import parse_metar
from fulmen_models.readers.records import Strikes
from fulmen_models.readers.series import Series
from fulmen_models.survey.features.samples import DAY_S, HOUR_S, MapSeries, Records

START_S = 1_700_006_400.0
SITE = Place(28.5, -80.6)
ALWAYS = np.array([[0, 2 * START_S]])


def episodes(rng, count, length):
    """True for a quarter of the time, in runs of `length`."""
    return np.repeat(rng.random(-(-count // length)) < 0.25, length)[:count]


def strikes_at(time_s, place=SITE):
    zero = np.zeros(len(time_s))
    return Strikes(time_s, zero + place.lat, zero + place.lon, zero > 0, zero)


def metars(hours=900):
    """Thunder comes one to six hours after the air turns moist."""
    rng = np.random.default_rng(0)
    moist = episodes(rng, hours, 18)
    thunder = np.roll(moist, 3)
    return [
        f"METAR KXYZ 010000Z {rng.integers(36):02}005KT 9999 {'TSRA ' * storm}SCT030"
        f" 25/{12 + 10 * damp + rng.integers(3)} Q{1010 + rng.integers(4)}"
        for damp, storm in zip(moist, thunder.tolist(), strict=True)
    ]


def reports():
    rows = [parse_metar(text) | {"routine": 1} for text in metars()]
    columns = {name: np.array([row[name] for row in rows], float) for name in rows[0]}
    return Records(Series(START_S + HOUR_S * np.arange(len(rows)), columns))


def indices():
    cape, shear, noise = np.random.default_rng(0).normal(size=(3, 500))
    columns = {"cape": 900 + 300 * cape, "shear": shear, "noise": noise}
    return Records(Series(START_S + DAY_S * np.arange(500), columns, 9.0 * (cape + shear > 1)))


def months():
    """A wet month is followed by a stormy one."""
    rain, noise = np.random.default_rng(0).random((2, 360))
    time_s = np.arange(360).astype("datetime64[M]").astype("datetime64[s]").astype(float)
    return Records(Series(time_s, {"rain": rain, "noise": noise}, np.roll(rain * 10, 1).round()))


def daily_sessions(days, steps, step_s):
    return (START_S + DAY_S * np.arange(days)[:, None] + step_s * np.arange(steps)).ravel()


def mills():
    """The field rises at one end of the network, and strokes follow there."""
    rng = np.random.default_rng(0)
    places = {str(n): Place(SITE.lat, SITE.lon + 0.05 * n) for n in range(4)}
    time_s = daily_sessions(15, 120, 60)
    charged, east = np.tile(np.arange(120) // 30 == 1, 15), time_s // DAY_S % 2 == 1
    columns = {
        name: rng.normal(150, 40, len(time_s)) - 3000 * (charged & (east == (name > "1")))
        for name in places
    }
    flashing = charged & np.roll(charged, 14)
    ends = [strikes_at(time_s[flashing & (east == (n == "3"))] + 1, places[n]) for n in "03"]
    return Records(Series(time_s, columns), None, Strikes.merged(ends), ALWAYS, places)


def strikes():
    """Storms flash 25 km to the north for an hour before they arrive."""
    rng = np.random.default_rng(0)
    time_s = START_S + 600 * np.arange(1500) + 1
    storm = episodes(rng, len(time_s), 12)
    north = strikes_at(time_s[storm], Place(SITE.lat + 0.22, SITE.lon))
    flashes = Strikes.merged([north, strikes_at(time_s[storm] + HOUR_S)])
    return Records(strikes=flashes, covered=time_s[None, [0, -1]], places={"site": SITE})


def blobs(layers, step_s):
    """From 0 to 1: a cloud stands over the site while it flashes, and others come and go."""
    rng = np.random.default_rng(0)
    grid, time_s = Grid.around(SITE, 40, 4.0), daily_sessions(20, 36, step_s)
    storm = episodes(rng, len(time_s), 12)
    cloud = np.exp(-(grid.east_km**2 + grid.north_km[:, None] ** 2) / 200)
    clutter = ndimage.gaussian_filter(rng.random((len(time_s), layers, 20, 20)), 1, axes=(2, 3))
    maps = MapSeries(grid, time_s, 0.7 * storm[:, None, None, None] * cloud + 0.3 * clutter)
    return Records(
        maps=maps, strikes=strikes_at(time_s[storm] + 60), covered=ALWAYS, places={"site": SITE}
    )


def scaled(records, offset, factor):
    return replace(
        records, maps=replace(records.maps, values=offset + factor * records.maps.values)
    )


@functools.cache
def planted(source):
    return {
        "reports": reports,
        "indices": indices,
        "months": months,
        "mills": mills,
        "strikes": strikes,
        "satellite": lambda: scaled(blobs(1, 900), 255, -55),
        "radar": lambda: scaled(blobs(1, 600), 0, 55),
        "volumes": lambda: scaled(blobs(9, 600), 0, 55),
    }[source]()


def table(path, header, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def files(source, folder):
    """The arguments that predict needs, and the further ones that train needs."""
    records = planted(source)
    series, flashes = records.series, records.strikes
    times = list(map(iso, series.time_s))
    if source == "reports":
        return [table(folder / "in.csv", ["time", "metar"], zip(times, metars(), strict=True))], []
    if source in ("indices", "months"):
        rows = zip(times, series.counts, *series.columns.values(), strict=True)
        path = table(folder / "in.csv", ["date", "flashes", *series.columns], rows)
        return [path], ["--count", "flashes"]
    rows = [(name.replace("site", "=site"), at.lat, at.lon) for name, at in records.places.items()]
    points = ["--points", table(folder / "points.csv", ["point", "lat", "lon"], rows)]
    rows = zip(map(iso, flashes.time_s), flashes.lat, flashes.lon, strict=True)
    strikes = table(folder / "strikes.csv", ["time", "lat", "lon"], rows)
    if source == "strikes":
        return [strikes, *points], []
    if source == "mills":
        rows = [
            (time, name, value)
            for name, values in series.columns.items()
            for time, value in zip(times, values, strict=True)
        ]
        path = table(folder / "in.csv", ["time", "station", "field_v_per_m"], rows)
    else:
        path, maps = folder / "in.nc", records.maps
        about = ("dBZ", "reflectivity") if source == "radar" else ("K", "brightness temperature")
        layers = {source: Layer(maps.values[:, 0], *about)}
        write_maps(path, maps.grid, maps.time_s, layers, "planted")
    return [path, *points], ["--strikes", strikes]
