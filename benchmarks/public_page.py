"""From a strike's MQTT message to `warning`, with a crowd on the public page beside none.

PYTHONPATH=tests python benchmarks/public_page.py [--pages 2000] [--phones 2000] [--strikes 8]

One real hub meets each crowd in turn, and each strike warns a zone of its own. The pages are
simulated: they ask as the page's script does, each on its own connection, from another process on
this machine. The phones are subscriptions at a stand-in for the push service, with no TLS.
"""

import argparse
import asyncio
import contextlib
import json
import multiprocessing
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import aiohttp
import httpx
import numpy as np
import psutil
import tomlkit
from delivery import linked

from fulmen_core import topics
from fulmen_core.clock import to_datetime
from fulmen_core.strikes import Strike, StrikeReport
from fulmen_hub.public.board import MOST_WHOLE
from fulmen_hub.public.push.browsers import Browser
from fulmen_hub.public.room import allow_many_sockets
from fulmen_hub.store import subscriptions
from fulmen_hub.store.database import opened
from support.push import ADDRESS, Phone, PushService
from support.servers import Mosquitto, Server, free_port, listening, wait_for
from support.sites import at

OWN, CONSOLE = "pages on the page's own port", "pages on the console's port"
CROWDS = ("none", "one page", OWN, CONSOLE, "phones", "none again")
SETTLE_S = 8.0
# The hub, with its pushes led to the stand-in.
HUB = """
import sys, functools
from fulmen.main import main
from fulmen_hub.public.push import process
from support.push import run_beside
process.run = functools.partial(run_beside, int(sys.argv.pop()))
main()
"""


def zone_east_km(index):
    return 3.0 * index - 110


def settings(ports, strikes):
    rings = {"warning_radius": "1 km", "watch_radius": "1 km", "public": True}
    zones = range(len(CROWDS) * strikes)
    return {
        "site": "field",
        "broker": {"port": ports["broker"]},
        "console": {"port": ports["console"]},
        "public": {"port": ports["public"], "address": ADDRESS},
        "forecast": {"enabled": False},
        "zone": [{"name": f"z{i}", **at(zone_east_km(i)), **rings} for i in zones],
        "feed": [{"name": "net", "area": {**at(0), "radius": "400 km"}}],
    }


def strike(link, index):
    now = to_datetime(time.time())
    strikes = [Strike(time=now, **at(zone_east_km(index)))]
    report = StrikeReport(strikes=strikes, complete_from=now, complete_through=now)
    link.publish(topics.feed("field", "net"), report.model_dump_json())


def crowd(url, count, line):
    """When told to stop, sends the times at which pages saw each zone's warning, and the lapses."""
    seen, warned, lapses = {}, {}, []

    async def page():
        after, known, valid_s = "", set(), np.inf
        await asyncio.sleep(random.uniform(0, 4))
        async with aiohttp.ClientSession() as session:
            while True:
                asked_s = time.time()
                try:
                    async with session.get(f"{url}/public/status?after={after}") as answer:
                        answer.raise_for_status()
                        body, now_s = await answer.read(), time.time()
                except aiohttp.ClientError:
                    await asyncio.sleep(random.uniform(1, 2))
                    continue
                lapses.extend([now_s] if now_s > valid_s else [])
                after = answer.headers["Fulmen-Edition"]
                valid_s = asked_s + float(answer.headers["Fulmen-Valid-For"])
                if after not in warned:
                    zones = json.loads(body)["zones"]
                    warned[after] = {one["name"] for one in zones if one["level"] == "warning"}
                for name in warned[after] - known:
                    seen.setdefault(name, []).append(now_s)
                known = warned[after]
                pause_s = float(answer.headers.get("Fulmen-Pause", 0))
                await asyncio.sleep(pause_s * random.uniform(0.5, 1))

    async def run():
        pages = [asyncio.create_task(page()) for _ in range(count)]
        line.send("open")
        await asyncio.to_thread(line.recv)
        line.send((seen, len(lapses)))
        for one in pages:
            one.cancel()

    allow_many_sockets()
    asyncio.run(run())


@contextlib.contextmanager
def pages(url, count, result):
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=crowd, args=(url, count, theirs), daemon=True)
    process.start()
    ours.recv()
    yield
    ours.send("stop")
    result["seen"], result["lapses"], result["pages"] = *ours.recv(), count
    process.join()


class Timed(list[object]):
    """A phone's posts, and the times at which they came."""

    def __init__(self):
        self.times_s = []

    def append(self, post):
        self.times_s.append(time.time())
        super().append(post)


def first_told_s(phone):
    """When the phone's messages first warned of one zone, of two, and so on."""
    told_s = []
    for at_s, title in zip(phone.posts.times_s, phone.titles, strict=True):
        if title.startswith("Warning"):
            count = len(re.findall(r"z\d", title)) + sum(map(int, re.findall(r"(\d+) more", title)))
            told_s += [at_s] * (count - len(told_s))
    return told_s


@contextlib.contextmanager
def phones(folder, service, keys, count, result):
    """They are put straight into the database, since the page would refuse so many from one."""
    made, rows = [Phone(service) for _ in range(count)], []
    for phone in made:
        phone.posts, one = Timed(), Browser.model_validate(phone.body())
        browser = one.name, one.endpoint, one.keys.p256dh, one.keys.auth
        rows.append(subscriptions.Subscription(*browser, " ".join(keys), "", ""))
    database = partial(opened, f"sqlite:///{folder}/data/fulmen.db")
    with database() as connection:
        for row in rows:
            subscriptions.put(connection, "field", row)
    wait_for(lambda: all(phone.posts for phone in made), 300)
    yield
    result["told"] = [first_told_s(phone) for phone in made]
    with database() as connection:
        subscriptions.remove(connection, "field", rows)


def spread(delays_s):
    return f"median {np.median(delays_s):.3f} s, slowest {np.max(delays_s):.3f} s"


def measure(exits, options):
    folder, heard = Path(exits.enter_context(tempfile.TemporaryDirectory())), {}
    broker, service = exits.enter_context(Mosquitto(folder)), exits.enter_context(PushService())
    ports = {"broker": broker.port, "console": free_port(), "public": free_port()}
    urls = {name: f"http://127.0.0.1:{port}" for name, port in ports.items()}
    (folder / "hub.toml").write_text(tomlkit.dumps(settings(ports, options.strikes)))
    command = [sys.executable, "-c", HUB, "hub", service.server_port]
    paths = {"PYTHONPATH": os.pathsep.join(str(Path(one).absolute()) for one in sys.path)}
    hub = exits.enter_context(
        Server(command, cwd=folder, env=os.environ | paths, stderr=subprocess.DEVNULL)
    )
    wait_for(lambda: all(map(listening, ports.values())))
    rules = psutil.Process(hub.process.pid)

    def hear(message):
        if (event := json.loads(message.payload))["level"] == "warning":
            heard.setdefault(event["zone"], time.time())

    link = exits.enter_context(
        linked(broker.port, topics.zone("field", "+", "event"), receive=hear)
    )
    client = exits.enter_context(
        httpx.Client(base_url=urls["console"], trust_env=False, timeout=60)
    )
    board = wait_for(lambda: client.get("/public/status").json().get("zones"))
    print(f"{options.pages} pages, {options.phones} phones, {len(board)} public zones")
    for turn, name in enumerate(CROWDS):
        indexes = range(turn * options.strikes, (turn + 1) * options.strikes)
        keys = [one["key"] for one in board if int(one["name"][1:]) in indexes]
        result, sent, console_s, refused = {}, {}, [], 0
        present = {
            "one page": pages(urls["public"], 1, result),
            OWN: pages(urls["public"], options.pages, result),
            CONSOLE: pages(urls["console"], options.pages, result),
            "phones": phones(folder, service, keys, options.phones, result),
        }.get(name, contextlib.nullcontext())
        with present:
            time.sleep(SETTLE_S)
            began_s, used_s = time.time(), sum(rules.cpu_times()[:2])
            for index in indexes:
                sent[f"z{index}"] = time.time()
                strike(link, index)
                wait_for(lambda index=index: f"z{index}" in heard)
                asked_s = time.time()
                refused += not client.get("/login").is_success
                console_s.append(time.time() - asked_s)
                # Some strikes fall while the last one's news is still going out.
                time.sleep(random.uniform(0.2, 4))
            share = (sum(rules.cpu_times()[:2]) - used_s) / (time.time() - began_s)
            time.sleep(0 if name.startswith("none") else SETTLE_S)
        print(f"\n{name}: the hub's process takes {share:.0%} of a core")
        print(f"  MQTT subscriber: {spread([heard[zone] - sent[zone] for zone in sent])}")
        print(f"  console's login page: {spread(console_s)}, {refused} refused")
        if "seen" in result:
            delays_s = [at_s - sent[zone] for zone in sent for at_s in result["seen"].get(zone, ())]
            missed = result["pages"] * len(sent) - len(delays_s)
            print(f"  pages: {spread(delays_s)}, {missed} missed, {result['lapses']} lost contact")
        if "told" in result:
            pairs = (zip(told_s, sent.values(), strict=False) for told_s in result["told"])
            delays_s = [at_s - sent_s for pair in pairs for at_s, sent_s in pair]
            missed = options.phones * len(sent) - len(delays_s)
            print(f"  push service: {spread(delays_s)}, {missed} missed")
    print(f"\nload average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    # Each strike has a zone of its own, and a page must list them all at once.
    most = MOST_WHOLE // len(CROWDS)
    parser.add_argument("--strikes", type=int, default=most, choices=range(1, most + 1))
    for option, usual in {"--pages": 2000, "--phones": 2000}.items():
        parser.add_argument(option, type=int, default=usual)
    with contextlib.ExitStack() as exits:
        measure(exits, parser.parse_args())
