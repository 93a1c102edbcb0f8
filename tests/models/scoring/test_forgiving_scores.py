import numpy as np
import pytest
from scores.spatial import fss_2d_single_field

from fulmen_models.scoring.contingency import Contingency, contingency
from fulmen_models.scoring.neighbourhood import fractions, fractions_skill, neighbourhood
from fulmen_models.scoring.value_weighted import value_weighted


def series(text):
    return [mark == "x" for mark in text]


@pytest.mark.parametrize(
    ("forecast", "observed", "misses", "false_alarms"),
    [
        ("...x....", "....x...", 1 / 2, 1 / 2),
        (".x......", "....x...", 3 / 4, 3 / 4),
        (".....x..", "....x...", 1, 1),
        ("x.......", "....x...", 2, 2),
    ],
)
def test_an_early_alarm_costs_less_than_a_late_or_lone_one(
    forecast, observed, misses, false_alarms
):
    table = value_weighted(series(forecast), series(observed))
    assert table == Contingency(0, misses, false_alarms, 6)


def test_a_neighbourhood_forgives_one_cell_and_no_more():
    forecast, observed = np.zeros((2, 6, 6), bool)
    forecast[1, 1] = forecast[5, 0] = observed[2, 2] = observed[5, 2] = True
    assert neighbourhood(forecast, observed, reach=(1, 1)) == Contingency(2, 1, 1, 32)
    assert neighbourhood(forecast, observed, reach=(0, 0)) == contingency(forecast, observed)


def test_fractions_skill_agrees_with_the_scores_package():
    forecast, observed = np.pad(
        np.random.default_rng(0).random((2, 20, 20)) < 0.1, [(0, 0), (4, 4), (4, 4)]
    )
    peer = fss_2d_single_field(
        forecast.astype(float), observed.astype(float), event_threshold=0.5, window_size=(5, 5)
    )
    assert fractions_skill([fractions(forecast, observed, reach=(2, 2))]) == pytest.approx(
        float(peer)
    )
