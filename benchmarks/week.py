"""A simulated week through an agent, a hub and SQLite. It measures memory and query time."""

import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from sqlalchemy import func, select

from fulmen.emulation.drivers import simulated_samples
from fulmen.evaluation.playback import strike_reports
from fulmen_core.clock import Instant
from fulmen_core.geometry import Place
from fulmen_core.settings import validate
from fulmen_edge.agent import Agent, Sampled
from fulmen_edge.drivers.mill import MillSettings
from fulmen_hub.decide.checkpoint import checkpoint_of
from fulmen_hub.decide.site import Site
from fulmen_hub.decide.view_builder import ViewBuilder
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.store import queries, schema
from fulmen_hub.store.batch import Batch
from fulmen_hub.store.database import migrate, open_database
from fulmen_models.simulator.mills import SimulatedMill
from fulmen_models.simulator.scenarios import demo_storm

HOME, START_S = Place(28.5, -80.6), 1_800_000_000.0
# A storm in each tenth of the week, so that the last hours look alike at every size.
TENTH_S, TICK_S = 60_480, 30


def timed_ms(job):
    def once():
        began_s = time.process_time()
        job()
        return 1000 * (time.process_time() - began_s)

    return statistics.median(once() for _ in range(9))


def measure(engine, storm_s):
    def query():
        with engine.connect() as connection:
            queries.alerts(connection, "field", storm_s, storm_s + 7200)
            assert list(queries.history(connection, "field", storm_s + 3600, storm_s + 7200))

    with engine.connect() as connection:
        rows = connection.scalar(select(func.count()).select_from(schema.readings))
    return rows, timed_ms(query)


def main(folder):
    place = {"lat": HOME.lat, "lon": HOME.lon}
    table = {"site": "field", "zone": [{"name": "z", **place}], "station": [{"name": "a", **place}]}
    table["feed"] = [{"name": "net", "area": {**place, "radius": "100 km"}}]
    config = validate(HubConfig, table, "week", folder)
    migrate(engine := open_database(config.database_url))
    now, rng = Instant(START_S, START_S), np.random.default_rng(0)
    agent = Agent("field", "a", [MillSettings(driver="simulator").build(folder)], now)
    views, sizes = ViewBuilder(site := Site(config, now)), []
    for tenth in range(10):
        weather = demo_storm(HOME, began_s := now.wall_s)
        for _ in range(TENTH_S // TICK_S):
            span = now.wall_s, now.wall_s + TICK_S
            now, time_s = Instant(span[1], span[1]), span[0] + np.arange(1.0, TICK_S + 1)
            samples = simulated_samples(time_s, SimulatedMill(HOME).read(weather, time_s, rng), 1.0)
            inputs = [*agent.step([Sampled("mill", samples)], now), agent.health(now)]
            inputs += strike_reports("net", weather.strikes.between(*span), [span])
            views.note(outputs := site.step(inputs, now))
            views.view(now, now)
            (batch := Batch(checkpoint=checkpoint_of(site, now))).add(outputs)
            with engine.begin() as connection:
                batch.write(connection, "field")
        sizes.append(measure(engine, began_s))
        print(f"day {0.7 * (tenth + 1):.1f}: {psutil.Process().memory_info().rss / 1e6:.0f} MB")
    for rows, query_ms in (sizes[0], sizes[-1]):
        print(f"{rows:,} rows: an hour's history in {query_ms:.0f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
