"""The manual's pages on MQTT, outputs, messages and schedules say what the programs do."""

import json
import re
import runpy
import sys
import tomllib

import jsonschema

from fulmen_core.alerts import STATE_LIFETIME_S, ZoneState
from fulmen_core.follower import SETTLING_S
from fulmen_core.settings import validate
from fulmen_core.strikes import StrikeReport
from fulmen_edge.siren.config import SirenConfig
from fulmen_hub.outputs.plc import PlcSignal
from fulmen_hub.settings.outputs import OutputSettings
from support.needs import ROOT
from support.outputs import LiveHub, examples, last_json, overheard
from support.servers import Server, wait_for
from support.sites import Mill, at
from support.states import state_json

SCHEMAS = ROOT / "docs" / "schemas"


def documented_topics():
    """Each topic as a pattern, with its schema's file if it has one."""
    guide = (ROOT / "docs" / "mqtt.md").read_text("utf-8")
    table = guide[guide.index("| Topic |") : guide.index("### `state`")]
    rows = re.findall(r"^\| `(\S+)` \|.*?(?:schemas/(\S+)\))? \|$", table, re.MULTILINE)
    return {re.sub(r"<\w+>", "[^/]+", topic): file for topic, file in rows}


def test_the_schemas_are_current_and_each_has_its_topic():
    made = runpy.run_path(str(SCHEMAS / "generate.py"))["schemas"]()
    kept = {path.name: path.read_text("utf-8") for path in SCHEMAS.glob("*.json")}
    assert kept == made, "run python docs/schemas/generate.py"
    assert {*documented_topics().values(), "notice.json"} == {*made, ""}


def test_what_a_hub_and_a_station_publish_fits_the_guide(tmp_path, mosquitto):
    outputs = {"home_assistant": {"port": mosquitto.port}}
    with (
        overheard(mosquitto, "fulmen/#") as (link, heard),
        LiveHub(tmp_path, mosquitto, outputs, station=[{"name": "a", **at(1)}]) as site,
    ):
        for message in Mill().read(0, field=5000):
            leaf = "readings" if message.kind == "field" else "detections"
            link.publish(f"fulmen/v1/field/station/a/{leaf}", message.model_dump_json())
        site.strike()
        leaves = ("state", "event", "plc", "home_assistant", "readings", "ack")
        wait_for(lambda: all(last_json(heard, leaf) for leaf in leaves))
    topics = documented_topics()
    for topic, payload in {message.topic: message.payload for message in heard}.items():
        (file,) = (v for k, v in topics.items() if re.fullmatch(f"fulmen/v1/field/{k}", topic))
        jsonschema.validate(json.loads(payload), json.loads((SCHEMAS / file).read_bytes()))


def test_the_sample_payloads_and_settings_are_valid():
    models = (ZoneState, PlcSignal, StrikeReport)
    for model, sample in zip(models, examples("mqtt.md", "json"), strict=True):
        assert model.model_validate_json(sample, extra="forbid")
    pages = ("outputs.md", "messages.md", "schedules.md")
    for table in (tomllib.loads(text) for page in pages for text in examples(page, "toml")):
        kind = OutputSettings if "outputs" in table else SirenConfig
        assert validate(kind, table.get("outputs", table), "the example")


def test_the_example_subscriber_is_safe_only_while_a_live_state_allows_work(tmp_path, mosquitto):
    (source,) = examples("mqtt.md", "python")
    times = f"= {STATE_LIFETIME_S:g}, {SETTLING_S:g}\n"
    assert times in source
    script, said = tmp_path / "follow.py", tmp_path / "said"
    script.write_text(source.replace(times, "= 2, 0.3\n"))
    command = [sys.executable, script, "127.0.0.1", mosquitto.port, "field", "pitch"]
    topic, numbers = "fulmen/v1/field/zone/pitch/state", iter(range(10, 10**9))

    def says(word, payload=None):
        def repeat():
            if payload:
                link.publish(topic, payload())
            return said.read_text().split()[-1:] == [word]

        wait_for(repeat)

    def saying(level, **more):
        return lambda: state_json(level, next(numbers), **{"sheltering": False} | more)

    with overheard(mosquitto) as (link, _), said.open("w") as output:
        link.publish(topic, state_json("clear", 1), retain=True)
        with Server(command, stdout=output):
            says("UNSAFE")
            for unsafe in (saying("warning"), saying("tornado"), lambda: b"[]", None):
                says("SAFE", saying("clear"))
                says("UNSAFE", unsafe)
            for unsafe in ({"sheltering": True}, {"covered": False}):
                says("SAFE", saying("watch"))
                says("UNSAFE", saying("watch", **unsafe))
