"""Time in which subscribers had no valid state, and what the record says of its cause."""

import shutil

import pytest

from fulmen_core.clock import iso
from fulmen_hub.store import backup
from support.record.site import RecordedSite
from support.record.subscriber import seconds


@pytest.fixture
def site(tmp_path, mosquitto):
    with RecordedSite(tmp_path / "data", mosquitto) as site:
        site.run(90)
        yield site


def silences(site, start_s=None):
    return [tuple(map(seconds, ends)) for ends in site.get("silences", start_s).json()]


def log(site, *kinds):
    return [(row["what"], row["detail"]) for row in site.get("log").json() if row["kind"] in kinds]


def card(site, time_s):
    return site.moment(time_s)["pitch"]


def test_a_killed_hub_was_not_clear(site):
    killed_s = site.now_s
    site.outage(420, killed=True)
    site.run(10)
    assert card(site, killed_s + 14)["level"] == "clear"
    silent = card(site, killed_s + 200)
    assert (silent["level"], silent["silence"], silent["covered_by"]) == ("unknown", "crashed", [])
    assert seconds(silent["since"]) == killed_s + 15
    assert [what for what, _ in log(site, "hub")] == [
        *("started", "stopped without warning", "was silent for 7 min", "started")
    ]


def test_a_short_stop_shows_and_a_quick_restart_does_not(site):
    site.outage(5)
    site.run(90)
    stopped_s = site.now_s
    site.outage(180)
    site.run(10)
    assert silences(site) == [(stopped_s + 15, stopped_s + 180)]
    assert log(site, "hub")[-3:-1] == [
        ("stopped", ""),
        ("was silent for 3 min", "The hub was stopped. Every zone was unknown"),
    ]


@pytest.mark.parametrize(
    ("fault", "cause"), [("lead", "not_leading"), ("no link", "broker"), ("dead link", "broker")]
)
def test_a_warning_that_nobody_heard_is_not_on_record_as_heard(site, fault, cause):
    began_s = site.now_s
    with site.suffering(fault):
        site.run(40, strikes_km=[2])
    site.run(10)
    assert card(site, began_s + 10)["level"] == "clear"
    assert card(site, began_s + 30)["silence"] == cause
    assert card(site, site.now_s)["level"] == "warning"
    kinds = [row["kind"] for row in site.get("log").json() if row["what"] == "warning"]
    assert kinds == ["unpublished", "level"]


def test_a_stall_is_named(site):
    site.now_s += 100
    site.run(5)
    assert card(site, site.now_s - 50)["silence"] == "stalled"


def test_a_state_that_comes_back_late_counts_from_then(site):
    held, began_s = [], site.now_s
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            site.hub._link, "publish", lambda *call, **more: not held.append((call, more))
        )
        site.run(10, strikes_km=[2])
    for call, more in held:
        site.hub._link.publish(*call, **more)
    site.wait_for_the_broker()
    site.run(5)
    assert [card(site, began_s + s)["level"] for s in (9, 11)] == ["clear", "warning"]


def test_a_killed_hubs_last_second_comes_from_the_broker(site):
    site.before_a_kill()
    site.thunder()
    warned_s = site.now_s
    site.stop(killed=True)
    site.now_s += 100
    site.start()
    assert [card(site, warned_s + s)["level"] for s in (-1, 1, 16)] == [
        "clear",
        "warning",
        "unknown",
    ]


def test_without_the_brokers_copy_the_last_second_is_unknown(site):
    site.before_a_kill()
    stored_s = site.now_s
    site.thunder()
    site.clear_retained()
    site.stop(killed=True)
    site.now_s += 100
    site.start()
    assert [card(site, stored_s + s)["level"] for s in (-1, 1, 10)] == [
        "clear",
        "unknown",
        "unknown",
    ]


def test_what_a_hub_could_not_store_before_it_died_is_unknown(site):
    site.before_a_kill()
    stored_s = site.now_s
    site.run(120, strikes_km=[2])
    site.stop(killed=True)
    site.start()
    site.run(5)
    assert silences(site) == [(stored_s, stored_s + 120)]


def test_the_time_since_a_backup_is_unknown_after_a_restore(site, tmp_path):
    site.store()
    saved_s = site.now_s
    backup.back_up(site.config, tmp_path / "backup.zip")
    site.run(100, strikes_km=[2])
    site.stop()
    shutil.rmtree(site.folder)
    backup.restore(site.config, tmp_path / "backup.zip")
    site.start()
    site.run(5)
    assert card(site, saved_s - 1)["level"] == "clear"
    assert card(site, saved_s + 50)["silence"] == "restored"
    assert "restored from a backup" in log(site, "hub")[-1][1]


def test_a_clock_set_forward_leaves_a_hole(site):
    set_s = site.now_s
    site.set_clock(3600)
    site.run(10)
    assert silences(site) == [(set_s, set_s + 3600)]
    assert card(site, set_s + 60)["silence"] == "clock"
    assert ("had its clock set forward by 1 h 00 min", "") in log(site, "hub")


def test_a_clock_set_back_hides_no_warning_and_counts_no_time_twice(site):
    site.run(150, strikes_km=[2])
    warned_s = site.now_s - 140
    site.set_clock(-220)
    site.run(300)
    assert card(site, warned_s)["level"] == "warning"
    [zone] = site.get("totals").json()["zones"]
    assert (zone["stops"], sum(zone["seconds"].values())) == (1, site.now_s - site.start_s)


def test_a_stop_that_is_on_when_the_clock_is_set_back_counts_once(site):
    site.run(400)
    site.run(20, strikes_km=[2])
    site.set_clock(-400)
    site.run(500)
    [zone] = site.get("totals").json()["zones"]
    assert zone["stops"] == 1 and zone["stopped_s"] > 60


def test_a_first_start_in_1970_adds_no_blind_years(tmp_path, mosquitto):
    with RecordedSite(tmp_path, mosquitto, start_s=100.0) as site:
        site.run(10)
        site.set_clock(1_800_000_000)
        site.run(30)
        [zone] = site.get("totals", site.now_s - 86_400).json()["zones"]
        assert sum(zone["seconds"].values()) == 30


def test_the_present_is_no_outage_and_the_time_before_the_first_start_has_no_zones(site):
    assert silences(site, site.start_s - 3600) == []
    assert site.get("moment", at=iso(site.start_s - 60)).json()["zones"] == []
