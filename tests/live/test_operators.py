"""No operator ends another's hold unawares, and no second hub outbids the first."""

import contextlib
import itertools
import subprocess
import time

import pytest
import tomlkit

from support.live.processes import PATIENCE_S, Fulmen
from support.live.side_by_side import outcome, side_by_side  # noqa: F401
from support.live.site import levels, seconds
from support.live.sources import Reporter, iso

HOURS_4, MINUTES_10 = 4 * 3600, 600


def clear_site(lab):
    site = lab.site()
    Reporter(lab, site)
    site.start()
    site.reaches("clear")
    return site


def holds(site):
    """The manual holds on the zone's card, by source."""
    reasons = site.next_states(1)[-1]["reasons"]
    found = [reason for reason in reasons if reason["rule"] == "manual_hold"]
    return sorted(found, key=lambda reason: reason["source"])


@side_by_side
def test_each_hold_has_its_own_line_with_its_owner_and_its_end(lab):
    site = clear_site(lab)
    before_s = time.time()
    anas = site.act("ana", "hold", zone="pad", duration_s=HOURS_4)
    bens = site.act("ben", "hold", zone="pad", duration_s=MINUTES_10)
    after_s = time.time()
    lines = holds(site)
    assert [line["source"] for line in lines] == ["operator ana", "operator ben"]
    assert [line["hold"] for line in lines] == [anas["id"], bens["id"]]
    assert anas["id"] != bens["id"]
    for line, duration_s in zip(lines, (HOURS_4, MINUTES_10), strict=True):
        assert before_s - 1 < seconds(line["until"]) - duration_s < after_s + 1


@pytest.mark.parametrize("where", [{"zone": "pad"}, {}], ids=["one zone", "all zones"])
@side_by_side
def test_a_release_ends_only_the_callers_own_hold(lab, where):
    site = clear_site(lab)
    site.act("ana", "hold", duration_s=HOURS_4, **where)
    held_s = seconds(site.reaches("warning")["issued_at"])
    site.act("ben", "hold", duration_s=MINUTES_10, **where)
    site.act("ben", "release", **where)
    left = holds(site)
    assert set(levels(site.states(after_s=held_s))) == {"warning"}
    assert [line["source"] for line in left] == ["operator ana"]
    site.act("ana", "release", **where)
    site.reaches("clear", after_s=held_s)


@side_by_side
def test_ending_anothers_hold_takes_its_id_and_is_logged_under_both_names(lab):
    site = clear_site(lab)
    anas = site.act("ana", "hold", zone="pad", duration_s=HOURS_4)
    site.act("ben", "hold", zone="pad", duration_s=MINUTES_10)
    site.act("ben", "release", hold=anas["id"])
    assert [line["source"] for line in holds(site)] == ["operator ben"]
    assert site.try_to_act("ben", "release", hold=anas["id"]).status_code == 409

    def logged():
        entries = site.get("history/log") or []
        bens = [one for one in entries if (one["kind"], one["who"]) == ("action", "ben")]
        return any("ana" in f"{one['what']} {one['detail']}" for one in bens)

    site.wait(logged, "an action of ben's in the log that names ana")


@side_by_side
def test_a_release_that_ends_nothing_says_so(lab):
    site = clear_site(lab)
    assert site.try_to_act("ben", "release", zone="pad").status_code == 409
    site.act("ana", "hold", zone="pad", duration_s=HOURS_4)
    assert site.try_to_act("ben", "release", zone="pad").status_code == 409
    assert [line["source"] for line in holds(site)] == ["operator ana"]


@side_by_side
def test_a_second_hub_refuses_to_start_and_the_first_sounds_the_siren(lab):
    site = clear_site(lab)
    site.start_siren()
    config = lab.folder / "second.toml"
    config.write_text(
        tomlkit.dumps(site.settings | {"data_dir": "second", "console": {"enabled": False}})
    )
    second = lab.enter_context(Fulmen(lab.folder / "second.log", "hub", config))
    with contextlib.suppress(subprocess.TimeoutExpired):
        second.process.wait(PATIENCE_S / 2)
    site.act("ana", "thunder_heard")
    assert site.wait(site.signals, "the siren") == ["alarm"]
    assert second.process.poll() not in (None, 0)
    assert "another hub" in second.log.read_text()


@side_by_side
def test_a_hub_that_hears_a_rival_raises_a_fault_and_says_no_clear(lab):
    site = clear_site(lab)
    numbers = itertools.count(site.states()[-1]["seq"] + 1_000_000)
    reason = {"rule": "dwell", "text": "Waiting", "source": "rules", "config": "the rival's"}
    rivals = {"schema": "fulmen/v1", "site": site.name, "zone": "pad", "level": "unknown"}
    rivals |= {"since": iso(time.time()), "earliest_clear": None, "reasons": [reason]}
    rivals |= {"covered": False, "mills_only": False, "drill": None}

    def speak():
        times = {"issued_at": iso(time.time()), "valid_until": iso(time.time() + 15)}
        state = rivals | times | {"seq": next(numbers)}
        site.publish(site.topic("zone/pad/state"), state, retain=True)

    lab.repeat(speak, 5)
    site.wait(lambda: "rival" in site.faults(), "the fault rival")
    raised_s = time.time()

    def own():
        states = site.states(after_s=raised_s + 2)
        return [state for state in states if state["reasons"] != [reason]]

    site.wait(lambda: len(own()) >= 2, "two more states of the hub's own")
    assert "clear" not in levels(own())
