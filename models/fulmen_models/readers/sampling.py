"""Putting an image's pixels on the cells of a grid."""

import functools
import itertools
import math
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from fulmen_models.readers.grid import Grid, Window
from fulmen_models.readers.meshes import Mesh

Image = NDArray[np.float32]
# How a cell's pixels become one value. A young core is smaller than a cell, so a mean would hide
# it. One pixel may be clutter, so "core" takes the highest value that a third of some square of
# `_CORE_SIDE_KM` reaches.
Summary = Literal["mean", "echo", "peak", "core"]

_CORE_SIDE_KM = 3.0
_MOST_SAMPLES_ACROSS = 8
_BAND_POINTS = 250_000
# A grid with more points is sampled in blocks, which have this many along a side.
_MOST_POINTS, _BLOCK_POINTS = 5_000_000, 96


def sampled(summary: Summary, image: Image, mesh: Mesh, grid: Grid) -> Image:
    """Each cell's value, from the pixels under evenly spread points in it."""
    needed = math.inf if summary == "core" else math.ceil(grid.cell_km / mesh.spacing_km - 0.01)
    across = int(min(needed, _MOST_SAMPLES_ACROSS)) or 1
    rows, columns = grid.shape
    if rows * columns * across**2 <= _MOST_POINTS:
        return _sampled_part(summary, image, mesh, grid, across)
    image, values = np.ascontiguousarray(image), np.empty(grid.shape, np.float32)
    # The points of a continent take most of a minute, but most blocks of radar have no echo.
    side = _BLOCK_POINTS // across
    for south, west in itertools.product(range(0, rows, side), range(0, columns, side)):
        north, east = min(south + side, rows), min(west + side, columns)
        # A cell of margin, as a core is judged with its neighbours.
        wide = Window(
            max(south - 1, 0), min(north + 1, rows), max(west - 1, 0), min(east + 1, columns)
        )
        block = values[south:north, west:east]
        if (even := _even_value(image, mesh, grid, wide)) is not None:
            block[:] = _reduce(summary, np.full(across**2, even, np.float32))
        else:
            part = _sampled_part(summary, image, mesh, grid.part(wide), across)
            block[:] = part[south - wide.south :, west - wide.west :][
                : north - south, : east - west
            ]
    return values


def _even_value(image: Image, mesh: Mesh, grid: Grid, window: Window) -> float | None:
    """The value of all the pixels under these cells, if they have only one."""
    under = _cell_pixels(mesh, grid)[window.cells]
    if (under < 0).any():
        return math.nan if (under < 0).all() else None
    margin = math.ceil(grid.cell_km / mesh.spacing_km)
    box = image[
        tuple(
            slice(max(at.min() - margin, 0), at.max() + margin + 1)
            for at in np.divmod(under, image.shape[-1])
        )
    ]
    first = float(box.flat[0])
    return first if (np.isnan(box) if math.isnan(first) else box == first).all() else None


def _sampled_part(summary: Summary, image: Image, mesh: Mesh, grid: Grid, across: int) -> Image:
    pixels = _pixels(mesh, grid.finer(across))
    fine = np.where(pixels < 0, np.nan, image.ravel()[pixels])
    if summary == "core" and (fine > 0).any():
        side = math.ceil(_CORE_SIDE_KM * across / grid.cell_km)
        spread = ndimage.rank_filter(np.nan_to_num(fine), -math.ceil(side**2 / 3), side)
        fine = np.minimum(fine, spread)
    rows, columns = grid.shape
    by_cell = fine.reshape(rows, across, columns, across).swapaxes(1, 2)
    return _reduce(summary, by_cell.reshape(rows, columns, -1))


def _pixels_under(mesh: Mesh, grid: Grid) -> NDArray[np.int32]:
    """In bands, as a wide site has millions of points and each takes 80 bytes on the way."""
    bands = np.array_split(grid.north_km, math.ceil(math.prod(grid.shape) / _BAND_POINTS))
    places = (grid.plane.to_degrees(grid.east_km[None, :], band[:, None]) for band in bands)
    return np.concatenate([mesh.pixel_at(*place).astype(np.int32) for place in places])


# A file's fields and times share a mesh. The blocks' points must not push out the whole grid's.
_pixels = functools.lru_cache(maxsize=2)(_pixels_under)
_cell_pixels = functools.lru_cache(maxsize=1)(_pixels_under)


def _reduce(summary: Summary, samples: Image) -> Image:
    count = np.isfinite(samples).sum(axis=-1)
    if summary in ("peak", "core"):
        value = np.fmax.reduce(samples, axis=-1)
    elif summary == "echo":
        # Echo power adds; decibels do not.
        power = np.nansum(10 ** (samples / 10), axis=-1) / np.maximum(count, 1)
        value = 10 * np.log10(np.maximum(power, 1))
    else:
        value = np.nansum(samples, axis=-1) / np.maximum(count, 1)
    return np.where(2 * count >= samples.shape[-1], value, np.nan).astype(np.float32)
