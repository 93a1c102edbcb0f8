import netCDF4
import numpy as np
import pytest
from typer.testing import CliRunner

from fulmen.commands.indices import app
from fulmen_core.clock import iso
from fulmen_core.errors import InputError
from support.weather_files import write_wrf

LAT, LON = 28 + np.arange(5) * 0.018, -80 + np.arange(6) * 0.02


def indices(wrfout, *more):
    out = wrfout.with_name("out.nc")
    arguments = [wrfout, "--out", out, *more]
    CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    with netCDF4.Dataset(out) as dataset:
        return {name: variable[:] for name, variable in dataset.variables.items()}


def test_every_index_of_one_updraft(tmp_path):
    volts = np.linspace(-2e7, 3e7, 12)[:, None, None]
    found = indices(write_wrf(tmp_path / "wrfout", [0], LAT, LON, POT=volts))
    # Equal parts of liquid and of each kind of ice make epsilon 1, so LPI is w squared.
    assert found["lpi"][0, 2, 3] == found["lpi"].sum() == pytest.approx(100)
    assert found["pr92_flash_rate"].sum() == pytest.approx(6.4e-4 * 11.5**1.73)
    assert found["pr94_flash_rate"].sum() == pytest.approx(0.97243 * 6.4e-4 * 11.5**1.73, 1e-4)
    assert found["potential_difference"][0, 0, 0] == pytest.approx(5e7)
    assert found["lat"][0, 2, 3] == pytest.approx(LAT[2])
    assert "flash_density" not in found


def test_flash_density_is_fitted_to_the_strikes_in_the_runs_area_and_period(tmp_path):
    rows = [f"{iso(60)},28.02,-79.98"] * 8 + [f"{iso(60)},29,-80", f"{iso(4000)},28,-80"]
    (tmp_path / "strikes.csv").write_text("\n".join(["time,lat,lon", *rows, ""]))
    wrfout = write_wrf(tmp_path / "wrfout", [0, 3600], LAT, LON)
    fitted = indices(wrfout, "--strikes", tmp_path / "strikes.csv")["flash_density"]
    assert fitted[0].sum() * 2 * 2 == pytest.approx(8)
    assert indices(wrfout, "--flashes-per-lpi", 0.5)["flash_density"].max() == pytest.approx(50)


def test_missing_ice_is_named_and_nothing_is_written_or_overwritten(tmp_path):
    wrfout = write_wrf(tmp_path / "wrfout", [0], LAT, LON, QSNOW=None, QGRAUP=None)
    with pytest.raises(InputError, match="needs QSNOW, QGRAUP"):
        indices(wrfout)
    with pytest.raises(InputError, match="overwrite"):
        indices(wrfout, "--out", wrfout)
    assert list(tmp_path.iterdir()) == [wrfout]
