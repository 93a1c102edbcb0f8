"""A strike's reason gives what was measured, its direction, and the margin apart from it."""

import pytest

from fulmen_core.rules.inputs import Evidence, EvidenceKind
from fulmen_core.rules.policy import Zone
from fulmen_core.rules.triggers import Triggers
from support.sites import at, away

PITCH = Zone(name="pitch", **at(0))
CORNERS = ((-20, -1), (20, -1), (20, 1), (-20, 1))
RUNWAY = Zone(name="runway", polygon=[tuple(at(*corner).values()) for corner in CORNERS])


@pytest.mark.parametrize(
    ("zone", "strike", "words", "level", "decided_km"),
    [
        (PITCH, {"place": away(0, -3)}, "3.0 km to the south", "warning", 3),
        (
            PITCH,
            {"place": away(-22.5), "uncertainty_km": 8},
            "22.5 km to the west, give or take 8.0 km",
            "warning",
            14.5,
        ),
        (
            PITCH,
            {"place": away(40), "extent": (away(30), away(0, 20))},
            "20.0 km to the north",
            "watch",
            20,
        ),
        (PITCH, {"place": away(1), "range_km": 7}, "6.0 km away", "warning", 6),
        (
            PITCH,
            {"place": away(3), "uncertainty_km": 12, "located": False},
            "over the zone",
            "warning",
            0,
        ),
        (RUNWAY, {"place": away(18, 6)}, "5.0 km to the north", "warning", 5),
    ],
)
def test_the_words_say_what_was_measured_and_the_rules_still_allow_for_the_margin(
    zone, strike, words, level, decided_km
):
    evidence = Evidence("net", EvidenceKind.STRIKE, 0.0, **strike)
    (trigger,) = Triggers(zone, lambda _: False).of(evidence)
    assert (trigger.text, trigger.level) == (f"Lightning {words}", level)
    assert trigger.value == pytest.approx(decided_km, abs=0.02)
