"""A site as its users have it: a config, a hub, a subscriber, the REST API and a siren."""

import contextlib
import json
import re
import shutil
import time
from collections import defaultdict
from datetime import datetime

import httpx
import tomlkit
from paho.mqtt.client import CallbackAPIVersion, Client

from support.live.processes import PATIENCE_S, Fulmen

OPERATORS = ("ana", "ben")
PAD = {"name": "pad", "lat": 28.5, "lon": -80.6}
GATE = {"name": "gate", "lat": 29.3, "lon": -80.6}
AREA = {"lat": 28.5, "lon": -80.6, "radius": "600 km"}
EMBEDDED = "embedded"
# The hub judges coverage once a second.
_REVIEW_S = 2


def seconds(stamp):
    return datetime.fromisoformat(stamp).timestamp()


def levels(states):
    return [state["level"] for state in states]


class Site:
    """`feed` holds the keys of its one feed, `net`. Without any, that has its own topic."""

    def __init__(self, lab, feed=None, zones=(PAD,), broker=None, own_hub=False, **settings):
        self._own_hub = own_hub
        if own_hub:
            lab.shared.hub.excuse(lab)
        self._lab, self.name, self.hub, self._clock_error_s = lab, lab.name, None, 0
        self.config = lab.folder / "hub.toml"
        self.data_dir = settings.pop("data_dir", lab.folder / "data")
        self._port = lab.port() if broker == EMBEDDED else (broker or lab.shared.broker).port
        self.settings = {
            "site": self.name,
            "data_dir": str(self.data_dir),
            "broker": {"port": self._port, "embedded": broker == EMBEDDED},
            "console": {"port": lab.port()},
            "forecast": {"enabled": False},
            "zone": list(zones),
            "feed": [{"name": "net", "area": AREA, **(feed or {})}],
            **settings,
        }
        self.write_config()
        self._add_operators()
        address = f"http://127.0.0.1:{self.settings['console']['port']}/api/v1/"
        self._http = lab.enter_context(
            httpx.Client(base_url=address, timeout=PATIENCE_S, verify=False, trust_env=False)
        )
        self._heard = defaultdict(list)
        self._subscribe()

    def write_config(self):
        self.config.write_text(tomlkit.dumps(self.settings))

    def _add_operators(self):
        folder = self.data_dir / "sites" / self.name
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(self._lab.shared.accounts, folder)

    def start(self, clock_error_s=0):
        """Returns the time from which any state is the new hub's."""
        lab, began_s, self._clock_error_s = self._lab, time.time(), clock_error_s
        if self._own_hub:
            hub = Fulmen(lab.folder / "hub.log", "hub", self.config, clock_error_s=clock_error_s)
            self.hub = lab.enter_context(hub)
        else:
            self.hub = lab.shared.hub.start(lab, self.config)
        return began_s

    def stop(self):
        if self._own_hub:
            self.hub.stop()
        else:
            self._lab.shared.hub.stop(self._lab)

    def start_siren(self):
        config = self._lab.folder / "siren.toml"
        settings = {"site": self.name, "name": "horn", "zone": "pad", "horn_pin": 17}
        settings |= {"data_dir": "siren", "broker": {"port": self._port}}
        config.write_text(tomlkit.dumps(settings))
        self._lab.enter_context(Fulmen(self._lab.folder / "siren.log", "siren", config))

    def topic(self, leaf):
        return f"fulmen/v1/{self.name}/{leaf}"

    def publish(self, topic, message, *, retain=False):
        return self._client.publish(topic, json.dumps(message), retain=retain)

    def send(self, topic, message, *, retain=False):
        """Returns the time at which it had left."""
        self.wait(self._client.is_connected, "a connection to the broker")
        self.publish(topic, message, retain=retain).wait_for_publish(PATIENCE_S)
        return time.time()

    def heard(self, leaf):
        """Oldest first, and without what the broker had retained."""
        return list(self._heard[self.topic(leaf)])

    def states(self, zone="pad", after_s=0):
        """Those issued after a true time."""
        return [
            state
            for state in self.heard(f"zone/{zone}/state")
            if seconds(state["issued_at"]) - self._clock_error_s > after_s
        ]

    def next_states(self, count, zone="pad", after_s=None):
        """By default, states for which the hub has judged all that it has taken in so far."""
        after_s = after_s or time.time() + _REVIEW_S
        self.wait(lambda: len(self.states(zone, after_s)) >= count, f"{count} states of {zone}")
        return self.states(zone, after_s)

    def reaches(self, level, zone="pad", after_s=0):
        """The first state at that level."""

        def first():
            return next((s for s in self.states(zone, after_s) if s["level"] == level), None)

        return self.wait(first, f"{level} in {zone}")

    def covered_through_s(self):
        """How far the hub has last said that its feed is complete, or 0."""
        for message in self.heard("inputs")[-1:]:
            if (age_s := message["inputs"][0]["age_s"]) is not None:
                return seconds(message["time"]) - age_s
        return 0

    def signals(self):
        """What the siren has sounded, in order."""
        statuses = self.heard("siren/horn/status")
        return list({s["id"]: s["signal"] for one in statuses for s in one["sounded"]}.values())

    def get(self, path):
        """None while the hub does not answer with 200."""
        with contextlib.suppress(httpx.TransportError):
            answer = self._http.get(path, headers=self._login(OPERATORS[0]))
            return answer.json() if answer.status_code == 200 else None

    def faults(self):
        return self.wait(lambda: self.get("status"), "the status")["faults"]

    def try_to_act(self, operator, kind, **more):
        self.wait(lambda: self.get("status"), "the status")
        return self._http.post(
            "actions", json={"kind": kind, **more}, headers=self._login(operator)
        )

    def act(self, operator, kind, **more):
        answer = self.try_to_act(operator, kind, **more)
        assert answer.status_code == 200, f"{kind}: {answer.status_code} {answer.text}"
        return answer.json()

    def assert_doubts_its_feed(self, cause, zone="pad"):
        """A fault matches the pattern `cause`, and from then on the zone is unknown for it."""

        def named():
            faults = self.faults()
            texts = [faults.get(name, "") for name in ("feed net", "feed net input")]
            return re.search(cause, " ".join(texts), re.IGNORECASE)

        self.wait(named, f"a fault of the feed that says {cause!r}")
        states = self.next_states(2, zone)
        assert set(levels(states)) == {"unknown"}, f"{levels(states)} despite {self.faults()}"
        texts = " ".join(reason["text"] for state in states for reason in state["reasons"])
        assert re.search(cause, texts, re.IGNORECASE), f"no {cause!r} in the reasons: {texts}"

    def wait(self, condition, what):
        """The first truthy value of `condition()`."""
        deadline_s = time.monotonic() + PATIENCE_S
        while not (result := condition()):
            # A hub that the test has stopped has ended with 0.
            if self.hub and self.hub.process.poll():
                raise AssertionError(f"the hub died while waiting for {what}\n{self._account()}")
            if time.monotonic() > deadline_s or self._lab.shared.over.wait(0.25):
                raise AssertionError(f"waited in vain for {what}\n{self._account()}")
        return result

    def _account(self):
        lines = [f"faults: {(self.get('status') or {}).get('faults')}"]
        for zone in self.settings["zone"][:3]:
            for state in self.states(zone["name"])[-1:]:
                texts = [reason["text"] for reason in state["reasons"]]
                lines.append(f"{state['zone']} is {state['level']}: {texts}")
        if self.hub:
            lines += [f"The end of {self.hub.log}:", *self.hub.log.read_text().splitlines()[-5:]]
        return "\n".join(lines)

    def _login(self, operator):
        return {"Authorization": f"Bearer {self._lab.shared.tokens[operator]}"}

    def _subscribe(self):
        leaves = ("zone/+/state", "inputs", "siren/+/status")

        def hear(_client, _data, message):
            if not message.retain:
                self._heard[message.topic].append(json.loads(message.payload))

        self._client = client = Client(CallbackAPIVersion.VERSION2)
        client.on_connect = lambda *_: client.subscribe([(self.topic(leaf), 0) for leaf in leaves])
        client.on_message = hear
        client.reconnect_delay_set(1, 1)
        client.connect_async("127.0.0.1", self._port)
        client.loop_start()
        self._lab.callback(client.loop_stop)
        self._lab.callback(client.disconnect)
