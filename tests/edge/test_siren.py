import json
import threading
from contextlib import contextmanager
from itertools import groupby

import pytest
from gpiozero import Device
from gpiozero.pins.mock import MockFactory

from fulmen_core.alerts import Level, ZoneState
from fulmen_core.clock import Instant
from fulmen_core.link import Broker
from fulmen_core.settings import validate
from fulmen_edge.disk.writer import DiskWriter
from fulmen_edge.siren.config import SirenConfig
from fulmen_edge.siren.horn import Horn
from fulmen_edge.siren.hours import Hours
from fulmen_edge.siren.saved_alarm import SavedAlarm
from fulmen_edge.siren.service import Siren
from support.damage import damaged_versions
from support.outputs import last_json, overheard
from support.servers import free_port, wait_for
from support.states import state_json

LATER = "2030-01-01T01:00:00Z"
DRILL = {"level": "warning", "until": LATER, "by": "ana"}
ALARM, ALL_CLEAR = [15], [5, 5, 5]


class Yard:
    def __init__(self, sounds_on=Level.WARNING, drills=False):
        self.horn, self.now_s, self.strobe = Horn(sounds_on, drills), 0, None

    def blasts(self, level, seconds=60, quiet=False, **more):
        """Their lengths, while the state is `level`, or while there is none."""
        state = level and ZoneState.model_validate_json(state_json(level, 1, **more))
        sounding = []
        for _ in range(seconds):
            self.now_s += 1
            horn, self.strobe = self.horn.step(state, self.now_s, quiet)
            sounding.append(horn)
        return [len(list(run)) for on, run in groupby(sounding) if on]

    def restart(self):
        self.horn = Horn(Level.WARNING, False, self.horn.sheltering)


def test_one_long_blast_warns_and_three_short_ones_clear():
    yard = Yard()
    for level, blasts, strobe in [
        ("clear", [], False),
        ("watch", [], False),
        ("warning", ALARM, True),
        ("watch", [], True),
        ("clear", ALL_CLEAR, False),
        ("clear", [], False),
    ]:
        assert (yard.blasts(level), yard.strobe) == (blasts, strobe)


@pytest.mark.parametrize("level", [None, "unknown", "watch", "clear"])
def test_without_coverage_the_strobe_is_on_and_there_is_no_all_clear(level):
    yard = Yard()
    assert (yard.blasts(level, covered=False), yard.strobe) == ([], True)
    assert (yard.blasts("clear"), yard.strobe) == ([], False)
    yard.blasts("warning")
    assert (yard.blasts(level, covered=False), yard.strobe) == ([], True)


def test_one_warning_sounds_once_through_outages_and_restarts():
    yard = Yard()
    assert yard.blasts("warning", 5) + yard.blasts(None) == [5, 10]
    yard.restart()
    assert yard.blasts("warning") + yard.blasts("watch") == []
    assert yard.blasts("warning", since=LATER) == ALARM
    yard.restart()
    assert (yard.blasts("watch"), yard.strobe) == ([], True)
    assert yard.blasts("clear") == ALL_CLEAR


def test_a_blast_cut_short_by_a_restart_is_sounded_whole():
    yard = Yard()
    yard.blasts("warning", 3)
    yard.restart()
    assert yard.blasts("warning") == ALARM


@pytest.mark.parametrize(("level", "blasts"), [("warning", ALARM), ("watch", []), (None, [])])
def test_an_all_clear_stops_as_soon_as_it_is_untrue(level, blasts):
    yard = Yard()
    yard.blasts("warning")
    assert yard.blasts("clear", 2) == [2]
    assert (yard.blasts(level, since=LATER), yard.strobe) == (blasts, True)
    assert yard.blasts("clear") == ALL_CLEAR


def test_a_quick_release_does_not_run_the_two_signals_together():
    yard = Yard()
    assert yard.blasts("warning", 2) + yard.blasts("clear") == [2, 13, *ALL_CLEAR]


def test_a_horn_for_watches_sounds_as_the_level_rises_and_not_as_it_falls():
    yard = Yard(Level.WATCH)
    heard = [yard.blasts(level) for level in ("watch", "warning", "watch", "clear")]
    assert heard == [ALARM, ALARM, [], ALL_CLEAR]


def test_a_drill_sounds_only_by_opt_in_and_a_real_warning_sounds_again():
    assert Yard().blasts("clear", drill=DRILL) == []
    yard = Yard(drills=True)
    assert (yard.blasts("clear", drill=DRILL), yard.strobe) == (ALARM, True)
    assert yard.blasts("warning") == ALARM
    assert yard.blasts("clear") == ALL_CLEAR


def test_outside_its_hours_the_horn_is_silent_and_the_strobe_is_as_ever():
    yard = Yard(drills=True)
    for level, more, strobe in [
        ("warning", {"sheltering": True}, True),
        ("watch", {"sheltering": True}, True),
        ("clear", {}, False),
        ("clear", {"drill": DRILL}, True),
    ]:
        assert (yard.blasts(level, quiet=True, **more), yard.strobe) == ([], strobe)
    assert yard.blasts("clear") == []


@pytest.mark.parametrize("level", ["warning", "watch"])
def test_a_stop_that_is_running_when_the_hours_begin_sounds_once(level):
    yard = Yard()
    yard.blasts(level, quiet=True, sheltering=True)
    assert yard.blasts(level, 1, sheltering=True) == [1]
    yard.horn.announce_again()
    assert yard.blasts(level, sheltering=True) == [14]
    yard.restart()
    assert yard.blasts(level, sheltering=True) + yard.blasts("clear") == ALL_CLEAR


def test_people_who_heard_the_horn_hear_it_out_and_the_next_shift_hears_it_again():
    yard = Yard()
    assert yard.blasts("warning") + yard.blasts("warning", quiet=True) == ALARM
    yard.horn.announce_again()
    assert yard.blasts("warning") == ALARM
    assert yard.blasts("clear", 2, quiet=True) == [2]
    assert yard.blasts("warning", quiet=True, since=LATER) == ALARM
    assert yard.blasts("clear", quiet=True) == ALL_CLEAR
    assert yard.blasts("warning", quiet=True) == []


def test_a_horn_stays_quiet_only_while_a_living_hub_says_so():
    hours, quiet = Hours(), b'{"quiet_for_s": 15}'
    assert hours.quiet(0) is None
    hours.begin_with(quiet, True, 0)
    hours.begin_with(quiet, True, 4)
    assert (hours.quiet(4.9), hours.quiet(5)) == (True, False)
    hours.begin_with(quiet, False, 10)
    assert (hours.quiet(24), hours.quiet(26)) == (True, None)
    assert hours.begin_with(b'{"quiet_for_s": 0}', False, 30) and not hours.quiet(30)
    for bad in (b"", b"{}", b'{"quiet_for_s": 1e9}'):
        hours.begin_with(quiet, False, 40)
        hours.begin_with(bad, False, 41)
        assert not hours.quiet(41)


def started_from(path):
    """A yard whose horn has read `path`, and the fault that this raised."""
    yard, disk = Yard(), DiskWriter()
    yard.horn = Horn(Level.WARNING, False, SavedAlarm(path, disk).alarm)
    return yard, disk.problem


def test_whichever_byte_of_the_saved_alarm_is_damaged_a_running_warning_sounds(tmp_path):
    path, yard, disk = tmp_path / "gate.sheltering", Yard(), DiskWriter()
    yard.blasts("warning")
    SavedAlarm(path, disk).keep(yard.horn.sheltering)
    disk.flush()
    whole, first_release = path.read_bytes(), yard.horn.sheltering.encode()
    for content in (whole, first_release):
        path.write_bytes(content)
        yard, problem = started_from(path)
        assert (yard.blasts("warning"), problem, yard.blasts("clear")) == ([], None, ALL_CLEAR)
    for content in filter(None, damaged_versions(whole)):
        path.write_bytes(content)
        yard, problem = started_from(path)
        assert "damaged" in problem, content
        assert (yard.blasts("warning"), yard.blasts("clear")) == (ALARM, ALL_CLEAR)
    for content in damaged_versions(first_release):
        path.write_bytes(content)
        assert started_from(path)[0].blasts("warning") == ALARM, content


def test_a_saved_alarm_that_cannot_be_opened_keeps_the_strobe_on_until_the_all_clear(tmp_path):
    yard, problem = started_from(tmp_path)
    assert "damaged" in problem
    assert (yard.blasts("watch"), yard.strobe, yard.blasts("clear")) == ([], True, ALL_CLEAR)


@pytest.fixture
def pins(monkeypatch):
    monkeypatch.setattr(Device, "pin_factory", MockFactory())
    return Device.pin_factory


class Post:
    """A siren on mock pins and a real broker, with a clock that the test moves."""

    def __init__(self, folder, broker, **more):
        table = {"site": "field", "name": "gate", "zone": "pitch", "horn_pin": 17, "strobe_pin": 27}
        table |= {"broker": {"port": broker.port}, **more}
        self.config, self.now_s = validate(SirenConfig, table, "siren.toml", folder), 0.0

    @contextmanager
    def running(self):
        stop = threading.Event()
        siren = Siren(self.config, lambda: Instant(0, self.now_s))
        thread = threading.Thread(target=siren.run, args=[stop])
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()


STATE, STATUS = "fulmen/v1/field/zone/pitch/state", "fulmen/v1/field/siren/gate/status"


def test_a_siren_switches_reports_and_remembers(tmp_path, mosquitto, pins):
    post, horn, strobe = Post(tmp_path, mosquitto), pins.pin(17), pins.pin(27)
    with overheard(mosquitto, STATUS) as (link, heard):

        def reports(**expected):
            return wait_for(lambda: expected.items() <= last_json(heard, "status").items())

        def signals():
            return [sounded["signal"] for sounded in last_json(heard, "status")["sounded"]]

        link.publish(STATE, state_json("warning", 1), retain=True)
        with post.running():
            reports(level="warning", horn=True, strobe=True)
            assert (horn.state, strobe.state, signals()) == (1, 1, ["alarm"])
            post.now_s += 16
            reports(level="unknown", horn=False, problem="hears nothing about zone pitch")
            assert (horn.state, strobe.state) == (0, 1)

        heard.clear()
        with post.running():
            reports(level="warning", strobe=True)
        link.publish(STATE, state_json("clear", 2), retain=True)
        with post.running():
            reports(level="unknown", strobe=True)
            assert not any(json.loads(message.payload)["horn"] for message in heard)

            def repeat_clear():
                post.now_s += 0.1
                link.publish(STATE, state_json("clear", round(post.now_s * 10)))
                return last_json(heard, "status")["horn"]

            wait_for(repeat_clear)
            assert (horn.state, strobe.state, signals()) == (1, 0, ["all_clear"])
        assert horn.state == 0


def test_a_dead_pin_and_a_full_disk_are_reported_and_the_rest_works(tmp_path, mosquitto, pins):
    (tmp_path / "data").write_text("not a folder")
    with (
        overheard(mosquitto, STATUS) as (link, heard),
        Post(tmp_path, mosquitto, strobe_pin=53).running(),
    ):
        link.publish(STATE, state_json("warning", 1), retain=True)
        wait_for(lambda: "cannot keep" in (last_json(heard, "status").get("problem") or ""))
        status = last_json(heard, "status")
    assert "cannot drive GPIO 53" in status["problem"]
    assert (status["horn"], status["strobe"]) == (True, False)


def test_a_siren_that_hears_its_zone_still_names_a_lost_broker(tmp_path, mosquitto, pins):
    post, dead = Post(tmp_path, mosquitto), Broker(port=free_port())
    post.config = post.config.model_copy(update={"brokers": [dead, *post.config.brokers]})
    with overheard(mosquitto, STATUS) as (link, heard), post.running():
        wait_for(lambda: heard)
        post.now_s = 20
        link.publish(STATE, state_json("warning", 1))
        wait_for(lambda: last_json(heard, "status")["horn"])
    assert last_json(heard, "status")["problem"] == f"cannot reach the broker at {dead.where}"
