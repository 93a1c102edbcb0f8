"""CPU time of questions to a simulated year's record, on SQLite.

PYTHONPATH=tests python benchmarks/record.py [ZONES ...]

Each zone has 100 storms of four changes each, and the hub restarts once a week.
"""

import gc
import statistics
import sys
import tempfile
import time
from pathlib import Path
from zoneinfo import ZoneInfo

from fulmen_core.alerts import Level
from fulmen_core.settings import validate
from fulmen_hub.messages.record import Heard, LevelChange, RecordUpdate, Run, SetupChange, Silence
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.store.database import opened
from fulmen_hub.store.history import Period
from fulmen_hub.store.record.storms import storms
from fulmen_hub.store.record.totals import calendar_edges, totals
from fulmen_hub.store.record.writing import write_record
from support.continent import Continent

START_S, DAY_S, WEEK_S = 1_800_000_000.0, 86_400.0, 604_800.0
YEAR = Period(START_S, START_S + 52 * WEEK_S)
CLEAR = Heard(Level.CLEAR, True)
STORM = [
    Heard(Level.WATCH, True),
    *(Heard(k, True, True) for k in (Level.WARNING, Level.WATCH)),
    CLEAR,
]


def week(config, number):
    run, start_s = str(number), START_S + number * WEEK_S
    names = {zone.name: zone.name for zone in config.zones}
    changes = [SetupChange(run, start_s, config, names, {})]
    for index, name in enumerate(names):
        changes.append(LevelChange(run, start_s, name, CLEAR))
        changes += (
            LevelChange(run, start_s + day * DAY_S + 900 * step + index, name, heard)
            for day in ((2, 5) if number < 50 else ())
            for step, heard in enumerate(STORM)
        )
    return RecordUpdate({run: Run(run, start_s, start_s + WEEK_S - 60, Silence.STOPPED)}, changes)


def timed_ms(job):
    def once():
        began_s = time.process_time()
        assert job()
        return 1000 * (time.process_time() - began_s)

    return statistics.median(once() for _ in range(3))


def measure(folder, count):
    zones = Continent(count).zones
    config = validate(HubConfig, {"site": "field", "zone": zones}, "record", folder)
    days_s = calendar_edges(YEAR, "day", ZoneInfo("America/New_York"))
    with opened(config.database_url, create=True) as db:
        for number in range(52):
            write_record(db, "field", week(config, number))
        jobs = {
            "a year's totals by day": lambda: totals(db, "field", days_s),
            "a day's totals": lambda: totals(db, "field", days_s[184:186]),
            "one zone's year by day": lambda: totals(db, "field", days_s, ["z0"]),
            "a year's storms": lambda: storms(db, "field", YEAR),
        }
        print(f"{count} zones:", "; ".join(f"{k} {timed_ms(v):.0f} ms" for k, v in jobs.items()))


if __name__ == "__main__":
    # As a hub sets it.
    gc.set_threshold(50_000, 10, 10)
    for zones in map(int, sys.argv[1:] or (3, 200, 2000)):
        with tempfile.TemporaryDirectory() as scratch:
            measure(Path(scratch), zones)
