"""Hypothesis strategies for zones and places where geometry goes wrong: poles and the date line."""

import math

from hypothesis import strategies as st

from fulmen_core.geometry import Place, Plane

ORIGINS = [Place(28.5, -80.6), Place(-17.0, 179.95), Place(0.0, 0.0), Place(89.8, 30.0)]
ORIGINS += [Place(65.0, -180.0), Place(-89.9, -120.0)]


def moved(origin, east_km, north_km):
    return Place(*map(float, Plane(origin).to_degrees(east_km, north_km)))


def around(origin, km):
    return st.builds(moved, st.just(origin), st.floats(-km, km), st.floats(-km, km))


def circle(centre, radius_km):
    return {"lat": centre.lat, "lon": centre.lon, "radius": f"{radius_km} km"}


def polygon(centre, size_km, reaches):
    """A star, with a corner in each of evenly spread directions, so it never crosses itself."""
    lat = max(-89.0, min(89.0, centre.lat))
    size = min(size_km / 111, 89.99 - abs(lat))
    corners = []
    for number, reach in enumerate(reaches):
        turn = 2 * math.pi * number / len(reaches)
        across = min(60, size / math.cos(math.radians(lat)))
        lon = centre.lon + across * reach * math.sin(turn)
        corners.append([lat + size * reach * math.cos(turn), (lon + 180) % 360 - 180])
    return {"polygon": corners}


def shapes(origin, km, sizes_km=(0.3, 2, 8, 400)):
    centres, sizes = around(origin, km), st.sampled_from(sizes_km)
    reaches = st.lists(st.sampled_from([0.2, 0.6, 1.0]), min_size=3, max_size=6)
    return st.builds(circle, centres, st.just(0) | sizes) | st.builds(
        polygon, centres, sizes, reaches
    )


def on_the_edge(zone, ring_km, bearing, past_km):
    """A place `ring_km + past_km` from a circle, or from a polygon's farthest corner."""
    if zone.polygon:
        east, north = max(zone.shape.exterior.coords, key=lambda corner: math.hypot(*corner))
        bearing = math.atan2(east, north)
    km = zone.extent_km + ring_km + past_km
    return moved(zone.centre, km * math.sin(bearing), km * math.cos(bearing))
