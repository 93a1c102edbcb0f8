"""Outputs follow a running hub's settings, and neither lose nor double a notice."""

import json

import pytest
from pymodbus.client import ModbusTcpClient

from fulmen_hub.console.cap import cap_document
from fulmen_hub.status.told import who_was_told
from support.changes import settings
from support.outputs import LiveHub, Receiver, last_json, overheard, webhook
from support.servers import free_port, listening, wait_for
from support.sites import at

PITCH = {"name": "pitch", "title": "The Pitch", **at(0)}
RENAMED = PITCH | {"name": "oval", "title": "The Oval", "id": "pitch"}
YARD = {"name": "yard", **at(1)}
WARNED = ("warning", "delivered")


class Person(Receiver):
    def table(self, name, **route):
        return {"name": name, "url": self.url.replace("http", "json"), **route}

    @property
    def titles(self):
        return [json.loads(body)["title"].removesuffix(", field") for _, body in self.accepted]

    def reads(self, *titles):
        wait_for(lambda: len(self.titles) >= len(titles))
        assert self.titles == list(titles)


def change(site, outputs, *zones):
    old = site.hub.config
    table = {"data_dir": old.data_dir, "broker": {"port": old.brokers[0].port}, "outputs": outputs}
    site.hub.reconfigure(settings(*zones, **table)).result(60)


@pytest.fixture
def ana():
    with Person() as person:
        yield person


@pytest.fixture
def ben():
    with Person() as person:
        yield person


def test_a_newcomer_is_told_a_running_warning_and_a_new_name_repeats_and_loses_nothing(
    tmp_path, mosquitto, ana, ben
):
    with LiveHub(tmp_path, mosquitto, {"notify": [ana.table("ana")]}, zone=PITCH) as site:
        site.calm()
        site.strike()
        ana.reads("LIGHTNING WARNING: The Pitch")
        outputs = {"notify": [ana.table("ana-b", zones=["oval"]), ben.table("ben")]}
        change(site, outputs, RENAMED)
        ben.reads("LIGHTNING WARNING: The Oval")
        site.calm()
        ana.reads("LIGHTNING WARNING: The Pitch", "All clear: The Oval")
        ben.reads("LIGHTNING WARNING: The Oval", "All clear: The Oval")


def test_a_zone_renamed_while_the_hub_is_stopped_still_ends_its_warning(tmp_path, mosquitto, ana):
    outputs = {"notify": [ana.table("ana")]}
    with LiveHub(tmp_path, mosquitto, outputs, zone=PITCH) as site:
        site.calm()
        site.strike()
        wait_for(lambda: site.results("ana") == [("warning", "delivered")])
    with LiveHub(tmp_path, mosquitto, outputs, site.now_s, zone=PITCH | {"name": "oval"}) as site:
        wait_for(lambda: site.hub.view.zones)
        site.calm()
        ana.reads("LIGHTNING WARNING: The Pitch", "All clear: The Pitch")


def test_a_restart_knows_a_recipient_by_address_and_not_by_name(tmp_path, mosquitto, ana, ben):
    with Person() as old:
        before = {"notify": [ana.table("ana"), old.table("ben")]}
        with LiveHub(tmp_path, mosquitto, before, zone=PITCH) as site:
            site.calm()
            site.strike()
            wait_for(lambda: site.results("ana") == site.results("ben") == [WARNED])
    after = {"notify": [ana.table("coaches"), ben.table("ben")]}
    with LiveHub(tmp_path, mosquitto, after, site.now_s, zone=PITCH) as site:
        ben.reads("LIGHTNING WARNING: The Pitch")
        site.calm()
        ana.reads("LIGHTNING WARNING: The Pitch", "All clear: The Pitch")


def test_two_recipients_with_one_url_get_one_message(tmp_path, mosquitto, ana):
    both = [ana.table("one", zones=["pitch", "yard"]), ana.table("two", zones=["yard", "pitch"])]
    with LiveHub(tmp_path, mosquitto, {}, zone=PITCH) as site:
        change(site, {"notify": both}, PITCH, YARD)
        site.calm()
        site.strike()
        wait_for(lambda: site.results("one") == site.results("two") == [WARNED] * 2)
    assert ana.titles == ["LIGHTNING WARNING: The Pitch and yard"]


def test_a_removed_zones_listeners_learn_that_no_all_clear_will_come(tmp_path, mosquitto, ana, ben):
    with Receiver() as hook, LiveHub(tmp_path, mosquitto, {}, zone=PITCH) as site:
        staying = {"notify": [ana.table("ana")], "webhook": [webhook(url=hook.url)]}
        both = [ana.table("ana"), ben.table("ben", zones=["pitch"])]
        change(site, staying | {"notify": both}, PITCH, YARD)
        site.calm()
        site.strike()
        warned = "LIGHTNING WARNING: The Pitch and yard"
        ana.reads(warned)
        ben.reads("LIGHTNING WARNING: The Pitch")
        change(site, staying, YARD)
        ana.reads(warned, "NO LONGER WATCHED: The Pitch")
        ben.reads("LIGHTNING WARNING: The Pitch", "NO LONGER WATCHED: The Pitch")
        alert = wait_for(lambda: [n for n in site.hub.view.cap_notices if n.kind == "unknown"])[0]
        assert b"<responseType>Avoid" in cap_document(site.hub, alert.id)
        site.calm()
        ana.reads(warned, "NO LONGER WATCHED: The Pitch", "All clear: yard")
        wait_for(lambda: len(hook.kinds) == 4)
    notices = [json.loads(body) for _, body in hook.accepted]
    assert [(n["kind"], n["state"]["level"]) for n in notices if n["zone"] == "pitch"] == [
        ("warning", "warning"),
        ("unknown", "unknown"),
    ]


def test_a_mended_url_gets_the_warning_and_a_removed_target_leaves_no_fault(
    tmp_path, mosquitto, ana, ben
):
    with Person(500) as wrong:
        outputs = {"notify": [wrong.table("ana"), ben.table("ben")]}
        outputs |= {"webhook": [webhook(url=wrong.url)], "dead_man_url": wrong.url}
        with LiveHub(tmp_path, mosquitto, outputs, zone=PITCH) as site:
            site.calm()
            site.strike()
            faults = ("outputs/ana", "outputs/hook", "dead_man")
            wait_for(lambda: all(map(site.fault, faults)) and ben.titles)
            change(site, {"notify": [ana.table("ana")]}, PITCH)
            ana.reads("LIGHTNING WARNING: The Pitch")
            ben.reads("LIGHTNING WARNING: The Pitch", "NO MORE LIGHTNING MESSAGES: The Pitch")
            wait_for(lambda: not any(map(site.fault, faults)))
            wait_for(lambda: site.results("hook") == [("warning", "superseded")])
            assert who_was_told(site.told("hook"))[0].outcome == "not_reached"


def test_a_zone_taken_off_someones_list_is_seen_through_to_its_all_clear(tmp_path, mosquitto, ana):
    with LiveHub(tmp_path, mosquitto, {"notify": [ana.table("ana")]}, zone=PITCH) as site:
        site.calm()
        site.strike()
        ana.reads("LIGHTNING WARNING: The Pitch")
        change(site, {"notify": [ana.table("ana", zones=[], faults=True)]}, PITCH)
        site.calm()
        ana.reads("LIGHTNING WARNING: The Pitch", "All clear: The Pitch")
    last = json.loads(ana.accepted[-1][1])["message"]
    assert last.endswith("You will not be told of new lightning there.")


def test_machines_follow_a_rename_and_a_removed_zones_entities_go(tmp_path, mosquitto):
    port = free_port()

    def outputs(zone):
        modbus = {"zones": [zone], "allow": ["127.0.0.1"], "port": port}
        return {"home_assistant": {"port": mosquitto.port}, "modbus": modbus}

    def entities():
        """As Home Assistant has them: each one's state topic by its id."""
        payloads = {m.topic: m.payload for m in heard if m.topic.endswith("/config")}.values()
        return {e["unique_id"]: e["state_topic"] for e in map(json.loads, filter(None, payloads))}

    with (
        overheard(mosquitto, "homeassistant/#", "fulmen/v1/field/zone/pitch/plc") as (_, heard),
        LiveHub(tmp_path, mosquitto, outputs("pitch"), zone=PITCH) as site,
    ):
        first = wait_for(lambda: len(entities()) == 10 and entities())
        wait_for(lambda: listening(port))
        with ModbusTcpClient("127.0.0.1", port=port, retries=0, timeout=30) as plc:
            site.calm()
            change(site, outputs("oval"), RENAMED, YARD)
            wait_for(lambda: len(entities()) == 20)
            change(site, outputs("oval"), RENAMED)
            moved = dict.fromkeys(first, "fulmen/v1/field/zone/oval/home_assistant")
            wait_for(lambda: entities() == moved)
            site.strike()
            wait_for(lambda: last_json(heard, "plc")["level"] == 3)
            assert plc.read_input_registers(0).registers == [3]


def test_a_zone_removed_while_the_hub_is_stopped_leaves_home_assistant(tmp_path, mosquitto):
    def entities():
        return len(list(filter(None, {m.topic: m.payload for m in list(heard)}.values())))

    outputs = {"home_assistant": {"port": mosquitto.port}}
    with overheard(mosquitto, "homeassistant/+/+/+/config") as (_, heard):
        with LiveHub(tmp_path, mosquitto, outputs, zone=PITCH) as site:
            change(site, outputs, PITCH, YARD)
            site.calm()
            wait_for(lambda: entities() == 20)
        with LiveHub(tmp_path, mosquitto, outputs, site.now_s, zone=PITCH):
            wait_for(lambda: entities() == 10)
