import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fulmen_core.geometry import Place, Plane
from fulmen_core.messages import Detection
from fulmen_core.rules.inputs import EvidenceKind
from fulmen_hub.decide.locate.charges import fix_from_steps
from fulmen_hub.decide.locate.flashes import GATHER_S, FlashLocator, Sighting
from fulmen_hub.decide.locate.ranges import fix_from_ranges
from fulmen_models.physics.charges import ground_field_v_per_m
from fulmen_models.simulator.scenarios import random_weather

PLANE = Plane(Place(-23.5, 119.7))
RING_KM = [(0, 0), (7, 1), (-6, 3), (2, 7), (-3, -7), (5, -6), (-8, -3)]
LINE_KM = [(-8, -4), (-4, -2), (0, 0), (4, 2), (8, 4), (12, 6)]
FLASH_KM = (2.0, -3.0)


def place(at_km):
    return Place(*map(float, PLANE.to_degrees(*at_km)))


def miss_km(at, truth_km=FLASH_KM):
    return math.dist(PLANE.to_km(at.lat, at.lon), truth_km)


def seen(kind, at_km, at_s=100.0, value=1.0, **fields):
    detection = Detection.model_construct(kind=kind, value=value, **fields)
    return Sighting(f"at{at_km[0]}", place(at_km), detection, at_s)


def steps(mills_km, at_s=100.0, charge_c=-15):
    sizes = -ground_field_v_per_m(charge_c, *np.subtract(FLASH_KM, mills_km).T, 6.0)
    return [
        seen("step", at, at_s + 0.05 * n, float(size))
        for n, (at, size) in enumerate(zip(mills_km, sizes, strict=True))
    ]


def ranges(stations_km):
    return [
        seen("range", at, range_km=math.dist(at, FLASH_KM), uncertainty_km=0.4)
        for at in stations_km
    ]


def settled(sightings, locator=None, now_s=103.0):
    locator = locator or FlashLocator()
    at_once, none_yet = locator.step(sightings, now_s)
    assert none_yet == []
    later, flashes = locator.step([], now_s + GATHER_S)
    return at_once + later, flashes


def strikes(evidence):
    return [item for item in evidence if item.kind is EvidenceKind.STRIKE]


def test_steps_at_five_mills_give_the_charge_its_position_and_height():
    evidence, [flash] = settled(steps(RING_KM[:5]))
    assert miss_km(flash.fix.place) < 0.2
    assert (flash.fix.height_km, flash.fix.charge_c) == pytest.approx((6, -15), rel=0.1)
    [strike] = strikes(evidence)
    assert (strike.place, strike.uncertainty_km) == (flash.fix.place, flash.fix.ellipse.major_km)


def test_three_ranges_give_a_position():
    _, [flash] = settled(ranges(RING_KM[:3]))
    assert miss_km(flash.fix.place) < 0.2
    assert flash.fix.height_km is None


def test_what_every_sensor_made_of_one_flash_is_one_event():
    locator = FlashLocator()
    _, [first] = settled([seen("sferic", RING_KM[0], 99.9), *steps(RING_KM[:2])], locator)
    _, [again] = settled(ranges(RING_KM[:3]), locator, now_s=140.0)
    assert (again.at_s, first.fix) == (first.at_s, None)
    assert miss_km(again.fix.place) < 0.2
    assert {name.split("/")[1] for name in again.sources} == {"antenna", "mill", "microphone"}


def test_flashes_two_seconds_apart_stay_apart_in_any_order():
    sightings = steps(RING_KM) + steps(RING_KM, 102.0, charge_c=-5)
    np.random.default_rng(0).shuffle(sightings)
    _, flashes = settled(sightings)
    assert [flash.fix.charge_c for flash in flashes] == pytest.approx([-15, -5], rel=0.1)


def test_a_repeated_sighting_is_no_second_station_and_no_new_flash():
    locator = FlashLocator()
    assert settled(steps(RING_KM[:1]) * 2, locator)[1] == []
    assert len(settled(steps(RING_KM), locator)[1]) == 1
    assert settled(steps(RING_KM), locator, now_s=110.0)[1] == []


@pytest.mark.parametrize(
    "mills_km", [RING_KM[:2], LINE_KM, [(n / 20, n % 2 / 20) for n in range(6)]]
)
def test_mills_that_cannot_place_a_flash_strike_everywhere_that_it_may_be(mills_km):
    evidence, [flash] = settled(steps(mills_km))
    [strike] = strikes(evidence)
    assert miss_km(strike.place) < strike.uncertainty_km < 20
    assert flash.fix is None or flash.fix.ellipse.major_km > miss_km(flash.fix.place)


def test_ranges_along_a_line_do_not_pick_a_side():
    _, [flash] = settled(ranges(LINE_KM[:4]))
    assert flash.fix is None


def test_ranges_that_cannot_meet_give_no_position():
    assert fix_from_ranges([place(at) for at in RING_KM[1:5]], [1, 1, 1, 1], [0.3] * 4) is None


def test_a_range_alone_is_a_strike_on_its_ring_at_once():
    [strike], _ = FlashLocator().step(
        [seen("range", (0, 0), range_km=7.0, uncertainty_km=0.5)], 125
    )
    assert (strike.kind, strike.at_s) == (EvidenceKind.STRIKE, 100.0)
    assert (strike.range_km, strike.uncertainty_km) == (7.0, 0.5)


@pytest.mark.parametrize(
    ("sightings", "sensor"),
    [
        ([seen("thunder", at) for at in RING_KM], "microphone"),
        ([seen("report", at, range_km=5.0) for at in RING_KM], "detector"),
        (steps(RING_KM[:1]), "mill"),
        ([seen("step", at, value=60.0) for at in RING_KM[:2]], "mill"),
    ],
)
def test_unconfirmed_signs_are_only_hints(sightings, sensor):
    evidence, _ = settled(sightings)
    assert {(item.kind, item.sensor) for item in evidence} == {(EvidenceKind.HINT, sensor)}


def test_sferics_and_one_faint_step_raise_nothing():
    sightings = [*(seen("sferic", at) for at in RING_KM), seen("step", (0, 0), value=60.0)]
    assert settled(sightings) == ([], [])


@settings(max_examples=25)
@given(
    st.lists(
        st.tuples(st.sampled_from(RING_KM), st.floats(-1e9, 1e9), st.floats(0, 2000)),
        min_size=5,
        max_size=6,
    )
)
def test_wild_readings_give_a_finite_position_or_none(readings):
    stations_km, sizes, ranges_km = zip(*readings, strict=True)
    places = [place(at) for at in stations_km]
    for fix in (
        fix_from_steps(places, sizes),
        fix_from_ranges(places, ranges_km, [0] * len(places)),
    ):
        assert fix is None or math.isfinite(fix.place.lat + fix.ellipse.major_km)


def test_a_backlog_is_placed_a_few_at_a_time_newest_first():
    locator = FlashLocator()
    backlog = [step for n in range(12) for step in steps(RING_KM[:2], 10.0 * n)]
    _, first = settled(backlog, locator, now_s=600.0)
    rest = [flash for now_s in (603, 604) for flash in locator.step([], now_s)[1]]
    assert min(flash.at_s for flash in first) > max(flash.at_s for flash in rest)
    assert len(first + rest) == 12


def test_ellipses_hold_about_nine_simulated_flashes_in_ten():
    rng = np.random.default_rng(0)
    true = random_weather(PLANE.origin, 0, 600, seed=5, storms=8, reach_km=3).flashes
    sizes = np.array([true.steps_v_per_m(*at) for at in RING_KM]).T
    misses, held = [], []
    for row in np.flatnonzero(np.hypot(true.east_km, true.north_km) < 6)[:80]:
        read = sizes[row] * rng.normal(1, 0.06, 7) + rng.normal(0, 15, 7)
        fix = fix_from_steps([place(at) for at in RING_KM], read)
        east, north = PLANE.to_km(fix.place.lat, fix.place.lon)
        miss = complex(true.north_km[row] - north, true.east_km[row] - east)
        miss *= np.exp(-1j * np.radians(fix.ellipse.bearing_deg))
        misses.append(abs(miss))
        held.append(
            np.hypot(miss.real / fix.ellipse.major_km, miss.imag / fix.ellipse.minor_km) < 1
        )
    assert len(misses) == 80
    assert np.median(misses) < 1
    assert 0.8 < np.mean(held) < 0.98
