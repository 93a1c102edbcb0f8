import math

import numpy as np
import pytest

from fulmen_core.clock import Instant
from fulmen_core.geometry import Place
from fulmen_core.quality import Quality
from fulmen_edge.contracts import MillSample
from fulmen_edge.detectors.anomaly import AnomalyModel
from fulmen_edge.detectors.field_model import FieldModel
from fulmen_models.field.cases import minute_histories
from fulmen_models.field.prediction import FieldForecaster
from fulmen_models.readers.records import MillSeries
from fulmen_models.simulator.mills import SimulatedMill
from fulmen_models.simulator.scenarios import demo_storm

ORIGIN = Place(28.55, -80.62)
BOOT_S = -1234.5
STORM = demo_storm(ORIGIN, 0.0)
WALL_S = np.arange(25 * 60 + 7, 80 * 60, 0.25)
FIELD = SimulatedMill(ORIGIN).read(STORM, WALL_S, np.random.default_rng(0))


def run(stage, wall_s=WALL_S, field=FIELD, span_s=0.25, quality=Quality.GOOD):
    """Findings by kind, as rows of the wall clock's minute and the value."""
    samples = [
        MillSample(at_s - BOOT_S, value, quality, span_s)
        for at_s, value in zip(wall_s.tolist(), field.tolist(), strict=True)
    ]
    found = {}
    for at in range(0, len(samples), 4):
        batch = samples[at : at + 4]
        for one in stage.step(batch, Instant(batch[-1].mono_s + BOOT_S, batch[-1].mono_s)):
            assert "@" in one.model
            found.setdefault(one.kind, []).append(((one.mono_s + BOOT_S) / 60, one.value))
    return {kind: np.array(rows) for kind, rows in found.items()}


def test_the_live_model_gives_what_a_file_of_the_same_readings_gives():
    series = MillSeries("a", WALL_S, FIELD, np.full(len(FIELD), "good"), 0.25)
    time_s, rows = minute_histories(series)
    expected = np.column_stack([time_s / 60, FieldForecaster().probability(rows)])
    np.testing.assert_allclose(run(FieldModel())["probability"], expected, atol=1e-4)


def test_the_field_model_is_quiet_in_fair_weather_and_watches_in_the_storm():
    found = run(FieldModel())
    minute, probability = found["probability"].T
    assert probability[minute < 42].max() < 0.05
    assert 45 < found["field_watch"][0, 0] < 70
    assert found["field_watch"][:, 1].min() >= FieldForecaster().watch_probability


@pytest.mark.parametrize("stage", [FieldModel, AnomalyModel])
@pytest.mark.parametrize(("value", "quality"), [(math.nan, Quality.FAULT), (90.0, Quality.STUCK)])
def test_a_broken_mill_gets_no_score_rather_than_a_low_one(stage, value, quality):
    assert run(stage(), WALL_S[:2400], np.full(2400, value), quality=quality) == {}


def test_the_field_model_goes_on_across_lost_minutes_of_a_logger():
    start_s = np.delete(np.arange(40.0, 80) * 60, [25, 26, 30])
    found = run(FieldModel(), start_s + 60, STORM.minute_means_v_per_m(ORIGIN, start_s), 60.0)
    assert found["probability"][:, 0].tolist() == (start_s / 60 + 1).tolist()
    assert found["field_watch"][-5:, 0].tolist() == [76, 77, 78, 79, 80]


def test_the_anomaly_score_is_zero_in_fair_weather_and_rises_before_the_first_flash():
    minute, score = run(AnomalyModel())["anomaly"].T
    np.testing.assert_allclose(np.diff(minute), 1)
    assert score[minute < 42].max() == 0
    assert score[minute > 50].min() > 3
