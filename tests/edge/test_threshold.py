import math

import numpy as np
import pytest

from fulmen_core.clock import Instant
from fulmen_core.messages import Detection, Readings
from fulmen_core.quality import Quality
from fulmen_edge.agent import Agent, Sampled
from fulmen_edge.contracts import MillSample
from fulmen_edge.drivers.mill import MillSettings
from fulmen_models.readers.mills import read_mills


def run(fields, span_s=0.1, times=None, quality=Quality.GOOD, folder=None, **settings):
    sensor = MillSettings(driver="test", **{"models": False} | settings).build(folder)
    agent = Agent("s", "a", [sensor], Instant(0, 0))
    times = span_s * np.arange(1, len(fields) + 1) if times is None else times
    messages = []
    for time_s, field in zip(times, fields, strict=True):
        sample = MillSample(float(time_s), float(field), quality, span_s)
        messages += agent.step([Sampled("mill", [sample])], Instant(time_s, time_s))
    sensor.disk.flush()
    blocks = [m for m in messages if isinstance(m, Readings)]
    return (
        blocks,
        [m for m in messages if isinstance(m, Detection) and m.kind == "threshold"],
        agent,
    )


def test_readings_travel_in_one_second_blocks_that_abut():
    blocks, triggers, _ = run([100] * 30, polarity=-1, site_factor=0.5)
    assert [block.field_v_per_m for block in blocks] == [[-50] * 10] * 3
    assert [(b.sequence, b.follows, b.after_gap) for b in blocks] == [
        (1, 0, True), (2, 1, False), (3, 2, False),
    ]  # fmt: skip
    assert [(block.uptime_s, block.span_s) for block in blocks] == [(1, 1), (2, 1), (3, 1)]
    assert triggers == []


def test_a_trigger_goes_at_the_reading_that_completes_it_and_only_once():
    _, triggers, _ = run([100] * 20 + [-2000] * 100)
    assert [(t.uptime_s, t.value) for t in triggers] == [(2.5, -1050), (2.8, -1620)]


def test_a_spike_is_smoothed_and_a_reversal_does_not_cancel():
    assert run([100] * 20 + [5000] + [100] * 20)[1] == []
    assert abs(run([2000, -2000] * 10)[0][-1].peak_v_per_m) == 2000


def test_saturation_is_a_very_strong_field_whatever_the_site_factor():
    blocks, triggers, _ = run([20_000] * 10, quality=Quality.SATURATED, site_factor=0.02)
    assert triggers[0].value == blocks[0].peak_v_per_m == 20_000
    assert blocks[0].problem is None


def test_a_fault_gives_neither_a_value_nor_coverage():
    (block,), _, agent = run([math.nan] * 10, quality=Quality.FAULT)
    assert (block.field_v_per_m, block.peak_v_per_m) == ([None] * 10, None)
    assert "rotor" in block.problem and "rotor" in agent.faults["mill/readings"]


def test_a_gap_is_flagged_and_not_covered():
    blocks, *_ = run([100, 101, 102], span_s=60, times=[60, 120, 240])
    assert [(b.uptime_s - b.span_s, b.after_gap) for b in blocks] == [
        (0, True), (60, False), (180, True),
    ]  # fmt: skip


@pytest.mark.parametrize(("field", "limit_s"), [(100, 1200), (800, 120)])
def test_a_stuck_mill_gives_no_coverage(field, limit_s):
    blocks, *_ = run([field] * 1300, span_s=1)
    assert [block.quality[0] for block in blocks].index("stuck") == limit_s
    assert "stuck" in blocks[-1].problem and blocks[-1].peak_v_per_m is None


def test_real_calm_mills_are_neither_stuck_nor_drifted(data):
    for name in ("01102019", "03182019"):
        (mill,) = read_mills(data / "mills" / "inaoe" / f"INAOE parque-{name}.efm")
        time_s = mill.time_s[::20] - mill.time_s[0] + 1
        blocks, *_ = run(mill.field_v_per_m[::20], span_s=1, times=time_s)
        assert len(blocks) > 600 and {block.problem for block in blocks} == {None}


@pytest.mark.parametrize(
    ("level", "minutes", "problem"),
    [(-120, 25, "wrong sign"), (5, 25, "almost no field"), (35, 730, "drifted to 35")],
)
def test_drift_stops_coverage_but_not_triggers_and_outlasts_a_restart(
    level, minutes, problem, tmp_path
):
    fields = level + np.arange(minutes) % 3 - 1
    blocks, *_ = run(fields, span_s=60, folder=tmp_path)
    assert (blocks[10].problem is None) == (level != 5) and problem in blocks[-1].problem
    blocks, triggers, _ = run([3000], span_s=60, folder=tmp_path)
    assert problem in blocks[0].problem and triggers


def test_a_model_that_cannot_load_is_a_fault_and_the_rule_still_runs(tmp_path):
    _, triggers, agent = run([2000] * 10, models=True, field_model=tmp_path)
    assert triggers and "manifest.json" in agent.faults["mill/FieldModel"]


@pytest.mark.parametrize("span_s", [120, 2 * 86_400])
def test_sparse_readings_warn_but_give_no_coverage(span_s):
    blocks, *_ = run([120, 2500], span_s=span_s)
    assert [block.peak_v_per_m for block in blocks] == [120, 2500]
    assert all("too seldom" in block.problem for block in blocks)
