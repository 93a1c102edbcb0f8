"""From a strike's MQTT message to the new level drawn in Chromium, on a crowded map.

PYTHONPATH=tests python benchmarks/console.py [SCREENSHOT]

A real hub takes a block a second from each of 300 mills, and 50,000 strikes and more. The peer
is a plain MQTT subscriber, which hears of the same change from the same hub.
"""

import contextlib
import itertools
import os
import re
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
import tomlkit
from delivery import block, linked
from playwright.sync_api import expect, sync_playwright

from fulmen_core import topics
from fulmen_core.clock import to_datetime
from fulmen_core.strikes import Strike, StrikeReport
from fulmen_hub.console.accounts import Accounts, Role
from support.command import FULMEN
from support.needs import program
from support.servers import Mosquitto, Server, free_port, listening, wait_for
from support.sites import at
from support.stations import running

STATIONS, STRIKES, ZONES, QUIET_S = 300, 50_000, 15, 15.0
# The callback after the next frame's runs once that frame has been drawn.
WATCH_LEVELS = """
window.drawn = {};
new MutationObserver(() => {
  for (const card of document.querySelectorAll("[data-zone]")) {
    const key = `${card.dataset.zone} ${card.querySelector(".level").textContent}`;
    if (key in drawn) continue;
    drawn[key] = null;
    requestAnimationFrame(() => setTimeout(() => (drawn[key] = Date.now() / 1000)));
  }
}).observe(document, { subtree: true, childList: true, characterData: true });
"""
RNG = np.random.default_rng(0)


def zone_east_km(index):
    return 5.0 * (index - ZONES // 2)


def settings(broker_port, port):
    radii = {"warning_radius": "1 km", "watch_radius": "2 km"}
    grid_km = [(3.5 * (i % 20 - 9.5), 3.5 * (i // 20 - 7)) for i in range(STATIONS)]
    return {
        "site": "field",
        "broker": {"port": broker_port},
        "console": {"port": port},
        "forecast": {"enabled": False},
        "zone": [{"name": f"z{i}", **at(zone_east_km(i)), **radii} for i in range(ZONES)],
        "station": [{"name": f"s{i}", **at(*km)} for i, km in enumerate(grid_km)],
        "feed": [{"name": "net", "area": {**at(0), "radius": "200 km"}}],
    }


def report(link, places_km, oldest_s=0.0):
    now_s = time.time()
    strikes = [
        Strike(time=to_datetime(now_s - RNG.uniform(0, oldest_s)), **at(*km)) for km in places_km
    ]
    span = {"complete_from": to_datetime(now_s - 3600), "complete_through": to_datetime(now_s)}
    link.publish(
        topics.feed("field", "net"), StrikeReport(strikes=strikes, **span).model_dump_json()
    )


def scattered(count):
    """All over the map, but for the strip where the zones are."""
    north_km = RNG.uniform(3, 22, count) * RNG.choice([-1, 1], count)
    return zip(RNG.uniform(-37, 37, count), north_km, strict=True)


def network(link, stop):
    began_s = time.time() - 1
    for sequence in itertools.count(1):
        for station in range(STATIONS):
            link.publish(
                topics.station("field", f"s{station}", "readings"),
                block(station, sequence, began_s),
            )
        report(link, scattered(15))
        if stop.wait(1 - time.monotonic() % 1):
            return


def share_of_a_core(process):
    before_s = sum(process.cpu_times()[:2])
    time.sleep(QUIET_S)
    return (sum(process.cpu_times()[:2]) - before_s) / QUIET_S


def changes(link, page, heard):
    """The delay to the page and to the subscriber, for each zone's watch and then its warning."""
    for index, (level, north_km) in itertools.product(
        range(ZONES), [("watch", 1.5), ("warning", 0)]
    ):
        time.sleep(RNG.uniform(0.2, 1.0))
        sent_s = time.time()
        heard.clear()
        report(link, [(zone_east_km(index), north_km)])
        drawn_s = wait_for(lambda key=f"z{index} {level}": page.evaluate("key => drawn[key]", key))
        yield drawn_s - sent_s, wait_for(lambda: heard)[0] - sent_s


def measure(exits):
    folder, port, heard = Path(exits.enter_context(tempfile.TemporaryDirectory())), free_port(), []
    broker = exits.enter_context(Mosquitto(folder))
    (folder / "hub.toml").write_text(tomlkit.dumps(settings(broker.port, port)))
    accounts = Accounts(folder / "data" / "sites" / "field")
    accounts.add_user("bench", Role.OPERATOR, os.urandom(12).hex())
    hub = exits.enter_context(Server([*FULMEN, "hub"], lambda: listening(port), cwd=folder))
    events = topics.zone("field", "+", "event")
    exits.enter_context(linked(broker.port, events, receive=lambda _: heard.append(time.time())))
    link = exits.enter_context(linked(broker.port))
    for _ in range(STRIKES // 1000):
        report(link, scattered(1000), oldest_s=3000)
        time.sleep(0.3)
    exits.enter_context(running(lambda stop: network(link, stop)))
    process = psutil.Process(hub.process.pid)
    alone = share_of_a_core(process)

    chromium = exits.enter_context(sync_playwright()).chromium
    browser = chromium.launch(executable_path=program("chromium"), args=["--disable-gpu"])
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    page.add_init_script(WATCH_LEVELS)
    page.goto(f"http://127.0.0.1:{port}{accounts.login_path('bench')}")
    strikes = page.locator("canvas.strikes")
    expect(strikes).to_have_accessible_name(re.compile(r"^5\d{4} strikes"), timeout=60_000)
    expect(page.locator("path.station[data-state=well]")).to_have_count(STATIONS, timeout=60_000)
    watched = share_of_a_core(process)

    page_s, peer_s = np.transpose(list(changes(link, page, heard)))
    print(f"{STATIONS} stations, {strikes.get_attribute('aria-label')}, {len(page_s)} changes")
    for name, delays_s in (("page", page_s), ("subscriber", peer_s)):
        print(f"{name}: median {np.median(delays_s):.2f} s, slowest {delays_s.max():.2f} s")
    print(f"hub: {alone:.0%} of a core alone, {watched:.0%} with the page open")
    print(f"load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
    for path in sys.argv[1:]:
        page.screenshot(path=path)


if __name__ == "__main__":
    with contextlib.ExitStack() as exits:
        measure(exits)
