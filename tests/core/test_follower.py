import pytest

from fulmen_core.alerts import Level
from fulmen_core.follower import Follower, is_safe
from support.states import state_json


def following():
    follower = Follower()
    follower.hear(state_json("clear", 1), False, 0)
    follower.hear(state_json("clear", 2), False, 5)
    assert follower.state(5).level == "clear"
    return follower


def test_silence_ends_a_clear():
    assert following().state(20).level == "clear"
    assert following().state(20.1) is None


def test_a_retained_clear_is_never_believed_and_a_retained_warning_is():
    follower = Follower()
    follower.hear(state_json("clear", 1), True, 0)
    follower.hear(state_json("clear", 2), True, 5)
    assert follower.state(5) is None
    follower.hear(state_json("warning", 3), True, 6)
    assert follower.state(6).level == "warning"


def test_an_older_message_cannot_replace_a_newer_one():
    follower = following()
    follower.hear(state_json("warning", 9), False, 6)
    follower.hear(state_json("clear", 8), False, 7)
    assert follower.state(7).level == "warning"


def test_a_burst_from_a_stalled_link_is_not_believed():
    follower = following()
    for seq in (3, 4, 5):
        follower.hear(state_json("clear", seq), False, 600 + seq / 1000)
        assert follower.state(600.01) is None


@pytest.mark.parametrize("payload", [b"", b"{}", state_json("fine", 3)])
def test_what_cannot_be_read_is_unsafe(payload):
    follower = following()
    follower.hear(payload, False, 6)
    assert follower.state(6) is None


def test_only_a_covered_watch_can_be_tolerated():
    def safe(covered, trips_on):
        return [level for level in Level if is_safe(level, covered, trips_on=trips_on)]

    assert safe(True, Level.WATCH) == ["clear"]
    assert safe(True, Level.WARNING) == ["clear", "watch"]
    assert safe(False, Level.WARNING) == []
