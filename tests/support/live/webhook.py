"""A receiver of the hub's notices."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer


class Webhook(HTTPServer):
    def __init__(self, lab):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.notices = f"http://127.0.0.1:{self.server_port}/", []
        threading.Thread(target=self.serve_forever, daemon=True).start()
        lab.callback(self.server_close)
        lab.callback(self.shutdown)

    def kinds(self):
        """Of the notices that a receiver keeps: it drops a repeated `id` and a lower `seq`."""
        kept, seq = {}, -1
        for notice in list(self.notices):
            if notice["id"] not in kept and notice["state"]["seq"] >= seq:
                kept[notice["id"]], seq = notice["kind"], notice["state"]["seq"]
        return list(kept.values())


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.notices.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response_only(204)
        self.end_headers()
