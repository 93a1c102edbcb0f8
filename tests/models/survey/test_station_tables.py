import math

import numpy as np
import pytest

from fulmen_core.errors import InputError
from fulmen_models.readers.metar import parse_metar, read_metars
from fulmen_models.readers.options import DEFAULTS
from fulmen_models.readers.series import read_series
from fulmen_models.registry import methods
from fulmen_models.survey.features.samples import Records
from fulmen_models.survey.training.study import examples_of

FAIR = "KXYZ 010053Z 27010KT 10SM CLR 20/M02 A3000"
STORM = "KXYZ 010053Z VRB03KT 2SM +TSRA FEW010 BKN030CB 20/19 A3000"


def test_a_metar_in_si_units():
    fair, storm = parse_metar(FAIR), parse_metar(STORM)
    assert (fair["dewpoint_c"], fair["cloud_oktas"], fair["thunder"]) == (-2, 0, False)
    assert fair["pressure_hpa"] == pytest.approx(1015.9, abs=0.1)
    assert fair["wind_east_m_per_s"] == pytest.approx(5.144)
    assert (storm["cloud_oktas"], storm["cloud_base_km"]) == (6, pytest.approx(0.3048))
    assert storm["thunder"] and storm["rain"] and storm["towering_cloud"]
    assert math.isnan(parse_metar("KXYZ 010053Z AUTO")["cloud_oktas"])


@pytest.mark.parametrize("tail", ["RMK TSNO", "TEMPO TSRA", "RETS"])
def test_thunder_that_is_not_present_is_not_thunder(tail):
    assert not parse_metar(f"{FAIR} {tail}")["thunder"]


def reports(tmp_path, rows):
    path = tmp_path / "reports.csv"
    path.write_text("time,metar\n" + "".join(f"2024-06-01T{at}Z,{text}\n" for at, text in rows))
    return read_metars(path)


def test_a_special_report_is_truth_and_never_input_and_a_gap_is_unknown(tmp_path):
    hourly = [(f"{hour:02}:53", FAIR) for hour in range(12) if hour != 10]
    examples = examples_of(
        methods()["pakdaman"], Records(reports(tmp_path, [*hourly, ("07:10", STORM)]))
    )
    assert (examples.samples.time_s // 60 % 1440).tolist() == [60 * h + 53 for h in (3, 4, 5, 6)]
    assert examples.events.tolist() == [False, True, True, True]


def test_two_stations_in_one_file_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"line 3.*is not from KXYZ"):
        reports(tmp_path, [("00:53", FAIR), ("01:53", FAIR.replace("KXYZ", "KABC"))])


def test_noaa_blanks_are_zero_only_in_years_with_a_count(tmp_path):
    path = tmp_path / "months.csv"
    path.write_text("DATE,NAME,TAVG,DYTS\n2001-07,x,21,6\n2001-01,x,-5,\n2000-07,x,20,\n")
    series = read_series(path, DEFAULTS, count="DYTS")
    np.testing.assert_array_equal(series.counts, [np.nan, 0, 6])
    assert {name: list(values) for name, values in series.columns.items()} == {"TAVG": [20, -5, 21]}
