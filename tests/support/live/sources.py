"""Where a site's strikes come from: web providers, folders and programs that publish."""

import contextlib
import itertools
import json
import threading
import time
from datetime import UTC, datetime
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from support.live.site import PAD

# 200 km from the nearest zone, and inside the feed's area.
DISTANT = {"lat": 26.7, "lon": -80.6}


def iso(time_s):
    return datetime.fromtimestamp(time_s, UTC).isoformat().replace("+00:00", "Z")


def strike(at=PAD, age_s=0):
    return {"time": iso(time.time() - age_s), "lat": at["lat"], "lon": at["lon"]}


def fresh():
    """The headers of an answer that has just been made."""
    return dict.fromkeys(("Date", "Last-Modified"), formatdate(usegmt=True))


class Provider(ThreadingHTTPServer):
    """`answer(path, query)` gives the headers, and a body of bytes or for JSON."""

    def __init__(self, lab, answer, host="127.0.0.1"):
        super().__init__((host, 0), _Handler)
        self.answer, self.requests = answer, []
        self.url = f"http://{host}:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()
        lab.callback(self.server_close)
        lab.callback(self.shutdown)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        address = urlsplit(self.path)
        headers, body = self.server.answer(address.path, dict(parse_qsl(address.query)))
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        with contextlib.suppress(ConnectionError):
            self.send_response_only(200)
            for name, value in {"Content-Length": len(body), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)
        self.server.requests.append(self.path)


class Folder:
    def __init__(self, lab, suffix):
        self._lab, self._suffix, self._numbers = lab, suffix, itertools.count()
        self.path = lab.folder / "incoming"
        self.path.mkdir()

    def put(self, content):
        """Returns the time at which the whole file was there."""
        name = f"{next(self._numbers):05}.{self._suffix}"
        draft = self.path / f".{name}"
        draft.write_bytes(content if isinstance(content, bytes) else content.encode())
        draft.rename(self.path / name)
        return time.time()

    def keep_putting(self, content):
        """A new file of `content()` every few seconds. Returns a function that ends that."""
        return self._lab.repeat(lambda: self.put(content()), 3)


def csv(strikes):
    rows = (f"{one['time']},{one['lat']},{one['lon']}\n" for one in strikes)
    return "time,lat,lon\n" + "".join(rows)


class Reporter:
    """A program on the feed's own topic. Each second it vouches for the whole past hour."""

    def __init__(self, lab, site):
        self._site, self.strikes = site, []
        self.topic = site.topic("feed/net/strikes")
        self.stop = lab.repeat(self._vouch, 1)

    def _vouch(self):
        self.through_s = time.time() - 1
        self._site.publish(self.topic, report(self.strikes, self.through_s - 3600, self.through_s))

    def next_report(self, strikes):
        """For use once it is stopped: a report that begins where the last one ended."""
        from_s, self.through_s = self.through_s, time.time()
        return report(strikes, from_s, self.through_s)


def report(strikes, from_s, through_s):
    return {
        "strikes": list(strikes),
        "complete_from": iso(from_s),
        "complete_through": iso(through_s),
    }


class Vendor:
    """Another system's topic. Each second it says that it has nothing new."""

    def __init__(self, lab, site):
        self.topic = site.settings["feed"][0]["topic"]
        self.stop = lab.repeat(lambda: site.publish(self.topic, self.next_report([])), 1)

    def next_report(self, strikes):
        return {"strikes": strikes}


def publishing_site(lab, topic, zones):
    """A site that is clear by its `own` or a `vendor` topic, and the program that publishes there.

    A vendor's topic cannot vouch for the past, so it takes the least dwell to get there.
    """
    if topic == "own":
        site = lab.site(zones=zones, own_hub=True)
        source = Reporter(lab, site)
    else:
        feed = {"topic": f"vendor/{lab.name}", "delay": "5 s"}
        zones = [zone | {"dwell": "1 min"} for zone in zones]
        site = lab.site(feed=feed, zones=zones, own_hub=True)
        source = Vendor(lab, site)
    site.start()
    for zone in zones:
        site.reaches("clear", zone["name"])
    return site, source
