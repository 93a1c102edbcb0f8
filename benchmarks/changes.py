"""Times the steps of a site while every one of its zones is judged again, after a simulated storm.

PYTHONPATH=tests python benchmarks/changes.py --zones 30 --strikes 100000
"""

import argparse
import gc
import random
import time

from fulmen_hub.decide.changes.reconfiguration import Reconfiguration
from support.changes import TICK, ChangingSite, settings, zone

STORM_S = 3600


def site_settings(count, watch_km):
    keys = {"dwell": "30 min", "watch_radius": f"{watch_km} km"}
    return settings(*(zone(f"z{number}", 40 * number / count, **keys) for number in range(count)))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--zones", type=int, default=30)
    parser.add_argument("--strikes", type=int, default=100_000)
    options = parser.parse_args()
    rng, site = random.Random(0), ChangingSite(site_settings(options.zones, 20))
    for _ in range(STORM_S // TICK):
        count = options.strikes * TICK // STORM_S
        site.tick(strikes=[rng.uniform(-90, 90) for _ in range(count)])
        site.said.clear()
    site.site.change, took_s = Reconfiguration(site_settings(options.zones, 25)), []
    # As a hub does, once it has loaded.
    gc.set_threshold(50_000, 10, 10)
    while site.site.change:
        began_s = time.process_time()
        site.step()
        took_s.append(time.process_time() - began_s)
    *before_s, switch_s = took_s
    print(f"{len(took_s):,} steps, {sum(took_s):.2f} s of CPU in all")
    print(f"longest step before the switch: {max(before_s, default=0) * 1000:.0f} ms")
    print(f"the switch: {switch_s * 1000:.0f} ms")


if __name__ == "__main__":
    main()
