import math

import numpy as np
import pytest

from fulmen_core.clock import Instant
from fulmen_core.geometry import Place
from fulmen_core.quality import Quality
from fulmen_edge.contracts import MillSample
from fulmen_edge.detectors.steps import StepDetector
from fulmen_models.readers.mills import read_mills
from fulmen_models.simulator.mills import SimulatedMill
from fulmen_models.simulator.scenarios import demo_storm, random_weather

ORIGIN = Place(28.55, -80.62)
MINUTE_S = np.arange(0, 60, 0.05)


def steps_in(time_s, field, span_s=0.05, batch=20):
    samples = [
        MillSample(at_s, value, Quality.FAULT if math.isnan(value) else Quality.GOOD, span_s)
        for at_s, value in zip(time_s.tolist(), field.tolist(), strict=True)
    ]
    detector = StepDetector()
    return [
        (step.mono_s, step.value)
        for at in range(0, len(samples), batch)
        for step in detector.step(samples[at : at + batch], Instant(0.0, 0.0))
    ]


def flash(at_s, size):
    since_s = np.maximum(MINUTE_S - at_s, 0)
    return size * np.minimum(since_s / 0.3, 1) * np.exp(-since_s / 15)


def test_a_small_step_is_found_on_the_steep_recovery_from_a_large_one():
    found = steps_in(MINUTE_S, flash(10, 4000) + flash(14, -150))
    assert [at_s for at_s, _ in found] == pytest.approx([10, 14], abs=0.2)
    assert [size for _, size in found] == pytest.approx([4000, -150], rel=0.1)


def test_the_strokes_of_one_flash_are_one_step_however_the_readings_arrive():
    field = flash(10, 500) + flash(10.6, 700)
    [(_, size)] = found = steps_in(MINUTE_S, field, batch=1)
    assert size == pytest.approx(1200, rel=0.05)
    assert steps_in(MINUTE_S, field, batch=1000) == found


def test_uneven_stamps_from_a_serial_port_neither_hide_nor_make_steps():
    stamps_s = np.maximum.accumulate(MINUTE_S + np.random.default_rng(0).exponential(0.02, 1200))
    [(at_s, _)] = steps_in(stamps_s, flash(10, 3000), span_s=0.1)
    assert at_s == pytest.approx(10, abs=0.2)


@pytest.mark.parametrize(
    "field",
    [
        np.where(np.arange(1200) == 600, 5000.0, 100.0),
        np.maximum(MINUTE_S - 20, 0) * 300,
        np.random.default_rng(0).normal(100, 60, 1200),
        np.select([MINUTE_S < 20, MINUTE_S < 22], [100, np.nan], 900),
    ],
    ids=["spike", "sudden ramp", "noisy mill", "change during a fault"],
)
def test_other_changes_are_not_steps(field):
    assert steps_in(MINUTE_S, field) == []


def test_one_minute_means_show_no_steps():
    assert steps_in(np.arange(60.0) * 60, np.repeat([100.0, 3000.0], 30), span_s=60) == []


def test_simulated_flashes_are_found_and_showers_give_nothing():
    rng, time_s = np.random.default_rng(0), np.arange(65 * 60, 80 * 60, 0.05)
    storm = demo_storm(ORIGIN, 0.0)
    found_s = np.array(steps_in(time_s, SimulatedMill(ORIGIN).read(storm, time_s, rng)))[:, 0]
    apart_s = np.abs(found_s[:, None] - storm.strikes.between(time_s[0], time_s[-1]).time_s)
    assert apart_s.min(axis=1).max() < 0.3
    assert (apart_s.min(axis=0) < 0.3).mean() > 0.85
    showers = random_weather(ORIGIN, time_s[0], 900, seed=0, showers=6, reach_km=4)
    field = SimulatedMill(ORIGIN).read(showers, time_s, rng)
    assert np.abs(field).max() > 2000
    assert steps_in(time_s, field) == []


@pytest.mark.parametrize("day", ["01102019", "03182019"])
def test_real_fair_weather_has_no_steps(data, day):
    [mill] = read_mills(data / f"mills/inaoe/INAOE parque-{day}.efm")
    assert steps_in(mill.time_s, mill.field_v_per_m) == []


def test_every_large_jump_of_the_real_storm_is_a_step(data):
    [mill] = read_mills(data / "mills/inaoe/INAOE parque-10042016.efm")
    found_s = np.array(steps_in(mill.time_s, mill.field_v_per_m))[:, 0]
    field = mill.field_v_per_m
    jumps_s = mill.time_s[10:][np.abs(field[10:] - field[:-10]) > 500]
    assert 100 < len(found_s) < 600
    assert np.abs(jumps_s[:, None] - found_s).min(axis=1).max() < 2.5
