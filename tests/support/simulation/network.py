"""An MQTT broker that behaves as Mosquitto does, and a client that stands in for paho's."""

import contextlib
import functools
from collections import deque
from types import SimpleNamespace

from paho.mqtt.client import topic_matches_sub

from fulmen_hub.runtime import broker_rights

_matches = functools.cache(topic_matches_sub)
_GRANTED = SimpleNamespace(is_failure=False)
# With a keep-alive of 10 s: when the broker gives a client up, and when the client gives it up.
_DROPPED_S, _ABANDONED_S = 15.0, 20.0
_FIRST_PORT = 1883
_MISHAPS = {
    None: lambda payload: [payload],
    "lose message": lambda _: [],
    "repeat message": lambda payload: [payload, payload],
    "garble message": lambda payload: [payload[: len(payload) * 2 // 3]],
}


def broker_tables(layout):
    return [{"port": _FIRST_PORT + number} for number in range(layout.brokers)]


class Brokers:
    """The site's brokers, which know nothing of each other."""

    def __init__(self, scheduler, count):
        self.scheduler, self.taps = scheduler, []
        self.each = [Broker(scheduler, self.taps) for _ in range(count)]

    def route(self, topic, payload, only_on=None):
        """Returns False if a mishap kept a copy from a subscriber."""
        brokers = self.each if only_on is None else [self.each[only_on]]
        arrived = [broker.route(topic, payload) for broker in brokers]
        return all(arrived)

    def tend(self):
        for broker in self.each:
            broker.tend()


class Broker:
    """A machine's cable is up, stalled (all arrives later, in a burst) or cut."""

    def __init__(self, scheduler, taps):
        self.scheduler, self.up, self.retained = scheduler, True, {}
        self.clients, self.taps = {}, taps
        self.host, self._sites = None, ()
        self.frozen, self.lag_s, self.shuts_out, self._delayed = False, 0, None, deque()

    @contextlib.contextmanager
    def embedded(self, _host, _port, sites):
        """Runs in the hub's process, with its rule on who may publish."""
        self.host, self._sites = self.scheduler.process, sites
        self.up, self.retained = True, {}
        self.host.on_death.append(self.stop)
        yield SimpleNamespace(admit=lambda config: config)

    def allows(self, process, topic):
        return self.host in (None, process) or broker_rights.anyone_may_publish(topic, self._sites)

    def route(self, topic, payload, retain=False):
        """Returns False if a mishap kept the message from a subscriber."""
        if self.up and (self.frozen or self.lag_s or self._delayed):
            self._delayed.append((self.scheduler.now_s, topic, payload, retain))
            return True
        return self._pass_on(topic, payload, retain)

    def _pass_on(self, topic, payload, retain):
        whole = True
        if not self.up:
            return whole
        if retain and payload:
            self.retained[topic] = payload
        elif retain:
            self.retained.pop(topic, None)
        for client in self.clients:
            if client.known and any(_matches(wanted, topic) for wanted in client.wanted):
                mishap, client.machine.mishap = client.machine.mishap, None
                for arriving in _MISHAPS[mishap](payload):
                    client.deliver(client.message, topic, arriving, False)
                whole &= mishap in (None, "repeat message")
        return whole

    def stop(self):
        self.up = False
        self._delayed.clear()
        for client in list(self.clients):
            client.drop()

    def tend(self):
        """Call it each second, and when a cable changes."""
        due_s = self.scheduler.now_s - self.lag_s
        while self._delayed and not self.frozen and self._delayed[0][0] <= due_s:
            self._pass_on(*self._delayed.popleft()[1:])
        for client in list(self.clients):
            client.tend()


class Client:
    def __init__(self, brokers, *_):
        self._brokers, self._broker, self._scheduler = brokers, brokers.each[0], brokers.scheduler
        self._process = brokers.scheduler.process
        self.machine = self._process.machine
        self._waiters, self._stopped = {}, False
        self._connected = self.known = False
        self.wanted, self._up, self._down = [], deque(), deque()
        self._heard_s = 0.0
        self._process.on_death.append(self.disconnect)

    def __getattr__(self, name):
        """Settings that make no difference here, and callbacks that were not given."""
        return lambda *_, **__: None

    @property
    def _cable(self):
        host = self._broker.host
        if self._broker.shuts_out == self.machine.name:
            return "cut"
        frozen = self._broker.frozen or (host and host.frozen_since_s is not None)
        return "stalled" if frozen and self.machine.cable == "up" else self.machine.cable

    def connect_async(self, _host, port, _keepalive):
        self._broker = self._brokers.each[port - _FIRST_PORT]

    def queued(self):
        return len(self._up)

    def loop_start(self):
        self._scheduler.spawn(self._process, self._loop)

    def disconnect(self):
        self._stopped, self._connected, self.known = True, False, False
        self._broker.clients.pop(self, None)
        self._scheduler.wake(self._waiters)

    def publish(self, topic, payload, _qos, retain):
        self._scheduler.check_alive()
        payload = payload.encode() if isinstance(payload, str) else payload
        if self._connected and self._broker.allows(self._process, topic):
            for tap in self._broker.taps:
                tap(topic, payload)
            self._send(self._broker.route, topic, payload, retain)
        return SimpleNamespace(rc=not self._connected)

    def publish_many(self, messages):
        for topic, payload in messages:
            self.publish(topic, payload, 0, False)

    def subscribe(self, topics):
        def grant():
            self.wanted += [topic for topic, _ in topics]
            self.deliver(self.on_subscribe, self, None, 0, [_GRANTED], None)
            for topic, payload in self._broker.retained.items():
                if any(_matches(wanted, topic) for wanted, _ in topics):
                    self.deliver(self.message, topic, payload, True)

        self._send(grant)

    def unsubscribe(self, _topic):
        self._send(self.deliver, self.on_unsubscribe, self, None, 0, [], None)

    def message(self, topic, payload, retained):
        self.on_message(self, None, SimpleNamespace(topic=topic, payload=payload, retain=retained))

    def deliver(self, *call):
        self.machine.held_up += self.machine.cable != "up"
        self._down.append(call)
        self._scheduler.wake(self._waiters)

    def drop(self):
        """The broker's end closes. The client learns of it after what is already on its way."""
        if self.known:
            self.known = False
            self._up.clear()
            self.deliver(self._lost)

    def tend(self):
        now_s, cable = self._scheduler.now_s, self._cable
        if cable == "up":
            while self._up:
                job, *arguments = self._up.popleft()
                job(*arguments)
            if self._process.running:
                self._heard_s = now_s
        if cable == "cut" or now_s - self._heard_s > _DROPPED_S:
            self.drop()
        if self._down or cable != "up":
            self._scheduler.wake(self._waiters)

    def _send(self, *call):
        if self.known:
            self._up.append(call)
            self.machine.held_up += self.machine.cable != "up"
            if self._cable == "up":
                self.tend()

    def _lost(self):
        self._connected = self.known = False
        self._broker.clients.pop(self, None)
        self.on_disconnect(self)

    def _loop(self):
        scheduler = self._scheduler
        while not self._stopped:
            if self._broker.up and self._cable == "up":
                self._connected = self.known = True
                self.wanted, self._up, self._down = [], deque(), deque()
                self._heard_s, self._broker.clients[self] = scheduler.now_s, None
                self.on_connect(self, None, None, _GRANTED, None)
            while self._connected:
                cable = self._cable
                if cable == "up" and self._down:
                    job, *arguments = self._down.popleft()
                    job(*arguments)
                elif cable == "cut" or (
                    cable == "stalled" and scheduler.now_s - self._heard_s > _ABANDONED_S
                ):
                    self._lost()
                else:
                    scheduler.block(self._waiters)
            scheduler.sleep(1)
