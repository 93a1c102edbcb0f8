"""A zone's group, which only screens use."""

import pytest

from fulmen_core.rules.policy import Zone

PLAIN = {"name": "pad", "lat": 46, "lon": 7}


@pytest.mark.parametrize("digest", ["version", "measuring_version", "criteria", "ground"])
def test_a_group_changes_nothing_that_a_level_rests_on(digest):
    assert getattr(Zone(**PLAIN, group="North"), digest) == getattr(Zone(**PLAIN), digest)


@pytest.mark.parametrize(
    ("typed", "group"),
    [(" Cafe\u0301 \u00a0row\n", "Caf\u00e9 row"), ("  ", None), (7, "7")],
)
def test_spellings_that_look_alike_are_one_group(typed, group):
    assert Zone(**PLAIN, group=typed).group == group
