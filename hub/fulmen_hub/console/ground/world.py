"""The part of the world's outlines and towns that lies in a box. hub/make_ground.py packs them."""

import functools
import itertools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from pydantic import Field

from fulmen_core.geometry import Floats
from fulmen_core.messages import Payload
from fulmen_hub.console.shapes import Ring

FILE = Path(__file__).with_name("world.npz")
STEP_DEG = 0.001
MOST_TOWNS = 300
# Each layer, and the widest box in degrees in which it is more help than clutter.
_LAYERS = {"land": 720, "lakes": 720, "borders": 720, "states": 64, "rivers": 32, "roads": 12}
# A box is drawn about this many pixels wide, so finer detail is left out.
_PIXELS = 2000
# A map runs on past the date line, so a box may reach into the worlds on either side.
_TURNS_DEG = (-360, 0, 360)


class Town(Payload):
    name: str
    lat: float
    lon: float


class Ground(Payload):
    outlines: dict[str, list[Ring]] = Field(
        description="(lat, lon). `land` and `lakes` are rings, and a ring inside another is a hole."
        " `borders`, `states`, `rivers` and `roads` are lines."
    )
    towns: list[Town] = Field(description="The largest first.")


@dataclass(frozen=True, slots=True)
class _World:
    layers: dict[str, shapely.STRtree]
    towns: Floats
    town_sizes: Any
    town_names: list[str]


@functools.cache
def _world() -> _World:
    with np.load(FILE) as arrays:

        def points(name: str) -> Any:
            return arrays[name].cumsum(axis=0) * STEP_DEG

        def layer(name: str) -> shapely.STRtree:
            counts = [arrays[key] for key in arrays if key.startswith(f"{name}_counts")]
            offsets = [np.concatenate([[0], one.cumsum()]) for one in counts]
            kind = "POLYGON" if len(offsets) == 2 else "LINESTRING"
            parts = shapely.from_ragged_array(shapely.GeometryType[kind], points(name), offsets)
            return shapely.STRtree(parts)

        names = arrays["town_names"].tobytes().decode().split("\n")
        layers = {name: layer(name) for name in _LAYERS}
        return _World(layers, points("towns"), arrays["town_sizes"], names)


@functools.lru_cache(32)
def ground_json(west: float, south: float, east: float, north: float) -> str:
    """The `Ground` in a box. Pages round their boxes, so that they share answers."""
    world, box = _world(), np.array([west, south, east, north])
    across_deg = max(east - west, north - south)
    outlines = {
        name: [
            line
            for turn_deg in _TURNS_DEG
            for line in _outlines(tree, box, turn_deg, across_deg / _PIXELS)
        ]
        for name, tree in world.layers.items()
        if across_deg <= _LAYERS[name]
    }
    return Ground(outlines=outlines, towns=_towns(world, *box)).model_dump_json()


def _outlines(tree: shapely.STRtree, box: Floats, turn_deg: int, pixel_deg: float) -> list[Ring]:
    within = box - (turn_deg, 0, turn_deg, 0)
    parts = tree.geometries[tree.query(shapely.box(*within))]
    parts = shapely.clip_by_rect(parts[shapely.length(parts) > 4 * pixel_deg], *within)
    parts = shapely.get_parts(parts)
    lines = np.concatenate([shapely.get_rings(parts), parts[shapely.get_dimensions(parts) == 1]])
    lines = shapely.simplify(lines, pixel_deg, preserve_topology=False)
    points = (shapely.get_coordinates(lines) + np.array([turn_deg, 0]))[:, ::-1].round(3).tolist()
    ends = [0, *shapely.get_num_coordinates(lines).cumsum()]
    return [points[start:end] for start, end in itertools.pairwise(ends) if end > start]


def _towns(world: _World, west: float, south: float, east: float, north: float) -> list[Town]:
    seam = (west + east) / 2 - 180
    lon, lat = seam + (world.towns[:, 0] - seam) % 360, world.towns[:, 1]
    inside = np.flatnonzero((west <= lon) & (lon <= east) & (south <= lat) & (lat <= north))
    largest = inside[np.argsort(world.town_sizes[inside], kind="stable")[::-1][:MOST_TOWNS]]
    return [
        Town(name=world.town_names[at], lat=round(lat[at], 3), lon=round(lon[at], 3))
        for at in largest
    ]
