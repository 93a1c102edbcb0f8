"""Outlines of places, from GeoJSON, KML and KMZ."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
import shapely
import shapely.geometry

from fulmen_core.errors import InputError, note
from fulmen_core.xml_text import parse_xml
from fulmen_core.zipped import ZIP, unzipped

MAX_CORNERS = 2000
MAX_OUTLINE_BYTES = 20_000_000
# About a metre. An outline with too many corners is smoothed by this much, then by twice that.
_FIRST_SMOOTHING_DEG = 1e-5

Corners = list[tuple[float, float]]


@dataclass(frozen=True)
class Outline:
    """`shape` is one or more shapely polygons, in degrees with longitude first."""

    source: str
    name: str
    shape: Any
    group: str = ""

    def corners(self, *, may_grow: bool) -> Corners:
        """One ring of (lat, lon). With `may_grow`, it encloses a shape that is no such ring."""
        shape = self.shape
        if shape.geom_type != "Polygon":
            self._grow(may_grow, "has several parts", "the ground between them is included")
            shape = shape.convex_hull
        if shape.interiors:
            self._grow(may_grow, "has holes", "they are included")
        ring = whole = shapely.Polygon(shape.exterior)
        by_deg = _FIRST_SMOOTHING_DEG
        while len(ring.exterior.coords) > MAX_CORNERS + 1:
            self._grow(may_grow, f"has over {MAX_CORNERS:,} corners", "it is smoothed outwards")
            ring = whole.simplify(by_deg).buffer(2 * by_deg, join_style="mitre")
            by_deg *= 2
        return [
            (lat, lon if abs(lon) <= 180 else (lon + 180) % 360 - 180)
            for lon, lat in ring.exterior.coords[:-1]
        ]

    def _grow(self, allowed: bool, cause: str, effect: str) -> None:
        if not allowed:
            raise InputError(f"{self.source}: {self.name!r} {cause}; give one plain polygon")
        note(self.source, f"{self.name!r} {cause}, so {effect}")


OutlineFiles = dict[Path, list[Outline] | InputError]


def file_and_name(path: Path) -> tuple[Path, str | None]:
    """The file that a path means, and the outline that it names after a #."""
    if "#" not in path.name or path.exists():
        return path, None
    file, _, name = path.name.partition("#")
    return path.parent / file, name


def read_outlines(path: Path, known: OutlineFiles | None = None) -> list[Outline]:
    """Those in a file. A path that ends in #NAME gives the one of that name.

    `known` remembers the file, since each of a config's zones may name the same one.
    """
    path, wanted = file_and_name(path)
    known = {} if known is None else known
    if path not in known:
        known[path] = _in_file(path)
    if isinstance(outlines := known[path], InputError):
        raise InputError(str(outlines))
    chosen = [outline for outline in outlines if wanted in (None, outline.name)]
    if not chosen:
        raise InputError(f"{path}: no outline is called {wanted!r}; it has {_names(outlines)}")
    return chosen


def _in_file(path: Path) -> list[Outline] | InputError:
    try:
        with path.open("rb") as stream:
            return outlines_in(str(path), stream.read(MAX_OUTLINE_BYTES + 1))
    except OSError as error:
        return InputError(f"{path}: {error.strerror}")
    except InputError as error:
        return error


def read_outline(path: Path, known: OutlineFiles | None = None) -> Outline:
    first, *others = read_outlines(path, known)
    if others:
        raise InputError(
            f"{path} has the outlines {_names([first, *others])};"
            f" choose one by adding #{first.name} to the file's name"
        )
    return first


def _names(outlines: list[Outline]) -> str:
    return ", ".join(repr(outline.name) for outline in outlines[:20])


def outlines_in(source: str, data: bytes, *, grouped: bool = False) -> list[Outline]:
    """Polygons and closed lines. Those of one name make one outline; the file names the rest.

    With `grouped`, each has its group, and namesakes in different groups stay apart.
    """
    if len(data) > MAX_OUTLINE_BYTES:
        raise InputError(f"{source}: outlines may be {MAX_OUTLINE_BYTES // 10**6} MB at most")
    if data.startswith(ZIP):
        data = unzipped(source, data, MAX_OUTLINE_BYTES)
    parts: dict[tuple[str, str], list[Any]] = {}
    try:
        is_kml = data.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<")
        for name, group, shape in _in_kml(data) if is_kml else _in_geojson(json.loads(data)):
            key = name.strip() or Path(source).stem, group.strip() if grouped else ""
            parts.setdefault(key, []).extend(_polygons(shape))
    except (
        *(ValueError, TypeError, KeyError, IndexError, AttributeError),
        *(RuntimeError, OverflowError, shapely.errors.ShapelyError),
    ) as error:
        raise InputError(f"{source}: not an outline in GeoJSON, KML or KMZ: {error}") from error
    found = [
        Outline(source, name, shapely.union_all(own), group)
        for (name, group), own in parts.items()
        if own
    ]
    if not found:
        raise InputError(f"{source}: holds no polygon or closed line")
    return found


def _polygons(shape: Any) -> Iterator[Any]:
    if hasattr(shape, "geoms"):
        for part in shape.geoms:
            yield from _polygons(part)
        return
    if shape.geom_type == "LineString" and shape.is_closed:
        shape = shapely.Polygon(shape)
    if shape.geom_type != "Polygon" or shape.is_empty:
        return
    if not (np.abs(shapely.get_coordinates(shape)) <= (360, 90)).all():
        raise ValueError("its corners are not longitude and latitude; export it in WGS 84")
    # Unwrapped, an outline across the date line does not go around the Earth.
    shape = shapely.transform(
        shape, lambda at: np.column_stack([np.unwrap(at[:, 0], period=360), at[:, 1]])
    )
    if not shape.is_valid:
        raise ValueError(f"a polygon crosses itself ({shapely.is_valid_reason(shape)})")
    yield shape


def _in_geojson(value: Any) -> Iterator[tuple[str, str, Any]]:
    for feature in value.get("features", [value]):
        if geometry := feature.get("geometry", feature):
            shape = shapely.force_2d(shapely.geometry.shape(geometry))
            named = {key.lower(): item for key, item in (feature.get("properties") or {}).items()}
            name, group = (str(named.get(key) or "") for key in ("name", "group"))
            yield name, group, _in_degrees(shape, value.get("crs"))


def _in_degrees(shape: Any, crs: Any) -> Any:
    """GeoJSON from before 2016, and GIS programs still, may name a national grid."""
    if not crs:
        return shape
    import pyproj

    to_degrees = pyproj.Transformer.from_crs(crs["properties"]["name"], 4326, always_xy=True)
    return shapely.transform(shape, lambda at: np.column_stack(to_degrees.transform(*at.T)))


def _in_kml(data: bytes) -> Iterator[tuple[str, str, Any]]:
    root, damage = parse_xml(data)
    if damage:
        raise ValueError(damage)
    marks = root.findall(".//{*}Placemark")
    folders = {
        mark: folder.findtext("{*}name", "")
        for folder in root.iterfind(".//{*}Folder")
        for mark in folder.iterfind("{*}Placemark")
    }
    # A folder that holds everything is the program's own, such as "Temporary Places".
    if len({folders.get(mark) for mark in marks}) == 1:
        folders = {}
    for mark in marks:
        name, group = mark.findtext("{*}name", ""), folders.get(mark, "")
        for polygon in mark.iterfind(".//{*}Polygon"):
            [shell], holes = (
                [_points(ring) for ring in polygon.iterfind(f"{{*}}{side}BoundaryIs/*")]
                for side in ("outer", "inner")
            )
            yield name, group, shapely.Polygon(shell, holes)
        for line in mark.iterfind(".//{*}LineString"):
            yield name, group, shapely.LineString(_points(line))


def _points(line: Element) -> list[tuple[float, float]]:
    points = line.findtext("{*}coordinates", "").replace(", ", ",").split()
    return [(float(lon), float(lat)) for lon, lat, *_ in (point.split(",") for point in points)]
