"""How soon `fulmen hub` is back after a restart, with a day's data and with a year's.

PYTHONPATH=tests python benchmarks/restart.py [--scale 0.1 1 10] [--postgres]

The site has 200 zones times the scale, a mill, a strike feed and a webhook. A real hub stores a
storm, and those rows are copied into the past as retention would leave them. The data are made up.
"""

import argparse
import contextlib
import json
import statistics
import subprocess
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import sqlalchemy as sa
from delivery import linked
from many_stations import SITE, Stations, Usage, layout

from fulmen_core import topics
from fulmen_core.clock import iso
from fulmen_hub.store import schema
from fulmen_hub.store.database import open_database
from fulmen_hub.store.many_rows import insert_new, stored_time
from support.command import FULMEN
from support.continent import Continent
from support.outputs import Receiver
from support.servers import Mosquitto, Postgres, Server, free_port, wait_for

ZONES, MILLS, STARTS = 200, 1, 2
DAY_S = 86_400
# A storm every sixth day, kept whole for three hours. The last week is whole too.
STORM_EVERY_S, STORM_S, WHOLE_S = 6 * DAY_S, 3 * 3600, 7 * DAY_S
_COPIES = sa.Table(
    "copies",
    sa.MetaData(),
    sa.Column("number", sa.BigInteger),
    sa.Column("moment", schema.Time),
    sa.Column("minutes", sa.BigInteger),
    prefixes=["TEMPORARY"],
)


def copy_rows(connection, table, alike, times_s, *where, **changed):
    """Copies the newest row of each `alike` to each of these times, under keys of their own."""
    _COPIES.create(connection)
    dialect = connection.dialect.name
    rows = [(n + 1, stored_time(dialect, s), int(s // 60)) for n, s in enumerate(times_s.tolist())]
    insert_new(connection, _COPIES, _COPIES.c.keys(), rows)
    newest = sa.select(sa.func.max(table.c.id)).where(*where).group_by(*alike)
    ids = list(connection.scalars(newest))
    first = connection.scalar(sa.select(sa.func.min(table.c.id))) or 0
    # Ids rise with time, and stay under those of the hub's own rows.
    places = sa.func.row_number().over(order_by=table.c.id).label("place")
    model = sa.select(table, places).where(table.c.id.in_(ids)).cte().prefix_with("MATERIALIZED")
    key = first - 1 + (_COPIES.c.number - len(rows) - 1) * len(ids) + model.c.place
    own = {"id": key, "sequence": key, "seq": key, "notice": sa.cast(key, sa.String)}
    own |= {one.name: _COPIES.c.moment for one in table.c if isinstance(one.type, schema.Time)}
    own |= {"minute": _COPIES.c.minutes} | {k: sa.literal(v) for k, v in changed.items()}
    copies = sa.select(*(own.get(one.name, model.c[one.name]) for one in table.c))
    copies = copies.select_from(_COPIES.join(model, sa.true())).order_by(_COPIES.c.number)
    connection.execute(table.insert().from_select(table.c.keys(), copies))
    _COPIES.drop(connection)
    return len(rows) * len(ids)


def add_the_past(url, now_s, from_days, to_days):
    """Adds what a hub would still have of that time before `now_s`."""
    start_s, end_s = now_s - to_days * DAY_S, now_s - from_days * DAY_S

    def every(step_s, *, whole=True, storms=True):
        times_s = np.arange(start_s, end_s, step_s)
        in_storm = (now_s - times_s) % STORM_EVERY_S <= STORM_S
        return times_s[(storms & in_storm) | (whole & (now_s - times_s <= WHOLE_S))]

    engine, tables, rows = open_database(url), schema.metadata.tables, 0
    with engine.begin() as connection:
        if engine.dialect.name == "sqlite":
            for hurry in ("journal_mode = OFF", "synchronous = OFF", "cache_size = -200000"):
                connection.exec_driver_sql(f"PRAGMA {hurry}")
        reports = schema.inputs.c.kind == "strikes"
        for name, alike, times_s, *where in (
            ("readings", ["station"], every(1)),
            ("detections", ["station", "kind"], every(60)),
            ("inputs", ["kind"], every(20), reports),
            ("strikes", ["tile"], every(60, whole=False)),
            ("alerts", ["zone"], every(3600, whole=False)),
            ("deliveries", ["subject"], every(3600, whole=False)),
            ("levels", ["zone"], every(3600, whole=False)),
            ("states", ["zone"], every(1200, whole=False)),
            ("coverage", ["source"], every(3600, whole=False)),
        ):
            rows += copy_rows(connection, tables[name], alike, times_s, *where)
        minutes = [
            (SITE, f"s{mill}", stored_time(engine.dialect.name, at_s), 60, 120.0, 130.0)
            for at_s in range(int(start_s) // 60 * 60, int(now_s - WHOLE_S), 60)
            for mill in range(MILLS)
        ]
        insert_new(connection, schema.minutes, schema.minutes.c.keys(), minutes)
        first_run = sa.select(sa.func.min(schema.runs.c.id)).scalar_subquery()
        stretched = schema.runs.update().where(schema.runs.c.id == first_run)
        connection.execute(stretched.values(start=start_s))
        if engine.dialect.name == "postgresql":
            connection.exec_driver_sql("ANALYZE")
    engine.dispose()
    return rows + len(minutes)


class Site:
    """The broker, the feed, the mills and a subscriber, which all run on while the hub restarts."""

    def __init__(self, folder, zones, database, exits):
        self.folder, self.url = folder, database or f"sqlite:///{folder}/data/fulmen.db"
        self.port = exits.enter_context(Mosquitto(folder)).port
        self.land, self.states, self.levels, self.acked_s = Continent(zones), [], {}, []
        webhook = {"name": "hook", "url": exits.enter_context(Receiver()).url, "key": "k" * 16}
        keys = {"site": SITE, "broker": {"port": self.port}, "console": {"port": free_port()}}
        keys |= {"zone": [zone | {"requires": ["strikes"]} for zone in self.land.zones]}
        keys |= {"station": layout(MILLS)[0]} | ({"database": database} if database else {})
        outputs = "".join(f'{key} = "{value}"\n' for key, value in webhook.items())
        (folder / "hub.toml").write_text(f"{self.land.toml(**keys)}[[outputs.webhook]]\n{outputs}")
        listened = topics.zone(SITE, "+", "state"), topics.station(SITE, "+", "ack")
        self.link = exits.enter_context(linked(self.port, *listened, receive=self._receive))
        stop = threading.Event()
        (sources := threading.Thread(target=self._send, args=[stop])).start()
        exits.callback(sources.join)
        exits.callback(stop.set)

    def _receive(self, received):
        if received.topic.endswith("/state"):
            self.states.append((time.monotonic(), state := json.loads(received.payload)))
            self.levels[state["zone"]] = state["level"]
        elif json.loads(received.payload)["ranges"]:
            self.acked_s.append(time.monotonic())

    def _send(self, stop):
        """Each report lists the last two hours, which have a strike on the northern zones."""
        mills, land, fell = Stations(self.port, MILLS, time.time() - 1), self.land, iso(time.time())
        struck = land.lat >= np.percentile(land.lat, 70)
        places = zip(land.lat[struck].tolist(), land.lon[struck].tolist(), strict=True)
        strikes = [{"time": fell, "lat": lat, "lon": lon} for lat, lon in places]
        with contextlib.closing(mills):
            while not stop.wait(0.5):
                mills.look_at_the_clock()
                for mill in range(MILLS):
                    mills.readings(mill, mills.now_s - mills.booted_s)
                    mills.detection(mill, b"probability", 0.002)
                mills.send()
                span = {
                    "complete_from": iso(mills.now_s - 7200),
                    "complete_through": iso(mills.now_s),
                }
                self.link.publish(topics.feed(SITE, "net"), json.dumps({"strikes": strikes} | span))

    @contextlib.contextmanager
    def hub(self):
        self.states.clear()
        self.levels.clear()
        self.acked_s.clear()
        with Server([*FULMEN, "hub", self.folder / "hub.toml"], stderr=subprocess.DEVNULL) as hub:
            yield hub

    def first_start(self):
        """Returns each zone's level, once all are stored."""
        with self.hub() as hub:
            zones = len(self.land.zones)
            wait_for(lambda: sum(v != "unknown" for v in [*self.levels.values()]) == zones, 100)
            self.acked_s.clear()
            wait_for(lambda: len(self.acked_s) > 2 * MILLS, 100)
            hub.process.terminate()
            hub.process.wait()
        return dict(self.levels)

    def restart(self, levels, *, then_kill):
        """Seconds to the first state, to every level as it was, and to the first commit."""
        began_s = time.monotonic()
        with self.hub() as hub:
            usage = Usage(hub.process.pid)
            cpu_s = wait_for(lambda: self.states and usage.cpu_s, 100)
            wait_for(lambda: self.acked_s and self.levels == levels, 100)
            usage.look()
            states, back_s = list(self.states), {}
            if not then_kill:
                hub.process.terminate()
                hub.process.wait()
        for at_s, state in states:
            if state["level"] == levels[state["zone"]]:
                back_s.setdefault(state["zone"], at_s)
            else:
                assert levels[state["zone"]] == "clear", f"a hold was not back: {state}"
        times_s = states[0][0], max(back_s.values()), self.acked_s[0]
        return *(at_s - began_s for at_s in times_s), cpu_s, usage.peak_mb


def measure(folder, zones, database=None, days=(1, 365)):
    with contextlib.ExitStack() as exits:
        site = Site(folder, zones, database, exits)
        levels, now_s, rows = site.first_start(), time.time() - 60, 0
        held = sum(level != "clear" for level in levels.values())
        print(f"{zones:,} zones, {held} of them under an alarm")
        for from_days, to_days in zip((0, *days), days, strict=False):
            rows += add_the_past(site.url, now_s, from_days, to_days)
            runs = [site.restart(levels, then_kill=n % 2 == 0) for n in range(2 * STARTS)]
            for how, starts in (("a stop", runs[::2]), ("a kill", runs[1::2])):
                first_s, back_s, stored_s, cpu_s, mb = map(
                    statistics.median, zip(*starts, strict=True)
                )
                print(
                    f"  {to_days:3} days, {rows:,} rows, after {how}: first state {first_s:.2f} s"
                    f" ({cpu_s:.2f} s of CPU), every level back {back_s:.2f} s, first commit"
                    f" {stored_s:.2f} s, {mb:.0f} MB",
                    flush=True,
                )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, nargs="+", default=[0.1, 1, 10])
    parser.add_argument("--postgres", action="store_true")
    asked = parser.parse_args()
    for scale in asked.scale:
        with contextlib.ExitStack() as exits:
            folder = Path(exits.enter_context(tempfile.TemporaryDirectory()))
            database = exits.enter_context(Postgres()).new_database() if asked.postgres else None
            measure(folder, round(ZONES * scale), database)


if __name__ == "__main__":
    main()
