"""A live edge agent in this process, and a serial mill for it."""

import contextlib
import json
import os
import threading
import tty

from fulmen_core.clock import to_datetime
from fulmen_core.link import Broker, Link
from fulmen_core.messages import Ack
from fulmen_core.parsers import efm100
from fulmen_core.settings import validate
from fulmen_edge.config import EdgeConfig
from fulmen_edge.runtime.service import EdgeService
from fulmen_edge.uplink.courier import Courier
from support.servers import wait_for
from support.sites import EPOCH_S, Mill


@contextlib.contextmanager
def running(job):
    """`job(stop)` on a thread, until the block ends."""
    stop = threading.Event()
    thread = threading.Thread(target=job, args=[stop], daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(30)


class SerialMill:
    """An EFM-100 on a pty at `path`, sending `field` ten times a second."""

    def __init__(self, path, field=120.0):
        self.path, self.field = path, field

    def send(self, data):
        with contextlib.suppress(BlockingIOError):
            os.write(self._master, data)

    def _talk(self, stop):
        while not stop.wait(0.1):
            if self.field is not None:
                self.send(efm100.sentence(self.field))

    def __enter__(self):
        self._master, self._slave = os.openpty()
        tty.setraw(self._slave)
        os.set_blocking(self._master, False)
        self.path.symlink_to(os.ttyname(self._slave))
        self._talking = running(self._talk)
        self._talking.__enter__()
        return self

    def __exit__(self, *_):
        self._talking.__exit__(None, None, None)
        self.path.unlink()
        os.close(self._master)
        os.close(self._slave)


def edge_config(folder, port, **more):
    mill = {"driver": "efm100", "port": str(folder / "mill"), "models": False}
    table = {"site": "field", "station": "a", "broker": {"port": port}, "sensor": [mill], **more}
    return validate(EdgeConfig, table, "test", folder)


@contextlib.contextmanager
def live_agent(config):
    service = EdgeService(config)
    with running(service.run):
        yield service


@contextlib.contextmanager
def subscribed(port, *topics):
    """Yields the link and the list that its messages go into."""
    heard = []
    with Link(Broker(port=port), topics, heard.append) as link:
        wait_for(lambda: link.problem is None)
        yield link, heard


class CourierStation:
    """A mill and its courier, on a clock that the test moves."""

    def __init__(self, path, now_s=0.0, skew_s=0.0, limit_bytes=1e9):
        self.mill, self.now_s, self.sent = Mill(now_s=now_s, skew_s=skew_s), now_s, []
        self.courier = Courier(path, limit_bytes, self.mill.agent.boot, self._send)
        self.wait(0)

    def _send(self, _urgent, payload):
        self.sent.append(json.loads(payload))
        return True

    def measure(self, count, field=100.0):
        for _ in range(count):
            self.now_s += 2
            now = self.mill.clock(self.now_s)
            for message in self.mill.read(self.now_s, field):
                self.courier.keep(message, message.model_dump_json(), now)
        self.courier.round(now, resend=False)

    def ack(self, *spans, ranges=None):
        ranges = {self.mill.agent.boot: list(spans)} if spans else ranges or {}
        hub_time = to_datetime(EPOCH_S + self.now_s)
        ack = Ack(site="field", station="a", ranges=ranges, hub_time=hub_time, window=50)
        self.courier.acknowledge(ack, self.mill.clock(self.now_s))

    def wait(self, seconds):
        self.now_s += seconds
        self.sent.clear()
        self.courier.round(self.mill.clock(self.now_s))
        return self.sent
