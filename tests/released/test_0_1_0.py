"""What release 0.1.0 stored opens whole. README.md describes the files."""

import contextlib
import json
import shutil
import sqlite3
import time

import pytest
from gpiozero import Device
from gpiozero.pins.mock import MockFactory

from fulmen.emulation.edge_config import load_edge
from fulmen_core.clock import iso
from fulmen_core.settings import load
from fulmen_core.strikes import StrikeReport
from fulmen_edge.disk.mill_history import read_history
from fulmen_edge.runtime.service import EdgeService
from fulmen_edge.siren.config import SirenConfig
from fulmen_edge.siren.service import Siren
from fulmen_hub.messages.strikes import CheckedReport
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.store import queries
from fulmen_hub.store.database import opened
from fulmen_hub.store.deliveries import deliveries
from support import setup
from support.in_process import fulmen
from support.outputs import last_json, overheard
from support.released import ANSWERS, RELEASED, ReleasedSite
from support.servers import wait_for
from support.stations import running

PERIOD = ANSWERS["period"]
SAID = {zone["zone"]: zone for zone in ANSWERS["status"]["zones"]}


@pytest.fixture
def upgraded(tmp_path, monkeypatch):
    monkeypatch.setattr(Device, "pin_factory", MockFactory())
    with ReleasedSite(tmp_path / "site", monkeypatch) as site:
        yield site


@pytest.fixture(params=["upgraded", "restored into SQLite", "restored into PostgreSQL"])
def site(request, upgraded, tmp_path):
    if "SQLite" in request.param:
        upgraded.restore(f"sqlite:///{tmp_path / 'restored.db'}")
    elif "PostgreSQL" in request.param:
        upgraded.restore(request.getfixturevalue("postgres").new_database())
    return upgraded


def rows(path, query):
    """Read without Fulmen, and without a change to the file."""
    with contextlib.closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as database:
        return [value for (value,) in database.execute(query)]


def released_payloads(table):
    query = f"SELECT payload FROM {table} ORDER BY id"
    return list(map(json.loads, rows(RELEASED / "site" / "data" / "fulmen.db", query)))


def without_new_keys(today, released):
    if isinstance(today, dict) and isinstance(released, dict):
        return {key: without_new_keys(today[key], released[key]) for key in released}
    if isinstance(today, list) and isinstance(released, list):
        return [without_new_keys(*pair) for pair in zip(today, released, strict=True)]
    return today


def assert_same(today, released):
    assert released and without_new_keys(today, released) == released


def assert_same_inputs(today, released):
    """A report's strikes are now stored apart from its coverage."""
    reports = [item for item in today if isinstance(item, CheckedReport)]
    others = [item.model_dump(mode="json") for item in today if not isinstance(item, CheckedReport)]
    assert_same(others, [one for one in released if "report" not in one])
    then = [
        (one["feed"], StrikeReport.model_validate(one["report"]))
        for one in released
        if "report" in one
    ]
    strikes = [(feed, strike) for feed, report in then for strike in report.strikes]
    assert_same([(one.feed, s) for one in reports for s in one.strikes.listed()], strikes)
    spans = [(feed, report.span) for feed, report in then if report.span]
    assert_same([(one.feed, one.span) for one in reports if one.span], spans)


def causes(state):
    return {(reason["rule"], reason["source"]) for reason in state["reasons"]}


def test_every_row_reads_with_all_its_fields(site):
    with opened(load(HubConfig, site.config).database_url) as database:
        known = [item for _, item in queries.history(database, "cape")]
        read = {
            "readings": [item for item in known if isinstance(item, queries.Readings)],
            "detections": [item for item in known if isinstance(item, queries.Detection)],
            "alerts": queries.alerts(database, "cape"),
            "deliveries": [delivery.notice for delivery in deliveries(database, "cape")],
        }
        inputs = [item for _, item in queries.recorded(database, "cape")]
        checkpoint = queries.read_checkpoint(database, "cape")
        assert database.exec_driver_sql("SELECT count(*) FROM set_aside").scalar() == 1
    for table, items in read.items():
        assert_same(
            [json.loads(item.model_dump_json()) for item in items], released_payloads(table)
        )
    assert_same_inputs(inputs, released_payloads("inputs"))
    query = "SELECT payload FROM notes WHERE name = 'snapshot'"
    [saved] = rows(RELEASED / "site" / "data" / "fulmen.db", query)
    assert_same(json.loads(checkpoint.model_dump_json()), json.loads(saved))


def test_a_stored_replay_makes_the_same_decisions(site):
    def decisions(events):
        return [
            (one["time"], one["zone"], one["level"], one["reasons"][0]["rule"]) for one in events
        ]

    lines = fulmen("replay", "--stored", "--config", site.config, "--json").splitlines()
    assert decisions(map(json.loads, lines)) == decisions(ANSWERS["replay"])


def test_a_stored_replay_with_a_preset_shows_what_todays_radii_would_have_done(upgraded):
    lines = fulmen("replay", "--stored", "--config", upgraded.config, "--preset", "default")
    assert "18:00:44.285Z  pad  warning" in lines


def test_history_and_reports_say_what_the_release_said(site):
    def gist(log):
        # The notices that `spare` never got are dated anew when today's hub delivers them.
        # `cap-feed` was no recipient, and the release said nothing of the hub's own silences.
        listed = (e for e in log if e["who"] not in ("spare", "cap-feed") and e["kind"] != "hub")
        return [(e["time"], e["kind"], e["zone"], e["who"]) for e in listed]

    site.start_hub()
    for name in ("levels", "strikes", "field"):
        assert_same(site.get(f"history/{name}", **PERIOD).json(), ANSWERS[name])
    assert gist(site.get("history/log", **PERIOD).json()) == gist(ANSWERS["log"])
    [storm] = site.get("history/storms", **PERIOD).json()
    assert storm["zones"] == ["pad", "quay"]
    moment = site.get("history/moment", at=PERIOD["to"]).json()
    assert [zone["level"] for zone in moment["zones"]] == ["warning", "warning", "clear"]
    assert len(site.get("history/strikes.csv", **PERIOD).text.splitlines()) == 1 + 3
    report = site.get(f"http://127.0.0.1:{site.console_port}/report", **PERIOD).text
    for text in ("Lightning 3.3 km away", "Held by ana: crane", "rotor", "dispatch", "spare"):
        assert text in report


def test_holds_carry_on_and_only_their_owner_releases_one(site):
    site.start_hub()
    pad, quay = site.zone("pad"), site.zone("quay")
    assert (pad["level"], quay["level"]) == ("warning", "warning")
    assert causes(pad) >= causes(SAID["pad"])
    assert quay["earliest_clear"] is None or quay["earliest_clear"] > SAID["quay"]["earliest_clear"]
    assert quay["reasons"][0]["text"] == "Held by ana: crane"
    assert quay["seq"] > SAID["quay"]["seq"]
    assert site.get("map").json()["out_of_service_until"]["tower"].startswith("2026-06-08T18:00")
    release = {"kind": "release", "zone": "quay"}
    assert site.ben.post("actions", json=release).status_code == 409
    assert site.zone("quay")["level"] == "warning"
    site.ana().post("actions", json=release).raise_for_status()
    wait_for(lambda: ("manual_hold", "operator ana") not in causes(site.zone("quay")))
    assert site.zone("pad")["level"] == "warning"


def test_the_installed_model_is_in_use(site):
    version = ANSWERS["models"].split()[1]
    assert f"{version}  in use" in fulmen("models", "list", "--config", site.config)


def test_an_open_login_stays_open(upgraded):
    upgraded.start_hub()
    [cookie] = ANSWERS["cookies"].values()
    page = upgraded.client(cookies={f"fulmen-cape-{upgraded.console_port}": cookie})
    assert page.get("session").json()["name"] == "ana"
    assert upgraded.client().get("session").status_code == 401


def test_a_warning_is_told_only_to_those_who_had_not_got_it(upgraded):
    upgraded.start_hub()
    wait_for(lambda: upgraded.spare.kinds == ["warning", "warning"])
    pad = upgraded.zone("pad")
    assert (pad["since"], pad["acknowledged"]["by"]) == (SAID["pad"]["since"], "ana")
    # Warnings go to a target in order, so a repeat would come before this one.
    upgraded.ben.post("actions", json={"kind": "thunder_heard", "zone": "yard"}).raise_for_status()
    wait_for(lambda: upgraded.dispatch.accepted)
    assert [json.loads(body)["state"]["zone"] for _, body in upgraded.dispatch.accepted] == ["yard"]


@pytest.mark.parametrize("keeps_its_radii", [True, False])
def test_a_zone_that_was_clear_waits_a_dwell_only_if_its_radii_grow(upgraded, keeps_its_radii):
    def yard_is_judged():
        span = {"complete_from": iso(time.time() - 3600), "complete_through": iso(time.time() - 1)}
        link.publish("fulmen/v1/cape/feed/net/strikes", json.dumps({"strikes": [], **span}))
        return said in upgraded.zone("yard")["reasons"][0]["text"]

    said = "No lightning within 16 km" if keeps_its_radii else "its settings have changed"
    if keeps_its_radii:
        radii = 'name = "yard", warning_radius = "10 km", watch_radius = "16 km"'
        upgraded.config.write_text(upgraded.config.read_text().replace('name = "yard"', radii))
    upgraded.start_hub()
    assert upgraded.zone("yard")["level"] == "unknown"
    with overheard(upgraded.broker) as (link, _):
        wait_for(yard_is_judged)
    assert upgraded.zone("yard")["level"] == ("clear" if keeps_its_radii else "unknown")


def test_the_siren_does_not_repeat_its_blast(upgraded):
    upgraded.start_hub()
    siren = Siren(load(SirenConfig, upgraded.folder / "siren.toml"))
    with overheard(upgraded.broker, "fulmen/v1/cape/siren/#") as (_, heard), running(siren.run):
        wait_for(lambda: last_json(heard, "status").get("level") == "warning")
        status = last_json(heard, "status")
    assert (status["horn"], status["sounded"], status["problem"]) == (False, [], None)


def test_the_outbox_is_delivered_and_the_stations_own_hold_carries_on(upgraded):
    outbox = upgraded.folder / "data" / "gate" / "outbox.db"
    upgraded.start_hub()
    station = EdgeService(load_edge(upgraded.folder / "edge.toml"))

    def strong_fields():
        with opened(load(HubConfig, upgraded.config).database_url) as database:
            known = [item for _, item in queries.history(database, "cape")]
        peaks = [item.peak_v_per_m for item in known if isinstance(item, queries.Readings)]
        return sorted(peak for peak in peaks if peak < 0)

    with overheard(upgraded.broker, "fulmen/v1/cape/station/#") as (_, heard), running(station.run):
        wait_for(lambda: len(strong_fields()) >= 3)
        heard.clear()
        wait_for(lambda: last_json(heard, "health").get("backlog") == 0)
        health = last_json(heard, "health")
    assert strong_fields() == [-3700, -3100, -2400]
    assert health["dropped"] == 0
    assert not health["faults"].keys() & {"outbox", "holds", "model", "mill/disk", "mill/model"}
    with contextlib.closing(sqlite3.connect(outbox)) as database:
        [(saved,)] = database.execute("SELECT value FROM notes WHERE name = 'holds'")
    assert [(hold["rule"], hold["value"]) for hold in json.loads(saved)] == [
        ("strong_field", -3700)
    ]


def test_the_mills_minutes_are_all_read():
    minutes, damaged = read_history(RELEASED / "site" / "data" / "gate" / "mill+1.minutes")
    assert minutes == [120 + 9 * (ago % 7) for ago in range(40, 0, -1)] and not damaged


@pytest.mark.parametrize("name", ["trial", "one-machine"])
def test_the_configs_of_one_machine_load(name):
    hub = load(HubConfig, RELEASED / "configs" / name / "hub.toml")
    edge = load_edge(RELEASED / "configs" / name / "edge.toml")
    assert (edge.site, edge.brokers[0].port, [edge.station]) == (hub.site, 1883, list(hub.mills))
    assert hub.brokers[0].embedded and len(edge.sensors) == 1


def test_the_configs_of_a_network_load_and_its_logins_need_no_new_rights(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # Today's commands make the keys and passwords, which are not committed.
    setup.fulmen("init --site cape --position 28.5,-80.6 --host 127.0.0.1")
    setup.fulmen("enrol gate --position 28.5,-80.6 --relay 17")
    setup.fulmen("enrol horn --as siren")
    setup.fulmen("enrol net --as feed --position 28.5,-80.6 --radius 300km")
    # A siren that cannot read its hours sounds at all hours, as it did before it could have any.
    hours = "topic read fulmen/v1/cape/siren/horn/hours\n"
    needed = (tmp_path / "broker" / "acl").read_text().replace(hours, "")
    shutil.copytree(RELEASED / "configs" / "network", tmp_path, dirs_exist_ok=True)
    assert (tmp_path / "broker" / "acl").read_text() == needed
    setup.fulmen("enrol tower --position 28.51,-80.6")
    hub, enrolled = load(HubConfig, tmp_path / "hub.toml"), tmp_path / "enrolled" / "cape"
    assert (list(hub.mills), [feed.name for feed in hub.feeds]) == (["gate", "tower"], ["net"])
    assert load_edge(enrolled / "gate" / "edge.toml").brokers[0].username == "gate@cape"
    assert load(SirenConfig, enrolled / "horn" / "siren.toml").zone == hub.zones[0].name
