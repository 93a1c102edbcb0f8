"""Files and DataFrames, as `fulmen.read` understands them."""

import datetime
import io
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import fulmen
from fulmen import InputError, InputWarning
from support.in_process import fulmen as command
from support.weather_files import write_glm

TIMES = pd.date_range("2024-06-01 18:00:00.250", periods=3, freq="min", tz="UTC", unit="us")
STRIKES = pd.DataFrame(
    {
        "time": TIMES,
        "lat": [28.5, 28.625, 28.75],
        "lon": [-80.5, -80.25, -80.125],
        "in_cloud": [False, True, False],
        "uncertainty_km": [0.0, 1.125, 0.0],
    }
)
MILLS = pd.DataFrame(
    {
        "time": TIMES.repeat(2),
        "station": ["7", "gate"] * 3,
        "field_v_per_m": [100, 110, np.nan, -2500, 130, 20_000],
        "quality": ["good", "good", "fault", "good", "good", "saturated"],
    }
)
FILES = {
    "mills": "time;mill;E (kV/m)\n2024-06-01T18:00Z;a;0,1\n2024-06-01T18:01Z;a;NAN\n",
    "strikes": "lon,lat,time,type\n-80,28,1717264800.25,IC\n",
    "stations": "name,latitude,longitude\ngate,28.5,-80.5\n",
    "coverage": "from,to\n2024-06-01T18:00Z,2024-06-01T20:00+01:00\n",
    "weather": "time,station,lat,lon,temperature_c\n2024-06-01T18:00Z,x,28,-80,31.5\n",
}


@pytest.mark.parametrize("kind", FILES)
def test_a_file_gives_what_inspect_prints_and_can_be_read_again(tmp_path, kind):
    (path := tmp_path / "file.csv").write_text(FILES[kind])
    found = fulmen.read(str(path))
    printed = pd.read_csv(io.StringIO(command("inspect", path, "--csv")))
    assert found.attrs["kind"] == kind
    for name in {"time", "start", "end"} & set(printed):
        assert str(found[name].dtype) == "datetime64[us, UTC]"
    assert_frame_equal(printed.astype(found.dtypes), found)
    assert_frame_equal(fulmen.read(found), found)
    assert_frame_equal(fulmen.read(pd.read_csv(path, sep=None, engine="python")), found)


@pytest.mark.parametrize(
    "change",
    [
        lambda f: f.set_index("time"),
        lambda f: f.set_index("time", drop=False),
        lambda f: f.set_index("time").rename_axis(None),
        lambda f: f.set_index("time").rename_axis("when"),
        lambda f: f.set_index(["time", "lat"]),
        lambda f: f.set_axis([5, 5, 5]).iloc[::-1],
        lambda f: f.assign(time=TIMES.tz_convert("Asia/Kolkata").as_unit("ms")),
        lambda f: f.assign(time=TIMES.as_unit("ns")),
        lambda f: f.assign(time=TIMES.astype(str)),
        lambda f: f.assign(time=TIMES.asi8 / 1e6),
        lambda f: f.assign(time=TIMES.asi8 * 1000),
        lambda f: f.assign(time=[TIMES[0], TIMES[1].tz_convert("Asia/Tokyo"), str(TIMES[2])]),
        lambda f: f.assign(time_utc=TIMES.tz_localize(None)).drop(columns="time"),
        lambda f: f.assign(date=TIMES.date, time=TIMES.timetz),
        lambda f: f.assign(in_cloud=[np.nan, 1.0, 0.0], uncertainty_km=[None, 1.125, pd.NA]),
        lambda f: f.assign(type=pd.Categorical([None, "IC", "CG"])).drop(columns="in_cloud"),
        lambda f: f.assign(lon=f.lon + 360, other=[[1], {}, None]),
        lambda f: f.astype({"lat": "float32"}).convert_dtypes(),
        lambda f: f.astype("category"),
        lambda f: f.astype(object),
        lambda f: f.rename(columns={"lat": "Latitude", "time": " Timestamp"}),
        lambda f: f.reindex(range(5)),
        lambda f: f.assign(time=TIMES.astype(str)).to_xarray(),
        lambda f: [f[:1], f[1:]],
    ],
)
def test_every_form_of_a_dataframe_gives_the_same_strikes(change):
    given = change(STRIKES.copy())
    before = repr(given)
    assert_frame_equal(fulmen.read(given), STRIKES)
    assert repr(given) == before


def test_a_decimal_comma_does_not_apply_to_numbers():
    assert_frame_equal(fulmen.read(STRIKES, decimal="comma"), STRIKES)
    assert_frame_equal(fulmen.read(STRIKES.astype(object), decimal="comma"), STRIKES)


@pytest.mark.parametrize("zone", ["America/New_York", ZoneInfo("America/New_York"), "-04:00"])
def test_naive_times_are_in_the_time_zone(zone):
    local = STRIKES.assign(time=TIMES.tz_convert("America/New_York").tz_localize(None))
    assert_frame_equal(fulmen.read(local, time_zone=zone), STRIKES)
    assert_frame_equal(fulmen.read(STRIKES, time_zone=zone), STRIKES)
    with pytest.warns(InputWarning, match="taken for UTC; time_zone= says") as caught:
        assert fulmen.read(local).time[0] == TIMES[0] - datetime.timedelta(hours=4)
    assert caught[0].filename == __file__


def test_mills_keep_their_quality_and_the_callers_values():
    given = MILLS.drop(columns="quality").replace(20_000, np.inf)
    before = given.copy()
    assert_frame_equal(fulmen.read(given), MILLS)
    assert_frame_equal(given, before)
    assert_frame_equal(fulmen.read(MILLS.pivot(index="time", columns="station")), MILLS)
    by_mill = {name: rows.set_index("time") for name, rows in given.groupby("station")}
    assert_frame_equal(fulmen.read(pd.concat(by_mill, axis=1)), MILLS)


@pytest.mark.parametrize("frame", [STRIKES, MILLS], ids=["strikes", "mills"])
def test_no_rows_give_the_same_columns(frame):
    for empty in (frame[:0], pd.DataFrame(columns=frame.columns)):
        found = fulmen.read(empty)
        assert (len(found), list(found), found.time.dtype) == (0, list(frame), frame.time.dtype)


def test_an_option_given_twice_is_applied_once(tmp_path):
    MILLS.to_csv(path := tmp_path / "mills.csv", index=False)
    turned = fulmen.read(path, fair_weather="negative")
    assert turned.field_v_per_m[0] == -100
    assert_frame_equal(fulmen.read(turned, fair_weather="negative"), turned)
    assert_frame_equal(fulmen.read(fulmen.read(path), fair_weather="negative"), turned)
    swap = {"lat": "lon", "lon": "lat"}
    assert fulmen.read(fulmen.read(STRIKES, columns=swap), columns=swap).lat[0] == -80.5


def test_a_cs110_keeps_its_sign_and_its_good_readings_past_20_kv(tmp_path):
    (path := tmp_path / "tower.dat").write_text(
        '"TOA5","x"\n"TIMESTAMP","E_field","status"\n"TS","V/m",""\n"","Smp","Smp"\n'
        '"2024-06-01 18:00:00",-21000,1\n"2024-06-01 18:00:01","NAN",3\n'
    )
    with pytest.warns(InputWarning, match='fair_weather="positive" says otherwise'):
        found = fulmen.read(path, time_zone="UTC")
    assert (found.field_v_per_m[0], list(found.quality)) == (21_000, ["good", "saturated"])
    assert_frame_equal(fulmen.read(found, fair_weather="negative"), found)


def test_extents_outlive_joining_sorting_and_a_csv_file(tmp_path):
    groups = [(0, 28.0, -80.0), (0, 28.4, -80.0)]
    paths = [
        write_glm(tmp_path / f"{n}.nc", 1.7e9 + 20 * n, [(1, 28, -80)], groups=groups[: n + 1])
        for n in range(2)
    ]
    found = fulmen.read(tmp_path)
    assert list(found.extent) == [(), ((28.4, -80.0),)]
    joined = pd.concat(map(fulmen.read, paths[::-1]))
    assert_frame_equal(fulmen.read(joined), found)
    joined.to_csv(tmp_path / "flashes.csv", index=False)
    assert_frame_equal(fulmen.read(tmp_path / "flashes.csv"), found)
    with pytest.raises(InputError, match="row 0, column 'extent'"):
        fulmen.read(STRIKES.assign(extent=[[(128, 0)], [], None]))
    assert "extent" not in fulmen.read(STRIKES.assign(extent=[12.5, 3, None]))


def test_many_like_files_give_one_warning(tmp_path):
    for hour in range(3):
        (tmp_path / f"{hour}.csv").write_text(f"time,lat,lon\n2024-06-01 0{hour}:00,28,-80\n")
    with pytest.warns(InputWarning, match=r"0\.csv and 2 more: times have no zone") as caught:
        assert list(fulmen.read(tmp_path).time.dt.hour) == [0, 1, 2]
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (STRIKES.assign(time=[TIMES[0], None, None]), "path, row 1, column 'time': '' is not a d"),
        (STRIKES.assign(lat=[1, 2, None]).set_axis([7, 8, 9]), "row 9, column 'lat': '' is not a"),
        (STRIKES.assign(lat=[1, "x", 2]), "row 1, column 'lat': 'x' is not a number"),
        (STRIKES.assign(time=pd.Timestamp("2024-06-01")).rename(columns={"time": "date"}), "no ti"),
        (MILLS.assign(station=[None, *"abcde"]), "row 0, column 'station': '' is not a name"),
        (MILLS.assign(station="a"), "row 1: a second, different reading"),
        (pd.DataFrame(), "the DataFrame has no columns"),
        ([STRIKES, MILLS], r"path\[0\] holds strikes and path\[1\] holds mills"),
        ([], "no file matched"),
        (None, "nothing to read"),
        (5, "give a path, a DataFrame or a Dataset, not int"),
        ("no-such-file.csv", "no-such-file.csv: No such file"),
    ],
)
def test_bad_input_is_named(given, message):
    with pytest.raises(InputError, match=message):
        fulmen.read(given)


@pytest.mark.parametrize(
    ("text", "advice", "flag"),
    [
        ("time,field_v_per_m\n01/02/2024 10:00Z,1", 'date_order="dmy"', "--date-order dmy"),
        ('time,field_v_per_m\n2024-02-01 10:00Z,"1,500"', 'decimal="point"', "--decimal point"),
        ("time,field\n2024-02-01 10:00Z,1", 'field_unit="kV/m"', "--field-unit kV/m"),
        (
            "time,Lat (deg),lon\n2024-02-01 10:00Z,103,1",
            'columns={"lat": "lon", "lon": "Lat (deg)"}',
            "--column lat=lon --column 'lon=Lat (deg)'",
        ),
    ],
)
def test_advice_is_in_the_callers_terms_and_works(tmp_path, text, advice, flag):
    (path := tmp_path / "a --time-zone.csv").write_text(text + "\n")
    with pytest.raises(InputError) as refused:
        fulmen.read(path)
    origin, _, cause = str(refused.value).partition(".csv")
    assert origin.endswith("a --time-zone") and advice in cause and "--" not in cause
    assert len(eval(f"fulmen.read(path, {advice})")) == 1
    with pytest.raises(InputError) as refused:
        command("inspect", path)
    assert flag in str(refused.value)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"timezone": "UTC"}, "no argument timezone=; did you mean time_zone="),
        ({"time_zone": "--date"}, 'time_zone="--date": give a zone such as'),
        ({"columns": {"height": "z"}}, "columns=: Input should be 'time'"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        fulmen.read(STRIKES, **options)
