"""How storms move, from the match between each map of them and the one before."""

import functools
import itertools

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import ndimage, sparse

Maps = NDArray[np.float32]
Box = tuple[slice, slice]

EVERYWHERE = slice(None), slice(None)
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
        part = (maps != 0).any(axis=(-2, -1)), *box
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


def _box_around(maps: Maps, margin: int) -> Box | None:
    """The rows and columns within `margin` of any value but zero. Storms seldom fill a map."""
    filled = np.asarray((maps != 0).any(axis=tuple(range(maps.ndim - 2))))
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
    match = _blur_blocks(match, NEAR_BLOCKS) + 2 * _blur_blocks(match, FAR_BLOCKS) + 1e-9
    match /= match.max(axis=0)
    peak, near = np.zeros(match.shape, match.dtype), np.flatnonzero(match > _FAINTEST)
    peak.put(near, match.take(near) ** SHARPNESS)
    shifts = REACH_CELLS - np.indices((_SIDE, _SIDE)).reshape(2, -1)
    coarse = np.tensordot(shifts, peak, 1) / peak.sum(axis=0)
    down, across = map(_blocks_to_cells, maps.shape[1:])
    return np.asarray(down @ coarse @ across.T, np.float32)


def _blur_blocks(match: Maps, sigma_blocks: float) -> Maps:
    """As `blur`. For many small maps, a product of matrices is five times as quick."""
    down, across = (_blurring(side, sigma_blocks) for side in match.shape[1:])
    return np.asarray((down @ match).astype(match.dtype) @ across, match.dtype)


@functools.lru_cache(maxsize=64)
def _blurring(side: int, sigma: float) -> NDArray[np.float64]:
    return np.asarray(ndimage.correlate1d(np.eye(side), _gaussian(sigma), mode="constant"))


@functools.lru_cache(maxsize=64)
def _blocks_to_cells(side: int) -> NDArray[np.float64]:
    """Each block's weight in each cell along one side, linear between the blocks' centres."""
    blocks = np.arange(-(-side // BLOCK_CELLS))
    places = ((np.arange(side) + 0.5) / BLOCK_CELLS - 0.5).clip(0, blocks[-1])
    return np.asarray((1 - np.abs(places[:, None] - blocks)).clip(0))


def _matches(maps: Maps) -> Maps:
    """The score of each shift in each block, as (shift, row of blocks, column of blocks)."""
    blocks = (-(-maps.shape[1] // BLOCK_CELLS), -(-maps.shape[2] // BLOCK_CELLS))
    earlier = _bordered(blur(maps[:-1], 1.0), REACH_CELLS)
    earlier = sliding_window_view(earlier, (_SIDE, _SIDE), (1, 2))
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
    return np.ascontiguousarray(match.T).reshape(-1, *blocks)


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


def carried(maps: Maps, moved_cells: Maps, wanted: Box = EVERYWHERE) -> Maps:
    """Maps over the last two axes, once they have travelled by `moved_cells`.

    Zero blows in from outside. The result has only the cells that are `wanted`.
    """
    down, across = moved_cells[0][wanted], moved_cells[1][wanted]
    arrived = np.zeros((*maps.shape[:-2], *down.shape), maps.dtype)
    if not (box := _box_around(maps, 0)):
        return arrived
    (rows, columns), (height, width) = box, maps.shape[-2:]
    row = np.arange(height, dtype=np.float32)[wanted[0], None] - down
    column = np.arange(width, dtype=np.float32)[wanted[1]] - across
    empty = (row < rows.start - 1) | (row > rows.stop)
    empty |= (column < columns.start - 1) | (column > columns.stop)
    reached = np.flatnonzero(~empty)
    origins = np.array([row.take(reached), column.take(reached)], float)
    brought = interpolated(_bordered(maps, 1), origins + 1)
    for later, values in zip(arrived.reshape(len(brought), -1), brought, strict=True):
        later[reached] = values
    return arrived


def interpolated(maps: Maps, places: NDArray[np.float64]) -> NDArray[np.float64]:
    """Linear values as (map, place), for rows and columns that lie within the maps or are NaN.

    SciPy takes four times as long, partly because it works out the weights again for each map.
    """
    height, width = maps.shape[-2:]
    corner = np.fmin(np.floor(places), [[height - 2], [width - 2]])
    first = (corner[0] * width + corner[1]).astype(int)
    (row, column), flat = places - corner, maps.reshape(-1, height * width)
    values = np.zeros((len(flat), len(first)))
    for down, row_weight in enumerate((1 - row, row)):
        for across, column_weight in enumerate((1 - column, column)):
            values += flat.take(first + (down * width + across), 1) * row_weight * column_weight
    return values


def _bordered(maps: Maps, cells: int) -> Maps:
    """With zeros around the last two axes. `np.pad` takes far longer on small maps."""
    *others, height, width = maps.shape
    wider = np.zeros((*others, height + 2 * cells, width + 2 * cells), maps.dtype)
    wider[..., cells:-cells, cells:-cells] = maps
    return wider
