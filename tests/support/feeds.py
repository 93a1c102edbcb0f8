"""A site with one feed, and a web server that stands in for its provider."""

import contextlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from fulmen_core.clock import to_datetime
from fulmen_core.settings import validate
from fulmen_hub.config import HubConfig
from support.weather_files import write_glm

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
    """Serves `pages`, {path: (status, headers, body)}, and lists them as an S3 bucket does."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.pages, self.requests = {}, []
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
        status, headers, body = self.server.pages.get(address.path, (404, {}, b""))
        if prefix := parse_qs(address.query).get("prefix"):
            status, body = 200, self.server.listing(prefix[0])
        with contextlib.suppress(ConnectionError):
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass
