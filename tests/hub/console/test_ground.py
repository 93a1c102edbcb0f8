import json

import pytest
import shapely

from fulmen_core.errors import InputError
from fulmen_hub.console.ground.world import FILE, ground_json
from support.console import ConsoleHub
from support.sites import hub_config


def is_in(rings, lat, lon):
    polygons = [shapely.Polygon(ring) for ring in rings if len(ring) > 3]
    return sum(shapely.contains_xy(polygons, lat, lon)) % 2 == 1


def test_the_ground_is_where_it_belongs_and_only_what_was_asked_for():
    ground = json.loads(ground_json(5.5, 45.5, 8, 47.5))
    outlines = ground["outlines"]
    assert is_in(outlines["lakes"], 46.45, 6.55), "the middle of Lake Geneva"
    assert not is_in(outlines["lakes"], 46.95, 7.45), "Bern"
    assert all(outlines[name] for name in ("borders", "states", "rivers", "roads"))
    assert {"name": "Bern", "lat": 46.948, "lon": 7.447} in ground["towns"][:5]
    points = [at for lines in outlines.values() for line in lines for at in line]
    assert all(45.5 <= lat <= 47.5 and 5.5 <= lon <= 8 for lat, lon in points)
    assert FILE.stat().st_size < 4_000_000


@pytest.mark.parametrize("turn", [0, -360])
def test_the_ground_runs_on_past_the_date_line(turn):
    ground = json.loads(ground_json(178 + turn, -22, 186 + turn, -16))
    assert is_in(ground["outlines"]["land"], -17.8, 178.2 + turn), "Fiji"
    assert not is_in(ground["outlines"]["land"], -20, 181 + turn), "open sea"
    tonga = [town for town in ground["towns"] if town["name"].startswith("Nuku")]
    assert tonga[0]["lon"] == pytest.approx(184.8 + turn, abs=0.1)


def test_a_box_of_open_sea_is_empty_and_a_wrong_box_is_refused(tmp_path, mosquitto):
    with ConsoleHub(tmp_path, mosquitto) as site:
        client = site.client("viewer")
        box = {"west": -40, "south": 30, "east": -39, "north": 31}
        sea = client.get("/api/v1/map/ground", params=box).json()
        assert not sea["towns"] and not any(sea["outlines"].values())
        for wrong in ({"east": -41}, {"north": 30}, {"west": "nan"}, {"south": -91}):
            assert client.get("/api/v1/map/ground", params=box | wrong).status_code == 422


@pytest.mark.parametrize(
    ("console", "cause"),
    [
        ({"map": "roads"}, "must be one of streets, "),
        ({"map": "streets", "tiles": "https://example.org/{z}/{x}/{y}"}, "not both"),
    ],
)
def test_a_wrong_choice_of_map_is_explained(console, cause):
    with pytest.raises(InputError, match=cause):
        hub_config(console=console)
