import numpy as np
import pytest

from fulmen_core.errors import InputError
from fulmen_core.geometry import Place
from fulmen_models.field.cases import labelled_cases
from fulmen_models.field.training import possible_classes
from fulmen_models.readers.records import MillSeries, Strikes

PLACES = {"a": Place(0, 0)}


def mill(minutes, station="a"):
    stamps_s = 60.0 * np.array(minutes)
    return MillSeries(station, stamps_s, stamps_s + 1, np.full(len(stamps_s), "good"), 60.0, 60.0)


def strikes(*rows):
    minute, km, in_cloud = np.array(rows).T
    return Strikes(60 * minute, km / 111.2, 0 * km, in_cloud > 0, 0 * km)


def test_only_a_near_ground_stroke_after_the_mean_is_known_counts():
    record = strikes((30, 9.4, 0), (40, 1, 1), (100.5, 9.1, 0))
    cases = labelled_cases([mill(range(200))], PLACES, record)
    assert (cases.time_s[cases.observed] / 60).tolist() == list(range(86, 101))
    assert cases.histories[0, -1] == 1
    assert cases.time_s[0] == 60


def test_the_end_of_a_record_is_not_taken_for_calm():
    record = strikes((100.5, 1, 0))
    cases = labelled_cases([mill([*range(200), *range(900, 950)])], PLACES, record)
    classes = dict(
        zip(cases.time_s / 60, possible_classes(cases).astype(int).tolist(), strict=True)
    )
    assert classes[98] == [1, 0, 0, 0, 0]
    assert classes[80] == [0, 0, 1, 0, 0]
    assert classes[120] == [0, 0, 0, 0, 1]
    assert classes[180] == [0, 0, 1, 1, 1]
    assert classes[200] == [1, 1, 1, 1, 1]
    assert np.bincount(cases.scorable.recording).tolist() == [184, 34]


def test_minutes_outside_the_strikes_coverage_are_left_out():
    cases = labelled_cases([mill(range(200))], PLACES, strikes((95, 1, 0)), [(3000, 5400)])
    assert (cases.time_s.min(), cases.time_s.max()) == (3000, 5400)
    assert not cases.observed.any()


def test_a_mill_with_no_position_is_refused():
    with pytest.raises(InputError, match="mill b: is not in the list of stations"):
        labelled_cases([mill(range(9), "b")], PLACES, strikes((1, 1, 0)))
