"""One kriging update beside PyKrige's own, on 200 x 200 cells, under a simulated storm."""

import time

import numpy as np
from pykrige.ok import OrdinaryKriging

from fulmen_core.geometry import Place
from fulmen_hub.decide.locate.kriging import Kriging
from fulmen_models.simulator.scenarios import demo_storm

STORM = demo_storm(Place(28.55, -80.62), 0.0)
# One update a second through ten minutes of the storm's height, which take in two refits.
TIMES_S = 70 * 60 + np.arange(600.0)


def compare(count):
    sites_km = np.random.default_rng(0).uniform(-15, 15, (2, count))
    places = [Place(*at) for at in zip(*STORM.plane.to_degrees(*sites_km), strict=True)]
    fields = np.array([STORM.field_v_per_m(place, TIMES_S) for place in places]).T
    mills = {str(number): place for number, place in enumerate(places)}
    kriging = Kriging(STORM.plane, mills)
    ours_s, peer_s = [], []
    for step, (time_s, field) in enumerate(zip(TIMES_S, fields, strict=True)):
        readings = dict(zip(mills, field.tolist(), strict=True))
        started_s = time.process_time()
        axis_km = kriging.update(readings, time_s).axis_km
        ours_s.append(time.process_time() - started_s)
        if step % 100 == 0:
            started_s = time.process_time()
            peer = OrdinaryKriging(*sites_km, field, "exponential", [field.var(), 30.0, 0.0])
            peer.execute("grid", axis_km, axis_km)
            peer_s.append(time.process_time() - started_s)
    peer, cached, overall = 1000 * np.array([np.median(peer_s), np.median(ours_s), np.mean(ours_s)])
    print(
        f"{count} mills: PyKrige {peer:.0f} ms; Fulmen {cached:.2f} ms ({peer / cached:.0f}x),"
        f" or {overall:.2f} ms with refits ({peer / overall:.0f}x); slowest {max(ours_s):.2f} s"
    )


if __name__ == "__main__":
    compare(30)
    compare(300)
