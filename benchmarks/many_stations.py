"""Thousands of stations on one connection, for the benchmarks that need them.

The load shares the machine with the hub, so its MQTT packets are put together here, at a tenth of
what paho would cost. Its messages are those of agents with 20 Hz mills, and its readings made up.
"""

import contextlib
import json
import math
import random
import socket
import threading
import time

import psutil

from fulmen_core import topics
from fulmen_core.clock import iso

SITE, TOWNS = "field", 200
CALM_V_PER_M, STRONG_V_PER_M = 120.0, -3000.0
_KM_PER_DEGREE = 111.2
_HEAD = (
    b'{"schema":"fulmen/v1","site":"field","station":"s%d","boot":"5f0c9a71d2e4b386",'
    b'"observed_at":"%s","uptime_s":%.3f,'
)
_MEASURED = _HEAD + b'"sequence":%d,"sensor":"mill","sent_at":"%s","age_s":%.3f,'
_MEASURED += b'"earlier_boot":false,%s}'
_HEALTH = _HEAD + (
    b'"kind":"health","faults":{},"backlog":1,"dropped":0,"relays":{},"sensors":{"mill":["mill"]},'
    b'"clock_lead_s":0.002}'
)


def layout(count):
    """The stations' tables, and a zone in each town. A town's mills stand 3 km apart."""
    each, stations, zones = -(-count // TOWNS), [], []
    for number in range(count):
        town, mill = divmod(number, each)
        lat, lon = 30.0 + 1.6 * (town // 20), -120.0 + 2.2 * (town % 20)
        north, east = (3.0 / _KM_PER_DEGREE * steps for steps in divmod(mill, 5))
        at = {
            "lat": round(lat + north, 5),
            "lon": round(lon + east / math.cos(math.radians(lat)), 5),
        }
        stations.append({"name": f"s{number}", **at})
        if mill == each // 2:
            zones.append({"name": f"z{number}", **at})
    return stations, zones


def _block(v_per_m, rng):
    values = [round(rng.gauss(v_per_m, 5), 1) for _ in range(20)]
    fields = {"kind": "field", "span_s": 1.0, "field_v_per_m": values, "quality": ["good"] * 20}
    fields |= {"peak_v_per_m": max(values, key=abs), "after_gap": False, "problem": None}
    return json.dumps(fields, separators=(",", ":"))[1:-1].encode() + b',"follows":%d'


def _text(text):
    return len(text).to_bytes(2) + text.encode()


def _packet(kind, body):
    """For a body of 128 to 16,383 bytes."""
    return bytes([kind, len(body) % 128 + 128, len(body) // 128]) + body


class Stations:
    """Each method adds a message of one station, and `send` sends what has been added."""

    def __init__(self, port, count, booted_s):
        rng = random.Random(0)
        self.count, self.booted_s, self.strong = count, booted_s, set()
        self.sent = self.acks = 0
        self._blocks = [[_block(v, rng) for _ in range(50)] for v in (CALM_V_PER_M, STRONG_V_PER_M)]
        self._sequences, self._last_blocks = [0] * count, [0] * count
        self._topics = {
            leaf: [_text(topics.station(SITE, f"s{number}", leaf)) for number in range(count)]
            for leaf in ("readings", "detections", "health")
        }
        self._waiting = []
        self._socket = socket.create_connection(("127.0.0.1", port))
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        hello = _text("MQTT") + b"\x04\x02\x00\x00" + _text("stations")
        acks = b"\x00\x01" + _text(topics.station(SITE, "+", "ack")) + b"\x00"
        self._socket.sendall(bytes([0x10, len(hello)]) + hello + bytes([0x82, len(acks)]) + acks)
        threading.Thread(target=self._take_acks, daemon=True).start()
        self.send()

    def _take_acks(self):
        with contextlib.suppress(OSError):
            while chunk := self._socket.recv(1 << 20):
                self.acks += chunk.count(b"]]")
                time.sleep(0.01)

    def close(self):
        self._socket.shutdown(socket.SHUT_RDWR)
        self._socket.close()

    def readings(self, number, uptime_s):
        follows, self._last_blocks[number] = self._last_blocks[number], self._sequences[number] + 1
        block = self._blocks[number in self.strong][self.sent % 50]
        self._measured("readings", number, uptime_s, block % follows)

    def detection(self, number, kind, value):
        fields = b'"kind":"%s","value":%g' % (kind, value)
        self._measured("detections", number, self.now_s - self.booted_s, fields)

    def health(self, number):
        payload = _HEALTH % (number, self._stamp, self.now_s - self.booted_s)
        self._waiting.append(_packet(0x30, self._topics["health"][number] + payload))

    def _measured(self, leaf, number, uptime_s, fields):
        self._sequences[number] += 1
        self.sent += 1
        age_s, stamp = max(0.0, self.now_s - self.booted_s - uptime_s), self._stamp
        payload = _MEASURED % (
            number,
            stamp,
            uptime_s,
            self._sequences[number],
            stamp,
            age_s,
            fields,
        )
        self._waiting.append(_packet(0x30, self._topics[leaf][number] + payload))

    def send(self):
        self._socket.sendall(b"".join(self._waiting))
        self._waiting.clear()
        self.look_at_the_clock()

    def look_at_the_clock(self):
        self.now_s = time.time()
        self._stamp = iso(self.now_s).encode()


class Usage:
    """What a process uses from now on. `peak_mb` counts its children, when `look` is called."""

    def __init__(self, pid):
        self._process, self._began_s = psutil.Process(pid), time.monotonic()
        self._cpu_s = self.cpu_s
        self._written = self._process.io_counters().write_bytes
        self.peak_mb = 0.0

    def look(self):
        with contextlib.suppress(psutil.Error):
            family = [self._process, *self._process.children(recursive=True)]
            self.peak_mb = max(self.peak_mb, sum(one.memory_info().rss for one in family) / 1e6)

    @property
    def cpu_s(self):
        return sum(self._process.cpu_times()[:2])

    @property
    def cores(self):
        return (self.cpu_s - self._cpu_s) / (time.monotonic() - self._began_s)

    @property
    def written_mb_per_s(self):
        written = self._process.io_counters().write_bytes - self._written
        return written / 1e6 / (time.monotonic() - self._began_s)
