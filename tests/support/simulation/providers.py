"""Strike providers. They know the true strikes, and deliver them as their faults allow."""

import json
import os
from dataclasses import dataclass
from email.utils import formatdate

import httpx

from fulmen_core.clock import iso, parse_time
from support.simulation.scheduler import EPOCH_S
from support.sites import at

_PAGE = 2
_REPEATED_S = 600
_FLOOD = 4000
# With these the provider says nothing of a strike, and nothing that gives that away.
_SILENT = {"drop", "repeat", "hang"}


@dataclass(frozen=True)
class Strike:
    at_s: float
    east_km: float
    north_km: float


class Provider:
    def __init__(self, feed, strikes, scheduler, broker, folder):
        self.feed, self._strikes = feed, strikes
        self._scheduler, self._broker, self._folder = scheduler, broker, folder / feed.name
        self._folder.mkdir()
        self.faults, self.answers = [], 0
        self.offered_s = {}
        self._through_s = self._served_s = -3600.0
        self._last = None
        self._written, self._flooded = [], False

    def settings(self):
        feed = self.feed
        table = {"name": feed.name, "area": {**at(1100), "radius": "1400 km"}}
        table |= {"delay": f"{feed.delay_s} s", "every": f"{feed.every_s} s"}
        if feed.transport == "own topic":
            return table
        origin = {
            "topic": {"topic": f"vendor/{feed.name}"},
            "folder": {"folder": str(self._folder)},
            "url": {"url": f"http://{feed.name}/?limit=5000"},
            "ranged url": {"url": f"http://{feed.name}/?limit=5000&from={{start}}&to={{end}}"},
        }
        table |= {"window": f"{_REPEATED_S} s"} if feed.repeats else {}
        stamp = {"complete_through": "until"} if feed.stamped else {}
        return table | origin[feed.transport] | stamp

    def run(self):
        """Works out what is known, and sends it on unless the hub has to ask."""
        pushes = "url" not in self.feed.transport
        while True:
            since_s, now_s = self._through_s, self._scheduler.now_s
            # A provider that runs behind without saying so is one that no system could see through.
            lags_s = {"lag": 130, "run behind": self.feed.delay_s + 2 * self.feed.every_s + 5}
            lag_s = max(
                [
                    self.feed.delay_s - 2,
                    *(lags_s.get(k, 0) * self.feed.stamped for k in self.faults),
                ]
            )
            if not (pushes and "hang" in self.faults):
                self._through_s = max(since_s, now_s - lag_s)
            self.answers += pushes
            spoilt = pushes and self._through_s > since_s and not self._push(since_s)
            silent = (_SILENT | {"refuse"} if pushes else _SILENT).intersection(self.faults)
            if not (silent or spoilt):
                for strike in self._between(since_s if pushes else -3600, self._through_s):
                    self.offered_s.setdefault(strike, now_s)
            self._scheduler.sleep(self.feed.every_s if pushes else 1)

    def serve(self, request):
        now_s, query = self._scheduler.now_s, request.url.params
        self.answers += 1
        if "hang" in self.faults:
            self._scheduler.sleep(20)
            raise httpx.ReadTimeout("")
        if "refuse" in self.faults or "drop" in self.faults:
            return httpx.Response(429 if "refuse" in self.faults else 503)
        if "repeat" not in self.faults or self._last is None:
            from_s = now_s - self.feed.delay_s - 1.5 * self.feed.every_s
            from_s = now_s - _REPEATED_S if self.feed.repeats else from_s
            to_s = self._through_s
            if "from" in query:
                from_s, to_s = (parse_time(query[key]) - EPOCH_S for key in ("from", "to"))
            page = int(query.get("page", 0))
            link = str(request.url.copy_set_param("page", page + 1))
            self._last = now_s, self._body(from_s, min(to_s, self._through_s), page, link)
            self._served_s = self._through_s
        else:
            # It now lags: what it had ready while the hub was refused is no longer on offer.
            for strike in self._between(self._served_s, now_s):
                self.offered_s.pop(strike, None)
        made_s, body = self._last
        dates = {"Date": now_s, "Last-Modified": made_s}
        return httpx.Response(
            200, headers={k: formatdate(EPOCH_S + s) for k, s in dates.items()}, content=body
        )

    def _push(self, since_s):
        """Returns False if the message was lost on its way."""
        if "drop" in self.faults or "refuse" in self.faults:
            return True
        # A repeat that is not dated passes for fresh calm.
        if "repeat" not in self.faults or not self._last:
            since_s = self._scheduler.now_s - _REPEATED_S if self.feed.repeats else since_s
            self._last = self._body(since_s, self._through_s, 0, "/next")
        elif not self.feed.stamped:
            return True
        if self.feed.transport == "folder":
            path = self._folder / f"{self._scheduler.now_s:07.0f}.json"
            path.write_bytes(self._last)
            os.utime(path, (EPOCH_S + self._scheduler.now_s,) * 2)
            self._written.append(path)
            if len(self._written) > 12:
                self._written.pop(0).unlink()
            return True
        if self.feed.transport == "topic":
            topic = f"vendor/{self.feed.name}"
        else:
            topic = f"fulmen/v1/field/feed/{self.feed.name}/strikes"
        return self._broker.route(topic, self._last, self.feed.only_on)

    def _between(self, from_s, to_s):
        return [strike for strike in self._strikes if from_s < strike.at_s <= to_s]

    def _body(self, from_s, to_s, page, link):
        faults, strikes = self.faults, self._between(from_s, to_s)
        if {"page", "cap", "flood"}.intersection(faults) and to_s > from_s:
            # A storm far away, whose strikes come first in the answer.
            flood = "flood" in faults and "page" not in faults and (strikes or not self._flooded)
            count, self._flooded = _FLOOD + len(strikes) + 1 if flood else _PAGE, "flood" in faults
            strikes = [Strike(to_s, 80 + number / 100, 450) for number in range(count)] + strikes
        rows = [self._row(strike) for strike in strikes]
        body = {"until": iso(EPOCH_S + self._through_s)}
        if self.feed.transport == "own topic":
            body = {"complete_from": iso(EPOCH_S + from_s), "complete_through": body["until"]}
        if "reorder" in faults:
            rows.reverse()
        if (
            "cap" in faults
            and self.feed.transport != "topic"
            and self.feed.transport != "own topic"
        ):
            body["total"], rows = len(rows), rows[:_PAGE]
        elif "page" in faults:
            body["next"] = link if len(rows) > (page + 1) * _PAGE else None
            rows = rows[page * _PAGE : (page + 1) * _PAGE]
        if "bad row" in faults:
            rows.insert(0, {"time": iso(EPOCH_S + to_s), "lat": None, "lon": None})
        if "error" in faults:
            body["success"], rows = False, []
        body["events" if "change format" in faults else "strikes"] = rows
        text = json.dumps(body).encode()
        return text[: len(text) * 3 // 4] if "cut short" in faults else text

    def _row(self, strike):
        place = at(strike.east_km, strike.north_km)
        if "swap" in self.faults:
            place = {"lat": place["lon"], "lon": place["lat"]}
        behind_s = 5 * 3600 * ("local time" in self.faults)
        return {"time": iso(EPOCH_S + strike.at_s - behind_s), **place}
