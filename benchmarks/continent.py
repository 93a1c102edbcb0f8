"""A real hub and Mosquitto, with a simulated continent's zones under a flood of strikes.

PYTHONPATH=tests python benchmarks/continent.py [--scale 1] [--seconds 45]

At scale 1 there are 2,000 zones and 5,000 strikes a second, which a feed publishes ten times a
second. The hub has its default services, and starts with two hours of stored strikes, so that its
memory is as full as it gets. Storms sit on 30% of the towns, and single strikes fall on the rest.
A warning is timed from publishing the first strike within the zone's warning radius to the state
at a subscriber. Without `--scale` it runs at 0.1, 1 and 10.
"""

import argparse
import contextlib
import json
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import psutil
import shapely

from fulmen_core import topics
from fulmen_core.clock import iso
from fulmen_core.errors import InputError
from fulmen_core.link import Broker, Link
from fulmen_core.settings import load, validate
from fulmen_hub.messages.recent_strikes import MOST_PER_MINUTE
from fulmen_hub.messages.strikes import CheckedReport
from fulmen_hub.messages.view import STRIKE_MEMORY_S
from fulmen_hub.runtime.hub import Hub
from fulmen_hub.settings.hub import MAX_ZONES, HubConfig
from fulmen_hub.store.database import opened
from fulmen_hub.store.strikes import write_strikes
from fulmen_models.readers.records import Strikes
from support.command import FULMEN
from support.continent import Continent
from support.servers import Mosquitto, Server, free_port, wait_for

ZONES, PER_SECOND, REPORT_S = 2000, 5000, 0.1
# The storms all begin in one instant, which is timed apart.
ONSET_S = 3.0
LAST_WARNINGS_S = 6.0


@contextlib.contextmanager
def listening(port, topic):
    """Gives a link, and the list of what it has heard and when."""
    heard = []
    with Link(Broker(port=port), [topic], lambda one: heard.append((time.time(), one))) as link:
        wait_for(lambda: link.problem is None)
        yield link, heard


def store_a_past(config, land, per_second, past_s):
    with Hub(config, services=()) as hub:
        wait_for(lambda: hub.step() and hub.view.restored)
    now_s = time.time()
    with opened(config.database_url) as db:
        for start_s in np.arange(now_s - past_s, now_s - 1, 60):
            rate = min(per_second, MOST_PER_MINUTE / 60)
            strikes = land.strikes(start_s, start_s + 60, rate, began_s=now_s)
            write_strikes(
                db, config.site, [(now_s - 600, CheckedReport(feed="net", strikes=strikes))]
            )


def report(strikes, from_s, through_s):
    times = np.datetime_as_string((strikes.time_s * 1000).astype("datetime64[ms]"))
    columns = (one.tolist() for one in (times, strikes.lat, strikes.lon, strikes.in_cloud))
    listed = ",".join(
        f'{{"time":"{at}Z","lat":{lat},"lon":{lon},"in_cloud":{"true" if up else "false"},'
        '"uncertainty_km":0.25}'
        for at, lat, lon, up in zip(*columns, strict=True)
    )
    span = f'"complete_from":"{iso(from_s)}","complete_through":"{iso(through_s)}"'
    return f'{{{span},"strikes":[{listed}]}}'


class Feed:
    """`sent` has each report's strikes, with the time at which it was published."""

    def __init__(self, link, land):
        self._link, self._land, self.sent = link, land, []
        self._through_s = time.time() - STRIKE_MEMORY_S

    def publish(self, strikes, through_s):
        payload = report(strikes, self._through_s, through_s)
        self._through_s = through_s
        self.sent.append((time.time(), strikes))
        assert self._link.publish(topics.feed("land", "net"), payload)

    def calm(self):
        self._through_s = time.time() - STRIKE_MEMORY_S
        self.publish(Strikes.merged([]), time.time())
        time.sleep(0.5)

    def storm(self, seconds, per_second, each_second):
        land, began_s, count = self._land, self._through_s, round(seconds / REPORT_S)
        calm = np.flatnonzero(land.town_of >= land.stormy_towns)
        targets = np.random.default_rng(0).permutation(calm)[: len(calm) // 3]
        turns = np.linspace(ONSET_S / REPORT_S, count - 1, len(targets)).round()
        start_s = time.time()
        for turn in range(count):
            end_s = start_s + (turn + 1) * REPORT_S
            strikes, hit = land.strikes(end_s - REPORT_S, end_s, per_second, began_s), turns == turn
            ones, zones = np.ones(hit.sum()), targets[hit]
            single = Strikes(
                ones * (end_s - 0.01), land.lat[zones], land.lon[zones], ones < 0, ones / 4
            )
            if turn % round(1 / REPORT_S) == 0:
                each_second()
            time.sleep(max(0.0, end_s - time.time()))
            self.publish(Strikes.merged([strikes, single]), end_s)


class Usage:
    """The hub's processes: their memory together at its highest, their CPU and their writing."""

    def __init__(self, pid):
        self._hub, self._seen = psutil.Process(pid), {}
        self.peak_mb = self.main_mb = 0.0
        self.look()
        self._before = dict(self._seen)

    def look(self):
        resident = 0
        for one in (self._hub, *self._hub.children(recursive=True)):
            with contextlib.suppress(psutil.NoSuchProcess):
                resident += one.memory_info().rss
                self._seen[one.pid] = np.array(
                    [sum(one.cpu_times()[:2]), one.io_counters().write_bytes]
                )
        self.main_mb = max(self.main_mb, self._hub.memory_info().rss / 1e6)
        self.peak_mb = max(self.peak_mb, resident / 1e6)

    def spent(self):
        """The main process's CPU seconds and bytes written, and the others' CPU seconds."""
        used = {pid: now - self._before.get(pid, 0) for pid, now in self._seen.items()}
        return *used.pop(self._hub.pid), sum(cpu_s for cpu_s, _ in used.values())


def bare_query(zones, sent):
    """The peer's CPU seconds, and when each zone was first sent a strike that calls for warning."""
    rings = (zone.outline(zone.watch_radius_km) for zone in zones)
    tree = shapely.STRtree([shapely.Polygon(np.column_stack([lon, lat])) for lat, lon in rings])
    spent_s, struck_s = 0.0, np.full(len(zones), np.inf)
    for sent_s, strikes in sent:
        began_s = time.thread_time()
        strike, zone = tree.query(shapely.points(strikes.lon, strikes.lat), predicate="intersects")
        spent_s += time.thread_time() - began_s
        for number in np.unique(zone[np.isinf(struck_s[zone])]):
            near, radius_km = strikes[strike[zone == number]], zones[number].warning_radius_km
            away_km = zones[number].distances_km(near.lat, near.lon, radius_km + 1)
            if (away_km - near.uncertainty_km <= radius_km).any():
                struck_s[number] = sent_s
    return spent_s, {zone.name: at_s for zone, at_s in zip(zones, struck_s, strict=True)}


def judge(heard, struck_s, began_s, ended_s):
    states = defaultdict(list)
    for at_s, received in heard:
        state = json.loads(received.payload)
        states[state["zone"]].append((at_s, state))
    waits_s, gaps_s, stale_s, causes = {True: [], False: []}, [], [0.0], Counter()
    for name, said in states.items():
        warned_s = next((at_s for at_s, state in said if state["level"] == "warning"), np.inf)
        if struck_s[name] < warned_s:
            waits_s[struck_s[name] < began_s + ONSET_S].append(warned_s - struck_s[name])
        times_s = [began_s, *(at_s for at_s, _ in said if began_s < at_s < ended_s), ended_s]
        gaps_s.append(np.diff(times_s).max())
        stale_s += (at_s - struck_s[name] for at_s, state in said if state["level"] == "clear")
        blind = [state for at_s, state in said if began_s < at_s < ended_s and not state["covered"]]
        causes.update({state["reasons"][-1]["text"] for state in blind[:1]})
    onset_ms, later_ms = (1000 * np.array(waits_s[key]) for key in (True, False))
    if len(timely_ms := later_ms[np.isfinite(later_ms)]):
        median, p99 = np.percentile(timely_ms, [50, 99])
        print(
            f"  {len(timely_ms):,} warnings: median {median:.0f} ms, p99 {p99:.0f} ms,"
            f" slowest {timely_ms.max():.0f} ms"
        )
    at_once_ms = onset_ms[np.isfinite(onset_ms)]
    print(f"  {len(at_once_ms)} more as all storms began: slowest {at_once_ms.max():.0f} ms")
    missed = np.isinf([*onset_ms, *later_ms]).sum()
    print(f"  struck and not yet warned {LAST_WARNINGS_S:.0f} s after the last strike: {missed}")
    print(f"  longest time between a zone's states {max(gaps_s):.2f} s")
    print(f"  the latest `clear` came {max(stale_s):.2f} s after a strike on its zone")
    print(f"  zones that lost coverage: {causes.total()}", *(k for k, _ in causes.most_common(1)))


def all_clear(heard, count):
    latest = {received.topic: received.payload for _, received in heard[:]}
    return sum(b'"covered":true' in payload for payload in latest.values()) == count


def stored_bytes(config):
    with opened(config.database_url) as db:
        return db.exec_driver_sql(
            "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        ).scalar()


def measure(folder, count, per_second, seconds, past_s=STRIKE_MEMORY_S):
    land, path = Continent(count), folder / "hub.toml"
    with contextlib.ExitStack() as exits:
        port = exits.enter_context(Mosquitto(folder)).port
        path.write_text(land.toml(broker={"port": port}, console={"port": free_port()}))
        config = load(HubConfig, path)
        store_a_past(config, land, per_second, past_s)
        link, heard = exits.enter_context(listening(port, topics.zone("land", "+", "state")))
        log = exits.enter_context((folder / "log").open("w"))
        hub = exits.enter_context(Server([*FULMEN, "hub", path], stderr=log))
        feed = Feed(link, land)
        wait_for(lambda: feed.calm() or all_clear(heard, count))
        for _ in range(round(seconds / 3)):
            feed.calm()
        usage, began_s, before = Usage(hub.process.pid), time.time(), stored_bytes(config)
        feed.storm(seconds, per_second, usage.look)
        ended_s, (cpu_s, written, others_s) = time.time(), usage.spent()
        with listening(port, topics.zone("land", "+", "#")) as (_, everything):
            time.sleep(min(seconds, LAST_WARNINGS_S))
        usage.look()
        grown = stored_bytes(config) - before
    sent = sum(len(strikes) for _, strikes in feed.sent)
    peer_s, struck_s = bare_query(config.zones, feed.sent)
    print(f"{count:,} zones, {sent / (ended_s - began_s):,.0f} strikes a second for {seconds:g} s")
    judge(heard, struck_s, began_s, ended_s)
    print(
        f"  all processes {usage.peak_mb:.0f} MB, of which the main one {usage.main_mb:.0f} MB\n"
        f"  CPU {cpu_s / seconds:.0%} of a core, and {others_s / seconds:.0%} in forecasts\n"
        f"  {1e6 * cpu_s / sent:.0f} us a strike sent: {cpu_s / peer_s:.1f} times a bare STRtree"
        f" query ({1e6 * peer_s / sent:.1f} us)\n"
        f"  the database grew by {grown / sent:.0f} bytes a strike; {written / seconds / 1e6:.1f}"
        " MB written a second"
    )
    live = [len(one.topic) + len(one.payload) for _, one in everything if not one.retained]
    each = count * min(seconds, LAST_WARNINGS_S)
    print(f"  each zone: {len(live) / each:.2f} messages and {sum(live) / each:.0f} bytes a second")


def refusal(count):
    table = {"site": "land", "zone": Continent(count).zones}
    began_s = time.perf_counter()
    try:
        validate(HubConfig, table, "hub.toml")
    except InputError as error:
        print(f"{count:,} zones are refused in {time.perf_counter() - began_s:.3f} s: {error}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, nargs="+", default=[0.1, 1, 10])
    parser.add_argument("--seconds", type=float, help="of storm: 45 at scale 1, or else 25")
    parser.add_argument("--zones", type=int, help="in place of the scale's")
    options = parser.parse_args()
    for scale in options.scale:
        if (count := options.zones or round(ZONES * scale)) > MAX_ZONES:
            refusal(count)
        with tempfile.TemporaryDirectory() as scratch:
            seconds = options.seconds or (45 if scale == 1 else 25)
            measure(Path(scratch), min(count, MAX_ZONES), PER_SECOND * scale, seconds)


if __name__ == "__main__":
    main()
