import math

import numpy as np
import pytest
import scores
import xarray as xr
from sklearn.metrics import average_precision_score

from fulmen_models.scoring.contingency import best_threshold, contingency
from fulmen_models.scoring.intervals import (
    average_precision_interval,
    score_interval,
    tables_by_group,
)
from fulmen_models.scoring.probability import Ranking, average_precision, brier, reliability


@pytest.fixture
def cases():
    random = np.random.default_rng(1)
    probability = random.random(4000).round(2)
    return probability, random.random(4000) < probability


def test_contingency_scores_agree_with_the_scores_package(cases):
    probability, observed = cases
    ours = contingency(probability > 0.7, observed)
    peer = scores.categorical.BinaryContingencyManager(
        xr.DataArray(probability > 0.7).astype(float), xr.DataArray(observed).astype(float)
    )
    assert ours.pod == pytest.approx(float(peer.probability_of_detection()))
    assert ours.far == pytest.approx(float(peer.false_alarm_ratio()))
    assert ours.csi == pytest.approx(float(peer.critical_success_index()))
    assert ours.ets == pytest.approx(float(peer.equitable_threat_score()))
    assert ours.tss == pytest.approx(float(peer.true_skill_statistic()))


def test_brier_agrees_with_the_scores_package(cases):
    peer = scores.probability.brier_score(*(xr.DataArray(x).astype(float) for x in cases))
    assert brier(*cases) == pytest.approx(float(peer))


def test_average_precision_agrees_with_scikit_learn_through_ties_and_weights(cases):
    probability, observed = cases
    weight = np.arange(len(observed)) % 3
    assert average_precision(*cases) == pytest.approx(average_precision_score(*cases[::-1]))
    assert Ranking(*cases).average_precision(weight) == pytest.approx(
        average_precision_score(observed, probability, sample_weight=weight)
    )


def test_a_score_without_events_is_undefined():
    quiet = contingency([False, False], [False, False])
    assert all(math.isnan(x) for x in (quiet.pod, quiet.far, quiet.csi, quiet.ets, quiet.tss))
    assert math.isnan(average_precision([0.1, 0.2], [False, False]))


def test_a_nan_forecast_is_refused():
    with pytest.raises(ValueError, match="NaN"):
        brier([math.nan], [True])


def test_best_threshold_matches_a_full_search(cases):
    probability, observed = (x[:600] for x in cases)
    best = max(contingency(probability >= x, observed).csi for x in np.unique(probability))
    assert contingency(probability >= best_threshold(probability, observed), observed).csi == best


def test_a_calibrated_forecast_lies_on_the_diagonal(cases):
    bins = reliability(*cases)
    assert sum(one.count for one in bins) == 4000
    assert all(abs(one.forecast - one.observed) < 0.07 for one in bins)


def test_repeating_a_storms_cases_does_not_narrow_the_interval(cases):
    probability, observed = cases
    storm = np.arange(4000) // 400
    once = score_interval(tables_by_group(probability > 0.5, observed, storm))
    repeated = [np.tile(x, 5) for x in (probability > 0.5, observed, storm)]
    assert once.low < once.value < once.high
    assert score_interval(tables_by_group(*repeated)) == once


def test_a_gain_is_measured_on_the_same_draws(cases):
    probability, observed = cases
    storm = np.arange(4000) // 400
    assert average_precision_interval(*cases, storm, minus=probability).high == 0
    assert average_precision_interval(probability, observed, storm, minus=-probability).low > 0


def test_one_storm_gives_no_interval():
    assert f"{score_interval([contingency([True, True], [True, False])]):.2f}" == "0.50"
