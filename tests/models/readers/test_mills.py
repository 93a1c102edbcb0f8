import numpy as np
import pytest

from fulmen_core.clock import iso
from fulmen_core.errors import InputError
from fulmen_models.readers.kinds import expand
from fulmen_models.readers.mills import read_all_mills, read_mills
from fulmen_models.readers.options import ReadOptions


@pytest.fixture
def save(tmp_path):
    def write(name, *lines):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text("".join(line + "\r\n" for line in lines))
        return path

    return write


def test_a_boltek_log_is_spread_within_each_second_and_passes_midnight(save):
    lines = ("23:59:59,+0.10,0", "23:59:59,-20.00,0", "00:00:00,+0.30,1")
    [mill] = read_mills(save("roof-12312023.efm", *lines), ReadOptions(time_zone="-06:00"))
    assert mill.station == "roof"
    stamps = ["2024-01-01T05:59:59Z", "2024-01-01T05:59:59.500Z", "2024-01-01T06:00:00Z"]
    assert list(map(iso, mill.time_s)) == stamps
    np.testing.assert_array_equal(mill.field_v_per_m, [100, -20_000, np.nan])
    assert mill.quality.tolist() == ["good", "saturated", "fault"]


def test_a_boltek_log_whose_clock_goes_back_is_not_shuffled(save):
    path = save("roof-11032024.efm", "01:59:59,+0.10,0", "01:00:00,+0.20,0")
    with pytest.raises(InputError, match=r"line 2.*--time-zone"):
        read_mills(path)
    [mill] = read_mills(path, ReadOptions(time_zone="America/Chicago"))
    assert np.diff(mill.time_s) == [1]


def test_a_cs110_is_turned_and_over_range_is_a_strong_field(save, caplog):
    path = save(
        "logger.dat",
        '"TOA5","a","CR1000"',
        '"TIMESTAMP","RECORD","E_field","status"',
        '"TS","RN","volts/m",""',
        '"","","Smp","Smp"',
        '"2024-03-01 10:00:00",0,-110.5,1',
        '"2024-03-01 10:00:01",1,"NAN",3',
        '"2024-03-01 10:00:02",2,"NAN",13',
    )
    [mill] = read_mills(path)
    assert mill.quality.tolist() == ["good", "saturated", "fault"]
    np.testing.assert_array_equal(np.abs(mill.field_v_per_m[1:]), [20_000, np.nan])
    assert mill.field_v_per_m[0] == 110.5
    assert "CS110" in caplog.text and "UTC" in caplog.text
    assert read_mills(path, ReadOptions(fair_weather="positive"))[0].field_v_per_m[0] == -110.5


@pytest.mark.parametrize(
    "lines",
    [
        ('"Event Date","Event Time","Mill Number","One Minute Mean"', "03/04/2021,10:00:00,5,12"),
        ("OneMinuteMean,Date,Time,MillNo", "12,03/04/2021,10:00:00,5"),
    ],
)
def test_kennedy_means_are_month_first_utc_and_known_a_minute_later(save, lines):
    meant_for_other_files = ReadOptions(time_zone="Asia/Tokyo", date_order="dmy", field_unit="kV/m")
    [mill] = read_mills(save("export.csv", *lines), meant_for_other_files)
    assert (mill.station, mill.field_v_per_m[0], mill.cadence_s) == ("5", 12, 60)
    assert iso(mill.known_s[0]) == "2021-03-04T10:01:00Z"


def test_daily_logs_join_into_one_series(save):
    days = [save(f"roof-010{day}2024.efm", f"10:00:00,+0.{day}0,0") for day in (2, 1)]
    [mill] = read_all_mills([*days, days[0]])
    assert mill.field_v_per_m.tolist() == [100, 200]


def test_folders_give_each_option_its_own_files_and_hide_no_broken_one(save, tmp_path):
    mills = save("day/a.csv", "time,field_v_per_m")
    strikes = save("day/b.csv", "time,lat,lon")
    save("stations.csv", "station,lat,lon")
    save("README.txt", "time and station")
    assert expand([tmp_path], "mills") == [mills]
    assert expand([tmp_path], "strikes") == [strikes]
    broken = save("day/c.csv", "<html>Service unavailable</html>")
    assert expand([tmp_path], "strikes") == [strikes, broken]


def test_real_logs(data):
    [window] = (data / "mills" / "kennedy").glob("20170601*")
    mills = read_all_mills(expand([window], "mills"))
    rows = (window / "FieldMill.csv").read_text().count("\n") - 1
    assert sum(len(mill.time_s) for mill in mills) == rows
    [fair] = read_mills(data / "mills" / "inaoe" / "INAOE parque-01102019.efm")
    assert fair.cadence_s == pytest.approx(0.05)
    assert 50 < fair.field_v_per_m.min() < fair.field_v_per_m.max() < 200
