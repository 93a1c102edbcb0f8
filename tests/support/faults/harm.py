"""The faults. Each lasts as long as its `with` block."""

import contextlib
import json
import signal

from fulmen_core import topics
from fulmen_core.link import Broker, Link
from support.servers import wait_for


@contextlib.contextmanager
def killed(server):
    server.kill()
    try:
        yield
    finally:
        server.start()


@contextlib.contextmanager
def frozen(server):
    server.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        server.process.send_signal(signal.SIGCONT)


@contextlib.contextmanager
def disk_full(disk, server):
    with disk.full(server):
        yield
    # PostgreSQL may stop itself on a full disk, and its supervisor would start it again.
    if server.process.poll() is not None:
        server.start()


@contextlib.contextmanager
def bad_payloads(port, station, random):
    nearly = {"site": "field", "station": station, "boot": "junk", "peak_v_per_m": float("nan")}
    payloads = [random.randbytes(200), b"", b"[" * 100_000, bytes(1_000_000)]
    payloads.append(json.dumps(nearly | {"sequence": random.randrange(10**6)}))
    with Link(Broker(port=port)) as link:
        wait_for(lambda: link.problem is None)
        for leaf in ("readings", "detections", "health", "ack"):
            for payload in payloads + [b"{}"] * random.choice([1, 500]):
                link.publish(topics.station("field", station, leaf), payload)
        yield


def choices(site, random):
    """One of each kind, as (kind, what it occupies, the fault), with targets drawn at random."""
    station, hub = random.choice(list(site.agents)), random.choice(list(site.hubs))
    step_s = random.choice([-86_400 * 400, -3600, -45, 45, 3600, 86_400 * 400])
    wire = random.choice([name for name in site.cables if name not in site.agents])
    reset = random.random() < 0.5
    return [
        ("kill agent", station, killed(site.agents[station])),
        ("kill broker", "broker", killed(site.broker)),
        ("kill hub", hub, killed(site.hubs[hub])),
        ("kill database", "database", killed(site.database)),
        ("freeze hub", hub, frozen(site.hubs[hub])),
        ("cut a station's link", f"{station} link", site.cables[station].cut(reset)),
        ("cut a hub's or subscriber's link", f"{wire} link", site.cables[wire].cut(reset)),
        ("fill a station's disk", station, disk_full(site.disks[station], site.agents[station])),
        ("fill the database's disk", "database", disk_full(site.disks["database"], site.database)),
        ("step a station's clock", f"{station} clock", site.agents[station].clock_stepped(step_s)),
        ("step a hub's clock", f"{hub} clock", site.hubs[hub].clock_stepped(step_s)),
        ("bad payloads", "broker", bad_payloads(site.broker.port, station, random)),
    ]
