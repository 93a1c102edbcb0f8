"""Radar, satellite and WRF data as Datasets, and the indices."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import fulmen
from fulmen import InputError
from fulmen_models.readers.datasets import dataset_frames
from fulmen_models.readers.grid import Grid
from fulmen_models.readers.weather import read_frames
from support.in_process import fulmen as command
from support.weather_files import write_image, write_wrf

LAT, LON = 28 + np.arange(5) * 0.018, -80 + np.arange(6) * 0.02
ECHO = np.arange(30.0).reshape(5, 6)


def test_a_folder_of_images_is_one_dataset_that_can_be_saved_and_cut(tmp_path):
    for name, time_s in (("a.nc", 600), ("b.nc", 0)):
        write_image(tmp_path / name, time_s, LAT, LON, ECHO + time_s / 60)
    radar = fulmen.read(tmp_path)
    assert (radar.dbz.units, radar.lat.units) == ("dBZ", "degrees_north")
    assert radar.dbz.sel(time="1970-01-01T00:10", lat=LAT[1], lon=LON[2]) == 18
    radar.to_netcdf(tmp_path / "saved.nc")
    assert fulmen.read(tmp_path / "saved.nc").equals(radar)
    part = fulmen.read(radar.dbz.isel(time=1, lon=slice(2, None)).transpose())
    assert part.equals(radar.isel(time=[1], lon=slice(2, None)))
    with pytest.raises(InputError, match="needs the times"):
        fulmen.read(radar.isel(time=[]))
    with xr.open_dataset(tmp_path / "a.nc") as foreign:
        assert fulmen.read(foreign).equals(radar.isel(time=[1]))


def test_images_on_other_grids_are_not_joined(tmp_path):
    paths = [write_image(tmp_path / f"{n}.nc", n, LAT + n, LON, ECHO) for n in range(2)]
    with pytest.raises(InputError, match="differ in kind or grid"):
        fulmen.read(paths)


def test_a_nest_that_moves_has_positions_for_each_time(tmp_path):
    paths = [write_wrf(tmp_path / f"{n}", [3600 * n], LAT + n, LON) for n in range(2)]
    run = fulmen.read(paths)
    assert run.lat[:, 0, 0].to_numpy().tolist() == [28, 29]
    assert fulmen.read(run).equals(run)
    assert fulmen.indices(paths).lat[:, 0, 0].to_numpy().tolist() == [28, 29]


@pytest.mark.parametrize(
    "pattern",
    [
        "radar/brisbane/*_073000*",
        "formats/cfradial/*",
        "formats/odim_composite/T_PAAH21*",
        "satellite/mexico/*",
        "wrf/real/wrf_d01*",
    ],
)
def test_a_real_files_dataset_lands_on_a_grid_as_the_file_does(data, pattern):
    path = min(data.glob(pattern))
    dataset, frames = fulmen.read(path), list(read_frames(path))
    for frame, again in zip(frames, dataset_frames("radar", dataset), strict=True):
        assert (again.kind, again.time_s, again.issued_s) == (
            frame.kind,
            frame.time_s,
            frame.issued_s,
        )
        grid = Grid.around(frame.mesh.centre, 100, 4)
        np.testing.assert_equal(again.on(grid), frame.on(grid))
    some = dataset.isel({dim: slice(3, None, 37) for dim in dataset.dims if dim != "time"})
    image = next(iter(frames[0].fields.values()))
    wanted = np.arange(image.size).reshape(image.shape)[3::37, 3::37]
    lat, lon = xr.broadcast(some.lat, some.lon)
    if "time" in lat.dims:
        lat, lon = lat[0], lon[0]
    found = frames[0].mesh.pixel_at(lat.to_numpy().astype(float), lon.to_numpy().astype(float))
    np.testing.assert_equal(found, wanted)


def test_indices_equal_the_commands_file_from_any_form_of_the_run(tmp_path):
    wrfout = write_wrf(tmp_path / "wrfout", [0, 3600], LAT, LON)
    found = fulmen.indices(wrfout, flashes_per_lpi=0.5)
    assert found.lpi[0, 2, 3] == pytest.approx(100) and found.lpi.units == "J kg-1"
    assert found.flash_density.max() == pytest.approx(50) and found.lat[2, 3] == LAT[2].astype("f4")
    command("indices", wrfout, "--out", tmp_path / "out.nc", "--flashes-per-lpi", 0.5)
    written = xr.load_dataset(tmp_path / "out.nc")
    xr.testing.assert_equal(found.drop_vars(["lat", "lon"]), written.drop_vars(["lat", "lon"]))
    for given in (xr.load_dataset(wrfout), fulmen.read(wrfout)):
        xr.testing.assert_equal(fulmen.indices(given, flashes_per_lpi=0.5), found)
    with pytest.raises(InputError, match="need every model level"):
        fulmen.indices(fulmen.read(wrfout).isel(time=[0]))


def test_flash_density_is_fitted_across_files(tmp_path):
    paths = [write_wrf(tmp_path / f"{n}", [n], LAT, LON) for n in (3600, 0)]
    strikes = pd.DataFrame({"time": ["1970-01-01T00:01Z"] * 8, "lat": 28.02, "lon": -79.98})
    assert fulmen.indices(paths, strikes=strikes).flashes_per_lpi == pytest.approx(8 / 400)
    with pytest.raises(InputError, match="give flashes_per_lpi= above zero, or strikes="):
        fulmen.indices(paths, strikes=strikes, flashes_per_lpi=1)
    with pytest.raises(InputError, match="repeats 1970-01-01T00:00:00Z"):
        fulmen.indices([*paths, write_wrf(tmp_path / "again", [0], LAT, LON)])
