"""The hub's speed with real processes: warning latency, stored ingest and takeover.

PYTHONPATH=tests python benchmarks/delivery.py latency|ingest|takeover
"""

import contextlib
import json
import multiprocessing
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import SimpleQueue

import numpy as np
import paho.mqtt.client as paho
import tomlkit
from paho.mqtt.enums import CallbackAPIVersion

from fulmen_core import topics
from fulmen_core.clock import iso
from fulmen_core.link import Broker, Link
from fulmen_core.parsers import efm100
from support.command import FULMEN
from support.faults.site import LiveSite
from support.servers import Mosquitto, Server, wait_for
from support.sites import at
from support.stations import SerialMill, edge_config, live_agent

STATIONS, TRIALS, MESSAGES = 1000, 200, 200_000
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
def hub(folder, port, zones):
    """Each zone has a mill of its own; the other stations stand on a grid around the first."""
    own = [{"name": f"z{i}", **at(20 * (i % 15), 20 * (i // 15))} for i in range(zones)]
    grid = [{"name": f"s{i}", **at(-30 - i % 32, -30 - i // 32)} for i in range(STATIONS)]
    settings = {"site": "field", "broker": {"port": port}, "console": {"enabled": False}}
    zone = [*own, {**grid[500], "name": "network"}]
    (folder / "hub.toml").write_text(
        tomlkit.dumps(settings | {"zone": zone, "station": own + grid})
    )
    heard = []
    with (
        linked(port, "fulmen/v1/field/threats", receive=heard.append),
        Server([*FULMEN, "hub", folder / "hub.toml"], stderr=subprocess.DEVNULL),
    ):
        wait_for(lambda: len(heard) > 1)
        yield


def network(port):
    with linked(port) as link:
        began_s = time.time()
        for count in range(10**9):
            time.sleep(max(0, began_s + count / STATIONS - time.time()))
            station, sequence = count % STATIONS, count // STATIONS + 1
            link.publish(
                topics.station("field", f"s{station}", "readings"),
                block(station, sequence, began_s - 1),
            )


def latency(folder, loaded):
    """From the serial line that completes a trigger to `warning` at a subscriber."""
    arrivals, warned_s, bare_s = SimpleQueue(), [], []

    def receive(received):
        if received.topic == "echo" or b'"level":"warning"' in received.payload:
            arrivals.put(time.perf_counter())

    with contextlib.ExitStack() as exits:
        port = exits.enter_context(Mosquitto(folder)).port
        exits.enter_context(hub(folder, port, TRIALS))
        if loaded:
            load = multiprocessing.get_context("spawn").Process(target=network, args=[port])
            load.start()
            exits.callback(load.kill)
            time.sleep(10)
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
        f"{STATIONS * loaded} stations at 1 Hz: median {median:.1f} ms, p99 {p99:.1f} ms;"
        f" the median is {median / bare:.0f} times one bare MQTT hop ({bare:.2f} ms)"
    )


def bare_loop(port, path):
    database, rows = sqlite3.connect(path), SimpleQueue()
    database.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
        "CREATE TABLE readings (id INTEGER PRIMARY KEY, station, sequence, payload);"
    )
    client = paho.Client(CallbackAPIVersion.VERSION2)
    client.on_message = lambda _client, _data, message: rows.put(message.payload)
    client.connect("127.0.0.1", port)
    client.subscribe(topics.station("field", "+", "readings"))
    client.loop_start()
    while True:
        payloads = [rows.get() for _ in range(max(1, min(5000, rows.qsize())))]
        parsed = [(json.loads(payload), payload) for payload in payloads]
        with database:
            values = [(m["station"], m["sequence"], payload) for m, payload in parsed]
            database.executemany("INSERT INTO readings VALUES (NULL, ?, ?, ?)", values)


def stored_per_s(port, path):
    """Sends the stations' backlogs, 15,000 messages ahead of the database, until all are in it."""
    database, sent, booted_s = sqlite3.connect(path), 0, time.time() - MESSAGES / STATIONS
    with linked(port) as link:
        began_s = time.monotonic()
        while (
            stored := database.execute("SELECT max(id) FROM readings").fetchone()[0] or 0
        ) < MESSAGES:
            for count in range(sent, sent := min(MESSAGES, stored + 15_000)):
                station, sequence = count % STATIONS, count // STATIONS + 1
                topic = topics.station("field", f"s{station}", "readings")
                link.publish(topic, block(station, sequence, booted_s))
            time.sleep(0.05)
        return MESSAGES / (time.monotonic() - began_s)


def ingest(folder):
    with Mosquitto(folder) as broker:
        with hub(folder, broker.port, 1):
            ours = stored_per_s(broker.port, folder / "data" / "fulmen.db")
        peer = multiprocessing.Process(target=bare_loop, args=[broker.port, folder / "bare.db"])
        peer.start()
        time.sleep(2)
        bare = stored_per_s(broker.port, folder / "bare.db")
        peer.kill()
    print(f"stored {ours:,.0f} a second: {ours / bare:.2f} of a bare loop's {bare:,.0f}")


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


def latencies(folder):
    for loaded in (False, True):
        (folder / str(loaded)).mkdir()
        latency(folder / str(loaded), loaded)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        {"latency": latencies, "ingest": ingest, "takeover": takeover}[sys.argv[1]](Path(scratch))
