import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Geod

from fulmen_core import units
from fulmen_core.area import Area
from fulmen_core.clock import iso, parse_time
from fulmen_core.errors import InputError
from fulmen_core.geometry import Place, Plane, great_circle_km
from fulmen_core.ranges import Ranges


def test_quantities_carry_their_unit():
    assert units.distance_km("5 nmi") == pytest.approx(9.26)
    assert units.distance_km("6mi") == pytest.approx(9.656064)
    assert units.distance_km("6 Miles") == units.distance_km("6mi")
    assert units.duration_s("0.5 h") == units.duration_s("30 minutes") == 1800
    assert units.field_v_per_m("1.5 kv/m") == 1500


@pytest.mark.parametrize("text", [10, "10", "-3 km", "nan km", "5 nm", "1,5 km", ""])
def test_other_distances_are_refused(text):
    with pytest.raises(InputError, match="5 nmi"):
        units.distance_km(text)


def test_times():
    assert iso(parse_time("2017-06-01T16:06:44.5-04:00")) == "2017-06-01T20:06:44.500Z"
    assert iso(parse_time("2017-06-01 20:06")) == "2017-06-01T20:06:00Z"


@given(st.floats(-80, 80), st.floats(-180, 180), st.floats(-300, 300), st.floats(-300, 300))
def test_the_plane_agrees_with_the_ellipsoid(lat, lon, east_km, north_km):
    plane = Plane(Place(lat, lon))
    there = plane.to_degrees(east_km, north_km)
    assert np.allclose(plane.to_km(*there), (east_km, north_km), atol=1e-6)
    true_km = Geod(ellps="WGS84").inv(lon, lat, there[1], there[0])[2] / 1000
    assert great_circle_km(lat, lon, *there) == pytest.approx(true_km, rel=0.006, abs=1e-6)


def test_a_polygon_may_cross_the_date_line():
    area = Area(polygon=[(-17, 179.9), (-17, -179.9), (-16.9, -179.9), (-16.9, 179.9)])
    assert area.distance_km(Place(-16.95, 180)) == 0
    assert area.distance_km(Place(-16.95, -179.8)) == pytest.approx(10.6, abs=0.1)


@given(st.lists(st.integers(0, 30)), st.integers(0, 30), st.integers(0, 5))
def test_ranges_are_a_set(numbers, first, length):
    ranges = Ranges()
    for number in numbers:
        ranges.add(number)
    assert [n for low, high in ranges.spans for n in range(low, high + 1)] == sorted(set(numbers))
    assert ranges.holds(first, first + length) == (
        set(range(first, first + length + 1)) <= set(numbers)
    )
