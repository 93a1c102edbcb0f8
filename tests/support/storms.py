"""Storms whose future is plain to see."""

import numpy as np

from fulmen_core.clock import iso
from fulmen_core.geometry import Place, Plane
from fulmen_models.readers.records import Strikes

HERE = Place(44.5, -73.2)
NOW_S = 1_780_000_200.0


def east_of_here(east_km, north_km=0.0):
    return Place(*map(float, Plane(HERE).to_degrees(east_km, north_km)))


def travelling_storm(east_km=-25.0, km_per_h=50.0, from_s=-3600.0, to_s=0.0):
    """Five flashes a minute around a centre that is `east_km` from HERE at NOW_S, heading east."""
    rng = np.random.default_rng(0)
    after_s = np.arange(from_s, to_s, 12.0)
    scatter_km = rng.normal(0, 3, (len(after_s), 2)).T
    lat, lon = Plane(HERE).to_degrees(
        east_km + km_per_h * after_s / 3600 + scatter_km[0], scatter_km[1]
    )
    return Strikes(NOW_S + after_s, lat, lon, np.zeros(len(lat), bool), np.zeros(len(lat)))


def write_strikes(path, strikes):
    rows = zip(map(iso, strikes.time_s), strikes.lat, strikes.lon, strict=True)
    path.write_text(
        "time,lat,lon\n" + "".join(f"{t},{lat:.4f},{lon:.4f}\n" for t, lat, lon in rows)
    )
    return path


def write_points(path, places):
    rows = (f"{name},{place.lat},{place.lon}\n" for name, place in places.items())
    path.write_text("point,lat,lon\n" + "".join(rows))
    return path
