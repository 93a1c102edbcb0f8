import numpy as np
import pytest

from fulmen_core.geometry import Place, great_circle_km
from fulmen_models.physics.charges import ground_field_v_per_m
from fulmen_models.simulator.mills import MillFault, SimulatedMill
from fulmen_models.simulator.scenarios import demo_storm, random_weather

ORIGIN = Place(28.55, -80.62)
START_S = 1.7e9
FOUR_HOURS_S = START_S + np.arange(0.0, 4 * 3600)


def weather(**options):
    return random_weather(ORIGIN, START_S, 4 * 3600, **{"seed": 3, "reach_km": 8} | options)


def test_a_charge_overhead_gives_the_textbook_field():
    expected = 2 * -10 / (4 * np.pi * 8.854e-12 * 5000**2)
    assert ground_field_v_per_m(-10, 0, 0, 5) == pytest.approx(expected, rel=1e-4)


def test_the_field_does_not_depend_on_how_it_is_asked_for():
    whole = weather(storms=4).field_v_per_m(ORIGIN, FOUR_HOURS_S)
    again = weather(storms=4)
    pieces = [again.field_v_per_m(ORIGIN, part) for part in np.split(FOUR_HOURS_S, 48)[::-1]]
    np.testing.assert_allclose(np.concatenate(pieces[::-1]), whole, atol=0.01)
    assert np.abs(whole - weather(storms=4, seed=4).field_v_per_m(ORIGIN, FOUR_HOURS_S)).max() > 500


def test_fair_weather_is_weak_positive_and_alive():
    means = weather().minute_means_v_per_m(ORIGIN, FOUR_HOURS_S[::60])
    assert 20 < means.min() < means.max() < 500
    assert 2 < np.median(np.abs(np.diff(means))) < 15


def test_showers_pass_the_threshold_and_never_flash():
    showers = weather(showers=8)
    assert np.abs(showers.field_v_per_m(ORIGIN, FOUR_HOURS_S)).max() > 1500
    assert len(showers.strikes) == 0


def test_a_flash_steps_the_field_by_its_charge_and_the_field_recovers():
    flashes = demo_storm(ORIGIN, START_S).flashes
    step = flashes.steps_v_per_m(0, 0)[0]
    before, after, later = flashes.field_v_per_m(0, 0, flashes.time_s[0] + np.array([0, 0.5, 20]))
    assert before == 0
    assert after == pytest.approx(step, rel=0.05)
    assert 0.1 < later / step < 0.5


@pytest.mark.parametrize("origin", [ORIGIN, Place(-33.9, 151.2), Place(0.0, 180.0)])
def test_the_demo_storm_gives_notice_crosses_the_site_and_leaves(origin):
    storm = demo_storm(origin, START_S)
    minutes = (FOUR_HOURS_S - START_S) / 60
    strength = np.abs(storm.field_v_per_m(origin, FOUR_HOURS_S))
    assert strength[(minutes < 40) | (minutes > 110)].max() < 500
    watch, warning = (minutes[np.argmax(strength > level)] for level in (1000, 1500))
    assert watch + 1 < warning < (storm.strikes.time_s[0] - START_S) / 60 - 5
    assert great_circle_km(origin.lat, origin.lon, storm.strikes.lat, storm.strikes.lon).min() < 2


def test_faults_spoil_only_their_own_minutes():
    time_s = START_S + 60 * 60 + np.arange(400.0)
    kinds = ["dead", "stuck", "drifted"]
    faults = tuple(
        MillFault(kind, time_s[100 * n], time_s[100 * n + 100]) for n, kind in enumerate(kinds)
    )
    storm = demo_storm(ORIGIN, START_S)
    read = SimulatedMill(ORIGIN, faults=faults).read(storm, time_s, np.random.default_rng(0))
    true = storm.field_v_per_m(ORIGIN, time_s)
    assert np.isnan(read[:100]).all()
    assert np.ptp(read[100:200]) == 0
    np.testing.assert_allclose(read[200:], true[200:] / np.repeat([4, 1], 100), atol=25)
