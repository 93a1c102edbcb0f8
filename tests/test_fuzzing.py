"""The fuzzer's targets pass their own examples, and notice a parser that goes wrong."""

import math
from dataclasses import replace

import pytest

from fulmen_core.parsers import efm100
from fulmen_core.quality import Quality
from fulmen_models.readers.records import Strikes
from support import fuzzing


def failures(target):
    count = 0
    for example in fuzzing.TARGETS[target]:
        try:
            target(example)
        except AssertionError:
            count += 1
    return count


@pytest.mark.parametrize("target", fuzzing.TARGETS)
def test_the_examples_pass(target):
    assert failures(target) == 0


def test_a_good_reading_that_is_not_a_number_is_noticed(monkeypatch):
    monkeypatch.setattr(efm100, "interpret", lambda *_: (math.nan, Quality.GOOD))
    assert failures(fuzzing.lines) == 1


@pytest.mark.parametrize("target", [fuzzing.tables, fuzzing.answers])
def test_a_strike_off_the_globe_is_noticed_in_every_format(target, monkeypatch):
    merged = Strikes.merged
    monkeypatch.setattr(
        Strikes, "merged", lambda parts: replace(whole := merged(parts), lat=whole.lat + 100)
    )
    assert failures(target) == len(fuzzing.TARGETS[fuzzing.answers])
