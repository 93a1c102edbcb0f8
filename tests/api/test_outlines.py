"""A surveyor's outline as a zone."""

import json
from unittest import mock

import numpy as np
import pandas as pd
import pyproj
import pytest
from typer.testing import CliRunner

import fulmen
from fulmen.commands.replay import app
from fulmen_core import outlines
from fulmen_core.area import Area
from fulmen_core.errors import InputError
from fulmen_core.geometry import Place
from fulmen_core.rules.policy import Zone
from fulmen_core.settings import load, validate
from fulmen_hub.settings.hub import HubConfig
from support.network_files import kml_of, zipped

CORNERS = [(46.0, 7.0), (46.0, 7.8), (46.1, 7.8), (46.1, 7.0)]
RING = [[lon, lat, 0] for lat, lon in (*CORNERS, CORNERS[0])]
HOLE = [[7.3, 46.02], [7.5, 46.02], [7.4, 46.08], [7.3, 46.02]]
ISLAND = [[8.3, 46.02], [8.5, 46.02], [8.4, 46.08], [8.3, 46.02]]


def geojson(*geometries, names=("Café lawn", "range"), **more):
    features = [
        {"properties": {"Name": name}, "geometry": {"type": kind, "coordinates": coordinates}}
        for name, (kind, coordinates) in zip(names, geometries, strict=False)
    ]
    return json.dumps({"type": "FeatureCollection", "features": features, **more}).encode()


def on_the_swiss_grid():
    to_grid = pyproj.Transformer.from_crs(4326, 2056, always_xy=True)
    crs = {"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::2056"}}
    return geojson(("Polygon", [[to_grid.transform(*at[:2]) for at in RING]]), crs=crs)


POINTS = f"<coordinates>\n{' '.join(','.join(map(str, at)) for at in RING)}\n</coordinates>"
POLYGON = f"<Polygon><outerBoundaryIs><LinearRing>{POINTS}</LinearRing></outerBoundaryIs></Polygon>"
KML = kml_of([f"<Folder><Placemark><name>Café lawn</name>{POLYGON}</Placemark></Folder>"])
SAVED = {
    "a.geojson": geojson(("Polygon", [RING]), ("Point", [7.1, 46.05])),
    "multi.json": b"\xef\xbb\xbf" + geojson(("MultiPolygon", [[RING]])),
    "line.geojson": geojson(("LineString", RING)),
    "grid.geojson": on_the_swiss_grid(),
    "a.kml": KML,
    "a.kmz": zipped(doc_kml=KML, pin_png=b""),
}


@pytest.mark.parametrize("name", SAVED)
def test_an_outline_is_a_zones_polygon_in_a_config(tmp_path, name):
    (tmp_path / name).write_bytes(SAVED[name])
    (tmp_path / "hub.toml").write_text(f'site = "a"\n[[zone]]\nname = "b"\npolygon = "{name}"\n')
    [zone] = load(HubConfig, tmp_path / "hub.toml").zones
    np.testing.assert_allclose(sorted(np.round(zone.polygon, 6).tolist()), sorted(CORNERS))
    frame = fulmen.read(tmp_path / name)
    assert (frame.attrs["kind"], frame["zone"].tolist()) == ("zones", ["Café lawn"] * 4)


def test_commands_and_functions_take_outlines_as_zones(tmp_path):
    (path := tmp_path / "site.geojson").write_bytes(
        geojson(("Polygon", [RING]), ("Polygon", [ISLAND]))
    )
    # In a corner of the first outline, 30 km from its middle.
    strikes = pd.DataFrame({"time": ["2024-07-03T15:20Z"], "lat": 46.05, "lon": 7.01})
    strikes.to_csv(tmp_path / "strikes.csv", index=False)
    for zones, warned in [
        (path, "Cafe_lawn"),
        (fulmen.read(path), "Cafe_lawn"),
        ({"a": f"{path}#Café lawn"}, "a"),
    ]:
        levels = fulmen.replay(strikes=strikes, zones=zones)
        assert levels[levels["level"] == "warning"]["zone"].tolist() == [warned]
    for flag, warned in [(str(path), "Cafe_lawn"), (f"a={path}#Café lawn", "a")]:
        flags = ["--strikes", str(tmp_path / "strikes.csv"), "--zone", flag, "--json"]
        printed = CliRunner().invoke(app, flags, catch_exceptions=False).stdout
        events = map(json.loads, printed.splitlines())
        assert [event["zone"] for event in events if event["level"] == "warning"] == [warned]
    with pytest.raises(InputError, match="adding #Café lawn"):
        fulmen.replay(strikes=strikes, zones={"a": path})


TURN = np.linspace(0, 2 * np.pi, 5000, endpoint=False)
SHORE = np.column_stack([7 + 0.1 * np.cos(TURN), 46 + 0.1 * np.sin(TURN)]).tolist()


@pytest.mark.parametrize(
    ("geometry", "inside"),
    [
        (("Polygon", [[at[:2] for at in RING], HOLE]), [(7.4, 46.04)]),
        (("MultiPolygon", [[HOLE], [ISLAND]]), [(7.4, 46.04), (8.4, 46.04)]),
        (("Polygon", [SHORE]), SHORE[::50]),
    ],
)
def test_a_zone_grows_to_one_plain_polygon_and_a_feeds_area_does_not(tmp_path, geometry, inside):
    (tmp_path / "a.json").write_bytes(geojson(geometry))
    zone = validate(Zone, {"name": "a", "polygon": "a.json"}, "hub.toml", tmp_path)
    assert all(zone.distance_km(Place(lat, lon)) == 0 for lon, lat in inside)
    with pytest.raises(InputError, match="give one plain polygon"):
        validate(Area, {"polygon": "a.json"}, "hub.toml", tmp_path)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (geojson(("Polygon", [[[0, 0], [1, 1], [1, 0], [0, 1]]])), "crosses itself"),
        (geojson(("Polygon", [[[6e5, 2e5], [7e5, 2e5], [7e5, 3e5]]])), "export it in WGS 84"),
        (geojson(("LineString", RING[:-1])), "no polygon or closed line"),
        (geojson(("Polygon", [["a"]])), "not an outline"),
        (KML[:-30], "not readable as XML"),
        (b'<!DOCTYPE kml [<!ENTITY a "b">]>' + KML, "document type"),
        (b"[]", "not an outline"),
    ],
)
def test_a_bad_outline_is_named(tmp_path, content, cause):
    (tmp_path / "a.json").write_bytes(content)
    with pytest.raises(InputError, match=rf"hub.toml: polygon: .*a.json: .*{cause}"):
        validate(Zone, {"name": "a", "polygon": "a.json"}, "hub.toml", tmp_path)


def test_a_file_is_read_once_for_all_the_zones_that_name_it_and_again_with_the_config(
    tmp_path, monkeypatch
):
    read = mock.Mock(wraps=outlines.outlines_in)
    monkeypatch.setattr(outlines, "outlines_in", read)
    zones = [{"name": name, "polygon": f"all.geojson#{name}"} for name in "ab"]

    def first_corners(*rings):
        shapes = (("Polygon", [ring]) for ring in rings)
        (tmp_path / "all.geojson").write_bytes(geojson(*shapes, names="ab"))
        config = validate(HubConfig, {"site": "s", "zone": zones}, "hub.toml", tmp_path)
        return [min(zone.polygon) for zone in config.zones]

    assert first_corners(RING, ISLAND) == [(46.0, 7.0), (46.02, 8.3)]
    assert first_corners(ISLAND, RING) == [(46.02, 8.3), (46.0, 7.0)]
    assert read.call_count == 2
