"""A running hub with a feed in its own process."""

import multiprocessing
import os
import signal
import time
from collections import Counter

from fulmen_hub.feeds import service as part
from fulmen_hub.runtime.hub import Hub
from fulmen_hub.status.inputs import inputs_of
from support.feeds import LAT, LON, Provider, site_with
from support.servers import wait_for


def test_a_site_with_no_sensors_clears_from_goes_and_outlives_a_hung_feed(
    tmp_path, mosquitto, monkeypatch
):
    now_s = time.time() // 20 * 20
    others = set(multiprocessing.active_children())
    with Provider() as bucket:
        for start_s in range(-200, -20, 20):
            bucket.add_glm(tmp_path, now_s + start_s, [(1, -10, -60)])
        zone = [{"name": "pad", "lat": LAT, "lon": LON, "dwell": "2 min"}]
        feed = {"goes": "east", "url": bucket.url, "delay": "15 min", "window": "1 h"}
        config = site_with(tmp_path, feed, zone=zone, broker={"port": mosquitto.port})
        with Hub(config, services=["feeds"]) as hub:

            def reaches(level):
                wait_for(lambda: hub.step() and hub.view.zones["pad"].level == level, 120)

            reaches("clear")
            [age] = inputs_of(hub.config, hub.view).inputs
            assert age.problem is None and age.age_s >= 20
            [child] = set(multiprocessing.active_children()) - others
            os.kill(child.pid, signal.SIGSTOP)
            with monkeypatch.context() as impatient:
                impatient.setattr(part, "PATIENCE_S", 0.0)
                wait_for(lambda: hub.step() and "hung" in hub.view.faults.get("feed net", ""))
            bucket.add_glm(tmp_path, time.time() - 20, [(19, LAT, LON)])
            reaches("warning")
    assert set(multiprocessing.active_children()) <= others


def test_sites_share_a_providers_process_and_downloads_and_a_hang_there_stops_no_other_feed(
    tmp_path, mosquitto
):
    now_s = time.time() // 20 * 20
    others = set(multiprocessing.active_children())
    with Provider() as bucket:
        for start_s in range(-200, -20, 20):
            bucket.add_glm(tmp_path, now_s + start_s, [(1, -10, -60)])
        zone = [{"name": "pad", "lat": LAT, "lon": LON, "dwell": "2 min"}]
        feed = {"provider": "goes-east", "url": bucket.url, "delay": "15 min"}
        hubs = []

        (folder := tmp_path / "received").mkdir()
        own_feed = {"folder": str(folder), "area": {"lat": LAT, "lon": LON, "radius": "300 km"}}

        def started(site, feed=feed):
            config = site_with(
                tmp_path, feed, site=site, zone=zone, broker={"port": mosquitto.port}
            )
            hubs.append(Hub(config, services=["feeds"], downloads=tmp_path / "shared"))
            return hubs[-1]

        def reach(*levels):
            def reached():
                return [hub.step() and hub.view.zones["pad"].level for hub in hubs] == [*levels]

            wait_for(reached, 120)

        with started("first"):
            reach("clear")
            [child] = set(multiprocessing.active_children()) - others
            with started("second"):
                reach("clear", "clear")
                files = Counter(path for path, _ in bucket.requests if "?" not in path)
                assert list(files.values()) == [1] * 9
                assert set(multiprocessing.active_children()) - others == {child}
                os.kill(child.pid, signal.SIGSTOP)
                reach("unknown", "unknown")
                with started("third", own_feed):
                    (folder / "now.csv").write_text(f"time,lat,lon\n{time.time()},{LAT},{LON}\n")
                    reach("unknown", "unknown", "warning")
                hubs.pop()
                bucket.add_glm(tmp_path, time.time() - 20, [(19, LAT, LON)])
                os.kill(child.pid, signal.SIGKILL)
                reach("warning", "warning")
