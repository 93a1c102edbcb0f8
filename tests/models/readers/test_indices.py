from dataclasses import replace

import numpy as np
import pytest

from fulmen_models.physics import price_rind
from fulmen_models.physics.atmosphere import lpi
from fulmen_models.readers.document import Document
from fulmen_models.readers.netcdf import open_netcdf
from fulmen_models.readers.wrf import WrfRun, simulated_dbz


@pytest.fixture(scope="module")
def supercell(data):
    document = Document.open(data / "wrf" / "supercell" / "wrfout_lpi.nc")
    with open_netcdf(document) as dataset:
        run = WrfRun(document, dataset)
        return [run.air(step) for step in range(len(run.times_s))], dataset["LPI"][:].data


def test_price_and_rind_give_worked_values():
    assert price_rind.flashes_per_min(10, land=True) == pytest.approx(2.7325, rel=1e-4)
    assert price_rind.flashes_per_min(10, land=False) == pytest.approx(0.03437, rel=1e-4)
    assert price_rind.top_km_of_updraft(18.331, land=True) == pytest.approx(10, rel=1e-4)
    assert price_rind.top_km_of_updraft(6.8607, land=False) == pytest.approx(10, rel=1e-4)
    assert price_rind.ground_fraction(10) == pytest.approx(1 / 9.99)
    assert price_rind.ground_fraction(2) == price_rind.ground_fraction(5.5)
    assert price_rind.calibration(80) == pytest.approx(45.98, rel=1e-3)


def test_lpi_is_within_a_thousandth_of_wrfs_in_nine_active_columns_of_ten(supercell):
    states, theirs = supercell
    ours, active = np.stack([lpi(air) for air in states]), theirs > 1
    assert np.mean(np.abs(ours[active] / theirs[active] - 1) < 1e-3) >= 0.9


def test_flashes_match_wrfs_counts(supercell, data):
    air = supercell[0][4]
    by_top, _ = price_rind.flash_rates(air)
    ground = by_top * price_rind.ground_fraction(price_rind.cold_depth_km(air))
    with open_netcdf(Document.open(data / "wrf" / "supercell" / "flashcounts_pr92z.nc")) as counts:
        cloud, down = (np.diff(counts[f"{k}_FLASHCOUNT"][4:6], axis=0).sum() for k in ("IC", "CG"))
    assert 10 * by_top.sum() == pytest.approx(cloud + down, rel=0.03)
    assert 10 * ground.sum() == pytest.approx(down, rel=0.03)


def test_each_storm_has_its_own_rate_and_surface(supercell):
    air = supercell[0][2]
    twice = {k: np.concatenate([v, v], axis=-1) for k, v in vars(air).items() if k != "mixing"}
    twice["land"][:, 41:] = False
    by_top, _ = price_rind.flash_rates(replace(air, **twice))
    top_km = (by_top[:, :41].sum() / 3.44e-5) ** (1 / 4.9)
    assert by_top[:, 41:].sum() == pytest.approx(6.4e-4 * top_km**1.73)


def test_simulated_reflectivity_is_near_wrfs(supercell):
    air = supercell[0][4]
    ours, theirs = simulated_dbz(air.mixing, air.density_kg_m3).max(axis=0), air.dbz.max(axis=0)
    assert np.median(np.abs(ours - theirs)[theirs > 20]) < 1


def test_a_column_with_nan_is_missing_and_not_calm(supercell):
    air = supercell[0][4]
    temperature_k = air.temperature_k.copy()
    temperature_k[10, 0, 0] = np.nan
    damaged = replace(air, temperature_k=temperature_k)
    for index in (lpi(damaged), *price_rind.flash_rates(damaged)):
        assert np.argwhere(np.isnan(index)).tolist() == [[0, 0]]
