"""PLCs and Home Assistant, against a whole hub."""

import json
import re
import socket

import jinja2
import pytest
from pymodbus.client import ModbusTcpClient
from pymodbus.exceptions import ModbusException

from fulmen_core.clock import to_datetime
from fulmen_core.strikes import Strike
from fulmen_models.readers.records import Strikes
from support.outputs import WATCH_KM, LiveHub, last_json, overheard
from support.servers import Mosquitto, free_port, listening, wait_for
from support.sites import at, feed_report

# Level, safe, safe_or_watch and drill.
UNKNOWN, CLEAR, WARNING = (0, 0, 0, 0), (1, 1, 1, 0), (3, 0, 0, 0)
WATCH, BLIND_WATCH, DRILL = (2, 0, 1, 0), (2, 0, 0, 0), (1, 1, 1, 3)


def modbus(port, allow="127.0.0.0/8", zones=("pitch",)):
    return {"modbus": {"zones": zones, "allow": [allow], "port": port}}


def client(port):
    wait_for(lambda: listening(port))
    return ModbusTcpClient("127.0.0.1", port=port, retries=0, timeout=30)


def test_a_plc_reads_the_same_over_mqtt_and_modbus_and_unsafe_when_the_rules_stall(
    tmp_path, mosquitto
):
    port, topic = free_port(), "fulmen/v1/field/zone/pitch/plc"
    with (
        overheard(mosquitto, topic) as (_, heard),
        LiveHub(tmp_path, mosquitto, modbus(port, zones=["pitch", "pitch"])) as site,
        client(port) as plc,
    ):

        def reads(expected):
            names = ("level", "safe", "safe_or_watch", "drill")
            wait_for(lambda: tuple(map(last_json(heard, "plc").get, names)) == expected)
            for read in (plc.read_input_registers, plc.read_holding_registers):
                wait_for(lambda read=read: without_counter(read(10, count=5)) == expected)

        def without_counter(answer):
            return (*answer.registers[:2], *answer.registers[3:])

        def counter():
            return plc.read_input_registers(2).registers[0]

        reads(UNKNOWN)
        site.calm()
        reads(CLEAR)
        with site.stalled():
            reads(UNKNOWN)
            frozen = counter()
            assert last_json(heard, "plc")["counter"] == frozen
        reads(CLEAR)
        assert counter() != frozen
        site.lead.speaking = False
        assert without_counter(plc.read_input_registers(0, count=5)) == UNKNOWN
        site.lead.speaking = True
        site.act("drill", duration_s=60)
        reads(DRILL)
        site.strike(WATCH_KM)
        reads(WATCH)
        assert plc.read_input_registers(5).registers == [1]
        site.step(after_s=300)
        reads(BLIND_WATCH)
        site.strike()
        reads(WARNING)
        assert plc.read_input_registers(5).registers == [0]

        assert plc.write_register(1, 1).isError() and plc.write_coil(1, True).isError()
        assert plc.write_registers(0, [1, 1]).isError()
        assert plc.read_coils(0).isError() and plc.read_input_registers(18, count=3).isError()
        reads(WARNING)
        with overheard(mosquitto, topic) as (_, later):
            assert not wait_for(lambda: later)[0].retained


def test_modbus_gives_the_storms_figures_and_the_worst_for_what_is_not_known(tmp_path, mosquitto):
    port, not_known = free_port(), [0, 0, 32767, 32767]
    with LiveHub(tmp_path, mosquitto, modbus(port)) as site, client(port) as plc:

        def reads(expected):
            wait_for(lambda: plc.read_input_registers(6, count=4).registers == expected)

        def strikes(*found):
            report = feed_report(site.now_s, site.now_s + 10)
            timed = [Strike(time=to_datetime(site.now_s + 10), **one) for one in found]
            site.step(report.model_copy(update={"strikes": Strikes.of(timed)}), after_s=10)

        reads(not_known)
        site.calm()
        reads([9999, 0, 0, 0])
        strikes(at(-22.55) | {"uncertainty_km": 8}, at(30) | {"uncertainty_km": 8}, at(40))
        reads([225, 270, 2, 1800])
        strikes(at(60) | {"extent": [tuple(at(0, 20.05).values())]})
        reads([200, 360, 3, 1800])
        with site.stalled():
            reads(not_known)
        site.step(after_s=300)
        reads(not_known)


def test_modbus_answers_only_listed_addresses_and_reports_a_taken_port(tmp_path, mosquitto):
    squatter = socket.create_server(("127.0.0.1", 0))
    port = squatter.getsockname()[1]
    with LiveHub(tmp_path, mosquitto, modbus(port, allow="127.0.0.2")) as site:
        with squatter:
            assert "cannot listen" in wait_for(lambda: site.fault("modbus"))
        with client(port) as stranger, pytest.raises((ModbusException, ConnectionError)):
            stranger.read_input_registers(0)
        with ModbusTcpClient("127.0.0.1", port=port, source_address=("127.0.0.2", 0)) as listed:
            assert listed.read_input_registers(0, count=2).registers == [0, 0]


def shown(entity, payload):
    """As Home Assistant renders it: `value_json` is undefined for what is not JSON."""
    known = {"value_json": payload} if payload else {}
    return jinja2.Template(entity["value_template"]).render(known)


def test_home_assistant_is_safe_only_on_a_live_clear(tmp_path, mosquitto):
    (tmp_path / "home").mkdir()
    with (
        Mosquitto(tmp_path / "home") as home,
        overheard(home, "homeassistant/+/+/+/config", "fulmen/#") as (link, heard),
        LiveHub(
            tmp_path, mosquitto, {"home_assistant": {"port": home.port}}, distance_unit="mi"
        ) as site,
    ):

        def entities():
            return [m for m in heard if m.topic.endswith("/config")]

        def figures():
            state = last_json(heard, "home_assistant")
            return [shown(json.loads(message.payload), state) for message in entities()[6:]]

        def sensor_reads(value, level):
            wait_for(lambda: last_json(heard, "home_assistant").get("level") == level)
            assert shown(sensor, last_json(heard, "home_assistant")) == value

        wait_for(lambda: len(entities()) == 10)
        sensor = json.loads(entities()[0].payload)
        assert sensor["device_class"] == "safety"
        assert shown(json.loads(entities()[5].payload), None) == "ON"
        assert shown(sensor, None) == shown(sensor, {"safe": "maybe"}) == "ON"
        sensor_reads("ON", "unknown")
        site.calm()
        sensor_reads("OFF", "clear")
        assert figures() == ["None", "None", "0", "0"]
        with site.stalled():
            sensor_reads("ON", "unknown")
            assert figures() == ["None"] * 4
        site.strike(WATCH_KM)
        sensor_reads("ON", "watch")

        state = last_json(heard, "home_assistant")
        configs = [json.loads(message.payload) for message in entities()]
        assert [shown(entity, state) for entity in configs[1:]] == [
            "watch",
            "Lightning 12.4 mi to the east",
            "2027-01-15T09:00:02Z",
            "OFF",
            "OFF",
            "12.4",
            "90",
            "1",
            "1800",
        ]
        assert configs[6]["unit_of_measurement"] == "mi"
        assert all(re.fullmatch(r"[\w/-]+", message.topic) for message in entities())
        assert {(c["expire_after"], c["state_topic"]) for c in configs} == {(15, heard[-1].topic)}

        link.publish("homeassistant/status", "online")
        wait_for(lambda: len(entities()) == 20)
        with overheard(home, "#") as (other, later):
            other.publish("end", "of the retained messages")
            wait_for(lambda: any(message.topic == "end" for message in later))
        assert {m.topic for m in later if m.retained} == {m.topic for m in entities()}
