import math

import pytest

from fulmen_core.clock import Instant
from fulmen_edge.contracts import Detected
from fulmen_edge.detectors.ranging import FlashToBang


def ranges(*events, timing_s=0.2):
    """Each event is (kind, time), and they reach the station in the order given."""
    pairing = FlashToBang()
    return [
        found
        for kind, at_s in events
        for found in pairing.step([Detected(kind, at_s, 1, timing_s=timing_s)], Instant(0, at_s))
    ]


@pytest.mark.parametrize("kind", ["sferic", "step"])
def test_fifteen_seconds_is_five_kilometres(kind):
    [found] = ranges((kind, 100), ("thunder", 115))
    assert (found.kind, found.mono_s) == ("range", 100)
    assert found.range_km == pytest.approx(5.15, abs=0.01)
    assert found.uncertainty_km == pytest.approx(0.31, abs=0.01)


def test_a_vague_onset_widens_the_error_bar():
    [found] = ranges(("step", 0), ("thunder", 15), timing_s=3)
    assert found.uncertainty_km > 3 * 0.343


def test_the_sferic_and_the_step_of_one_flash_are_not_two_flashes():
    assert len(ranges(("sferic", 0), ("step", 0.4), ("thunder", 9))) == 1


def test_thunder_from_overhead_may_seem_to_come_first():
    assert ranges(("step", 0.3), ("thunder", 0))[0].range_km == 0


def test_a_flash_after_the_onset_is_no_rival():
    assert len(ranges(("step", 0), ("step", 11), ("thunder", 9))) == 1


@pytest.mark.parametrize(
    "events",
    [
        [("sferic", 0), ("sferic", 6), ("thunder", 12), ("thunder", 25)],
        [("thunder", 5)],
        [("step", 0), ("thunder", 70)],
        [("threshold", 0), ("report", 0), ("thunder", 9)],
    ],
    ids=["overlap", "no flash", "too late", "not flashes"],
)
def test_no_range_without_exactly_one_flash(events):
    assert ranges(*events) == []


def test_no_range_when_the_onset_was_not_heard():
    assert ranges(("step", 0), ("thunder", 9), timing_s=math.inf) == []


def test_a_flash_whose_thunder_may_still_roll_is_a_rival_and_never_ranged_twice():
    assert len(ranges(("step", 0), ("thunder", 6), ("thunder", 16))) == 1
    assert len(ranges(("step", 0), ("thunder", 6), ("step", 14), ("thunder", 16))) == 1


def test_a_flash_whose_thunder_is_over_is_no_rival():
    found = ranges(("step", 0), ("thunder", 6), ("step", 30), ("thunder", 33))
    assert [event.mono_s for event in found] == [0, 30]
