import datetime
import ipaddress
import ssl

import numpy as np
import pytest
import shapely
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from fulmen_core.clips import ClipFolder
from fulmen_core.clock import to_datetime
from fulmen_core.messages import Detection
from fulmen_hub.console.map_layers import MapBuilder
from fulmen_hub.console.strikes import StrikeLog
from fulmen_hub.forecast.files import save_grid
from fulmen_hub.messages.forecast import ZoneForecast
from fulmen_hub.messages.recent_strikes import RecentStrikes
from fulmen_hub.settings.forecast import site_grid
from fulmen_hub.store.frames import FrameFolder
from fulmen_models.gridded.forecast import Forecast
from fulmen_models.readers.frames import SiteFrame
from support.console import PASSWORD, ConsoleHub
from support.servers import free_port, listening, wait_for
from support.sites import EPOCH_S, at, feed_report, hub_config


@pytest.fixture
def site(tmp_path, mosquitto):
    with ConsoleHub(tmp_path, mosquitto, distance_unit="mi") as site:
        site.calm()
        yield site


def pitch(client):
    return client.get("/api/v1/status").raise_for_status().json()["zones"][0]


def act(client, kind, **more):
    return client.post("/api/v1/actions", json={"kind": kind, **more})


def inside(rings, east_km, north_km=0):
    point = shapely.Point(*at(east_km, north_km).values())
    return sum(shapely.Polygon(ring).contains(point) for ring in rings if len(ring) > 3) % 2


def test_no_action_shortens_a_measured_hold(site):
    operator = site.client("operator")
    site.strike()
    before = pitch(operator)
    assert before["reasons"][0]["text"] == "Lightning 1.9 mi to the east"
    for kind, more in (
        ("acknowledge", {}),
        ("hold", {"duration_s": 1}),
        ("release", {}),
        ("end_drill", {}),
        ("in_service", {"source": "net"}),
    ):
        assert act(operator, kind, **more).json()["by"] == "operator"
        after = pitch(operator)
        assert (after["level"], after["earliest_clear"]) == ("warning", before["earliest_clear"])
    assert after["acknowledged"]["by"] == "operator"
    act(operator, "out_of_service", source="net", duration_s=600).raise_for_status()
    site.calm(1900)
    site.settle()
    assert pitch(operator)["level"] == "warning"


def test_a_drill_is_marked_and_gives_way(site):
    operator = site.client("operator")
    act(operator, "drill", duration_s=300).raise_for_status()
    zone = wait_for(lambda: (zone := pitch(operator))["drill"] and zone)
    assert (zone["level"], zone["drill"]["level"]) == ("clear", "warning")
    site.strike(20)
    assert (pitch(operator)["level"], pitch(operator)["drill"]) == ("watch", None)
    assert act(operator, "drill", duration_s=300).status_code == 409


def test_an_action_that_would_do_nothing_or_too_much_is_refused(site):
    operator = site.client("operator")
    for kind, more, cause in (
        ("thunder_heard", {"zone": "pich"}, "no zone called 'pich'"),
        ("thunder_heard", {"zone": "a/#"}, "zone"),
        ("thunder_heard", {"by": "someone else"}, "by"),
        ("release", {"zones": "pitch"}, "zones"),
        ("hold", {}, "needs duration_s"),
        ("out_of_service", {"source": "nobody", "duration_s": 60}, "no station"),
        ("clear", {}, "kind"),
    ):
        answer = act(operator, kind, **more)
        assert answer.status_code == 422
        assert cause in answer.json()["detail"]
    assert pitch(operator)["level"] == "clear"


def test_a_stalled_or_deposed_hub_gives_no_level(site):
    viewer = site.client("viewer")
    paths = ["/api/v1/status", "/api/v1/map", "/api/v1/strikes", "/healthz", "/cap/feed.atom"]

    def answers():
        return {viewer.get(path).status_code for path in paths}

    wait_for(lambda: answers() == {200})
    with site.stalled():
        assert answers() == {503}
    site.lead.speaking = False
    site.settle()
    assert answers() == {503}


def test_an_old_forecast_is_not_shown(site):
    viewer, issued_at = site.client("viewer"), to_datetime(site.now_s)
    site.step(
        ZoneForecast(
            site="field", zone="pitch", issued_at=issued_at, model="m", probability={30: 0}
        )
    )
    wait_for(lambda: pitch(viewer)["forecasts"])
    site.calm(601)
    wait_for(lambda: not pitch(viewer)["forecasts"])


def test_thunder_is_taken_while_the_database_is_down(tmp_path, mosquitto):
    database = f"postgresql://fulmen@127.0.0.1:{free_port()}/absent"
    site = ConsoleHub(tmp_path, mosquitto, database=database)
    site.ready = lambda: True
    with site:
        operator = site.client("operator")
        act(operator, "thunder_heard", note="5 km off").raise_for_status()
        status = operator.get("/api/v1/status").json()
        assert status["zones"][0]["reasons"][0]["text"] == "operator heard thunder: 5 km off"
        assert "store" in status["faults"]
        history = operator.get("/api/v1/history/log")
        assert history.status_code == 503
        assert "cannot be read" in history.text


def test_the_map_shows_the_field_and_where_coverage_is_blind(tmp_path, mosquitto):
    station = [{"name": "a", **at(0)}, {"name": "b", **at(30)}]
    with ConsoleHub(tmp_path, mosquitto, stations="ab", station=station) as site:
        viewer = site.client("viewer")
        site.minutes(2)
        site.minutes(4, field=-2000, silent="b")

        def strong():
            picture = viewer.get("/api/v1/map").json()
            bands = picture["layers"].get("field", {"bands": []})["bands"]
            return [band["least"] for band in bands if inside(band["rings"], 2)] == [
                -3000
            ] and picture

        picture = wait_for(strong)
        assert [inside(picture["sight"], km) for km in (0, 15, 30, 150)] == [1, 1, 0, 0]
        assert [inside([picture["threats"][0]["outline"]], km) for km in (0, 30)] == [1, 0]
        assert picture["sources"]["b"]["field_v_per_m"] is None
        assert "silent" in picture["sources"]["b"]["problems"][0]


def test_radar_and_forecast_lie_where_they_belong_and_only_while_fresh(tmp_path):
    config = hub_config(tmp_path)
    grid = site_grid(config.zones)
    away_km = np.hypot(grid.east_km - 40, grid.north_km[:, None] - 60)
    storm = np.where(away_km < 90, np.exp(-((away_km / 15) ** 2)), np.nan).astype(np.float32)
    radar = SiteFrame(EPOCH_S, EPOCH_S, {"dbz": 55 * storm})
    FrameFolder(config.state_dir / "frames", grid).add("radar", radar, EPOCH_S, 1200)
    save_grid(config, Forecast("nowcast", grid, EPOCH_S, [1800], storm[None], (), ()))
    painter = MapBuilder(config)
    early, fresh, stale = (painter.build(EPOCH_S + s, {}, {}, None, []) for s in (-60, 60, 1300))
    assert early.layers == stale.layers == {}
    for name, strongest in (("radar", 50), ("forecast", 0.6)):
        bands = fresh.layers[name].bands
        found = [[b.least for b in bands if inside(b.rings, 40, km)] for km in (60, -60)]
        assert found == [[strongest], []]


def test_a_stations_thunder_can_be_heard(tmp_path, mosquitto):
    with ConsoleHub(tmp_path, mosquitto, stations="a") as site:
        [block] = site.mills["a"].read(0)
        peal = {"kind": "thunder", "value": 0.9, "clip": "peal.ogg", "sequence": 2}
        site.step(Detection.model_validate(dict(block) | peal), after_s=1)
        site.settle()
        ClipFolder(site.config.state_dir / "clips").keep("a-peal.ogg", b"OggS")
        viewer = site.client("viewer")
        [sign] = wait_for(lambda: viewer.get("/api/v1/history/detections?station=a").json())
        assert (sign["kind"], viewer.get(sign["clip"]).content) == ("thunder", b"OggS")


def test_pages_get_each_strike_once_even_as_the_hub_forgets_some():
    log = StrikeLog(hub_config(zone={"radius": "1 km"}).zones)
    ages_s = [10, 5000, 30, 20]
    fell = [feed_report(0, 0, (EPOCH_S - s, km + 1)).strikes for km, s in enumerate(ages_s)]
    three = RecentStrikes.of([("net", one) for one in fell[:3]], EPOCH_S)
    four = three.followed_by(RecentStrikes.of([("net", one) for one in fell[2:]], EPOCH_S))
    first = log.since("", three, EPOCH_S)
    second = log.since(first.cursor, four, EPOCH_S)
    third = log.since("", four, EPOCH_S + 3585)
    told = [(one.whole, [row[5] for row in one.strikes]) for one in (first, second, third)]
    assert told == [(True, [2, 0]), (False, [3]), (True, [0])]


def test_two_sites_serve_side_by_side_and_a_login_outlasts_a_takeover(tmp_path, mosquitto):
    with ConsoleHub(tmp_path / "other", mosquitto, site="other") as other:
        with ConsoleHub(tmp_path, mosquitto) as first:
            cookies = first.client("viewer").cookies
        port = first.config.console.port
        assert not listening(port)
        with ConsoleHub(tmp_path, mosquitto, console={"port": port}) as second:
            clients = second.client(), other.client()
            for client in clients:
                client.cookies = cookies
            assert [client.get("/api/v1/site").status_code for client in clients] == [200, 401]


def test_a_taken_port_is_a_fault_and_the_rules_go_on(tmp_path, mosquitto):
    with ConsoleHub(tmp_path, mosquitto, console={"port": mosquitto.port}) as site:
        assert "set another port" in wait_for(lambda: site.fault("console"))
        site.strike()
        assert site.hub.view.zones["pitch"].level == "warning"


def test_a_hub_with_no_users_says_how_to_add_one(site):
    site.accounts.path.unlink()
    assert "fulmen user add" in site.client().get("/", follow_redirects=True).text


def test_tls(tmp_path, mosquitto):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string("CN=hub"), datetime.timedelta(1)
    names = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    pem, path = serialization.Encoding.PEM, tmp_path / "hub.pem"
    path.write_bytes(
        builder.add_extension(names, critical=False).sign(key, hashes.SHA256()).public_bytes(pem)
        + key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    with ConsoleHub(tmp_path, mosquitto, console={"cert": path, "key": path}) as site:
        client = site.client(verify=ssl.create_default_context(cafile=path))
        answer = client.post("/api/v1/session", json={"name": "viewer", "password": PASSWORD})
        assert answer.url.scheme == "https"
        assert "Secure" in answer.headers["Set-Cookie"]
