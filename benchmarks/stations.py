"""A hub under many stations: stored ingest, and how soon it warns among 5,000 at 1 Hz.

PYTHONPATH=tests python benchmarks/stations.py ingest|warning [--scale 0.1 1 10] [--postgres]

The hub is `fulmen hub` with its default services. Mosquitto and the load share its machine.
"""

import argparse
import contextlib
import json
import multiprocessing
import sqlite3
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path
from queue import SimpleQueue

import numpy as np
import paho.mqtt.client as paho
import tomlkit
from delivery import hub, linked
from many_stations import SITE, STRONG_V_PER_M, Stations, Usage, layout
from paho.mqtt.enums import CallbackAPIVersion
from sqlalchemy import text

from fulmen_core import topics
from fulmen_core.bulk_client import BulkClient
from fulmen_hub.store.database import open_database
from support.command import FULMEN
from support.servers import Mosquitto, Postgres, free_port, wait_for

STATIONS, BACKLOG_STATIONS, BACKLOG_MESSAGES = 5000, 1000, 200_000
# A whole minute, so that every station's models report and the hub's work of each minute is done.
SETTLING_S, TRIALS_S, OVERLOAD_S = 6.0, 60.0, 25.0
TICK_S = 0.005


def write_config(folder, port, count, database=None, zones=None):
    stations, every_zone = layout(count)
    table = {"site": SITE, "broker": {"port": port}, "console": {"port": free_port()}}
    table |= {"database": database} if database else {}
    heads = [("zone", one) for one in every_zone[:zones]] + [("station", one) for one in stations]
    row = '[[{0}]]\nname = "{name}"\nlat = {lat}\nlon = {lon}\n'
    rows = [row.format(head, **one) for head, one in heads]
    (folder / "hub.toml").write_text("\n".join([tomlkit.dumps(table), *rows]))
    return [int(zone["name"][1:]) for zone in every_zone]


@contextlib.contextmanager
def counter(url):
    """Gives a function that says how many readings are committed."""
    engine = open_database(url)

    def stored():
        with engine.connect() as connection:
            return connection.scalar(text("SELECT max(id) FROM readings")) or 0

    yield stored
    engine.dispose()


def bare_loop(kind, port, path, ready):
    database, rows = sqlite3.connect(path), SimpleQueue()
    database.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
        "CREATE TABLE readings (id INTEGER PRIMARY KEY, station, sequence, payload);"
    )
    client = kind(CallbackAPIVersion.VERSION2)
    client.on_message = lambda _client, _data, message: rows.put(message.payload)
    client.on_subscribe = lambda *_: ready.set()
    client.connect("127.0.0.1", port)
    client.subscribe(topics.station(SITE, "+", "readings"))
    client.loop_start()
    while True:
        payloads = [rows.get() for _ in range(max(1, min(5000, rows.qsize())))]
        parsed = [(json.loads(payload), payload) for payload in payloads]
        with database:
            values = [(m["station"], m["sequence"], payload) for m, payload in parsed]
            database.executemany("INSERT INTO readings VALUES (NULL, ?, ?, ?)", values)


def stored_per_s(port, url, pid, count, messages):
    """Sends the stations' backlogs, 15,000 messages ahead of the database, until all are in it."""
    stations = Stations(port, count, time.time() - messages / count - 1)
    with contextlib.closing(stations), counter(url) as stored:
        usage, began_s = Usage(pid), time.monotonic()
        while (done := stored()) < messages:
            stations.look_at_the_clock()
            for number in range(stations.sent, min(messages, done + 15_000)):
                stations.readings(number % count, number // count + 1)
            stations.send()
            usage.look()
            time.sleep(0.05)
        return messages / (time.monotonic() - began_s), usage.peak_mb


def ingest(folder, scale, database):
    messages = round(BACKLOG_MESSAGES * scale)
    load = min(BACKLOG_STATIONS, messages), messages
    with Mosquitto(folder) as broker:
        write_config(folder, broker.port, load[0], database, zones=1)
        with hub(folder, broker.port) as pid:
            url = database or f"sqlite:///{folder}/data/fulmen.db"
            ours, our_mb = stored_per_s(broker.port, url, pid, *load)
        print(f"{messages:,} blocks, {load[0]:,} stations: {ours:,.0f} a second, {our_mb:.0f} MB")
        for kind, name in ((paho.Client, "paho"), (BulkClient, "the hub's own client")):
            spawn = multiprocessing.get_context("spawn")
            ready, path = spawn.Event(), folder / f"{kind.__name__}.db"
            peer = spawn.Process(
                target=bare_loop, args=[kind, broker.port, path, ready], daemon=True
            )
            peer.start()
            ready.wait()
            bare, _ = stored_per_s(broker.port, f"sqlite:///{path}", peer.pid, *load)
            peer.kill()
            print(f"  {ours / bare:.2f} of a bare loop on {name}: {bare:,.0f} a second")


def run_stations(port, count, per_s, length_s, triggers, results):
    """Agents' traffic: readings, health every 5 s, and two models' scores each minute.

    At each of `triggers`, a time and a station, that mill's field turns strong and stays so.
    """
    stations, sent_s, turns = Stations(port, count, time.time() - 1), {}, 0
    results.put("begun")
    while (uptime_s := stations.now_s - stations.booted_s - 1) < length_s:
        for turn in range(turns, turns := int(uptime_s * count * per_s)):
            second, number = divmod(turn, count)
            stations.readings(number, 1 + turn / count / per_s)
            if (second + number) % 5 == 0:
                stations.health(number)
            if (second + number) % 60 == 0:
                stations.detection(number, b"probability", 0.002)
                stations.detection(number, b"anomaly", 0.1)
        while triggers and triggers[0][0] <= uptime_s:
            stations.strong.add(number := triggers.pop(0)[1])
            stations.detection(number, b"threshold", STRONG_V_PER_M)
            sent_s[f"z{number}"] = time.monotonic()
        stations.send()
        time.sleep(TICK_S)
        stations.look_at_the_clock()
    stations.close()
    results.put((sent_s, turns, stations.acks))


@contextlib.contextmanager
def running_stations(*arguments):
    spawn = multiprocessing.get_context("spawn")
    results = spawn.Queue()
    load = spawn.Process(target=run_stations, args=[*arguments, results], daemon=True)
    load.start()
    results.get(timeout=60)
    yield results
    load.kill()


def warning(folder, scale, database):
    """From a station's message of a strong field to `warning` at a subscriber, in each zone."""
    count, warned_s, hops_s = round(STATIONS * scale), {}, []
    if count > STATIONS:
        return past_the_limit(folder, scale, database)

    def receive(received):
        if received.topic == "hop":
            hops_s.append(time.monotonic() - float(received.payload))
        elif (event := json.loads(received.payload))["level"] == "warning":
            warned_s.setdefault(event["zone"], time.monotonic())

    with contextlib.ExitStack() as exits:
        port = exits.enter_context(Mosquitto(folder)).port
        mills = write_config(folder, port, count, database)
        pid = exits.enter_context(hub(folder, port))
        link = exits.enter_context(
            linked(port, "hop", topics.zone(SITE, "+", "event"), receive=receive)
        )
        length_s = SETTLING_S + (trials_s := TRIALS_S * min(1, 3 * scale)) + 1
        triggers = [(SETTLING_S + trials_s * n / len(mills), mill) for n, mill in enumerate(mills)]
        results = exits.enter_context(running_stations(port, count, 1, length_s, triggers))
        time.sleep(SETTLING_S)
        usage = Usage(pid)
        while results.empty():
            link.publish("hop", str(time.monotonic()).ljust(600))
            usage.look()
            time.sleep(0.3)
        (sent_s, blocks, acks), cores, written = results.get(), usage.cores, usage.written_mb_per_s
        with counter(database or f"sqlite:///{folder}/data/fulmen.db") as stored:
            wait_for(lambda: stored() >= blocks and warned_s.keys() == sent_s.keys(), 10)
    delays_s = [warned_s[zone] - at_s for zone, at_s in sent_s.items()]
    ours, hop = (1000 * np.percentile(one, [50, 99, 100]) for one in (delays_s, hops_s))
    print(
        f"{count:,} stations at 1 Hz, {len(delays_s)} warnings: median {ours[0]:.0f} ms, p99"
        f" {ours[1]:.0f} ms, slowest {ours[2]:.0f} ms; one bare MQTT hop: median {hop[0]:.2f} ms,"
        f" p99 {hop[1]:.1f} ms\n  {cores:.2f} of a core, {usage.peak_mb:.0f} MB; all {blocks:,}"
        f" blocks stored, {acks:,} acks"
    )
    if not database:
        size = (folder / "data" / "fulmen.db").stat().st_size
        print(f"  {size / blocks:.0f} bytes of database a block, {written:.1f} MB written a second")
    return None


def past_the_limit(folder, scale, database):
    """That many stations, and then the most that a hub takes sending that much."""
    with Mosquitto(folder) as broker:
        write_config(folder, broker.port, round(STATIONS * scale))
        began_s, command = time.monotonic(), [*FULMEN, "hub", folder / "hub.toml"]
        refusal = subprocess.run(command, capture_output=True, text=True, check=False, timeout=60)
        print(f"{STATIONS * scale:,.0f} stations, after {time.monotonic() - began_s:.1f} s:")
        print(" ", refusal.stderr.strip().replace(f"{folder}/", ""))
        write_config(folder, broker.port, STATIONS, database)
        states, latest = topics.zone(SITE, "+", "state"), {}

        def receive(received):
            latest[received.topic] = json.loads(received.payload)

        with (
            hub(folder, broker.port) as pid,
            linked(broker.port, states, receive=receive),
            running_stations(broker.port, STATIONS, scale, 2 * OVERLOAD_S, []),
        ):
            usage, until_s = Usage(pid), time.monotonic() + OVERLOAD_S
            while time.monotonic() < until_s:
                usage.look()
                time.sleep(0.5)
            said = Counter(
                (one["level"], one["reasons"][0]["text"].split("/mill ")[-1])
                for one in list(latest.values())
            )
    print(f"{STATIONS:,} stations at {scale:g} Hz for {OVERLOAD_S:.0f} s: {usage.peak_mb:.0f} MB")
    for (level, reason), zones in said.most_common(3):
        print(f"  {zones} zones say {level}: {reason}")
    logged = (folder / "log").read_text().splitlines()
    print("  the log says:", next((line for line in logged if "cannot keep up" in line), "nothing"))


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["ingest", "warning"])
    parser.add_argument("--scale", type=float, nargs="+", default=[0.1, 1, 10])
    parser.add_argument("--postgres", action="store_true")
    asked = parser.parse_args(arguments)
    for scale in asked.scale:
        with contextlib.ExitStack() as exits:
            folder = Path(exits.enter_context(tempfile.TemporaryDirectory()))
            database = exits.enter_context(Postgres()).new_database() if asked.postgres else None
            {"ingest": ingest, "warning": warning}[asked.what](folder, scale, database)


if __name__ == "__main__":
    main()
