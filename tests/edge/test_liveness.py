"""A zone's only mill, through a real agent's and a real hub's steps."""

import numpy as np
import pytest

from fulmen_core.clock import Instant
from fulmen_core.quality import Quality
from fulmen_edge.agent import Agent, Sampled
from fulmen_edge.contracts import MillSample
from fulmen_edge.drivers.mill import MillSettings
from fulmen_hub.decide.site import Site
from fulmen_models.readers.mills import read_mills
from support.damage import damaged_versions, flipped
from support.sites import EPOCH_S, hub_config


class Yard:
    def __init__(self, span_s, folder=None, dwell="30 min"):
        self.span_s, self.folder, self.now_s = span_s, folder, 0
        self.site = Site(hub_config(zone={"dwell": dwell}), self.now)
        self.noise, self.level = np.random.default_rng(0), None
        self.start_agent()

    @property
    def now(self):
        return Instant(EPOCH_S + self.now_s, self.now_s)

    def start_agent(self):
        self.sensor = MillSettings(driver="test", models=False).build(self.folder)
        self.agent = Agent("field", "a", [self.sensor], self.now)

    def clear_minutes(self, minutes, field, noise=10):
        """Those of the next `minutes` in which the zone was ever clear, from 1."""
        clear = set()
        for elapsed_s in range(0, minutes * 60, self.span_s):
            self.now_s += self.span_s
            value = field + self.noise.uniform(-noise, noise)
            sample = MillSample(self.now_s, value, Quality.GOOD, self.span_s)
            messages = self.agent.step([Sampled("mill", [sample])], self.now)
            for event in self.site.step(messages, self.now).events:
                self.level = event.level
            if self.level == "clear":
                clear.add(elapsed_s // 60 + 1)
        return sorted(clear)


def after_a_storm(span_s=60, **more):
    yard = Yard(span_s, **more)
    assert yard.clear_minutes(70, 120)[-1] == 70
    yard.clear_minutes(3, 6000)
    return yard


@pytest.mark.parametrize("dwell", ["1 min", "30 min"])
@pytest.mark.parametrize(("span_s", "offset"), [(60, 0), (60, 20), (60, -20), (2, 0), (2, 20)])
def test_a_mill_that_dies_in_a_storm_earns_no_all_clear_until_it_lives(span_s, offset, dwell):
    yard = after_a_storm(span_s, dwell=dwell)
    assert yard.clear_minutes(200, offset) == []
    assert "almost no field" in yard.agent.faults["mill/readings"]
    assert yard.clear_minutes(40, 120)[0] - int(dwell.split()[0]) in (0, 1)


@pytest.mark.parametrize("span_s", [2, 60])
@pytest.mark.parametrize("lives_min", [1, 5, 19])
def test_nor_does_one_that_dies_some_minutes_later(span_s, lives_min):
    yard = after_a_storm(span_s)
    assert yard.clear_minutes(lives_min, 300) + yard.clear_minutes(200, 15) == []


@pytest.mark.parametrize(("lives_min", "field", "covers_min"), [(50, 20, 10), (200, 0, 31)])
def test_a_death_after_the_all_clear_takes_it_back(lives_min, field, covers_min):
    yard = after_a_storm()
    yard.clear_minutes(lives_min, 120)
    assert covers_min - 2 <= yard.clear_minutes(200, field)[-1] <= covers_min


def test_an_offset_whose_noise_sometimes_passes_the_limit_earns_none_either():
    assert after_a_storm().clear_minutes(200, 24) == []


def test_a_dead_mills_odd_twitch_is_no_proof_of_life():
    yard = after_a_storm()
    for _ in range(30):
        assert yard.clear_minutes(5, 0) + yard.clear_minutes(2, 80) == []


def test_a_dead_mills_loud_noise_is_no_field():
    assert after_a_storm(1).clear_minutes(40, 0, noise=60) == []


@pytest.mark.parametrize("history", [True, False])
@pytest.mark.parametrize(("lives_min", "offset"), [(0, 0), (0, 20), (10, 20)])
def test_a_restart_forgives_no_dead_mill(tmp_path, history, lives_min, offset):
    yard = after_a_storm(folder=tmp_path, dwell="30 min" if lives_min else "5 min")
    if history:
        yard.sensor.disk.flush()
    yard.start_agent()
    assert yard.clear_minutes(lives_min, 200) + yard.clear_minutes(200, offset) == []


def test_a_storm_may_have_passed_while_the_mill_was_unplugged():
    yard = Yard(60, dwell="5 min")
    yard.clear_minutes(100, 120)
    yard.now_s += 3600
    assert yard.clear_minutes(100, 20) == []


@pytest.mark.parametrize("span_s", [2, 60])
def test_a_healthy_mill_that_passes_through_zero_clears_on_time(span_s):
    yard = after_a_storm(span_s)
    for minutes, field in [(2, -800), (4, -200), (8, 0), (15, 60)]:
        assert yard.clear_minutes(minutes, field) == []
    assert yard.clear_minutes(2, 120) == [1, 2]


def test_a_weak_night_long_after_the_storm_stays_clear():
    yard = after_a_storm()
    yard.clear_minutes(70, 120)
    assert yard.clear_minutes(120, 25) == list(range(1, 121))


def test_a_real_storm_at_20_hz_with_its_reversals_raises_no_doubt(data):
    (mill,) = read_mills(data / "mills" / "inaoe" / "INAOE parque-10042016.efm")
    readings = zip(mill.time_s.tolist(), mill.field_v_per_m.tolist(), strict=True)
    samples = [MillSample(*reading, Quality.GOOD, 0.1) for reading in readings]
    prepared = MillSettings(driver="test").build(None).prepare(samples)
    assert {sample.doubt for sample in prepared} == {None}


def doubt_after_restart(folder, minutes=1):
    sensor = MillSettings(driver="test").build(folder)
    samples = [MillSample(60.0 * n, -120.0 + n % 3, Quality.GOOD, 60.0) for n in range(minutes)]
    return sensor.prepare(samples)[-1].doubt, sensor.disk


def test_damage_to_the_mills_minutes_is_a_fault_and_forgives_no_wrong_sign(tmp_path):
    doubt_after_restart(tmp_path, 31)[1].flush()
    (path,) = tmp_path.iterdir()
    whole = path.read_bytes()
    for content in damaged_versions(whole):
        path.write_bytes(content)
        assert "damaged" in doubt_after_restart(tmp_path)[1].problem, content
    for content in (whole[:-9], flipped(whole, 3), flipped(whole, 40)):
        path.write_bytes(content)
        assert "wrong sign" in doubt_after_restart(tmp_path)[0]


def test_the_first_releases_minutes_are_read(tmp_path):
    minutes = np.full(30, -120, "<f4")
    minutes.tofile(tmp_path / "mill+1.minutes")
    doubt, disk = doubt_after_restart(tmp_path)
    assert "wrong sign" in doubt and disk.problem is None
    minutes[25] = np.nan
    minutes.tofile(tmp_path / "mill+1.minutes")
    doubt, disk = doubt_after_restart(tmp_path)
    assert "wrong sign" in doubt and "damaged" in disk.problem


def test_with_its_minutes_lost_a_drifted_mill_is_doubted_within_a_dwell(tmp_path):
    (tmp_path / "mill+1.minutes").write_bytes(b"\xff" * 5760)
    yard = Yard(60, tmp_path)
    assert yard.clear_minutes(100, 42, noise=3) == []
    assert "drifted" in yard.agent.faults["mill/readings"]
