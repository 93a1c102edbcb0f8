"""A GLM flash is one strike that reaches as far as its groups."""

import json

import netCDF4
import numpy as np
import pytest

from fulmen_core.clock import to_datetime
from fulmen_core.errors import InputError
from fulmen_core.geometry import Place, great_circle_km
from fulmen_core.strikes import MAX_EXTENT_POINTS, Strike
from fulmen_models.readers.document import Document
from fulmen_models.readers.glm import parse_glm
from fulmen_models.readers.glm_geometry import margin_km, pixel_km
from fulmen_models.readers.records import Strikes
from fulmen_models.readers.strikes import read_strikes
from support.weather_files import write_glm

START_S = 1_718_366_400.0
EAST, WEST = Place(0, -75.2), Place(0, -137.2)
NAN = float("nan")


def read(tmp_path, flashes, **more):
    return parse_glm(Document.open(write_glm(tmp_path / "glm.nc", START_S, flashes, **more)))


def to_kept_points_km(strike, lat, lon):
    kept_lat, kept_lon = np.transpose([(strike.lat, strike.lon), *strike.extent])
    return great_circle_km(kept_lat[:, None], kept_lon[:, None], lat, lon).min(axis=0)


def test_every_real_group_is_within_half_the_margin_of_a_kept_point(data):
    checked = 0
    for path in (data / "formats" / "glm_lcfa").iterdir():
        file = parse_glm(Document.open(path))
        assert file.problem is None
        strikes = {(s.lat, s.lon): s for s in file.strikes.listed()}
        with netCDF4.Dataset(path) as raw:
            names = "group_parent_flash_id", "group_lat", "group_lon"
            parent, lat, lon = (np.asarray(raw[name][:], float) for name in names)
            flashes = [raw[name][:].tolist() for name in ("flash_id", "flash_lat", "flash_lon")]
        for flash_id, *centre in zip(*flashes, strict=True):
            strike, own = strikes[tuple(centre)], parent == flash_id
            assert to_kept_points_km(strike, lat[own], lon[own]).max() <= strike.uncertainty_km / 2
            assert strike.uncertainty_km >= 8
            assert len(strike.extent) <= 20
            checked += own.sum()
    assert checked == 28_774


def test_no_real_pixel_is_much_larger_than_the_formula(data):
    path = max((data / "formats" / "glm_lcfa").iterdir())
    with netCDF4.Dataset(path) as raw:
        groups, events = np.unique(raw["event_parent_group_id"][:], return_counts=True)
        lone = np.isin(raw["group_id"][:], groups[events == 1])
        lat, lon, area_m2 = (raw[f"group_{name}"][:][lone] for name in ("lat", "lon", "area"))
    assert (np.sqrt(area_m2) / 1000 / pixel_km(lat, lon, EAST)).max() == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(
    "lat, lon, nadir, expected_km",
    [
        (0, -75.2, EAST, 8.0),
        (28.5, -80.6, EAST, 11.5),
        (44.5, -73.2, EAST, 15.1),
        (47.6, -122.3, WEST, 16.8),
        (0, 100, EAST, 30.7),
    ],
)
def test_the_margin_grows_away_from_the_satellite(lat, lon, nadir, expected_km):
    assert margin_km(lat, lon, nadir) == pytest.approx(expected_km, abs=0.05)


def test_each_flash_keeps_its_own_far_groups(tmp_path):
    groups = [(0, 28, -80), (1, 30.5, -80), (0, 28.01, -80), (1, 30.499, -80), (1, 30, -80.3)]
    file = read(tmp_path, [(5, 28, -80), (1, 30, -80)], groups=groups)
    assert file.problem is None
    assert file.strikes.lat.tolist() == [30, 28]
    assert file.strikes.extent.tolist() == [((30.5, -80), (30, -80.3)), ()]


def test_a_file_without_groups_reads(tmp_path):
    file = read(tmp_path, [(1, 47.6, -122.3)], nadir_lon=WEST.lon)
    [strike] = file.strikes.listed()
    assert (strike.extent, strike.uncertainty_km, file.problem) == ([], 16.84, None)


def test_a_flash_too_large_for_its_extent_gets_a_wider_margin(tmp_path):
    lat, lon = (part.ravel() for part in np.mgrid[27:30:0.1, -83:-78:0.1])
    groups = np.column_stack([0 * lat, lat, lon])
    [strike] = read(tmp_path, [(1, 28.5, -80.5)], groups=groups).strikes.listed()
    assert len(strike.extent) == MAX_EXTENT_POINTS
    assert to_kept_points_km(strike, lat, lon).max() < strike.uncertainty_km < 60


def test_a_flash_across_the_date_line_stays_small(tmp_path):
    groups = [(0, 10, -180.2), (0, 10, 179.99)]
    file = read(tmp_path, [(1, 10, -179.99)], groups=groups, nadir_lon=WEST.lon)
    assert file.strikes.listed()[0].extent == [(10, 179.8)]


@pytest.mark.parametrize(
    "flash, groups, also",
    [
        ((2, NAN, -80), None, []),
        ((2, 1e30, -80), None, []),
        ((2, NAN, NAN), [(1, 31, -81)], [(2, 31)]),
        ((NAN, 31, -81), None, [(20, 31)]),
        ((2, 31, -81), [(1, NAN, -81)], [(2, 31)]),
    ],
)
def test_a_bad_flash_spares_the_others_and_stops_a_command(tmp_path, flash, groups, also):
    file = read(tmp_path, [(1, 28, -80), flash], groups=groups)
    counted = [(s.time.timestamp() - START_S, s.lat) for s in file.strikes.listed()]
    assert counted == [(1, 28), *also]
    with pytest.raises(InputError, match=file.problem):
        read_strikes(tmp_path / "glm.nc")


def test_groups_of_an_unlisted_flash_count(tmp_path):
    file = read(tmp_path, [(1, 28, -80)], groups=[(7, 31, -81), (7, 31.01, -81)])
    assert file.strikes.lat.round(1).tolist() == [28, 31]


def test_flashes_outlive_damaged_groups(tmp_path):
    path = write_glm(tmp_path / "glm.nc", START_S, [(1, 28, -80)], groups=[(0, 29, -80)])
    with netCDF4.Dataset(path, "a") as raw:
        raw.renameVariable("group_parent_flash_id", "other")
    file = parse_glm(Document.open(path))
    assert file.strikes.lat.tolist() == [28]
    assert file.problem == "the groups of its flashes are damaged"


def test_the_extent_survives_conversion_and_is_left_out_when_empty():
    plain = Strike(time=to_datetime(START_S + 1), lat=1, lon=2, in_cloud=True)
    wide = Strike(time=to_datetime(START_S), lat=3, lon=4, uncertainty_km=9, extent=[(5, 6)])
    assert Strikes.merged([Strikes.of([plain, wide]), Strikes.of([])]).listed() == [wide, plain]
    assert Strikes.of([wide]).listed() == [Strike.model_validate_json(wide.model_dump_json())]
    assert Strikes.of([plain, wide]).nearest_km(lambda lat, _: 10 - lat).tolist() == [5, 9]
    assert "extent" not in json.loads(plain.model_dump_json())
