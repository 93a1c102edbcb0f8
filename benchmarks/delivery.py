"""The hub's speed with real processes: warning latency and takeover.

PYTHONPATH=tests python benchmarks/delivery.py latency|takeover
"""

import contextlib
import json
import signal
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import SimpleQueue

import numpy as np
import tomlkit

from fulmen_core.clock import iso
from fulmen_core.link import Broker, Link
from fulmen_core.parsers import efm100
from support.command import FULMEN
from support.faults.site import LiveSite
from support.servers import Mosquitto, Server, free_port, wait_for
from support.sites import at
from support.stations import SerialMill, edge_config, live_agent

TRIALS = 200
READINGS = json.dumps({"field_v_per_m": [123.4] * 20, "quality": ["good"] * 20})[1:-1]


def block(station, sequence, began_s):
    """The `sequence`th second of a 20 Hz mill that was started at wall time `began_s`."""
    now_s = time.time()
    age_s, now = max(0, now_s - began_s - sequence), iso(now_s)
    return (
        f'{{"site":"field","station":"s{station}","boot":"b","sensor":"mill","span_s":1,'
        f'"sequence":{sequence},"follows":{sequence - 1},"uptime_s":{sequence},"age_s":{age_s},'
        f'"observed_at":"{now}","sent_at":"{now}","peak_v_per_m":123.4,{READINGS}}}'
    )


@contextlib.contextmanager
def linked(port, *subscriptions, receive=None):
    with Link(Broker(port=port), subscriptions, receive) as link:
        wait_for(lambda: link.problem is None)
        yield link


@contextlib.contextmanager
def hub(folder, port):
    """A hub that serves the folder's hub.toml, and has loaded every service."""
    heard = []
    with (
        linked(port, "fulmen/v1/field/threats", receive=heard.append),
        (folder / "log").open("w") as log,
        Server([*FULMEN, "hub", folder / "hub.toml"], stderr=log) as server,
    ):
        wait_for(lambda: len(heard) > 1 and "console of" in (folder / "log").read_text())
        yield server.process.pid


def latency(folder):
    """From the serial line that completes a trigger to `warning` at a subscriber."""
    arrivals, warned_s, bare_s = SimpleQueue(), [], []

    def receive(received):
        if received.topic == "echo" or b'"level":"warning"' in received.payload:
            arrivals.put(time.perf_counter())

    with contextlib.ExitStack() as exits:
        port = exits.enter_context(Mosquitto(folder)).port
        own = [{"name": f"z{i}", **at(20 * (i % 15), 20 * (i // 15))} for i in range(TRIALS)]
        settings = {"site": "field", "broker": {"port": port}, "console": {"port": free_port()}}
        (folder / "hub.toml").write_text(tomlkit.dumps(settings | {"zone": own, "station": own}))
        exits.enter_context(hub(folder, port))
        link = exits.enter_context(
            linked(port, "echo", "fulmen/v1/field/zone/+/event", receive=receive)
        )
        closing = exits.enter_context(ThreadPoolExecutor(4))
        for trial in range(TRIALS):
            (home := folder / str(trial)).mkdir()
            station = contextlib.ExitStack()
            mill = station.enter_context(SerialMill(home / "mill", None))
            station.enter_context(live_agent(edge_config(home, port, station=f"z{trial}")))
            time.sleep(0.3 + 0.001 * trial)
            began_s = time.perf_counter()
            mill.send(efm100.sentence(3000))
            warned_s.append(arrivals.get(timeout=20) - began_s)
            began_s = time.perf_counter()
            link.publish("echo", block(0, 1, 0))
            bare_s.append(arrivals.get(timeout=20) - began_s)
            closing.submit(station.close)
    (median, p99), bare = 1000 * np.percentile(warned_s, [50, 99]), 1000 * np.median(bare_s)
    print(
        f"median {median:.1f} ms, p99 {p99:.1f} ms;"
        f" the median is {median / bare:.0f} times one bare MQTT hop ({bare:.2f} ms)"
    )


def takeover(folder):
    """From the leader's end to the standby's first state."""
    for name, ending in (("killed", signal.SIGKILL), ("frozen", signal.SIGSTOP)):
        (home := folder / name).mkdir()
        with contextlib.ExitStack() as exits:
            site, heard = LiveSite(home, ["a"], exits), []
            exits.enter_context(
                linked(site.brokers[0].port, "fulmen/v1/field/zone/a/state", receive=heard.append)
            )
            wait_for(lambda heard=heard: len(heard) > 2)
            leader = next(
                h for n, h in site.hubs.items() if "serving" in (home / n / "log").read_text()
            )
            leader.process.send_signal(ending)
            began_s = time.monotonic()
            time.sleep(0.5)
            heard.clear()
            wait_for(lambda heard=heard: heard)
            print(f"leader {name}: the standby speaks after {time.monotonic() - began_s:.1f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        {"latency": latency, "takeover": takeover}[sys.argv[1]](Path(scratch))
