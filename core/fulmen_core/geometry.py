"""Positions on the Earth, and a flat map of their neighbourhood."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

EARTH_RADIUS_KM = 6371.0088
_POINTS = ("north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west")

Floats = NDArray[np.float64]


@dataclass(frozen=True, slots=True)
class Place:
    lat: float
    lon: float


def great_circle_km(lat1: ArrayLike, lon1: ArrayLike, lat2: ArrayLike, lon2: ArrayLike) -> Floats:
    """Haversine distance; the arguments broadcast."""
    phi1, phi2 = np.radians(lat1), np.radians(lat2)
    across = np.sin((np.radians(lon2) - np.radians(lon1)) / 2) ** 2
    chord = np.sin((phi2 - phi1) / 2) ** 2 + np.cos(phi1) * np.cos(phi2) * across
    return np.asarray(2 * EARTH_RADIUS_KM * np.arcsin(np.sqrt(np.minimum(chord, 1.0))))


def in_space_km(lat: ArrayLike, lon: ArrayLike) -> Floats:
    """From the Earth's centre, with x, y and z along a new last axis."""
    phi, turn = np.radians(lat), np.radians(lon)
    level = np.cos(phi)
    unit = np.stack([level * np.cos(turn), level * np.sin(turn), np.sin(phi)], axis=-1)
    return np.asarray(EARTH_RADIUS_KM * unit)


def east_and_north_km(
    lat1: ArrayLike, lon1: ArrayLike, lat2: ArrayLike, lon2: ArrayLike
) -> tuple[Floats, Floats]:
    """The second point on the `Plane` of the first; the arguments broadcast."""
    phi1, phi2, turn = np.radians(lat1), np.radians(lat2), np.radians(lon2) - np.radians(lon1)
    bearing = np.arctan2(
        np.sin(turn) * np.cos(phi2),
        np.cos(phi1) * np.sin(phi2) - np.sin(phi1) * np.cos(phi2) * np.cos(turn),
    )
    reach_km = great_circle_km(lat1, lon1, lat2, lon2)
    return reach_km * np.sin(bearing), reach_km * np.cos(bearing)


def bearing_deg(east: float, north: float) -> float:
    """Clockwise from north, from 0 to 360."""
    return math.degrees(math.atan2(east, north)) % 360


def compass_point(east: float, north: float) -> str:
    return _POINTS[round(bearing_deg(east, north) / 45) % len(_POINTS)]


@dataclass(frozen=True, slots=True)
class Plane:
    """Azimuthal equidistant map: km east and north, with true distances from the origin."""

    origin: Place

    def to_km(self, lat: ArrayLike, lon: ArrayLike) -> tuple[Floats, Floats]:
        return east_and_north_km(self.origin.lat, self.origin.lon, lat, lon)

    def to_degrees(self, east_km: ArrayLike, north_km: ArrayLike) -> tuple[Floats, Floats]:
        """Latitude and longitude."""
        phi0 = np.radians(self.origin.lat)
        arc, bearing = np.hypot(east_km, north_km) / EARTH_RADIUS_KM, np.arctan2(east_km, north_km)
        sin_phi = np.sin(phi0) * np.cos(arc) + np.cos(phi0) * np.sin(arc) * np.cos(bearing)
        turn = np.arctan2(
            np.sin(bearing) * np.sin(arc) * np.cos(phi0), np.cos(arc) - np.sin(phi0) * sin_phi
        )
        lon = (self.origin.lon + np.degrees(turn) + 180) % 360 - 180
        return np.degrees(np.arcsin(np.clip(sin_phi, -1, 1))), lon
