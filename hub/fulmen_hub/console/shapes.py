"""Grids and areas as outlines in degrees, which stay sharp and in place at any zoom."""

import itertools
from collections.abc import Collection, Iterable, Sequence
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
_MANY_MILLS = 500
# About 1,000 km.
_MARGIN_DEG = 9.0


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
    points = iter(ring(plane, shapely.get_coordinates(edges)))
    return [list(itertools.islice(points, count)) for count in shapely.get_num_points(edges)]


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
    places = np.reshape([(at.lat, at.lon) for at in config.mills.values()], (-1, 2))
    # A polygon of few corners lies inside its circle, so it claims no ground that is not seen.
    steps = 16 if len(places) <= _MANY_MILLS else 3
    discs = shapely.buffer(shapely.points(*plane.to_km(*places.T)), MILL_REACH_KM, quad_segs=steps)
    near = _around(config.zones)
    feeds = {feed.name: _on_plane(plane, feed.area, near) for feed in config.strike_feeds}
    fed = _joined(area for name, area in feeds.items() if name in covering)
    unfed = _joined(area for name, area in feeds.items() if name not in covering)
    works = np.array([name in covering for name in config.mills], bool)
    failed = _joined(discs[~works])
    # Thousands of mills take long to join, and those under a feed change nothing.
    matters = works & (shapely.intersects(failed, discs) | ~shapely.covers(fed, discs))
    milled = _joined(discs[matters])
    return rings(plane, (fed | milled) - ((unfed - fed) | (failed - milled)))


def _joined(areas: Iterable[Any]) -> Any:
    whole = shapely.union_all([shapely.Polygon(), *areas])
    shapely.prepare(whole)
    return whole


def _around(zones: Sequence[Area]) -> Any:
    """The ground about the zones, on the first one's plane.

    A satellite's whole disc would not lie flat there, nor would a pole on the map.
    """
    plane = zones[0].plane
    lat, lon = np.transpose([(zone.centre.lat, zone.centre.lon) for zone in zones])
    east = (lon - lon[0] + 180) % 360 - 180
    south, north = np.clip([lat.min() - _MARGIN_DEG, lat.max() + _MARGIN_DEG], -89, 89)
    wide = _MARGIN_DEG / np.cos(np.radians(np.abs(lat).max()))
    west, east = lon[0] + np.clip([east.min() - wide, east.max() + wide], -170, 170)
    box = shapely.get_coordinates(shapely.box(west, south, east, north).segmentize(1))
    return shapely.Polygon(np.column_stack(plane.to_km(box[:, 1], box[:, 0]))).buffer(0)


def _on_plane(plane: Plane, area: Area | None, near: Any) -> Any:
    if area is None:
        return near
    return near & shapely.Polygon(np.column_stack(plane.to_km(*area.outline()))).buffer(0)
