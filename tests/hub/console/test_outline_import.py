"""The shapes that the console offers as zones, from a file that an admin sends."""

import json
import math
import socket

import pytest

from fulmen_core.area import Area
from fulmen_core.geometry import Place
from fulmen_hub.console.routes.outlines import MAX_UPLOAD_BYTES, MOST_SHAPES
from support.console import ConsoleHub
from support.network_files import kml_of, zipped
from support.outlines import geojson_of, placemark, square
from support.servers import Mosquitto

PATH = "/api/v1/settings/outlines"
KML = kml_of([placemark("Café lawn", square(46, 7)), placemark("Range", square(46, 8))])
FILES = {
    "a.geojson": geojson_of(("Café\r\n lawn\0", [square(46, 7)]), ("Range", [square(46, 8)])),
    "a.kml": KML,
    "a.kmz": zipped(doc_kml=KML, pin_png=b""),
}


@pytest.fixture(scope="module")
def admin(tmp_path_factory):
    folder = tmp_path_factory.mktemp("outlines")
    with Mosquitto(folder) as broker, ConsoleHub(folder, broker) as site:
        yield site.client("admin")


def found(admin, data, name="fields.geojson", **query):
    return admin.post(PATH, content=data, params={"name": name, **query}).json()


@pytest.mark.parametrize("name", FILES)
def test_each_shape_has_its_name_and_latitude_first(admin, name):
    lawn, other = found(admin, FILES[name], name)
    assert (lawn["title"], other["title"], lawn["notes"]) == ("Café lawn", "Range", [])
    assert sorted(lawn["polygon"]) == [[46, 7], [46, 7.01], [46.01, 7], [46.01, 7.01]]


def test_shapes_with_no_name_are_offered_apart_or_joined(admin):
    data = geojson_of(("", [square(46, 7)]), ("", [square(46, 8)]))
    assert [shape["title"] for shape in found(admin, data)] == ["fields 1", "fields 2"]
    [whole] = found(admin, data, join=True)
    assert whole["notes"] == ["'fields' has several parts, so the ground between them is included"]
    assert Area(polygon=whole["polygon"]).distance_km(Place(46.005, 7.5)) == 0


def test_a_surveyed_outline_shrinks_to_what_a_zone_takes_and_loses_no_ground(admin):
    turns = [2 * math.pi * step / 9000 for step in range(9000)]
    ring = [[7 + 0.02 * math.cos(turn), 46 + 0.02 * math.sin(turn)] for turn in turns]
    [shape] = found(admin, geojson_of(("Lease", [[*ring, ring[0]]])))
    assert shape["notes"] == ["'Lease' has over 2,000 corners, so it is smoothed outwards"]
    zone = Area(polygon=shape["polygon"])
    assert {zone.distance_km(Place(lat, lon)) for lon, lat in ring[::50]} == {0}


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "not an outline in GeoJSON, KML or KMZ"),
        (FILES["a.kmz"][:-30], "the zip is cut short"),
        (json.dumps({"type": "Point", "coordinates": [7, 46]}), "holds no polygon"),
        (geojson_of(("a", [square(5_100_000, 400_000)])), "export it in WGS 84"),
        (
            geojson_of(*[(f"{n}", [square(46, n / 100)]) for n in range(MOST_SHAPES + 1)]),
            f"holds {MOST_SHAPES + 1:,} shapes",
        ),
    ],
    ids=["empty", "cut", "a point", "metres", "too many"],
)
def test_a_file_that_cannot_be_used_is_refused_with_its_name_and_the_cause(admin, data, cause):
    detail = found(admin, data)["detail"]
    assert detail.startswith("fields.geojson: ") and cause in detail


def test_a_file_past_the_limit_is_refused_before_it_is_sent(admin):
    asked = admin.build_request("POST", PATH, headers={"Content-Length": f"{MAX_UPLOAD_BYTES + 1}"})
    head = "".join(f"{key}: {value}\r\n" for key, value in asked.headers.items())
    with socket.create_connection((asked.url.host, asked.url.port), 60) as line:
        line.sendall(f"POST {PATH} HTTP/1.1\r\n{head}\r\n".encode())
        assert line.recv(12) == b"HTTP/1.1 413"


def folder(name, *marks):
    return f"<Folder><name>{name}</name>{''.join(marks)}</Folder>"


def test_namesakes_in_two_groups_stay_apart_and_each_has_its_group(admin):
    west, east = (placemark("Lincoln", square(46, lon)) for lon in (7, 8))
    features = json.loads(geojson_of(("Lincoln", [square(46, 7)]), ("Lincoln", [square(46, 8)])))
    for feature, group in zip(features["features"], ("West", "East"), strict=True):
        feature["properties"]["Group"] = group
    nested = kml_of([folder("All", folder("West", west), folder("East", east))])
    for data in (json.dumps(features), nested):
        shapes = [(shape["title"], shape["group"]) for shape in found(admin, data, join=True)]
        assert shapes == [("Lincoln", "West"), ("Lincoln", "East")]
    alone = kml_of([folder("Temporary Places", west, east)])
    assert [shape["group"] for shape in found(admin, alone)] == ["", ""]
