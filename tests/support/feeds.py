"""A site with one feed, and a web server that stands in for its provider."""

import contextlib
import json
import os
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, parse_qsl, urlsplit

from fulmen_core.clock import Instant, iso, to_datetime
from fulmen_core.link import Received
from fulmen_core.settings import validate
from fulmen_hub.decide.site import Site
from fulmen_hub.feeds.transport import Lost
from fulmen_hub.feeds.worker import Poller, Reading
from fulmen_hub.messages.inputs import Interruption
from fulmen_hub.messages.strikes import Answer, CheckedReport
from fulmen_hub.runtime.parse import parse
from fulmen_hub.settings.hub import HubConfig
from support.weather_files import write_glm

T0 = 1_717_243_200.0
LAT, LON = 28.5, -80.6
AREA = {"lat": LAT, "lon": LON, "radius": "200 km"}


def site_with(folder, feed, **more):
    area = {} if "kind" in feed else {"area": AREA}
    table = {
        "site": "cape",
        "zone": [{"name": "pad", "lat": LAT, "lon": LON}],
        "feed": [{"name": "net", **area, **feed}],
    }
    return validate(HubConfig, table | more, "hub.toml", folder)


class Provider(ThreadingHTTPServer):
    """Serves `pages`, {path: (status, headers, body)}, and lists them as an S3 bucket does.

    A page may be a function of the query. Answers are dated by `now_s`, or else by the true time.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.pages, self.requests, self.now_s = {}, [], None
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def add_glm(self, scratch, start_s, flashes):
        start = to_datetime(start_s)
        key = f"/GLM-L2-LCFA/{start:%Y/%j/%H}/OR_GLM-L2-LCFA_G19_s{start:%Y%j%H%M%S}0_e0_c0.nc"
        self.pages[key] = (200, {}, write_glm(scratch / "glm.nc", start_s, flashes).read_bytes())
        return key

    def listing(self, prefix):
        entries = "".join(
            f"<Contents><Key>{key[1:]}</Key><Size>{len(body)}</Size></Contents>"
            for key, (_, _, body) in sorted(self.pages.items())
            if key[1:].startswith(prefix)
        )
        space = "http://s3.amazonaws.com/doc/2006-03-01/"
        return f'<ListBucketResult xmlns="{space}">{entries}</ListBucketResult>'.encode()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, self.headers))
        address = urlsplit(self.path)
        page = self.server.pages.get(address.path, (404, {}, b""))
        status, headers, body = page(dict(parse_qsl(address.query))) if callable(page) else page
        if prefix := parse_qs(address.query).get("prefix"):
            status, body = 200, self.server.listing(prefix[0])
        with contextlib.suppress(ConnectionError):
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    def date_time_string(self, *_):
        return super().date_time_string(self.server.now_s)

    def log_message(self, *_):
        pass


class Watched:
    """A feed that is polled into a site, on a clock that the test moves. Times are from T0."""

    def __init__(self, root, fatal=(), provider=None, zones=(), **feed):
        zone = [{"name": "pad", "lat": LAT, "lon": LON, "dwell": "5 min"}, *zones]
        self.config = config = site_with(root, feed, zone=zone)
        self.poller = Poller(config, config.feeds[0], fatal) if config.feeds[0].polled else None
        self.site, self.provider = Site(config, Instant(T0, T0)), provider
        self.skipped, self.strikes, self.readings, self.recorded = [], [], [], []
        self.hub_ahead_s = 0

    def at(self, since_s):
        """The level after a poll."""
        if self.provider:
            self.provider.now_s = T0 + since_s
        *news, polled = self.poller.poll(lambda: T0 + since_s + self.hub_ahead_s)
        self.problem = polled.problem
        self.readings += [item for item in news if isinstance(item, Reading)]
        lost = [Interruption(where="net", lost=True) for item in news if isinstance(item, Lost)]
        answers = [item for item in news if isinstance(item, Answer)]
        return self.step(since_s, *lost, *answers, Interruption(where="net", problem=self.problem))

    def publish(self, since_s, report):
        """The level after a report on the feed's own topic."""
        payload = report if isinstance(report, bytes) else json.dumps(report).encode()
        return self.step(since_s, *parse(Received("fulmen/v1/cape/feed/net/strikes", payload)))

    def step(self, since_s, *inputs):
        self.now = Instant(T0 + since_s + self.hub_ahead_s, T0 + since_s)
        recorded = self.site.step(inputs, self.now).recorded
        while self.site.busy:
            recorded += self.site.step([], self.now).recorded
        self.recorded += [(since_s, item) for item in recorded]
        found = [item for item in recorded if isinstance(item, CheckedReport)]
        self.skipped += [item.problem for item in found if item.problem]
        self.strikes += [strike for item in found for strike in item.strikes.listed()]
        return self.level()

    def level(self, zone="pad"):
        return self.site.rules.zones[zone].level

    @property
    def fault(self):
        return self.site.faults.current(self.now.mono_s).get("feed net input", "")

    @property
    def covered(self):
        spans = self.site.intake.feeds["net"].covered
        return [(round(start_s - T0), round(end_s - T0)) for start_s, end_s in spans]


def table(*strikes):
    return "time,lat,lon\n" + "".join(f"{iso(T0 + s)},{lat},{lon}\n" for s, lat, lon in strikes)


def drop(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    os.utime(path, (time.time() - 1.01,) * 2)
