"""The settings of a site with thousands of zones."""

import pytest

from fulmen_core.area import Area
from fulmen_core.errors import InputError
from fulmen_core.settings import load, validate
from fulmen_hub.providers.contract import around
from fulmen_hub.settings.hub import MAX_ZONES, HubConfig
from support.continent import Continent


def test_the_most_zones_fit_in_a_file(tmp_path):
    path = tmp_path / "hub.toml"
    path.write_text(Continent(MAX_ZONES).toml())
    assert len(load(HubConfig, path).zones) == MAX_ZONES


def test_too_many_zones_are_refused_before_any_is_checked():
    table = {"site": "land", "zone": [{"wrong": 1}] * (MAX_ZONES + 1)}
    with pytest.raises(InputError, match=r"zones at most, and this has [\d,]+: share") as refusal:
        validate(HubConfig, table, "hub.toml")
    assert "wrong" not in str(refusal.value)


@pytest.mark.parametrize("count", [1, 2, 3, 200])
def test_the_default_area_is_the_smallest_and_no_zone_is_measured_against_all(count, monkeypatch):
    zones = Continent(count, seed=count).config().zones

    def reach_km(middle):
        return max(
            middle.centre_distance_km(z.centre) + z.extent_km + z.watch_radius_km for z in zones
        )

    best, measured, measure = min(zones, key=reach_km), [], Area.centre_distance_km
    radius_km = reach_km(best) + 1
    monkeypatch.setattr(
        Area, "centre_distance_km", lambda *two: measured.append(1) or measure(*two)
    )
    area = around(zones)
    assert (area.centre, area.radius_km) == (best.centre, radius_km)
    assert len(measured) <= 30 * count
