import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fulmen_models.signals.means import Means, histories


def readings(ends_s, span_s, value=lambda end_s: end_s):
    return [(end_s, span_s, value(end_s)) for end_s in ends_s]


def test_a_minute_is_given_as_soon_as_its_last_reading_is_in():
    means = Means(60)
    assert means.add(readings(range(1, 60), 1)) == []
    assert means.add(readings([60], 1)) == [(60, 30.5)]


@pytest.mark.parametrize("phase_s", [0, 10, 30, 59])
def test_a_loggers_own_means_pass_through_at_their_own_times(phase_s):
    ends_s = [phase_s + 60 * n + jitter for n, jitter in enumerate([0, 0.4, -0.4, 0], 1)]
    done = Means(60).add(readings(ends_s, 60, round))
    assert done == [(round(end_s), pytest.approx(round(end_s))) for end_s in ends_s]


def test_a_minute_that_is_mostly_missing_has_no_mean():
    faulty = readings(range(1, 121), 1, lambda end_s: math.nan if 20 < end_s <= 70 else 5.0)
    assert Means(60).add(faulty) == [(120, 5.0)]


def test_readings_that_overlap_do_not_count_twice():
    assert Means(60).add(readings([*np.arange(1, 21, 0.05), 61], 0.1)) == []


def test_a_slow_mill_gives_nothing():
    assert Means(60).add(readings(range(300, 3000, 300), 300)) == []


@given(st.lists(st.floats(0.01, 40), max_size=40), st.integers(0, 40))
def test_batches_make_no_difference_and_no_mean_is_stamped_much_too_late(steps_s, cut):
    every = readings(np.cumsum(steps_s).tolist(), 20)
    means = Means(60)
    early = means.add(every[:cut])
    assert early + means.add(every[cut:]) == Means(60).add(every)
    assert all(end_s <= every[:cut][-1][0] + 10 for end_s, _ in early)


def test_histories_keep_gaps_as_gaps():
    rows = histories(np.array([60.0, 120, 240, 1e9]), [1, 2, 3, 4], 60, 3)
    expected = [[0, 0, 1], [0, 1, 2], [2, 0, 3], [0, 0, 4]]
    np.testing.assert_array_equal(rows, np.where(expected, expected, np.nan))
    assert histories(np.empty(0), [], 60, 3).shape == (0, 3)
