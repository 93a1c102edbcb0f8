"""The stand-ins for public lightning providers, on the simulated clock and with more faults."""

import re

import httpx

from support.network_files import Stroke
from support.simulation.scheduler import EPOCH_S
from support.sites import at
from support.stand_ins import STAND_INS, networks

_SAME_FAULT = {"cap": "page", "flood": "page", "run behind": "lag"}
_SILENT = {"drop", "repeat", "hang", "lag"}
_KEYS = re.compile(rb"features|readings|response|positions|reason|<Key>|</Key>")


class PublicProvider:
    def __init__(self, feed, strikes, scheduler, _broker, folder):
        self.feed, self._scheduler = feed, scheduler
        (scratch := folder / feed.name).mkdir()
        self._stand_in = stand_in = STAND_INS[feed.transport](scratch, EPOCH_S, EPOCH_S - 600)
        stand_in.url = f"https://{feed.name}"
        self._strokes = {
            strike: Stroke(round(EPOCH_S + strike.at_s, 2), **at(strike.east_km, strike.north_km))
            for strike in strikes
        }
        stand_in.strokes, stand_in.misreport = list(self._strokes.values()), self._misreport
        self.faults, self.answers, self.offered_s, self._last = [], 0, {}, None
        # This writes the key's file, which must not happen while the hub's disk is full.
        self._settings = {"name": feed.name, **stand_in.feed()}

    def settings(self):
        return dict(self._settings)

    def run(self):
        stand_in = self._stand_in
        while True:
            if not _SILENT & self._faults_now():
                stand_in.published_s = stand_in.now_s
                for strike, stroke in self._strokes.items():
                    if stand_in.published_at_s(stroke.time_s) <= stand_in.now_s:
                        self.offered_s.setdefault(strike, self._scheduler.now_s)
            self._scheduler.sleep(1)

    def serve(self, request):
        self.answers += 1
        faults = self._faults_now()
        if "hang" in faults:
            self._scheduler.sleep(20)
            raise httpx.ReadTimeout("")
        if "drop" in faults:
            return httpx.Response(503)
        request.read()
        response = self._stand_in.respond(request)
        self._stand_in.requests.clear()
        if "repeat" not in faults or self._last is None:
            self._last = response
        body = self._last.content
        if "change format" in faults and not body.startswith((b"\x89HDF", b"PK")):
            body = _KEYS.sub(lambda key: key[0].upper(), body)
        headers = {k: v for k, v in response.headers.items() if k != "content-length"}
        return httpx.Response(self._last.status_code, headers=headers, content=body)

    def _faults_now(self):
        """No system could see through a lag or a repeat that a provider's answers do not show."""
        stand_in = self._stand_in
        faults = {_SAME_FAULT.get(kind, kind) for kind in self.faults}
        faults -= set() if stand_in.states_periods else {"lag"}
        faults -= set() if isinstance(stand_in, networks.Fmi | networks.Dmi) else {"repeat"}
        stand_in.now_s, stand_in.faults = EPOCH_S + self._scheduler.now_s, list(faults)
        return faults

    def _misreport(self, strokes):
        if "swap" in self.faults:
            strokes = [one._replace(lat=one.lon, lon=one.lat) for one in strokes]
        if "local time" in self.faults:
            strokes = [one._replace(time_s=one.time_s - 5 * 3600) for one in strokes]
        if "bad row" in self.faults and strokes:
            strokes = [strokes[0]._replace(lat=999.0), *strokes]
        return strokes[::-1] if "reorder" in self.faults else strokes
