"""A continent's image is sampled in blocks, and gives the same cells."""

import numpy as np
import pytest

from fulmen_core.geometry import Place
from fulmen_models.readers import meshes, sampling
from fulmen_models.readers.grid import Grid


@pytest.mark.parametrize("summary", ["core", "echo"])
def test_blocks_with_no_echo_are_not_sampled_and_nothing_changes(summary, monkeypatch):
    mesh = meshes.geographic(np.arange(42, 38, -0.01), np.arange(178, 182, 0.01))
    image = np.zeros((400, 400), np.float32)
    image[:60] = np.nan
    image[150:260, 180:230] = np.random.default_rng(0).uniform(0, 60, (110, 50))
    image[330:332, 60:62] = 55
    grid = Grid.around(Place(40, 180), 240, 4.0)
    whole = sampling.sampled(summary, image, mesh, grid)

    cells, real = [], sampling._sampled_part
    monkeypatch.setattr(sampling, "_MOST_POINTS", 0)
    monkeypatch.setattr(
        sampling, "_sampled_part", lambda *given: cells.append(given[3].shape) or real(*given)
    )
    np.testing.assert_array_equal(sampling.sampled(summary, image, mesh, grid), whole)
    assert np.isnan(whole).any() and np.nanmax(whole) > 50
    assert 0 < len(cells) < np.prod(grid.shape) / np.prod(np.subtract(np.max(cells, 0), 2))
