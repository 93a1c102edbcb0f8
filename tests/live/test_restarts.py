"""A restart loses no hold, and what a hub may have forgotten it waits out."""

import contextlib
import shutil
import sqlite3
import time

import pytest

from support.faults.disk import Disk
from support.live.processes import fulmen
from support.live.side_by_side import outcome, side_by_side  # noqa: F401
from support.live.site import EMBEDDED, GATE, PAD, levels, seconds
from support.live.sources import Reporter, strike
from support.live.webhook import Webhook

MOST_SEQ = 2**53 - 1
both_brokers = pytest.mark.parametrize("broker", ["mosquitto", EMBEDDED])


def clear_site(lab, broker="mosquitto", **settings):
    """Its feed vouches for the past hour, before and after any restart."""
    site = lab.site(broker=None if broker == "mosquitto" else broker, **settings)
    reporter = Reporter(lab, site)
    site.start()
    site.reaches("clear")
    return site, reporter


def back_up(site):
    return fulmen("backup", site.config.with_name("backups"), "--config", site.config)


def restore(site, archive):
    shutil.rmtree(site.data_dir)
    fulmen("restore", archive, "--config", site.config)


def delete_database(site):
    for suffix in ("", "-wal", "-shm"):
        (site.data_dir / f"fulmen.db{suffix}").unlink(missing_ok=bool(suffix))


@both_brokers
@side_by_side
def test_a_plain_restart_of_a_calm_site_costs_no_dwell(lab, broker):
    site, _ = clear_site(lab, broker, own_hub=True)
    site.stop()
    site.reaches("clear", after_s=site.start())


@both_brokers
@pytest.mark.parametrize("loss", ["restore", "deleted database", "deleted folder", "full disk"])
@side_by_side
def test_a_hub_that_may_have_forgotten_thunder_gives_no_all_clear(lab, loss, broker):
    mosquitto = None if broker == EMBEDDED else lab.mosquitto()
    disk = lab.enter_context(contextlib.closing(Disk(32))) if loss == "full disk" else None
    settings = {"data_dir": disk.path / "data", "own_hub": True} if disk else {}
    site, _ = clear_site(lab, mosquitto or EMBEDDED, **settings)
    site.start_siren()
    retained = mosquitto.saved_with('"clear"') if mosquitto else None
    archive = back_up(site) if loss == "restore" else None
    with disk.full(site.hub) if disk else contextlib.nullcontext():
        if disk:
            site.wait(lambda: "store" in site.faults(), "the fault store")
        site.act("ana", "thunder_heard")
        site.wait(site.signals, "the siren")
        site.stop()
    if loss == "restore":
        restore(site, archive)
    elif loss == "deleted database":
        delete_database(site)
    elif loss == "deleted folder":
        shutil.rmtree(site.data_dir)
    if mosquitto:
        # A retained warning would remind the hub.
        mosquitto.restart_from(retained)
    began_s = site.start()
    site.next_states(1, after_s=began_s)
    # As long as the siren would take to end its blast and begin an all-clear.
    site.next_states(4)
    said = set(levels(site.states(after_s=began_s)))
    assert (said & {"clear"}, set(site.signals())) == (set(), {"alarm"})


@side_by_side
def test_a_renamed_zone_keeps_its_holds(lab):
    site, _ = clear_site(lab, zones=[PAD, GATE])
    site.act("ana", "hold", duration_s=4 * 3600)
    site.act("ben", "hold", zone="pad", duration_s=3600)
    site.act("ben", "thunder_heard", zone="pad")
    site.stop()
    site.settings["zone"] = [PAD | {"name": "apron"}, GATE]
    site.write_config()
    states = site.next_states(2, "apron", after_s=site.start())
    assert states[-1]["level"] == "warning"
    assert {(reason["rule"], reason["source"]) for reason in states[-1]["reasons"]} >= {
        ("manual_hold", "operator ana"),
        ("manual_hold", "operator ben"),
        ("thunder_heard", "operator ben"),
    }


@side_by_side
def test_a_drill_runs_on_through_a_restart(lab):
    site, _ = clear_site(lab)
    site.act("ana", "drill", duration_s=1800)
    drill = site.next_states(1)[-1]["drill"]
    assert drill["by"] == "ana"
    site.stop()
    assert site.next_states(2, after_s=site.start())[-1]["drill"] == drill


@side_by_side
def test_a_restart_does_not_move_the_time_of_a_strike_or_a_report(lab):
    def observed_s(state):
        return {r["rule"]: seconds(r["observed_at"]) for r in state["reasons"] if r["observed_at"]}

    site, reporter = clear_site(lab)
    reporter.strikes.append(strike())
    site.reaches("warning")
    site.act("ana", "thunder_heard")
    before = observed_s(site.next_states(1)[-1])
    assert before.keys() == {"strike", "thunder_heard"}
    site.stop()
    time.sleep(5)
    after = observed_s(site.next_states(2, after_s=site.start())[-1])
    assert after == pytest.approx(before, rel=0, abs=1)


@side_by_side
def test_a_warning_after_the_restore_of_a_backup_from_a_warning_is_sent(lab):
    webhook = Webhook(lab)
    site, reporter = clear_site(
        lab,
        own_hub=True,
        feed={"delay": "2 s"},
        zones=[PAD | {"dwell": "1 min"}],
        outputs={"webhook": [{"name": "crew", "url": webhook.url, "key": "sixteen characters"}]},
    )

    def recorded():
        entries = site.get("history/log") or []
        return any(one["who"] == "crew" and one["detail"].startswith("Told") for one in entries)

    end_storm = lab.repeat(lambda: reporter.strikes.append(strike()), 5)
    site.wait(recorded, "the warning's delivery in the log")
    archive = back_up(site)
    end_storm()
    site.wait(lambda: webhook.kinds()[-1] == "clear", "the all-clear")
    site.stop()
    restore(site, archive)
    site.next_states(1, after_s=site.start())
    reporter.strikes.append(strike())
    site.wait(lambda: webhook.kinds()[-1] == "warning", f"a warning after {webhook.kinds()}")
    assert set(levels(site.next_states(1))) == {"warning"}
    assert webhook.kinds()[-1] == "warning"


def retain_the_highest_seq(site):
    site.send(site.topic("zone/pad/state"), site.states()[-1] | {"seq": MOST_SEQ}, retain=True)


def store_too_high_a_seq(site):
    """As a hub that followed the highest `seq` has left its database."""
    with contextlib.closing(sqlite3.connect(site.data_dir / "fulmen.db")) as database, database:
        update = "UPDATE notes SET payload = json_set(payload, '$.seq', ?) WHERE name = 'snapshot'"
        assert database.execute(update, [MOST_SEQ + 1_000_001]).rowcount == 1


def corrupt_the_database(site):
    delete_database(site)
    (site.data_dir / "fulmen.db").write_bytes(b"not a database " * 1000)


@pytest.mark.parametrize(
    ("harm", "broker"),
    [
        (retain_the_highest_seq, "mosquitto"),
        (store_too_high_a_seq, "mosquitto"),
        (store_too_high_a_seq, EMBEDDED),
        (corrupt_the_database, EMBEDDED),
    ],
)
@side_by_side
def test_the_hub_starts_and_seq_rises(lab, harm, broker):
    site, _ = clear_site(lab, broker, own_hub=True)
    if harm is corrupt_the_database:
        # A restart may carry `seq` ahead of the number that a hub begins with.
        site.stop()
        site.reaches("clear", after_s=site.start())
    site.stop()
    before = [state["seq"] for state in site.states()]
    harm(site)
    after = [state["seq"] for state in site.next_states(2, after_s=site.start())]
    assert before + after == sorted(set(before + after))
    assert after[-1] < MOST_SEQ
