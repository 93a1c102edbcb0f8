"""How storms move, from the match between each map of them and the one before."""

import functools
import itertools

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import ndimage, sparse

Maps = NDArray[np.float32]

REACH_CELLS = 7
BLOCK_CELLS = 8
# A lone cell's own track is noisy, so it is blended with the flow of the storms around it.
NEAR_BLOCKS, FAR_BLOCKS = 0.8, 3.0
FADING = 0.7
SHARPNESS = 10
# A fainter match is zero once it is sharpened, and powers that underflow are slow.
_FAINTEST = 2e-5
_SIDE = 2 * REACH_CELLS + 1
# Each cell with a value takes 900 bytes while it is matched.
_CELLS_AT_ONCE = 20_000
_REFINING_CELLS, _REFINING_ROUNDS, _DAMPING = 10.0, 2, 0.3


def blur(maps: Maps, sigma_cells: float) -> Maps:
    """A Gaussian over the last two axes, with nothing beyond the edges."""
    smooth, weights = np.zeros(maps.shape, maps.dtype), _gaussian(sigma_cells)
    if box := _box_around(maps, len(weights) // 2):
        part = maps.any(axis=(-2, -1)), *box
        down = ndimage.correlate1d(maps[part], weights, -2, mode="constant")
        smooth[part] = ndimage.correlate1d(down, weights, -1, mode="constant")
    return smooth


@functools.cache
def _gaussian(sigma_cells: float) -> NDArray[np.float64]:
    """The weights of SciPy's filter, which reach three sigmas."""
    reach = int(3 * sigma_cells + 0.5)
    impulse = np.eye(1, 2 * reach + 1, reach)[0]
    weights = ndimage.gaussian_filter1d(impulse, sigma_cells, mode="constant", radius=reach)
    return np.asarray(weights)


def _box_around(maps: Maps, margin: int) -> tuple[slice, slice] | None:
    """The rows and columns within `margin` of any value but zero. Storms seldom fill a map."""
    filled = np.asarray(maps.any(axis=tuple(range(maps.ndim - 2))))
    rows, columns = np.flatnonzero(filled.any(axis=1)), np.flatnonzero(filled.any(axis=0))
    if not len(rows):
        return None
    return (
        slice(max(0, rows[0] - margin), rows[-1] + margin + 1),
        slice(max(0, columns[0] - margin), columns[-1] + margin + 1),
    )


def motion(maps: Maps) -> Maps:
    """Rows and columns moved per frame, (2, row, column), from maps >= 0, oldest first.

    Each block scores every shift by cross-correlation, recent pairs counting most, and takes the
    centroid of the peak. Far from any match the motion is zero.
    """
    match = _matches(maps)
    if not match.any():
        return np.zeros((2, *maps.shape[1:]), np.float32)
    match = blur(match, NEAR_BLOCKS) + 2 * blur(match, FAR_BLOCKS) + 1e-9
    match /= match.max(axis=0)
    peak, near = np.zeros(match.shape, match.dtype), match > _FAINTEST
    peak[near] = match[near] ** SHARPNESS
    shifts = REACH_CELLS - np.indices((_SIDE, _SIDE)).reshape(2, -1)
    coarse = np.tensordot(shifts, peak, 1) / peak.sum(axis=0)
    places = (np.indices(maps.shape[1:]) + 0.5) / BLOCK_CELLS - 0.5
    fine = [ndimage.map_coordinates(part, places, order=1, mode="nearest") for part in coarse]
    return np.array(fine, np.float32)


def _matches(maps: Maps) -> Maps:
    """The score of each shift in each block, as (shift, row of blocks, column of blocks)."""
    blocks = (-(-maps.shape[1] // BLOCK_CELLS), -(-maps.shape[2] // BLOCK_CELLS))
    margin = [(0, 0), (REACH_CELLS, REACH_CELLS), (REACH_CELLS, REACH_CELLS)]
    earlier = sliding_window_view(np.pad(blur(maps[:-1], 1.0), margin), (_SIDE, _SIDE), (1, 2))
    frame, row, column = np.unravel_index(np.flatnonzero(maps[1:] != 0), maps[1:].shape)
    weight = maps[1:][frame, row, column] * FADING ** (len(maps) - 2 - frame)
    block = np.ravel_multi_index((row // BLOCK_CELLS, column // BLOCK_CELLS), blocks)
    match = np.zeros((blocks[0] * blocks[1], _SIDE**2), np.result_type(maps, np.float32))
    lots = -(-len(block) // _CELLS_AT_ONCE)
    for lot in (np.flatnonzero(block % lots == number) for number in range(lots)):
        summing = sparse.coo_array(
            (weight[lot].astype(np.float32), (block[lot], np.arange(len(lot)))),
            (len(match), len(lot)),
        )
        match += summing @ earlier[frame[lot], row[lot], column[lot]].reshape(-1, _SIDE**2)
    return match.T.reshape(-1, *blocks)


def refined(maps: Maps, per_frame: Maps) -> Maps:
    """The motion, corrected to a fraction of a cell by Lucas and Kanade's least squares.

    It needs smooth maps, such as radar's, and a first guess that is right to about a cell.
    """
    for _ in range(_REFINING_ROUNDS):
        sums = np.zeros((5, *maps.shape[1:]), np.float32)
        for earlier, later in itertools.pairwise(maps):
            guess = carried(earlier, per_frame)
            (down, right), miss = np.gradient((guess + later) / 2), guess - later
            sums = FADING * sums + np.array(
                [down**2, down * right, right**2, down * miss, right * miss]
            )
        a, b, c, p, q = blur(sums, _REFINING_CELLS)
        damping = _DAMPING * (a + c) / 2 + 1e-6
        a, c = a + damping, c + damping
        per_frame = per_frame + np.array([c * p - b * q, a * q - b * p]) / (a * c - b**2)
    return per_frame


def carried(maps: Maps, moved_cells: Maps, wanted: NDArray[np.bool_] | bool = True) -> Maps:
    """Maps over the last two axes, once they have travelled by `moved_cells`.

    Zero blows in from outside, and the cells that are not `wanted` are left at zero.
    """
    arrived = np.zeros(maps.shape, maps.dtype)
    if not (box := _box_around(maps, 0)):
        return arrived
    (rows, columns), shape = box, maps.shape[-2:]
    row, column = map(np.subtract, np.indices(shape, np.float32, sparse=True), moved_cells)
    empty = (row < rows.start - 1) | (row > rows.stop)
    empty |= (column < columns.start - 1) | (column > columns.stop)
    reached = ~empty & wanted
    origins = np.array([row[reached], column[reached]], float)
    for values, later in zip(maps.reshape(-1, *shape), arrived.reshape(-1, *shape), strict=True):
        later[reached] = ndimage.map_coordinates(values, origins, order=1, mode="grid-constant")
    return arrived
