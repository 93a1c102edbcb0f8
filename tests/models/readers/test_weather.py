import netCDF4
import numpy as np
import pyproj
import pytest

from fulmen_core.clock import iso
from fulmen_core.errors import InputError
from fulmen_core.geometry import Place, great_circle_km
from fulmen_models.readers import document, meshes
from fulmen_models.readers.document import Document
from fulmen_models.readers.frames import Frame
from fulmen_models.readers.grid import Grid
from fulmen_models.readers.weather import parse_frames, read_frames
from support.weather_files import POSIX, add, write_image

SITE = Place(28.5, -80.6)
GRID = Grid.around(SITE, 40, 4)
LAT, LON = SITE.lat + np.arange(-30, 31) / 100, SITE.lon + np.arange(-30, 31) / 100


def peak(image, grid):
    lat, lon = grid.lat_lon
    at = np.unravel_index(np.nanargmax(image), image.shape)
    return lat[at], lon[at]


def test_cells_and_positions_agree_with_row_zero_in_the_south():
    lat, lon = GRID.lat_lon
    row, column, inside = GRID.cell_of(lat, lon)
    np.testing.assert_array_equal([row, column], np.indices(GRID.shape))
    assert inside.all() and lat[0, 0] < lat[-1, 0] and lon[0, 0] < lon[0, -1]
    assert not GRID.cell_of(30, SITE.lon)[2]


@pytest.mark.parametrize(("north_first", "turn"), [(False, 0), (True, 360)])
def test_echo_no_echo_and_missing_stay_apart_and_in_place(tmp_path, north_first, turn):
    dbz = np.full((61, 61), -20.0)
    dbz[44:53, 8:17], dbz[:20, 40:] = 50, np.nan
    rows = slice(None, None, -1 if north_first else 1)
    [frame] = read_frames(write_image(tmp_path / "a.nc", 60, LAT[rows], LON + turn, dbz[rows]))
    image = frame.on(GRID)["dbz"]
    places = {(48, 12): 50, (10, 10): 0, (10, 50): np.nan}
    for (row, column), expected in places.items():
        np.testing.assert_allclose(image[GRID.cell_of(LAT[row], LON[column])[:2]], expected, 1e-5)
    assert np.isnan(image[0]).all()


def test_a_mesh_may_cross_the_date_line():
    mesh = meshes.geographic(np.array([0.0, 1.0]), np.array([179.0, -180.0, -179.0]))
    found = mesh.pixel_at(np.zeros(4), np.array([179.1, 179.9, -179.1, -178.0]))
    assert found.tolist() == [0, 1, 2, -1]


def test_reflectivity_is_averaged_as_power():
    dbz = np.tile(np.float32([0, 40]), (400, 200))
    fine = np.arange(400) * 0.0031 - 0.6
    mesh = meshes.geographic(SITE.lat + fine, SITE.lon + fine)
    image = Frame("radar", "", "", 0, {"dbz": dbz}, mesh).on(GRID)["dbz"]
    assert np.median(image) == pytest.approx(37, abs=0.5)


def test_a_geostationary_image_is_placed_by_its_scan_angles(tmp_path):
    view = {
        "grid_mapping_name": "geostationary",
        "perspective_point_height": 35786023.0,
        "longitude_of_projection_origin": -75.0,
        "sweep_angle_axis": "x",
        "semi_major_axis": 6378137.0,
        "semi_minor_axis": 6356752.31414,
    }
    # The worked example of the GOES-R product user's guide.
    cold, x, y = Place(33.846162, -84.690932), -0.024052, 0.095340
    steps, kelvin = np.arange(-20, 21) * 56e-6, np.full((41, 41), 290.0)
    kelvin[19:22, 19:22] = 200
    with netCDF4.Dataset(tmp_path / "abi.nc", "w") as out:
        add(out, "t", (), 0, units=POSIX, standard_name="time")
        add(out, "y", ("y",), y - steps, units="rad")
        add(out, "x", ("x",), x + steps, units="rad")
        add(out, "view", (), 0, **view)
        described = {"standard_name": "toa_brightness_temperature", "grid_mapping": "view"}
        add(out, "CMI_C07", ("y", "x"), kelvin * 0 + 300, units="K", **described)
        add(out, "CMI_C13", ("y", "x"), kelvin, units="K", **described)
    [frame] = read_frames(tmp_path / "abi.nc")
    grid = Grid.around(Place(33.7, -84.5), 40, 4)
    assert great_circle_km(*peak(-frame.on(grid)["ir_k"], grid), cold.lat, cold.lon) < 4


def test_station_reports_fill_only_their_own_cells():
    text = "time,lat,lon,Temperature (C)\n"
    text += f"{iso(0)},28.5,-80.6,20\n{iso(3000)},28.7,-80.6,25\n{iso(3600)},28.5,-80.6,22\n"
    last = list(parse_frames(Document("reports", text.encode())))[-1]
    image = last.on(GRID)["temperature_c"]
    assert last.time_s == 3600 and image[np.isfinite(image)].tolist() == [22, 25]


@pytest.mark.parametrize("format", ["NETCDF4", "NETCDF3_CLASSIC"])
@pytest.mark.parametrize("limit", [10**6, 1000])
def test_a_cut_file_is_refused_and_never_padded_with_zeros(tmp_path, monkeypatch, format, limit):
    monkeypatch.setattr(document, "MAX_BYTES", limit)
    path = write_image(tmp_path / "a.nc", 0, LAT, LON, np.full((61, 61), 50), format=format)
    assert next(read_frames(path)).fields["dbz"].min() == 50
    path.write_bytes(path.read_bytes()[:-2000])
    with pytest.raises(InputError, match=r"a\.nc: cut short"):
        list(read_frames(path))


@pytest.mark.parametrize(
    ("name", "time", "strongest_dbz"),
    [
        ("cfradial/MLL2217907250U.003.nc", "2022-06-28T07:21:36Z", 66.5),
        ("odim_pvol/knmi_polar_volume.h5", "2011-06-10T11:43:54Z", 66.5),
        ("odim_composite/T_PAAH21_C_EUOC_20180824183000.hdf", "2018-08-24T18:30:00Z", 58),
        ("nexrad_level2/KLIX20050828_180149.gz", "2005-08-28T18:06:27Z", 54),
    ],
)
def test_real_radar_files_whole_and_cut(data, name, time, strongest_dbz):
    whole = Document.open(data / "formats" / name)
    [frame] = parse_frames(whole)
    assert (frame.kind, iso(frame.time_s)) == ("radar", time)
    assert np.nanmax(frame.fields["dbz"]) == pytest.approx(strongest_dbz, abs=0.1)
    assert (frame.mesh is None) == ("KLIX" in name)
    with pytest.raises(InputError, match="cut short"):
        list(parse_frames(Document("cut", whole.data[: len(whole.data) // 4])))


@pytest.mark.parametrize(
    ("issued", "cropped"),
    [
        ("odim_composite/T_PAAH21_C_EUOC_20180824183000.hdf", "opera/opera_rate_crop.nc"),
        ("mrms/PrecipRate_00.00_20190610-000000.grib2", "texas/mrms_preciprate_crop.nc"),
    ],
)
def test_one_storm_in_two_formats_lands_on_the_same_cells(data, issued, cropped):
    [frame] = read_frames(data / "formats" / issued)
    twin = next(f for f in read_frames(data / "radar" / cropped) if f.time_s == frame.time_s)
    grid = Grid.around(twin.mesh.centre, 200, 4)
    ours, theirs = frame.on(grid)["dbz"], twin.on(grid)["dbz"]
    assert (theirs > 30).sum() > 50
    assert np.nanmean(np.abs(ours - theirs)[theirs > 20]) < 0.5


def test_a_volume_is_placed_as_xradar_places_it(data):
    import xradar

    path = data / "formats" / "cfradial" / "MLL2217907250U.003.nc"
    [frame] = read_frames(path)
    sweep = xradar.io.open_cfradial1_datatree(path).xradar.georeference()["sweep_0"]
    strong = (sweep["reflectivity"] > 50).to_numpy()
    flat = pyproj.Proj(proj="aeqd", lat_0=frame.mesh.centre.lat, lon_0=frame.mesh.centre.lon)
    lon, lat = flat(sweep["x"].to_numpy()[strong], sweep["y"].to_numpy()[strong], inverse=True)
    assert np.mean(frame.fields["dbz"].ravel()[frame.mesh.pixel_at(lat, lon)] > 45) > 0.9


def test_a_moving_nest_is_placed_anew_at_each_time_and_names_its_missing_ice(data):
    source = Document.open(data / "wrf" / "real" / "ci_test_file.nc")
    frames = list(parse_frames(source))
    with netCDF4.Dataset(source.name) as dataset:
        for frame, lat, lon in zip(frames, dataset["XLAT"][:], dataset["XLONG"][:], strict=True):
            pixels = frame.mesh.pixel_at(lat.data + 0.02, lon.data - 0.02)
            np.testing.assert_array_equal(pixels.ravel(), np.arange(lat.size))
    assert "lpi" not in frames[0].fields and "QICE, QSNOW, QGRAUP" in source.notes[0]
