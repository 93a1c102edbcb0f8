"""Makes `0.1.0/days.db.xz`: 42 hours of a site, as the release decided, stored and thinned them.

Run it in the release's tree, with its tests on the path: python make_0_1_0_days.py NEW_FILE
It imports nothing of today's code. Every measurement is made up. Hours from the start:

 0  `pitch` and `yard` start. Lightning 40 km off at hour 5
18  Lightning 3 km from the pitch. The hub is killed ten minutes later
34  It starts again
38  It stops for 3 min. `pitch` is renamed `oval`, and `yard` is removed
39  It is killed for 7 min, and the mill's backlog comes afterwards
41  It stalls for 5 min
42  The end. The first 30 hours are thinned
"""

import lzma
import sys
import tempfile
from pathlib import Path

HOUR_S = 3600


def main(target):
    from fulmen_hub.store.batch import Batch, write_note
    from fulmen_hub.store.database import migrate, open_database
    from fulmen_hub.store.retention import thin
    from support.sites import EPOCH_S, Bench, Mill, at, feed_report, hub_config

    path = Path(tempfile.mkdtemp()) / "fulmen.db"
    engine, batch, mill = open_database(f"sqlite:///{path}"), Batch(), Mill(span_s=60.0)
    migrate(engine)

    def config(*zones):
        base = hub_config(feed=True)
        tables = [{"name": name, **at(km)} for name, km in zones]
        return base.model_copy(update={"zones": [type(base.zones[0])(**one) for one in tables]})

    def run_to(end_s, *strikes):
        while bench.now_s < end_s:
            bench.now_s += 5
            now_s, inputs = EPOCH_S + bench.now_s, []
            if bench.now_s % 60 == 0:
                fell = [(now_s - 1, km) for km in strikes if bench.now_s == end_s]
                inputs = [feed_report(now_s - 60, now_s, *fell), *mill.read(bench.now_s)]
            batch.add(bench.step(*inputs))

    def restart_at(start_s, new=None):
        saved, bench.now_s, bench.config = bench.saved(), start_s, new or bench.config
        batch.add(bench.restart(*[saved] * bool(start_s)))
        with engine.begin() as connection:
            for zone in bench.config.zones:
                payload = zone.model_dump_json(by_alias=True)
                write_note(connection, "field", f"zone/{zone.version}", payload)

    bench = Bench(config(("pitch", 0), ("yard", 1)))
    restart_at(0)
    run_to(5 * HOUR_S, 40)
    run_to(18 * HOUR_S, -3)
    run_to(18 * HOUR_S + 600)
    restart_at(34 * HOUR_S)
    run_to(38 * HOUR_S)
    restart_at(38 * HOUR_S + 180, config(("oval", 0)))
    run_to(39 * HOUR_S)
    backlog = [one for s in range(60, 421, 60) for one in mill.read(39 * HOUR_S + s)]
    restart_at(39 * HOUR_S + 420)
    batch.add(bench.step(*mill.resent(backlog, bench.now_s)))
    run_to(41 * HOUR_S)
    bench.now_s += 300
    run_to(42 * HOUR_S)
    batch.snapshot = bench.saved()
    with engine.begin() as connection:
        batch.write(connection, "field")
    retention = bench.config.retention
    thin(engine, "field", retention, EPOCH_S + 30 * HOUR_S + retention.full_rate_s)
    with engine.connect() as connection:
        connection.exec_driver_sql("VACUUM")
    engine.dispose()
    target.write_bytes(lzma.compress(path.read_bytes()))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
