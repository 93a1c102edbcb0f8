from unittest.mock import ANY

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fulmen_models.scoring.alarms import Alarms, score_alarms, spans, total

DAY = (0.0, 86400.0)


def score(alarms, strikes, part=DAY):
    periods = np.array(alarms, float).reshape(-1, 2)
    return score_alarms(periods, np.array(strikes, float), covered=DAY, part=part)


def test_a_worked_day():
    day = score([(3000, 6000), (20000, 22000), (85000, 86400)], [3900, 4000, 50000])
    assert day == Alarms(1, 1, 1, 0, (900, 0), 6400, 86400)
    assert (day.missed, day.warned_share(600), day.warned_share(901)) == (1, 0.5, 0)


def test_a_strike_gets_no_credit_for_the_alarm_that_it_raised():
    assert score([(4999.9999, 6800)], [5000, 5000.3]) == Alarms(0, 1, 0, 0, (0,), ANY, 86400)


def test_an_all_clear_in_mid_storm_counts_against_safety():
    day = score([(3000, 4600), (5200, 5800)], [4000, 5200])
    assert (day.early_ends, day.warned_share(600), day.safe_share(600)) == (1, 1, 0.5)


def test_a_strike_just_after_the_truth_begins_may_not_be_a_first():
    assert score([], [600]).leads_s == ()


def test_spans_join_when_they_overlap():
    joined = spans(np.array([5.0, 0, 1, 20]), np.array([12.0, 10, 2, 21]))
    assert joined.tolist() == [[0, 12], [20, 21]]
    assert spans(np.empty(0), np.empty(0)).shape == (0, 2)


moments = st.lists(st.integers(-2000, 88000), max_size=20).map(sorted)


@given(moments, moments, st.integers(1, 86399))
def test_cutting_the_record_into_parts_changes_no_score(starts, strikes, cut):
    alarms = spans(np.array(starts, float), np.array(starts, float) + 1800)
    parts = [score(alarms, strikes, part) for part in ((0, cut), (cut, 86400))]
    assert total(parts) == score(alarms, strikes)
