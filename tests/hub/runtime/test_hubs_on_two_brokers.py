"""What a hub makes of other hubs, and of its own past, when two brokers disagree."""

from types import SimpleNamespace

import pytest

from fulmen_core.clock import Instant
from fulmen_core.link import Broker, Received, Via
from fulmen_hub.decide.station_view import station_view
from fulmen_hub.messages.inputs import Fault
from fulmen_hub.runtime import leader_election, rivals
from fulmen_hub.runtime.leader_election import BEAT_S, LeaderElection
from fulmen_hub.runtime.rivals import Rivals
from fulmen_hub.settings.hub import MAX_ZONES
from support.sites import Bench, Mill, hub_config
from support.states import state_json

TOPIC = "fulmen/v1/field/zone/pitch/state"


@pytest.fixture
def hub(monkeypatch):
    monkeypatch.setattr(rivals, "system_clock", lambda: Instant(0, 0))
    sent = []
    hub = Rivals("field", 1, lambda *message, **_: not sent.append(message), brokers=2)
    hub.sent = sent
    return hub


def hear(hub, payload, broker, retained=False, connection=1):
    hub.hear(Received(TOPIC, payload, retained, Via(broker, connection)))


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(("old", "new"), [("clear", "warning"), ("warning", "clear")])
def test_a_hub_that_starts_takes_over_the_newer_retained_state(hub, order, old, new):
    for broker, payload in [(0, state_json(old, 1)), (1, state_json(new, 2))][::order]:
        hear(hub, payload, broker, retained=True)
    assert [state.level for state in hub.heard()] == [new]


def test_the_last_hub_is_no_rival_for_coming_late_through_a_frozen_broker(hub):
    hear(hub, state_json("clear", 9), 0, retained=True)
    list(hub.heard())
    hear(hub, state_json("clear", 8), 1)
    assert not list(hub.heard()) and not hub.came_later


def test_a_rival_on_one_broker_is_heard_whatever_its_seq(hub):
    hear(hub, state_json("clear", 9), 0, retained=True)
    list(hub.heard())
    hear(hub, state_json("warning", 1, issued_at="2030-01-01T00:00:05Z"), 1)
    assert [rival.state.level for rival in hub.heard()] == ["warning"]


def test_a_state_is_on_record_from_one_broker_and_safe_for_a_standby_from_both(hub):
    states = {step_s: state_json("warning", step_s) for step_s in (1, 2)}
    for step_s, payload in states.items():
        hub.say("pitch", payload, step_s)
    hear(hub, states[2], 0)
    hear(hub, states[1], 1)
    assert [echo.decided_s for echo in hub.echoes()] == [2]
    assert hub.echoed_s == {"pitch": 1}


def test_a_hubs_own_forgotten_warning_does_not_come_back_with_a_broker(hub):
    for seq in range(4000):
        hub.say("pitch", payload := state_json("clear" if seq else "warning", seq), seq)
    hear(hub, payload, 0)
    hear(hub, state_json("warning", 0), 1, retained=True, connection=2)
    assert not list(hub.heard())


@pytest.mark.parametrize(("zones", "removals"), [([], [(TOPIC, b"")]), (["pitch"], [])])
def test_a_removed_zones_clear_is_taken_off_a_broker_that_missed_its_end(hub, zones, removals):
    for seq, level in enumerate(("clear", "unknown")):
        hub.say("pitch", state_json(level, seq), seq)
        hear(hub, state_json(level, seq), 0)
    hear(hub, state_json("clear", 0), 1, retained=True, connection=2)
    hub.remove_outdated(20, zones)
    assert hub.sent[2:] == removals


class Election:
    """Two hubs, each of which reaches the brokers in `reach`. Time moves by heartbeats."""

    def __init__(self, monkeypatch):
        self._now_s, self.holder, self.reach, self.beats = 0.0, 0, [(0, 1), (0, 1)], []
        monkeypatch.setattr(leader_election, "_now_s", lambda: self._now_s)
        self.hubs = [LeaderElection(None, [Broker(), Broker()], "field") for _ in range(2)]

    def leaders(self, seconds):
        """Those that may publish at the end. There are never two."""
        for _ in range(int(seconds / BEAT_S)):
            self._now_s += BEAT_S
            for number, hub in enumerate(self.hubs):
                self._beat(number, hub)
            found = [number for number, hub in enumerate(self.hubs) if hub.may_publish()]
            assert len(found) < 2
        return found

    def _beat(self, number, hub):
        def publish(topic, payload):
            self.beats.append(Received(topic, payload.encode()))
            for other, reach in zip(self.hubs, self.reach, strict=True):
                for broker in set(reach) & set(self.reach[number]):
                    other._hear(self.beats[-1]._replace(via=Via(broker)))

        reached = len(self.reach[number])
        hub._link = SimpleNamespace(
            publish=publish, problem=None if reached else "lost", any_problem=reached < 2
        )
        hub._locked_s = self._now_s if number == self.holder else float("-inf")
        hub.advanced()
        hub._beat()


def test_hubs_on_different_brokers_never_both_lead(monkeypatch):
    election = Election(monkeypatch)
    assert election.leaders(5) == [0]
    election.holder = None
    assert election.leaders(30) == [0]
    election.holder, election.reach = 1, [(0,), (1,)]
    assert election.leaders(30) == [1]
    election.holder = None
    assert election.leaders(30) == []


def test_the_last_leaders_late_heartbeats_do_not_unseat_the_next(monkeypatch):
    election = Election(monkeypatch)
    election.hubs[0]._name, election.hubs[1]._name = "z", "a"
    election.leaders(5)
    old = list(election.beats)
    election.holder, election.reach[0] = 1, ()
    assert election.leaders(5) == [1]
    for beat in old:
        election.hubs[1]._hear(beat._replace(via=Via(1)))
    assert election.hubs[1].may_publish()


def test_a_station_is_not_blamed_for_a_broker_that_the_hub_has_lost_too():
    bench, agent = Bench(hub_config()), Mill().agent
    for name in ("broker/a:1", "broker/b:1"):
        agent.note(name, "lost")
    bench.step(Fault("broker/a:1", "lost"), agent.health(Mill().clock(0)))
    problems = station_view(bench.site, bench.config.stations[0], bench.now).problems
    assert [name for name in problems if "broker" in name] == ["broker/b:1"]


def test_no_state_of_the_largest_rival_is_dropped(hub):
    for seq in range(1, MAX_ZONES + 1):
        hear(hub, state_json("warning", seq), 0)
    assert len(list(hub.heard())) == MAX_ZONES
