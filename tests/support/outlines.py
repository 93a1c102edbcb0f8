"""Files of outlines, as mapping programs save them."""

import json


def square(lat, lon, side_deg=0.01):
    """A closed ring, with longitude first."""
    steps = [(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)]
    return [[lon + east * side_deg, lat + north * side_deg] for east, north in steps]


def geojson_of(*shapes):
    """Each shape is a name and a polygon's rings."""
    features = [
        {
            "type": "Feature",
            "properties": {"name": name},
            "geometry": {"type": "Polygon", "coordinates": rings},
        }
        for name, rings in shapes
    ]
    return json.dumps({"type": "FeatureCollection", "features": features}).encode()


def placemark(name, ring):
    points = " ".join(f"{lon},{lat},0" for lon, lat in ring)
    return (
        f"<Placemark><name>{name}</name><Polygon><outerBoundaryIs><LinearRing>"
        f"<coordinates>{points}</coordinates></LinearRing></outerBoundaryIs></Polygon></Placemark>"
    )
