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


def test_a_lagging_brokers_clear_never_follows_a_newer_warning():
    follower = following()
    follower.hear(state_json("warning", 9), False, 6, broker=0)
    for seq in range(3, 9):
        # The hub has died, and its last states come at their own pace through the other broker.
        follower.hear(state_json("clear", seq), False, 5 * seq, broker=1)
        state = follower.state(5 * seq)
        assert (state and state.level) == ("warning" if 5 * seq <= 21 else None)


def test_an_unreadable_message_lets_no_older_state_in_through_another_broker():
    follower = following()
    follower.hear(state_json("warning", 9), False, 6, broker=0)
    follower.hear(b"{", False, 7, broker=0)
    follower.hear(state_json("clear", 8), False, 8, broker=1)
    assert follower.state(8) is None


@pytest.mark.parametrize(("now", "retained"), [("warning", "clear"), ("clear", "warning")])
def test_a_broker_that_comes_back_with_an_old_state_changes_nothing(now, retained):
    follower = following()
    follower.hear(state_json(now, 9), False, 6, broker=0)
    follower.hear(state_json(retained, 3), True, 7, broker=1)
    assert follower.state(7).level == now


def test_of_two_hubs_on_different_brokers_the_worse_is_followed():
    follower = following()
    follower.hear(state_json("watch", 900), False, 6, broker=0)
    follower.hear(state_json("unknown", 3, covered=False), False, 7, broker=1)
    assert (follower.state(7).level, follower.state(7).covered) == ("watch", False)
    follower.hear(state_json("warning", 4), False, 8, broker=1)
    follower.hear(state_json("clear", 901), False, 11, broker=0)
    assert follower.state(11).level == "warning"
    assert follower.state(24).level == "clear"


def said(level, seq, since, issued):
    times = {"since": since, "issued_at": issued}
    return state_json(level, seq, **{k: f"2030-01-01T00:{v:02}:00Z" for k, v in times.items()})


@pytest.mark.parametrize("seq", [9, 10, 9_000_000])
def test_a_second_hubs_clear_does_not_end_a_warning_that_it_never_heard(seq):
    follower = following()
    follower.hear(said("warning", 9, since=20, issued=30), False, 6, broker=0)
    follower.hear(said("clear", seq, since=1, issued=30), False, 7, broker=1)
    assert follower.state(7).level == follower.state(21).level == "warning"


def test_a_second_hubs_warning_counts_even_with_the_same_seq():
    follower = following()
    follower.hear(state_json("warning", 2), False, 6, broker=1)
    assert follower.state(6).level == "warning"


def test_one_hubs_all_clear_counts_at_once_through_any_broker():
    follower = following()
    follower.hear(said("warning", 9, since=20, issued=30), False, 6, broker=0)
    for broker in (1, 0):
        follower.hear(said("warning", 10, since=20, issued=31), False, 7, broker)
    follower.hear(said("clear", 11, since=32, issued=32), False, 8, broker=0)
    assert follower.state(8).level == "clear"
