"""Grids and areas as outlines in degrees, which stay sharp and in place at any zoom."""

import itertools
from collections.abc import Collection, Sequence
from typing import Any

import contourpy
import numpy as np
import shapely
from numpy.typing import NDArray
from scipy import ndimage

from fulmen_core.area import Area
from fulmen_core.geometry import Floats, Plane
from fulmen_core.messages import Payload
from fulmen_core.units import MILL_REACH_KM
from fulmen_hub.settings.hub import HubConfig

Ring = list[tuple[float, float]]

_TOP = 1e9


class Band(Payload):
    """The area with values from `least` up to the next band's.

    Rings are (lat, lon), and a ring inside another is a hole.
    """

    least: float
    rings: list[Ring]


def ring(plane: Plane, points_km: Floats) -> Ring:
    """Points in km as (lat, lon).

    Longitudes run on past 180 degrees, so that a site by the date line is drawn whole.
    """
    lat, lon = plane.to_degrees(*points_km.T)
    lon = plane.origin.lon + (lon - plane.origin.lon + 180) % 360 - 180
    return list(zip(lat.round(5).tolist(), lon.round(5).tolist(), strict=True))


def rings(plane: Plane, shape_km: Any) -> list[Ring]:
    edges = shapely.get_rings(shapely.get_parts(shape_km))
    return [ring(plane, shapely.get_coordinates(edge)) for edge in edges]


def rounded(points: Floats) -> Floats:
    """Smooths a closed contour's stair steps. A small contour would shrink, so it is left as is."""
    if len(points) < 30:
        return points
    smooth = ndimage.uniform_filter1d(points[:-1], 5, axis=0, mode="wrap")
    return np.vstack([smooth, smooth[:1]])


def bands(
    plane: Plane, east_km: Floats, north_km: Floats, values: NDArray[Any], steps: Sequence[float]
) -> list[Band]:
    """The outlines of the values between each two `steps`. Missing values lie in no band."""
    contours = contourpy.contour_generator(
        east_km, north_km, np.ma.masked_invalid(values), fill_type="OuterOffset"
    )
    tolerance_km = (east_km[1] - east_km[0]) / 12
    found = []
    for least, most in itertools.pairwise([*steps, _TOP]):
        # A band leaves out its own lower limit, where an exact reading often lies.
        filled: Any = contours.filled(least - 1e-6, most - 1e-6)
        lines = [
            shapely.simplify(shapely.linestrings(rounded(points[start:end])), tolerance_km)
            for points, offsets in zip(*filled, strict=True)
            for start, end in itertools.pairwise(offsets)
        ]
        outlines = [ring(plane, shapely.get_coordinates(line)) for line in lines]
        found.append(Band(least=least, rings=outlines))
    return found


def sight(config: HubConfig, covering: Collection[str]) -> list[Ring]:
    """The outline of what the `covering` sources see, less what any kind of source has lost."""
    plane = config.zones[0].plane
    mills = {
        name: shapely.Point(plane.to_km(at.lat, at.lon)).buffer(MILL_REACH_KM)
        for name, at in config.mills.items()
    }
    feeds = {feed.name: _on_plane(plane, feed.area) for feed in config.strike_feeds}
    seen = lost = shapely.Polygon()
    for kind in (mills, feeds):
        working = shapely.union_all([area for name, area in kind.items() if name in covering])
        seen = seen | working
        lost = lost | (shapely.union_all(list(kind.values())) - working)
    return rings(plane, seen - lost)


def _on_plane(plane: Plane, area: Area | None) -> Any:
    # A satellite's whole disc would not lie flat on the site's map.
    near = shapely.Point(0, 0).buffer(1000)
    if area is None:
        return near
    return near & shapely.Polygon(np.column_stack(plane.to_km(*area.outline()))).buffer(0)
