import os
import time

import numpy as np
import pytest

from fulmen_hub.feeds.worker import Poller, Skipped
from fulmen_hub.settings.forecast import site_grid
from fulmen_hub.store.frames import FrameFolder
from support.feeds import LAT, LON, Provider, site_with
from support.weather_files import write_image, write_wrf

T0 = 1_717_243_200.0
STEPS = np.arange(-10, 11) * 0.02


class Watched:
    def __init__(self, root, **feed):
        self.inbox = root / "in"
        self.inbox.mkdir()
        config = site_with(root, feed if "url" in feed else feed | {"folder": "in"})
        self.poller = Poller(config, config.feeds[0])
        self.frames = FrameFolder(config.state_dir / "frames", site_grid(config.zones))

    def skipped_at(self, since_s):
        for path in self.inbox.iterdir():
            if path.stat().st_mtime > time.time() - 2:
                os.utime(path, (time.time() - 2,) * 2)
        return [
            news.cause
            for news in self.poller.poll(lambda: T0 + since_s)
            if isinstance(news, Skipped)
        ]


def radar(path, since_s, dbz=40, lat=LAT, **described):
    return write_image(
        path, T0 + since_s, lat + STEPS, LON + STEPS, np.full((21, 21), dbz), **described
    )


def test_bad_files_are_named_and_the_next_one_is_read(tmp_path):
    watched = Watched(tmp_path, kind="radar")
    cut = radar(watched.inbox / "cut.nc", -300, dbz=50)
    whole = cut.read_bytes()
    cut.write_bytes(whole[:3000])
    radar(watched.inbox / "late.nc", -9000)
    radar(watched.inbox / "future.nc", 9000)
    radar(watched.inbox / "abroad.nc", -200, lat=LAT + 20)
    radar(watched.inbox / "infrared.nc", -200, 220, name="brightness", units="K")
    radar(watched.inbox / "good.nc", -100)
    causes = dict(
        cause.removeprefix(f"{watched.inbox}/").split(": ", 1) for cause in watched.skipped_at(0)
    )
    expected = {
        "cut.nc": "cut short",
        "late.nc": "late",
        "future.nc": "future",
        "abroad.nc": "site's area",
        "infrared.nc": "satellite data",
    }
    assert {name: expected[name] in cause for name, cause in causes.items()} == dict.fromkeys(
        expected, True
    )
    [frame] = watched.frames.fresh("radar", T0)
    assert np.isnan(frame.fields["dbz"][0, 0]) and np.nanmin(frame.fields["dbz"]) == pytest.approx(
        40
    )
    cut.write_bytes(whole)
    assert watched.skipped_at(10) == []
    assert [f.time_s - T0 for f in watched.frames.fresh("radar", T0 + 10)] == [-300, -100]


def test_a_stale_input_is_left_out_and_still_tells_its_age(tmp_path):
    with Provider() as provider:
        watched = Watched(tmp_path, kind="radar", url=provider.url + "/a", delay="10 min")
        provider.pages["/a"] = (200, {"ETag": "one"}, radar(tmp_path / "a.nc", 0).read_bytes())
        watched.skipped_at(60)
        provider.pages["/a"] = (304, {}, b"")
        assert watched.skipped_at(120) == []
        assert provider.requests[-1][1]["If-None-Match"] == "one"
    assert len(watched.frames.fresh("radar", T0 + 600)) == 1
    assert watched.frames.latest("radar", T0 + 600).time_s == T0
    assert watched.frames.fresh("radar", T0 + 601) == []
    assert watched.frames.age_s("radar", T0 + 601) == 601


def test_the_latest_model_run_wins_whichever_arrives_last(tmp_path):
    watched = Watched(tmp_path, kind="wrf")
    for name, hours, w_m_s in (("new", (0, 1), 20), ("old", (-6, 0, 1, 2), 10)):
        times_s = [T0 + 3600 * hour for hour in hours]
        write_wrf(watched.inbox / name, times_s, LAT + STEPS, LON + STEPS, w_m_s)
        assert watched.skipped_at(60) == []
    peaks = [np.nanmax(frame.fields["lpi"]) for frame in watched.frames.fresh("wrf", T0 + 60)]
    assert peaks == pytest.approx([400, 400, 100])


def test_stations_in_separate_files_share_a_frame_and_old_frames_go(tmp_path):
    watched = Watched(tmp_path, kind="weather")
    for name, since_s, lat in (("a", -60, LAT), ("b", 20_000, LAT), ("c", 20_000, LAT + 0.2)):
        (watched.inbox / name).write_text(f"time,lat,lon,temp_c\n{T0 + since_s},{lat},{LON},21\n")
        assert watched.skipped_at(since_s + 60) == []
    [frame] = watched.frames.fresh("weather", T0 + 20_060)
    assert np.isfinite(frame.fields["temperature_c"]).sum() == 2
    assert len(list(tmp_path.rglob("*.npz"))) == 1
