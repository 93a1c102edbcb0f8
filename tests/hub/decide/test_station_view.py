"""What the hub says is wrong with a station: each thing once, and by its true name."""

import pytest

from fulmen_edge.agent import Found
from fulmen_edge.contracts import Condition, Detected
from fulmen_hub.console.source_health import source_health
from fulmen_hub.decide.view_builder import ViewBuilder
from fulmen_hub.messages.actions import Action
from fulmen_hub.status.faults import faults_in
from support.sites import Bench, Mill, hub_config

SLOW = "has a slow link: its messages take 40 s to arrive"
BEHIND = "has a clock -40 s from the hub's"


@pytest.fixture
def bench():
    return Bench(hub_config())


def view(bench):
    return ViewBuilder(bench.site).view(bench.now, bench.now)


def shown(bench):
    return source_health(view(bench))["a"]


def health(mill, now_s, **more):
    return mill.agent.health(mill.clock(now_s), **more)


def take_out(bench, source):
    bench.step(Action(kind="out_of_service", by="ana", source=source, duration_s=600, note="dirty"))


@pytest.mark.parametrize("lead_s", [None, 40.0])
def test_a_link_that_turns_slow_is_not_blamed_on_the_clock(bench, lead_s):
    mill = Mill()
    bench.run(10, mill)
    # Acks are slow too, so the station doubts its own clock.
    mill.agent.note("clock", "differs from the hub's by +40 s")
    late = [*mill.read(12), health(mill, 12, clock_lead_s=lead_s, relays={"gate": True})]
    bench.now_s = 52
    bench.step(*late)
    assert dict(faults_in(view(bench))) == {"a/link": SLOW}
    assert (shown(bench).covering, shown(bench).relays) == (False, {"gate": None})


@pytest.mark.parametrize(
    ("lead_s", "said"),
    [
        (0.1, SLOW),
        (-40.0, f"{BEHIND}: set whichever is wrong"),
        (None, f"{BEHIND}, or a slow link"),
    ],
)
def test_from_a_boots_start_only_an_ack_tells_a_slow_link_from_a_slow_clock(bench, lead_s, said):
    mill = Mill(skew_s=-40)
    bench.step(health(mill, 0, clock_lead_s=lead_s))
    bench.run(10, mill)
    assert (shown(bench).problems, shown(bench).covering) == ([said], False)


def test_an_unplugged_mill_is_one_fault_until_its_station_goes_offline(bench):
    mill = Mill()
    bench.run(10, mill)
    faults = {"mill/device": "cannot be read: no device", "mill/silent": "sends no readings"}
    bench.now_s += 60
    bench.step(health(mill, bench.now_s).model_copy(update={"faults": faults}))
    assert dict(faults_in(view(bench))) == {"a/coverage": faults["mill/device"]}
    bench.run(32)
    assert shown(bench).offline
    assert shown(bench).problems == ["is silent or late: check its power and link"]


@pytest.mark.parametrize("reads", [True, False])
@pytest.mark.parametrize("source", ["a", "a/mill"])
def test_what_is_out_of_service_has_no_fault_after_a_restart(bench, source, reads):
    mill = Mill()
    bench.run(10, mill)
    take_out(bench, source)
    bench.restart(bench.saved())
    bench.run(40, *[mill] * reads)
    (out,) = shown(bench).out_of_service
    assert (out.source, out.by, out.note) == (source, "ana", "dirty")
    assert (shown(bench).problems, list(faults_in(view(bench)))) == ([], [])
    assert (bench.level, "out of service" in bench.state.reasons[0].text) == ("unknown", True)


def test_taking_one_sensor_out_excuses_only_its_own_faults(bench):
    mill = Mill()
    take_out(bench, "a/mill")
    take_out(bench, "a/antenna")
    faults = dict.fromkeys(("mill/device", "sound/antenna", "sound/microphone", "outbox"), "fails")
    sensors = {"mill": ["mill"], "sound": ["antenna", "microphone"]}
    bench.step(health(mill, 0).model_copy(update={"faults": faults, "sensors": sensors}))
    assert shown(bench).problems == ["sound (microphone) fails", "outbox fails"]
    assert len(shown(bench).excused) == 2
    bench.run(32)
    assert shown(bench).problems == ["is silent: check its power and link"]


def test_a_station_that_lists_no_sensors_shows_those_that_have_spoken(bench):
    mill = Mill()
    bench.step(health(mill, 0).model_copy(update={"sensors": {}}))
    assert shown(bench).sensors == ["mill"]
    now = mill.clock(0)
    bench.step(*mill.agent.step([Found("sound", [Detected("thunder", now.mono_s, 0.9)])], now))
    assert shown(bench).sensors == ["microphone", "mill"]


def test_an_agent_does_not_add_silence_to_a_device_that_cannot_be_read():
    mill = Mill()
    mill.agent.step([Found("mill", [Condition("device", "cannot be read")])], mill.clock(60))
    assert health(mill, 60).faults == {"mill/device": "cannot be read"}
