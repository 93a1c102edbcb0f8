import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fulmen_core.link import Received
from fulmen_core.messages import MAX_MESSAGE_BYTES, MAX_REPORT_BYTES
from fulmen_hub.messages.inputs import Unreadable
from fulmen_hub.runtime.input_limits import MESSAGES_PER_TOPIC_S, InputLimits
from fulmen_hub.runtime.parse import parse
from fulmen_hub.store.batch import Batch
from support.sites import EPOCH_S, Bench, Mill, feed_report, hub_config, published_report

READINGS = "fulmen/v1/field/station/a/readings"
DETECTIONS = "fulmen/v1/field/station/a/detections"
STRIKES = "fulmen/v1/field/feed/net/strikes"
DETECTION, BLOCK = Mill().read(2, 2000)
GOOD = {
    READINGS: BLOCK,
    DETECTIONS: DETECTION,
    STRIKES: published_report(0, EPOCH_S, (EPOCH_S, 1)),
}

anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5)
    | st.sampled_from(["0001-01-01T00:00:00+23:00", "9999-12-31T23:59:59-23:00", 1e10, 0]),
    lambda inner: st.lists(inner, max_size=2),
    max_leaves=3,
)  # fmt: skip


def changed(topic, **fields):
    return Received(topic, json.dumps(GOOD[topic].model_dump(mode="json") | fields).encode())


def test_unknown_fields_are_ignored():
    assert parse(changed(READINGS, humidity=0.4)) == [BLOCK]


@pytest.mark.parametrize(
    "fields", [{"peak_v_per_m": float("nan")}, {"station": "b"}, {"schema": "fulmen/v2"}]
)
def test_an_unreadable_message_is_set_aside_and_acknowledged_to_its_sender(fields):
    [found] = parse(changed(READINGS, **fields))
    assert found.number == ("a", BLOCK.boot, BLOCK.sequence)


def test_a_strike_report_with_a_misspelt_key_covers_nothing():
    payload = changed(STRIKES).payload.replace(b'"strikes"', b'"strokes"')
    answer, set_aside = parse(Received(STRIKES, payload))
    assert answer.problem and not answer.span and isinstance(set_aside, Unreadable)


@given(st.sampled_from(list(GOOD)), st.binary())
def test_any_bytes_are_set_aside(topic, payload):
    assert isinstance(parse(Received(topic, payload))[-1], Unreadable)


@given(st.data())
def test_no_value_in_any_field_upsets_the_step(data):
    topic = data.draw(st.sampled_from(list(GOOD)))
    field = data.draw(st.sampled_from(list(GOOD[topic].model_dump())))
    bench, batch = Bench(hub_config(feed=True)), Batch()
    batch.add(bench.step(*parse(changed(topic, **{field: data.draw(anything)}))))
    assert bench.level != "clear"
    assert "input" not in bench.site.faults
    assert bench.saved().zones


def test_limits_on_size_and_rate():
    gate, admitted = InputLimits(), []

    def admits(topic, payload, now_s):
        before = len(admitted)
        gate.admit(Received(topic, payload), now_s, admitted.append)
        return len(admitted) > before

    assert admits(STRIKES, bytes(MAX_REPORT_BYTES), 0)
    assert not admits(STRIKES, bytes(MAX_REPORT_BYTES + 1), 0)
    assert not admits(READINGS, bytes(MAX_MESSAGE_BYTES + 1), 0)
    assert sum(admits(READINGS, b"{}", 1.5) for _ in range(1000)) == MESSAGES_PER_TOPIC_S
    assert all(admits(STRIKES, b"{}", 1.5) for _ in range(2000))
    assert admits(DETECTIONS, b"{}", 1.5)
    assert admits(READINGS, b"{}", 2)
    refusals = list(gate.refusals())
    assert {one.topic for one in refusals if isinstance(one, Unreadable)} == {STRIKES, READINGS}
    assert [one.feed for one in refusals if not isinstance(one, Unreadable)] == ["net"]
    assert sum(admits(STRIKES, admitted[0].payload, 3) for _ in range(100)) == 28
    gate.taken(admitted[0])
    assert admits(STRIKES, admitted[0].payload, 3)


def test_a_feed_cannot_vouch_for_a_report_that_was_set_aside():
    bench = Bench(hub_config(stations=(), feed=True, zone={"dwell": "1 min"}))
    assert "clear" in bench.run(100, feed=True)
    bench.step(*parse(changed(STRIKES, strikes=[{"lat": "near"}])))
    for waited_s in range(1, 61):
        bench.now_s += 1
        bench.step(feed_report(EPOCH_S, EPOCH_S + bench.now_s))
        assert bench.level == ("clear" if waited_s == 60 else "unknown")


@pytest.mark.parametrize("name", ["", "north gate"])
def test_no_ack_is_owed_to_a_name_that_no_ack_can_carry(name):
    [found] = parse(Received(READINGS.replace("/a/", f"/{name}/"), changed(READINGS).payload))
    assert found.number is None
