"""What a hub keeps and deletes when its clock is wrong."""

import contextlib
import os
import sqlite3
import threading
import time

import numpy as np
import pytest
from sqlalchemy import select

from fulmen_core.clips import ClipFolder
from fulmen_core.clock import Instant, system_clock
from fulmen_hub.forecast.files import save_grid
from fulmen_hub.messages.checkpoint import Checkpoint
from fulmen_hub.messages.step import StepResult
from fulmen_hub.runtime.hub import Hub
from fulmen_hub.settings.forecast import site_grid
from fulmen_hub.store import schema
from fulmen_hub.store.batch import Batch, write_note
from fulmen_hub.store.checkpoint_text import CHECKPOINT
from fulmen_hub.store.database import migrate, open_database
from fulmen_hub.store.frames import FrameFolder
from fulmen_hub.store.retention import log_running, read_run_log, thin
from fulmen_hub.store.run_log import MOST_STRETCHES, RunLog
from fulmen_hub.upkeep import retention
from fulmen_models.gridded.forecast import Forecast
from fulmen_models.readers.frames import SiteFrame
from support.servers import wait_for
from support.sites import EPOCH_S, Mill, hub_config

HOUR_S, DAY_S, YEAR_S = 3600, 86_400, 365 * 86_400


class Hours:
    """Drives retention as a hub does, an hour at each wait. Each hour stores a numbered reading."""

    # How far the clock is out, for a moment, in every hour.
    blip_s = 0

    def __init__(self, url, **kept):
        self.config = hub_config(database=url, retention={"full_rate": "1 d", **kept})
        self.engine = open_database(url)
        migrate(self.engine)
        self.store_opened = threading.Event()
        self.store_opened.set()
        self.true_s, self.skew_s, self.written, self.faults = EPOCH_S, 0, 0, {}
        self._logged = None

    def clock(self):
        return Instant(self.true_s + self.skew_s, self.true_s - self._boot_s)

    def submit(self, fault):
        self.faults[fault.name] = fault.problem

    def wait(self, timeout_s):
        if timeout_s < 1:
            return False
        if not self._skews:
            return True
        self.skew_s = self._skews.pop(0)
        self.store_hours(1)
        if self.blip_s:
            self.store(self.true_s, self.blip_s)
            self.store(self.true_s)
        return False

    def run(self, *spells):
        """One start of the hub. Each spell is some hours, and how far ahead its clock is."""
        self._skews = [skew_s for hours, skew_s in spells for _ in range(hours)]
        self.skew_s, self._boot_s = self._skews[0], self.true_s
        with self.engine.begin() as connection:
            self._logged = log_running(connection, "field", None, [self.clock()])
        retention.run(self, self)
        self._logged = None

    def store_hours(self, hours):
        for _ in range(hours):
            self.true_s += HOUR_S
            self.store(self.true_s + self.skew_s)

    def store(self, at_s, ahead_s=0):
        """As the writer does, or without a run log if the hub is not running."""
        self.written, at_s = self.written + 1, at_s + ahead_s
        row = {"site": "field", "known_at": at_s}
        reading = {"station": "a", "boot": "b", "sequence": self.written, "observed_at": at_s}
        values = {"mean_v_per_m": self.written, "peak_v_per_m": 1, "quality": "good", "payload": ""}
        unread = {"topic": str(self.written), "cause": "", "payload": b""}
        with self.engine.begin() as connection:
            if self._logged:
                now = self.clock()
                clocks = [Instant(now.wall_s + ahead_s, now.mono_s)]
                self._logged = log_running(connection, "field", self._logged, clocks)
            connection.execute(schema.readings.insert(), row | reading | values)
            connection.execute(schema.set_aside.insert(), row | unread)

    def note(self, name, payload):
        with self.engine.begin() as connection:
            write_note(connection, "field", name, payload)

    def numbers(self, column=schema.readings.c.sequence):
        with self.engine.connect() as connection:
            return sorted(map(int, connection.scalars(select(column))))

    def assert_keeps_the_last_day(self, spare_hours=1):
        for kept in (self.numbers(), self.numbers(schema.set_aside.c.topic)):
            assert kept[-24:] == list(range(self.written - 23, self.written + 1))
            assert kept[0] >= self.written - 23 - spare_hours


@pytest.fixture
def hub(database_url):
    hub = Hours(database_url)
    yield hub
    hub.engine.dispose()


@pytest.mark.parametrize("skew_s", [20 * YEAR_S, 3 * DAY_S, -20 * YEAR_S])
def test_restarts_with_a_wrong_clock_delete_nothing_early_and_thinning_goes_on(hub, skew_s):
    hub.run((30, 0))
    hub.assert_keeps_the_last_day()
    for hours, ahead_s in ((2, skew_s), (2, skew_s), (2, 2 * skew_s), (5, 0), (25, 0)):
        hub.run((hours, ahead_s))
        hub.assert_keeps_the_last_day()
    summarised = hub.numbers(schema.minutes.c.mean_v_per_m)
    assert summarised + hub.numbers() == list(range(1, hub.written + 1))


@pytest.mark.parametrize("skew_s", [20 * YEAR_S, -20 * YEAR_S])
def test_a_running_clock_that_steps_deletes_nothing_early(hub, skew_s):
    hub.run((30, 0), (3, skew_s), (3, 0), (3, skew_s))
    hub.assert_keeps_the_last_day()
    hub.run((3, skew_s), (26, 0))
    hub.assert_keeps_the_last_day()


@pytest.mark.parametrize("skew_s", [20 * YEAR_S, -20 * YEAR_S])
def test_rows_from_a_moment_of_wrong_time_are_kept_their_day_too(hub, skew_s):
    hub.blip_s = skew_s
    hub.run((2, 0))
    assert hub.numbers() == hub.numbers(schema.set_aside.c.topic) == list(range(1, 7))
    hub.blip_s = 0
    hub.run((30, 0))
    hub.assert_keeps_the_last_day()


def test_a_first_start_in_the_wrong_year_loses_nothing_when_the_clock_is_set(hub):
    hub.run((10, -50 * YEAR_S))
    hub.run((14, 0))
    hub.assert_keeps_the_last_day()


def test_a_clock_set_back_into_thinned_time_still_thins(hub):
    hub.run((80, 0), (30, -3 * DAY_S + 1800))
    hub.assert_keeps_the_last_day()


def test_after_months_off_the_backlog_is_kept_a_day_and_then_all_is_thinned(hub):
    hub.run((30, 0))
    hub.true_s += 200 * DAY_S
    hub.run((2, 0))
    hub.store(hub.true_s - 5 * DAY_S)
    hub.run((20, 0))
    assert hub.numbers() == list(range(28, 54))
    assert hub.faults == {"date": None}
    hub.run((6, 0))
    hub.assert_keeps_the_last_day()


def test_a_hub_that_boots_in_1970_each_day_stays_bounded(hub):
    for _ in range(8):
        hub.run((1, 2 * DAY_S - EPOCH_S), (7, 0))
        hub.true_s += 16 * HOUR_S
    hub.assert_keeps_the_last_day(spare_hours=2)


@pytest.mark.parametrize("run_log", [None, '{"run_s": 1e'])
def test_a_database_with_no_usable_log_is_safe_and_is_thinned(hub, run_log):
    hub.store_hours(30)
    hub.skew_s = 9 * YEAR_S
    hub.store_hours(2)
    hub.note("thinned_through", repr(EPOCH_S + 9 * YEAR_S))
    if run_log:
        hub.note("run_log", run_log)
    hub.run((2, 9 * YEAR_S))
    assert hub.numbers() == list(range(8, 35))
    assert "check the clock" in hub.faults["date"]
    hub.run((25, 0))
    hub.assert_keeps_the_last_day()


def test_summaries_go_when_the_hub_has_run_their_time(database_url):
    hub = Hours(database_url, summaries="2 d")
    hub.run((60, 0))
    hub.run((5, 20 * YEAR_S))
    assert hub.numbers(schema.minutes.c.mean_v_per_m) == list(range(17, 41))
    hub.engine.dispose()


def test_a_warning_that_ended_under_a_wrong_clock_does_not_stop_the_thinning(hub):
    alerts = [
        {"site": "field", "zone": "pitch", "seq": seq, "time": at_s, "level": level, "payload": ""}
        for seq, at_s, level in ((1, EPOCH_S, "warning"), (2, EPOCH_S + YEAR_S, "clear"))
    ]
    with hub.engine.begin() as connection:
        connection.execute(schema.alerts.insert(), alerts)
    zones = {"pitch": {"level": "clear", "since_wall_s": EPOCH_S + YEAR_S, "holds": []}}
    hub.note(CHECKPOINT, Checkpoint(zones=zones).model_dump_json())
    hub.run((60, 0))
    assert hub.numbers() == [*range(1, 14), *range(36, 61)]


def test_the_fault_lasts_until_the_clock_is_right_or_has_run_a_day(hub):
    hub.run((2, 0))
    for hours, skew_s, year in ((2, YEAR_S, "2028"), (1, 0, None), (22, -YEAR_S, "2026")):
        hub.run((hours, skew_s))
        problem = hub.faults["date"]
        assert f"clock says {year}-01" in problem if year else problem is None
    hub.run((3, -YEAR_S))
    assert hub.faults["date"] is None


def test_a_long_run_of_restarts_keeps_the_log_short_and_the_recent_data_whole():
    run_log, walls_s = RunLog(), [EPOCH_S + start * 5000 + start % 7 * 99 for start in range(600)]
    for wall_s in walls_s:
        run_log = run_log.after(0, wall_s).after(HOUR_S, wall_s + HOUR_S)
    assert len(run_log.stretches) == MOST_STRETCHES
    recent = run_log.recent(DAY_S)
    kept = [at_s for at_s in walls_s if any(start <= at_s < end for start, end in recent)]
    assert kept[-24:] == walls_s[-24:]
    assert len(kept) < 30


def test_a_live_hub_years_ahead_keeps_its_readings_and_names_the_clock(
    tmp_path, mosquitto, monkeypatch
):
    monkeypatch.setattr(retention, "CHECK_EVERY_S", 0.05)
    stored = Hours(f"sqlite:///{tmp_path / 'fulmen.db'}")
    stored.true_s, began_s = EPOCH_S - 40 * HOUR_S, system_clock().mono_s
    stored.store_hours(40)

    def ahead():
        now_s = system_clock().mono_s
        return Instant(EPOCH_S + 5 * YEAR_S + now_s - began_s, now_s)

    config = hub_config(tmp_path, broker={"port": mosquitto.port}, retention={"full_rate": "1 d"})
    with Hub(config, ahead, ["retention"]) as live:
        wait_for(lambda: live.step() and "date" in live.view.faults and stored.numbers()[0] >= 16)
        assert "check the clock" in live.view.faults["date"]
    stored.assert_keeps_the_last_day()
    stored.engine.dispose()


@pytest.mark.parametrize("skew_s", [20 * YEAR_S, -20 * YEAR_S])
def test_a_hub_killed_just_after_its_clock_jumped_keeps_what_it_then_stored(
    tmp_path, mosquitto, skew_s
):
    stored, mill = Hours(f"sqlite:///{tmp_path / 'fulmen.db'}"), Mill()
    stored.run((2, 0))
    began_s, ahead_s = system_clock().mono_s, 0

    def clock():
        now_s = system_clock().mono_s
        return Instant(stored.true_s + ahead_s + now_s - began_s, now_s)

    with Hub(hub_config(tmp_path, broker={"port": mosquitto.port}), clock, ["retention"]) as live:
        wait_for(lambda: live.step() and live.view.restored)
        ahead_s = skew_s
        live.submit(mill.read(2)[-1].model_copy(update={"sequence": 999}))
        wait_for(lambda: live.step() and 999 in stored.numbers())
        with contextlib.closing(sqlite3.connect(tmp_path / "fulmen.db")) as database:
            database.execute("VACUUM INTO ?", [str(tmp_path / "as-killed.db")])
    restarted = Hours(f"sqlite:///{tmp_path / 'as-killed.db'}")
    restarted.true_s, restarted.written = stored.true_s, stored.written
    restarted.run((23, 0))
    assert 999 in restarted.numbers()
    restarted.run((3, 0))
    assert 999 not in restarted.numbers()
    for hub in (stored, restarted):
        hub.engine.dispose()


def test_rows_from_a_jump_while_old_data_is_being_thinned_are_kept(hub):
    hub.run((2, 0))
    with hub.engine.begin() as connection:
        before = read_run_log(connection, "field")
        log_running(connection, "field", None, [Instant(EPOCH_S - YEAR_S, 0)])
    hub.store(EPOCH_S - YEAR_S)
    thin(hub.engine, "field", hub.config.retention, hub.true_s, before)
    assert hub.numbers() == hub.numbers(schema.set_aside.c.topic) == [1, 2, 3]


def test_batches_that_wait_for_the_database_keep_each_jump_and_no_more():
    waiting = Batch()
    for second in range(300):
        (batch := Batch()).add(StepResult(Instant(second + YEAR_S * (second == 100), second)))
        waiting.extend(batch)
    assert [now.mono_s for now in waiting.clocks] == [99, 100, 299]


@pytest.mark.parametrize("kind", ["grids", "radar"])
def test_a_clock_years_ahead_costs_no_more_files_than_two_hours_would(tmp_path, kind):
    config = hub_config(tmp_path)
    grid = site_grid(config.zones)
    frames, blank = FrameFolder(tmp_path, grid), np.zeros((1, *grid.shape), np.float32)

    def files_after(start_s, hours):
        for at_s in (start_s + hour * HOUR_S for hour in range(hours)):
            if kind == "grids":
                save_grid(config, Forecast("nowcast", grid, at_s, [1800], blank, (), ()))
            else:
                frames.add("radar", SiteFrame(at_s, at_s, {"dbz": blank[0]}), at_s, 1200)
                frames.prune("radar", at_s)
        return {path for path in tmp_path.rglob("*") if path.is_file()}

    before = files_after(EPOCH_S, 60)
    assert len(before) == 49
    assert len(before & files_after(EPOCH_S + 5 * YEAR_S, 1)) == 47
    assert len(before & files_after(EPOCH_S - 5 * YEAR_S, 1)) == 47
    assert len(files_after(EPOCH_S + 60 * HOUR_S, 50)) == 49 + 1


def test_clips_dated_in_the_future_make_room_in_their_turn(tmp_path):
    folder = ClipFolder(tmp_path, megabytes=0.35)
    for number in range(6):
        folder.keep(f"{number}.ogg", bytes(100_000))
        if number < 3:
            os.utime(tmp_path / f"{number}.ogg", (time.time() + YEAR_S,) * 2)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["3.ogg", "4.ogg", "5.ogg"]
