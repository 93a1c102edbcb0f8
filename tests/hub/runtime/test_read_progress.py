"""When a hub may believe that it has heard everything, and that it has saved everything."""

import pytest

from fulmen_hub.messages.checkpoint import Checkpoint
from fulmen_hub.messages.inputs import BROKER, HUB, ReadThrough
from fulmen_hub.runtime.read_progress import ReadProgress
from fulmen_hub.store.marker import SaveMarker
from support.sites import hub_config


class Listening:
    def __init__(self):
        self.hearing, self.problems, self.losses = ReadProgress(["net"]), {}, 0
        assert self.step(100) == {HUB, BROKER, "net"}
        assert self.step(101, ReadThrough(BROKER, 100), ReadThrough("net", 100)) == set()

    def step(self, now_s, *heard, link=None, connections=1, unread=False):
        """Where input is held up."""
        for one in heard:
            self.hearing.note(one)
        for change in self.hearing.step(now_s, link, connections, unread):
            self.losses += change.lost
            self.problems |= {} if change.lost else {change.where: change.problem}
        return {where for where, problem in self.problems.items() if problem}


def test_after_a_freeze_only_what_was_asked_since_counts():
    hub = Listening()
    assert hub.step(129, ReadThrough(BROKER, 101), ReadThrough("net", 101)) == {BROKER, "net"}
    assert hub.step(130, ReadThrough(BROKER, 129), ReadThrough("net", 129.5)) == set()
    assert not hub.losses


def test_a_link_that_breaks_or_goes_quiet_holds_up_only_the_broker():
    hub = Listening()
    assert hub.step(101.1, link="lost the broker") == {BROKER}
    assert hub.step(102, connections=2) == set() and hub.losses == 1
    assert hub.step(105.5, connections=2) == {BROKER} and hub.losses == 1


def test_a_backlog_that_lasts_holds_up_everything():
    hub = Listening()
    found = [hub.step(s, ReadThrough(BROKER, s), unread=s < 109) for s in range(102, 110)]
    assert found == [set()] * 5 + [{HUB}] * 2 + [set()]


@pytest.fixture
def config(tmp_path):
    return hub_config(tmp_path / "data")


def why(config, saved, wall_s=0):
    return SaveMarker(config).why_forgotten(saved, wall_s) or "nothing"


def test_only_the_very_first_start_may_find_no_database(config):
    assert why(config, None) == "nothing"
    SaveMarker(config).committed(7, 0)
    assert "lost" in why(config, None)
    (config.data_dir / "field.saved").unlink()
    assert "lost" in why(config, None)


def test_a_database_that_is_older_than_the_last_commit_is_known(config):
    SaveMarker(config).committed(7, 0)
    assert why(config, Checkpoint(seq=7)) == "nothing"
    assert "earlier copy" in why(config, Checkpoint(seq=6))


def test_an_action_is_unsaved_until_its_own_commit(config):
    marker = SaveMarker(config)
    marker.expect_action()
    marker.committed(7, 0)
    assert "could not save" in why(config, Checkpoint(seq=7))
    marker.committed(8, 1)
    marker.mark_unsaved()
    assert why(config, Checkpoint(seq=8)) == "nothing"
    marker.failed()
    assert "could not save" in why(config, Checkpoint(seq=8))


def test_a_long_silence_is_trusted_only_after_an_orderly_stop(config):
    assert (
        why(config, Checkpoint(), 59) == why(config, Checkpoint(closed=True), 86_400) == "nothing"
    )
    assert "without saving" in why(config, Checkpoint(), 61)
