"""The index of zones may find too many, but never too few."""

import math

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from fulmen_core.rules.policy import Zone
from fulmen_core.rules.zone_index import ZoneIndex
from support.globe import ORIGINS, around, moved, on_the_edge, shapes


def zone(**keys):
    return Zone.model_validate({"name": "z", "warning_radius": "1 km", **keys})


def pairs(found):
    return set(zip(*(numbers.tolist() for numbers in found), strict=True))


@settings(max_examples=60)
@given(st.data(), st.sampled_from(ORIGINS), st.sampled_from([0.0, 0.5, 30.0]))
def test_no_zone_is_missed(data, origin, margin_km):
    radii = st.sampled_from(["1 km", "15 mi", "200 km"])
    drawn = data.draw(st.lists(st.tuples(shapes(origin, 100), radii), min_size=1, max_size=6))
    zones = [zone(**shape, watch_radius=radius) for shape, radius in drawn]
    places = data.draw(st.lists(around(origin, 200), max_size=8))
    for one in zones:
        places += [on_the_edge(one, km + margin_km, 1.0, -1e-9) for km in (0, one.watch_radius_km)]
    lat, lon = [at.lat for at in places], [at.lon for at in places]
    index = ZoneIndex(zones)
    watching = pairs(index.watching(lat, lon, margin_km))
    near, beyond_km = pairs(index.near(lat, lon, margin_km)), index.beyond_watch_km(lat, lon)[0]
    for point, place in enumerate(places):
        for number, one in enumerate(zones):
            away_km = one.distance_km(place)
            assert (point, number) in near or away_km > margin_km
            assert (point, number) in watching or away_km > one.watch_radius_km + margin_km
            assert beyond_km[point] <= away_km - one.watch_radius_km


def test_a_huge_zone_makes_no_small_one_seem_near():
    home, far = ORIGINS[0], moved(ORIGINS[0], 3000, 0)
    index = ZoneIndex([zone(lat=far.lat, lon=far.lon, radius="900 km"), zone(lat=28.5, lon=-80.6)])
    place = moved(home, -400, 0)
    assert not pairs(index.watching([place.lat], [place.lon]))
    beyond_km, nearest = index.beyond_watch_km([place.lat], [place.lon])
    assert (round(beyond_km[0]), nearest[0]) == (376, 1)


def test_a_point_that_is_not_a_number_may_be_anywhere():
    index = ZoneIndex([zone(lat=0, lon=0), zone(lat=50, lon=120)])
    assert pairs(index.watching([math.nan, 20], [0, 20])) == {(0, 0), (0, 1)}
    assert not pairs(index.watching(np.empty(0), np.empty(0)))
