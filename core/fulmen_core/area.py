"""Circles and polygons on the ground: the shape of a zone, and what a source can see."""

import math
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np
import shapely
from pydantic import Field, ValidationInfo, field_validator, model_validator

from fulmen_core.geometry import EARTH_RADIUS_KM, Floats, Place, Plane, great_circle_km
from fulmen_core.outlines import MAX_CORNERS, read_outline
from fulmen_core.settings import Latitude, Longitude, Settings
from fulmen_core.units import Km

_SPARE_KM = 1.0


class Area(Settings):
    """Either `lat`, `lon` and perhaps `radius`, or a `polygon` of [lat, lon] corners.

    A config may give the polygon as a file with its outline.
    """

    lat: Latitude | None = None
    lon: Longitude | None = None
    radius_km: Km = Field(default=0.0, alias="radius")
    polygon: list[tuple[Latitude, Longitude]] | None = Field(
        None, min_length=3, max_length=MAX_CORNERS
    )

    @field_validator("polygon", mode="before")
    @classmethod
    def _from_file(cls, polygon: Any, info: ValidationInfo) -> Any:
        # Only a config has a folder. Nothing that is stored or received can name a file.
        context = info.context or {}
        if not isinstance(polygon, str | Path) or "folder" not in context:
            return polygon
        path = context["folder"] / Path(polygon).expanduser()
        outline = read_outline(path, context.setdefault("outlines", {}))
        # A zone is safe with more ground. A plain area is what a source sees, and is not.
        return outline.corners(may_grow=cls is not Area)

    @model_validator(mode="after")
    def _one_shape(self) -> Self:
        if self.polygon is None:
            if self.lat is None or self.lon is None:
                raise ValueError("give lat and lon, or polygon")
        elif self.lat is not None or self.lon is not None or self.radius_km:
            raise ValueError("a polygon takes no lat, lon or radius")
        elif not self._in_degrees.is_valid:
            raise ValueError("the polygon crosses itself or has no area: list its corners in order")
        return self

    @cached_property
    def _in_degrees(self) -> Any:
        lat, lon = np.transpose(self.polygon or [])
        return shapely.Polygon(np.column_stack([np.unwrap(lon, period=360), lat]))

    @cached_property
    def centre(self) -> Place:
        if self.lat is not None and self.lon is not None:
            return Place(self.lat, self.lon)
        middle = self._in_degrees.centroid
        return Place(middle.y, (middle.x + 180) % 360 - 180)

    @cached_property
    def plane(self) -> Plane:
        return Plane(self.centre)

    @cached_property
    def shape(self) -> Any:
        """The shapely geometry on `plane`, in km."""
        if self.polygon is None:
            return _disc(self.radius_km)
        # Edges follow parallels and meridians, which curve on the plane.
        lon, lat = shapely.get_coordinates(self._in_degrees.segmentize(0.5)).T
        return shapely.Polygon(np.column_stack(self.plane.to_km(lat, lon)))

    @cached_property
    def extent_km(self) -> float:
        """The distance from the centre to the farthest point."""
        if self.polygon is None:
            return self.radius_km
        return float(np.hypot(*shapely.get_coordinates(self.shape).T).max())

    def outline(self, margin_km: float = 0.0) -> tuple[Floats, Floats]:
        """Latitudes and longitudes around the area grown by `margin_km`."""
        ring = self.shape.buffer(margin_km).exterior if margin_km else self.shape.exterior
        return self.plane.to_degrees(*shapely.get_coordinates(ring).T)

    def centre_distance_km(self, place: Place) -> float:
        # Scalar arithmetic is twenty times faster than NumPy on one point.
        phi1, phi2 = math.radians(self.centre.lat), math.radians(place.lat)
        across = math.sin(math.radians(place.lon - self.centre.lon) / 2) ** 2
        chord = math.sin((phi2 - phi1) / 2) ** 2 + math.cos(phi1) * math.cos(phi2) * across
        return 2 * EARTH_RADIUS_KM * math.asin(math.sqrt(min(chord, 1.0)))

    def _on_plane(self, place: Place) -> tuple[float, float]:
        """`plane.to_km` for one point, in scalar arithmetic too."""
        phi1, phi2 = math.radians(self.centre.lat), math.radians(place.lat)
        turn = math.radians(place.lon) - math.radians(self.centre.lon)
        bearing = math.atan2(
            math.sin(turn) * math.cos(phi2),
            math.cos(phi1) * math.sin(phi2) - math.sin(phi1) * math.cos(phi2) * math.cos(turn),
        )
        reach_km = self.centre_distance_km(place)
        return reach_km * math.sin(bearing), reach_km * math.cos(bearing)

    def distance_km(self, place: Place, ring_km: float = 0.0) -> float:
        """The distance from the area to `place`, or to a ring of `ring_km` around it."""
        to_centre = self.centre_distance_km(place)
        if self.polygon is None:
            nearest = to_centre - self.radius_km
        else:
            nearest = self.shape.distance(shapely.points(self._on_plane(place)))
        return float(max(0.0, nearest - ring_km, ring_km - to_centre - self.extent_km))

    def towards(self, place: Place) -> tuple[float, float]:
        """The direction of `place`, as parts east and north, from the area's nearest point."""
        east_km, north_km = self._on_plane(place)
        if self.polygon is None:
            return east_km, north_km
        line = shapely.shortest_line(self.shape, shapely.points(east_km, north_km))
        edge_east_km, edge_north_km = shapely.get_coordinates(line)[0].tolist()
        return east_km - edge_east_km, north_km - edge_north_km

    def distances_km(self, lat: Floats, lon: Floats, within_km: Floats | float) -> Floats:
        """The distance from the area to each point. Beyond `within_km` it is only a lower bound."""
        away_km = great_circle_km(self.centre.lat, self.centre.lon, lat, lon) - self.extent_km
        if self.polygon is not None and (near := away_km <= within_km).any():
            points = shapely.points(*self.plane.to_km(lat[near], lon[near]))
            away_km[near] = shapely.distance(self.shape, points)
        return away_km.clip(0)

    def spans(self, other: "Area", margin_km: float) -> bool:
        """Whether all of `other`, grown by `margin_km`, lies inside."""
        away_km = self.centre_distance_km(other.centre)
        if away_km > self.extent_km:
            return False
        # Most areas lie so far from the edge that their outlines need not be drawn. The plane
        # stretches no distance by more than `arc / sin(arc)`.
        reach_km = other.extent_km + margin_km + _SPARE_KM
        arc = (away_km + reach_km) / EARTH_RADIUS_KM
        centre = shapely.points(self._on_plane(other.centre))
        if self._edge.distance(centre) * math.sin(min(arc, math.pi)) > reach_km * arc:
            return bool(self.shape.covers(centre))
        grown = shapely.Polygon(np.column_stack(self.plane.to_km(*other.outline(margin_km))))
        return bool(self.shape.covers(grown))

    @cached_property
    def _edge(self) -> Any:
        return self.shape.exterior


@lru_cache(maxsize=100)
def _disc(radius_km: float) -> Any:
    return shapely.Point(0, 0).buffer(max(radius_km, 1e-6), quad_segs=64)
