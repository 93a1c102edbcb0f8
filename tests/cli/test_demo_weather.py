import pytest

from fulmen.demo.site import ORIGIN, demo_config
from fulmen.demo.weather import SCAN_S, StormForecasts
from fulmen_hub.messages.forecast import ZoneForecast
from fulmen_models.simulator.scenarios import demo_storm
from support.storms import NOW_S

STORM = demo_storm(ORIGIN, NOW_S)


def before_the_first_flash(folder, inputs):
    forecasts = StormForecasts(demo_config(folder, 1883, None), STORM, NOW_S, inputs)
    return [
        item
        for now_s in range(int(NOW_S), int(STORM.strikes.time_s[0]), int(SCAN_S))
        for item in forecasts.step(now_s)
        if isinstance(item, ZoneForecast) and (item.zone, item.source) == ("ramp", "nowcast")
    ]


@pytest.fixture(scope="module")
def with_both(tmp_path_factory):
    return before_the_first_flash(tmp_path_factory.mktemp("both"), ("radar", "wrf"))


def test_radar_and_wrfout_files_give_a_watch_before_the_first_flash(with_both):
    first = next(forecast for forecast in with_both if forecast.watch)
    assert first is not with_both[0]
    assert STORM.strikes.time_s[0] - first.issued_at.timestamp() > 600
    assert first.inputs == ["strikes", "radar", "wrf"]


@pytest.mark.parametrize("kept", ["radar", "wrf"])
def test_removing_either_input_changes_the_forecast(with_both, kept, tmp_path):
    pairs = zip(with_both, before_the_first_flash(tmp_path, [kept]), strict=True)
    assert max(abs(both.value - one.value) for both, one in pairs) > 0.03


def test_strikes_alone_give_no_watch_before_the_first_flash(tmp_path):
    assert not any(forecast.watch for forecast in before_the_first_flash(tmp_path, []))
