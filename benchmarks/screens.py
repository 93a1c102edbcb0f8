"""The console, the kiosk and the public page of a simulated continent, under a flood of strikes.

PYTHONPATH=tests python benchmarks/screens.py [--zones 200 2000] [--seconds 6] [--shots DIR]

A real hub, with no forecast, takes 5,000 strikes a second. Single strikes then fall on calm towns,
and are timed to a plain MQTT subscriber and to a card drawn in Chromium. A page's cost to the hub
is the rise in its CPU when ten scripts ask what an open Now page asks.
"""

import argparse
import contextlib
import itertools
import json
import os
import queue
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np
import psutil
from console import WATCH_LEVELS
from continent import PER_SECOND, REPORT_S, Feed, listening
from playwright.sync_api import sync_playwright

from fulmen_core import topics
from fulmen_hub.console.accounts import Accounts, Role
from fulmen_hub.settings.hub import MAX_ZONES
from fulmen_models.readers.records import Strikes
from support import servers
from support.browser import PHONE, WALL
from support.command import FULMEN
from support.districts import in_districts
from support.needs import program
from support.outlines import geojson_of, square
from support.servers import Mosquitto, Server, free_port, wait_for
from support.stations import running

PAGES, PROBES, LONGEST_S = 10, 10, 300
SHOWN = [f"z{number}" for number in range(30)]
IN_VIEW = {"west": -125, "south": 22, "east": -65, "north": 52}


class Site:
    def __init__(self, exits, land):
        folder, port = Path(exits.enter_context(tempfile.TemporaryDirectory())), free_port()
        self.land, self.url = land, f"http://127.0.0.1:{port}"
        broker = exits.enter_context(Mosquitto(folder)).port
        ports = {"broker": {"port": broker}, "console": {"port": port}}
        (folder / "hub.toml").write_text(land.toml(forecast={"enabled": False}, **ports))
        self.accounts = Accounts(folder / "data" / "sites" / "land")
        self.accounts.add_user("bench", Role.ADMIN, os.urandom(12).hex())
        log = exits.enter_context((folder / "log").open("w"))
        hub = Server([*FULMEN, "hub"], lambda: servers.listening(port), cwd=folder, stderr=log)
        self.process = psutil.Process(exits.enter_context(hub).process.pid)
        events = topics.zone("land", "+", "event")
        link, self._heard = exits.enter_context(listening(broker, events))
        self.feed, self._singles = Feed(link, land), queue.SimpleQueue()
        self.admin = exits.enter_context(self.client())
        self.admin.get(self.accounts.login_path("bench"))
        self.admin.headers["X-CSRF-Token"] = self.admin.get("/api/v1/session").json()["csrf_token"]
        wait_for(lambda: self.feed.calm() or self.levels() == {"clear"})

    def client(self, cookies=None):
        return httpx.Client(base_url=self.url, timeout=LONGEST_S, trust_env=False, cookies=cookies)

    def levels(self):
        return {one["level"] for one in self.admin.get("/api/v1/levels").json().get("levels", ())}

    def storm(self, stop):
        began_s = end_s = time.time()
        while not stop.wait(max(0.0, (end_s := end_s + REPORT_S) - time.time())):
            strikes, sent = self.land.strikes(end_s - REPORT_S, end_s, PER_SECOND, began_s), None
            if not self._singles.empty():
                zone, sent = self._singles.get()
                place = self.land.lat[[zone]], self.land.lon[[zone]]
                one = Strikes(np.array([end_s - 0.01]), *place, np.zeros(1, bool), np.zeros(1))
                strikes = Strikes.merged([strikes, one])
            self.feed.publish(strikes, end_s)
            sent_s, _ = self.feed.sent.pop()
            if sent:
                sent.put(sent_s)

    def strike(self, zone):
        """When it was published, and how long the subscriber then waited for the warning."""
        sent, topic = queue.SimpleQueue(), topics.zone("land", f"z{zone}", "event")
        self._heard.clear()
        self._singles.put((zone, sent))
        sent_s = sent.get()

        def warned():
            own = (at_s for at_s, one in self._heard[:] if one.topic == topic)
            return next(own, None)

        return sent_s, wait_for(warned) - sent_s

    def calm_zones(self, count):
        """Each far from the others and from any alarm."""
        levels = self.admin.get("/api/v1/levels").json()["levels"]
        taken, found = [int(one["zone"][1:]) for one in levels if one["level"] != "clear"], []
        places = np.column_stack([self.land.lat, self.land.lon])
        for zone in range(len(levels)):
            if len(found) < count and np.abs(places[taken] - places[zone]).max(axis=1).min() > 0.4:
                taken.append(zone)
                found.append(zone)
        return found

    def share_of_a_core(self, seconds):
        before_s = sum(self.process.cpu_times()[:2])
        time.sleep(seconds)
        return (sum(self.process.cpu_times()[:2]) - before_s) / seconds

    def follow_levels(self, stop):
        asked = {"zone": SHOWN}
        with self.client(self.admin.cookies) as client:
            while not stop.is_set():
                began_s, news = time.time(), client.get("/api/v1/levels", params=asked).json()
                asked |= {"after": news.get("step", ""), "known": news.get("cursor", "")}
                stop.wait(began_s + 0.15 - time.time())

    def follow_map(self, stop):
        known = after = ""
        with self.client(self.admin.cookies) as client:
            for turn in itertools.takewhile(lambda _: not stop.wait(1), itertools.count()):
                if turn % 5 == 0:
                    client.get("/api/v1/history/strike-gaps")
                    client.get("/api/v1/day-ahead", params={"zone": SHOWN})
                picture = client.get("/api/v1/map/news", params=IN_VIEW | {"known": known})
                strikes = client.get("/api/v1/strikes", params=IN_VIEW | {"after": after})
                known, after = (one.json().get("cursor", "") for one in (picture, strikes))


def timed(call):
    began_s = time.perf_counter()
    return call(), time.perf_counter() - began_s


def in_ms(waits_s):
    if not waits_s:
        return "no calm zone was left"
    return f"median {1000 * np.median(waits_s):.0f} ms, slowest {1000 * max(waits_s):.0f} ms"


def opened(page, url, drawn, seconds, window_s):
    """Prints the time to the first level, and what the page then downloads."""
    _, first_s = timed(lambda: (page.goto(url), page.locator(drawn).first.wait_for()))
    page.wait_for_timeout(300 * seconds)
    page.evaluate("performance.clearResourceTimings()")
    page.wait_for_timeout(1000 * window_s)
    sizes = page.evaluate("performance.getEntriesByType('resource').map(r => r.transferSize)")
    return f"first level in {first_s:.1f} s, then {sum(sizes) / (1000 * window_s):.1f} kB a second"


def in_a_browser(site, browser, seconds, shots):
    page, probes = browser.new_page(viewport=WALL), site.calm_zones(PROBES)
    followed = json.dumps({"ids": [f"z{zone}" for zone in probes]})
    page.add_init_script(f"localStorage['following land'] = '{followed}';{WATCH_LEVELS}")
    page.set_default_timeout(1000 * LONGEST_S)
    entry = site.url + site.accounts.login_path("bench")
    print("  Now:", opened(page, entry, ".zone", seconds, seconds / 2))
    page_s, peer_s = [], []
    for zone in probes:
        sent_s, heard_s = site.strike(zone)
        drawn_s = wait_for(lambda key=f"z{zone} warning": page.evaluate("k => drawn[k]", key))
        page_s.append(drawn_s - sent_s)
        peer_s.append(heard_s)
    print(f"  {len(probes)} warnings to the page: {in_ms(page_s)}; subscriber: {in_ms(peer_s)}")
    if shots:
        page.screenshot(path=shots / "now.png")
    for name, path, drawn, size in (
        ("kiosk", "/kiosk", "main > *", WALL),
        ("public", "/public", ".heading", PHONE),
        ("one public zone", "/public?zone=z0", ".heading", PHONE),
    ):
        page.set_viewport_size(size)
        # A public page asks only every few seconds.
        window_s = seconds if size is PHONE else seconds / 2
        print(f"  {name}:", opened(page, site.url + path, drawn, seconds, window_s))
        if shots:
            page.screenshot(path=shots / f"{name}.png")
    page.close()


def save(site, edits):
    revision = site.admin.get("/api/v1/settings").json()["revision"]
    body = {"revision": revision, "edits": edits}
    return timed(lambda: site.admin.post("/api/v1/settings/changes", json=body).raise_for_status())[
        1
    ]


def under_a_storm(count, seconds, shots):
    with contextlib.ExitStack() as exits:
        site = Site(exits, in_districts(count))
        exits.enter_context(running(site.storm))
        time.sleep(seconds / 2)
        alone = site.share_of_a_core(seconds)
        with contextlib.ExitStack() as pages:
            for job in [site.follow_levels, site.follow_map] * PAGES:
                pages.enter_context(running(job))
            time.sleep(seconds / 3)
            each = (site.share_of_a_core(seconds) - alone) / PAGES
            waits_s = [site.strike(zone)[1] for zone in site.calm_zones(PROBES // 2)]
        print(f"{count:,} zones\n  hub: {alone:.0%} of a core alone, {each:.1%} more for each page")
        print(f"  with {PAGES} pages, {len(waits_s)} warnings to a subscriber: {in_ms(waits_s)}")
        with sync_playwright() as playwright:
            options = {"executable_path": program("chromium"), "args": ["--disable-gpu"]}
            in_a_browser(site, playwright.chromium.launch(**options), seconds, shots)
        for path in ("/api/v1/status", "/metrics", "/cap/feed.atom", "/api/v1/history/totals"):
            answer, took_s = timed(lambda path=path: site.admin.get(path).raise_for_status())
            print(f"  {path}: {len(answer.content) / 1000:,.0f} kB in {took_s:.2f} s")
        zones, edit = (
            site.calm_zones(PROBES),
            {"path": ["zone", "z0"], "value": {"dwell": "40 min"}},
        )
        with ThreadPoolExecutor() as pool:
            saving, waits_s = pool.submit(save, site, [edit | {"op": "set"}]), []
            while zones and not saving.done():
                waits_s.append(site.strike(zones.pop())[1])
                time.sleep(0.3)
        print(f"  saving one zone: {saving.result():.1f} s")
        print(f"  meanwhile {len(waits_s)} warnings to a subscriber: {in_ms(waits_s)}")
        print(f"  hub: {site.process.memory_info().rss / 1e6:.0f} MB")


def importing(count):
    land = in_districts(count)
    places = enumerate(zip(land.lat.round(5), land.lon.round(5), strict=True))
    file = geojson_of(*((f"School {n}", [square(*at)]) for n, at in places if n))
    with contextlib.ExitStack() as exits:
        site = Site(exits, in_districts(1))
        found, read_s = timed(lambda: site.admin.post("/api/v1/settings/outlines", content=file))
        edits = [
            {"op": "add", "path": ["zone"], "value": {"name": f"s{n}", "polygon": one["polygon"]}}
            for n, one in enumerate(found.raise_for_status().json())
        ]
        print(f"  importing all: read in {read_s:.1f} s, saved in {save(site, edits):.1f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--zones", type=int, nargs="+", default=[200, 2000, MAX_ZONES])
    parser.add_argument("--seconds", type=float, default=6, help="of each measure of CPU")
    parser.add_argument("--shots", type=Path, help="a folder for screenshots")
    options = parser.parse_args()
    for count in options.zones:
        under_a_storm(count, options.seconds, options.shots)
        importing(count)
    print(f"load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


if __name__ == "__main__":
    main()
