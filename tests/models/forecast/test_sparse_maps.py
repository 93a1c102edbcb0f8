"""Blurring and carrying work only where a map has values, and must equal the plain forms."""

import numpy as np
import pytest
from scipy import ndimage

from fulmen_models.gridded import motion
from fulmen_models.gridded.dots import CELL_KM, Dots
from fulmen_models.gridded.forecast import Forecast
from fulmen_models.gridded.motion import blur, carried
from fulmen_models.nowcast import features

SHAPE = (30, 44)


def few_cells(seed, frames=3):
    """The first map is empty. Cells fall on the edges too, and one may be missing."""
    rng = np.random.default_rng(seed)
    maps = np.zeros((frames, *SHAPE), "f4")
    for _ in range(seed % 7):
        row, column = (np.clip(rng.integers(-8, side + 8), 0, side - 1) for side in SHAPE)
        maps[rng.integers(1, frames), row, column] = np.nan if seed % 10 == 9 else rng.normal()
    return maps


@pytest.mark.parametrize("sigma", [0.8, 1.25, 5.0])
def test_a_blur_is_scipys_to_the_last_bit(sigma):
    for maps in map(few_cells, range(40)):
        plain = ndimage.gaussian_filter(maps, sigma, mode="constant", truncate=3, axes=(1, 2))
        np.testing.assert_array_equal(blur(maps, sigma), plain)
        np.testing.assert_array_equal(blur(maps[2], sigma), plain[2])


def test_carrying_is_plain_interpolation_to_the_last_bit():
    for seed in range(40):
        maps, moved = few_cells(seed), np.random.default_rng(seed).normal(0, 4, (2, *SHAPE))
        origins = np.indices(SHAPE, "f4") - moved.astype("f4")
        plain = [ndimage.map_coordinates(m, origins, order=1, mode="grid-constant") for m in maps]
        np.testing.assert_array_equal(carried(maps, moved.astype("f4")), plain)


@pytest.mark.parametrize("count", [0, 1, 30, 300])
@pytest.mark.parametrize("limit_km", [8.0, 10.5, 40.0])
def test_few_dots_and_many_give_the_plain_distances(count, limit_km):
    """Some lie off the grid, and the first is exactly at the limit from some cells."""
    places = np.random.default_rng(count).uniform(-12, 50, (2, count))
    places[:, :1] = 7
    offsets = np.indices(SHAPE)[..., None] - places[:, None, None]
    plain_km = CELL_KM * np.sqrt(np.square(offsets).sum(axis=0).min(axis=-1, initial=np.inf))
    found_km = Dots(np.zeros(count), *places).distance_km(SHAPE, limit_km)
    np.testing.assert_allclose(found_km, np.where(plain_km < limit_km, plain_km, np.inf), 1e-6)


def test_motion_is_the_same_when_a_flood_is_matched_in_lots(monkeypatch):
    maps = np.random.default_rng(0).poisson(0.3, (4, *SHAPE)).astype("f4")
    whole = motion.motion(maps)
    monkeypatch.setattr(motion, "_CELLS_AT_ONCE", 100)
    np.testing.assert_array_equal(motion.motion(maps), whole)


def test_a_forecast_is_read_by_plain_interpolation_and_is_missing_off_the_grid():
    values = np.random.default_rng(0).random((6, *SHAPE), "f4")
    values[:, 10:13, 20] = np.nan
    halves = np.mgrid[-1 : SHAPE[0] + 1 : 0.5, -1 : SHAPE[1] + 1 : 0.5].reshape(2, -1)
    cells = np.hstack([halves, halves + 0.123, [[np.nan], [3]]])
    plain = [ndimage.map_coordinates(one, cells, order=1, cval=np.nan) for one in values]
    made = Forecast("nowcast", None, 0, (), values, (), ())
    np.testing.assert_array_equal(made.at_cells(cells), plain)


def test_the_motions_matrices_are_a_plain_blur_and_plain_interpolation():
    blocks = np.random.default_rng(0).random((3, 4, 6), "f4")
    np.testing.assert_allclose(motion._blur_blocks(blocks, 3.0), blur(blocks, 3.0), 1e-6)
    places = (np.indices(SHAPE) + 0.5) / motion.BLOCK_CELLS - 0.5
    plain = ndimage.map_coordinates(blocks[0], places, order=1, mode="nearest")
    down, across = map(motion._blocks_to_cells, SHAPE)
    np.testing.assert_allclose(down @ blocks[0] @ across.T, plain, 1e-6)


def test_a_series_of_nowcasts_works_out_each_frame_once_and_gets_the_same_inputs():
    time_s, row, column = np.random.default_rng(0).random((3, 400)) * [[12_000], [30], [44]]

    def inputs(now_s, counted=False):
        dots = Dots(now_s - time_s, row, column, np.full(400, 5.0) if counted else None)
        return features.nowcast_features(dots, None, SHAPE)[0]

    features._made_for.cache_clear()
    series = [inputs(now_s) for now_s in range(7200, 12_000, 300)]
    assert features._made_for.cache_info().misses == len(series) + 9
    assert (inputs(11_700, counted=True)[:, 2] > series[-1][:, 2]).any()
    features._made_for.cache_clear()
    np.testing.assert_array_equal(inputs(11_700), series[-1])
