"""Storms with real processes under seeded faults, against the same storms with none.

FULMEN_FAULTS=200 pytest -m faults -s    gives the long run; FULMEN_SEED picks another.
"""

import contextlib
import json
import os
import random
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sqlalchemy import select

from fulmen.evaluation.playback import playback
from fulmen.evaluation.recording import recording_of
from fulmen.evaluation.replay import replay
from fulmen_core.alerts import STATE_LIFETIME_S
from fulmen_core.follower import Follower
from fulmen_core.link import Broker, Link
from fulmen_core.rules.mills import grace_s
from fulmen_hub.store import schema
from fulmen_hub.store.database import opened
from fulmen_models.readers.records import MillSeries
from support.faults import harm
from support.faults.site import DWELL_S, LiveSite
from support.servers import wait_for
from support.stations import SerialMill, running

FAULTS = int(os.environ.get("FULMEN_FAULTS", 12))
SEED = int(os.environ.get("FULMEN_SEED", 1))
STATIONS = ["a", "b", "c", "d"]
BETWEEN_FAULTS_S = 6.0
# A block of readings and one review of the rules, by which two runs may differ.
JITTER_S = 2.0

pytestmark = [pytest.mark.faults, pytest.mark.timeout(400 + 3 * BETWEEN_FAULTS_S * FAULTS)]


class Subscriber:
    """Has no wall clock, and notes four times a second which zones it would call clear."""

    def __init__(self, port):
        self._followers = {zone: Follower() for zone in STATIONS}
        self.link = Link(Broker(port=port), ["fulmen/v1/field/zone/+/state"], self._hear)
        self.clear_s, self.warning_s, self.numbers = defaultdict(list), defaultdict(list), []

    def _hear(self, received):
        zone = received.topic.split("/")[-2]
        self._followers[zone].hear(received.payload, received.retained, time.monotonic())
        if not received.retained:
            self.numbers.append(json.loads(received.payload)["seq"])

    def run(self, stop):
        with self.link:
            while not stop.wait(0.25):
                for zone, follower in self._followers.items():
                    state = follower.state(now_s := time.monotonic())
                    if state and state.level in ("clear", "warning"):
                        getattr(self, f"{state.level}_s")[zone].append(now_s)


class Sky:
    """Once `stormy`, each mill has bursts of 2 to 20 s, some far enough apart to clear."""

    def __init__(self, mills):
        self._mills, self._random = mills, random.Random(SEED)
        self.stormy, self.record = False, []

    def run(self, stop):
        change_s = {}
        while not stop.wait(0.1):
            now_s = time.monotonic()
            for name, mill in self._mills.items() if self.stormy else ():
                if now_s >= change_s.setdefault(name, now_s + self._random.uniform(0, 40)):
                    mill.field = 120.0 if mill.field < 0 else -3000.0
                    lasts = (2, 20) if mill.field < 0 else (DWELL_S, 3.5 * DWELL_S)
                    change_s[name] = now_s + self._random.uniform(*lasts)
            self.record.append((now_s, *(mill.field for mill in self._mills.values())))

    def warnings_without_faults(self, config):
        time_s, *fields = np.transpose(self.record)
        # Ten readings a second even where this thread was held up.
        even_s = np.arange(time_s[0], time_s[-1], 0.1)
        index, good = np.searchsorted(time_s, even_s, "right") - 1, np.full(len(even_s), "good")
        mills = [
            MillSeries(name, even_s, field[index] + np.arange(len(index)) % 2, good, 0.1)
            for name, field in zip(self._mills, fields, strict=True)
        ]
        recording, spans = recording_of(config, mills), defaultdict(list)
        for event in replay(recording.config, playback(recording, models=False)):
            if spans[event.zone] and spans[event.zone][-1][1] == np.inf:
                spans[event.zone][-1][1] = event.since.timestamp()
            if event.level == "warning":
                spans[event.zone].append([event.since.timestamp(), np.inf])
        return spans


def inflict(site):
    """Every kind in each round of twelve. Faults on different things overlap."""
    draw, busy, done = random.Random(SEED), defaultdict(threading.Lock), Counter()

    def suffer(lock, fault, lasts_s):
        with lock, fault:
            time.sleep(lasts_s)

    with ThreadPoolExecutor(8) as pool:
        futures, order = [], []
        for _ in range(FAULTS):
            faults = harm.choices(site, draw)
            order = order or draw.sample(range(len(faults)), len(faults))
            kind, target, fault = faults[order.pop()]
            futures.append(pool.submit(suffer, busy[target], fault, draw.choice([1, 3, 8, 15, 30])))
            done[kind] += 1
            time.sleep(BETWEEN_FAULTS_S)
        for future in futures:
            future.result()
    return done


def test_no_reading_is_lost_and_no_clear_is_false(tmp_path):
    with contextlib.ExitStack() as exits:
        site = LiveSite(tmp_path, STATIONS, exits)
        mills = {
            name: exits.enter_context(SerialMill(tmp_path / name / "mill")) for name in STATIONS
        }
        sky = Sky(mills)
        subscribers = [
            Subscriber(site.broker.port),
            Subscriber(site.cable("far", site.broker.port)),
        ]
        for job in (sky, *subscribers):
            exits.enter_context(running(job.run))
        wait_for(lambda: len(subscribers[0].clear_s) == len(STATIONS), 3 * DWELL_S)
        sky.stormy, began_s = True, time.monotonic()
        done = inflict(site)
        if site.database.process.poll() is not None:
            site.database.start()
        reached = set()
        for name in STATIONS:
            with site.outbox(name) as outbox:
                reached |= {(name, *row) for row in outbox.execute("SELECT * FROM reached")}

        def stored():
            with opened(site.url) as connection:
                return [
                    tuple(row)
                    for table in (schema.readings, schema.detections)
                    for row in connection.execute(select(table.c["station", "boot", "sequence"]))
                ]

        wait_for(lambda: time.sleep(1) or reached <= set(stored()), 120)
        rows = stored()
        assert all(server.process.poll() is None for server in (site.agents | site.hubs).values())

    assert len(rows) == len(set(rows))
    for subscriber in subscribers:
        assert subscriber.numbers == sorted(set(subscriber.numbers)), "two hubs spoke at once"
    allowed_s, longest_s = grace_s(1.0) + STATE_LIFETIME_S + JITTER_S, 0.0
    warnings = sky.warnings_without_faults(site.config)
    for zone, spans in warnings.items():
        for start_s, end_s in spans:
            for subscriber in subscribers:
                wrong = [
                    t - start_s for t in subscriber.clear_s[zone] if start_s < t < end_s - JITTER_S
                ]
                longest_s = max(longest_s, *wrong, 0.0)
    assert longest_s <= allowed_s
    assert subscribers[0].warning_s
    clear_s = sum(t > began_s for times in subscribers[0].clear_s.values() for t in times) / 4
    print(
        f"\n{done.total()} faults in {time.monotonic() - began_s:.0f} s: {dict(done)}"
        f"\nreal full disks: {site.disks['database'].mounted}; {len(reached)} messages, none lost"
        f"\n{sum(map(len, warnings.values()))} warnings; {clear_s:.0f} zone-seconds of clear;"
        f" a clear outlived a warning's start by {longest_s:.1f} s at most"
    )
