"""Changing the settings of a running hub through the console's API."""

import io
import json
import stat
import tomllib
import zipfile

import pytest

from fulmen_core.alerts import Level
from fulmen_core.settings import validate
from fulmen_edge.config import EdgeConfig
from fulmen_edge.siren.config import SirenConfig
from support.servers import Mosquitto, wait_for
from support.settings import EditedHub, add, post, put, read, remove, save
from support.sites import at

API = "/api/v1/settings"
URL, KEY, FEED_KEY = "json://user:hush-url@127.0.0.1:9/hush-path", "hush-key-of-a-hook", "hush-feed"


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    with Mosquitto(folder) as broker, EditedHub(folder, broker) as site:
        site.admin, site.text = site.client("admin"), site.path.read_text()
        yield site


@pytest.fixture
def site(running):
    """Each test starts from the same file."""
    yield running
    running.path.chmod(0o644)
    running.path.write_text(running.text)
    post(running.admin, "reload").raise_for_status()


def preview(site, *edits):
    return site.admin.post(f"{API}/preview", json={"edits": edits}).raise_for_status().json()


def test_only_an_admin_sees_or_changes_the_settings(site):
    paths = site.admin.get("/api/v1/openapi.json").json()["paths"]
    routes = [(method, path) for path in paths if path.startswith(API) for method in paths[path]]
    assert len(routes) >= 10
    operator, stranger = site.client("operator"), site.client()
    for method, path in routes:
        url = path.format(number=1, name="a")
        assert operator.request(method, url, json={}).status_code == 403
        assert stranger.request(method, url, json={}).status_code == 401


def test_a_change_runs_at_once_and_leaves_a_clear_zone_clear(site):
    site.minutes(31)
    assert site.hub.view.zones["pitch"].level is Level.CLEAR
    edits = add("zone", name="track", **at(2)), add("station", name="hut", mill=False, **at(1))
    told = preview(site, *edits)
    assert told["changes"] == ["Adds zone track.", "Adds station hut."]
    assert any("track" in effect for effect in told["effects"])
    assert site.path.read_text() == site.text
    assert save(site.admin, *edits).json()["changes"] == told["changes"]
    assert [zone.name for zone in site.hub.config.zones] == ["pitch", "track"]
    assert site.hub.view.zones["pitch"].level is Level.CLEAR
    assert set(site.text.splitlines()) < set(site.path.read_text().splitlines())


def test_each_change_is_in_both_logs_with_its_author(site):
    save(site.admin, put("zone", "pitch", dwell="45 min")).raise_for_status()
    newest = site.admin.get(f"{API}/changes").json()[0]
    said = "Sets the wait before the all-clear of zone pitch to 45 min."
    assert (newest["by"], newest["how"], newest["changes"]) == ("admin", "console", [said])
    period = {"from": "2027-01-15T00:00:00Z", "to": "2027-01-16T00:00:00Z"}
    wait_for(lambda: said in site.admin.get("/api/v1/history/log", params=period).text)


@pytest.mark.parametrize(
    ("edit", "path"),
    [
        (put("zone", "pitch", radius="12"), ["zone", "pitch", "radius"]),
        (put("zone", "pitch", watch_radius="1 km"), ["zone", "pitch", "watch_radius"]),
        (add("zone", name="pitch", **at(1)), ["zone", "pitch", "name"]),
        (add("station", name="a", lat=91, lon=0), ["station", "a", "lat"]),
        (put("feed", "net", delay="1 d"), ["feed", "net", "delay"]),
        (add("feed", provider="xweather"), ["feed", "xweather", "secret"]),
        (add("feed", provider="fmi"), ["feed", "fmi"]),
        (add("outputs", "notify", name="a", url="hush"), ["outputs", "notify", "a", "url"]),
        (put(time_zone="Mars/Olympus"), ["time_zone"]),
        (remove("zone", "pitch"), ["zone"]),
        (remove("station", "nobody"), ["station", "nobody"]),
    ],
)
def test_a_bad_change_is_refused_whole_and_names_its_field(site, edit, path):
    edits = put(title="Kept out"), edit
    assert [error["path"] for error in preview(site, *edits)["errors"]] == [path]
    refusal = save(site.admin, *edits)
    assert (refusal.status_code, refusal.json()["errors"][0]["path"]) == (422, path)
    assert "hush" not in refusal.text
    assert (site.path.read_text(), site.hub.config.title) == (site.text, "Riverside")


def test_two_admins_cannot_overwrite_each_other(site):
    opened_earlier = read(site.admin)["revision"]
    save(site.admin, put(title="First")).raise_for_status()
    refusal = save(site.admin, put(title="Second"), revision=opened_earlier)
    assert refusal.status_code == 409
    assert "admin changed" in refusal.text and "Riverside to First" in refusal.text
    assert site.hub.config.title == "First"


def test_a_hand_edit_is_neither_overwritten_nor_taken_in_unasked(site):
    opened_earlier = read(site.admin)["revision"]
    by_hand = site.text.replace("Riverside", "Lakeside")
    site.path.write_text(by_hand)
    for revision in (opened_earlier, None):
        assert save(site.admin, put(preset="nws"), revision=revision).status_code == 409
    said = "Changes the name of the site from Riverside to Lakeside."
    assert read(site.admin)["hand_edit"] == {"changes": [said], "problem": None}
    assert (site.path.read_text(), site.hub.config.title) == (by_hand, "Riverside")
    assert post(site.admin, "reload").json()["hand_edit"] is None
    assert site.hub.config.title == "Lakeside"

    site.path.write_text("title = Lakeside")
    assert "line 1" in read(site.admin)["hand_edit"]["problem"]
    assert post(site.admin, "reload").status_code == 422
    post(site.admin, "discard").raise_for_status()
    assert site.path.read_text() == by_hand


def test_the_log_calls_a_zone_renamed_when_the_record_does(site):
    before = site.hub.view.zone_ids["pitch"]
    site.path.write_text(site.text.replace('name = "pitch"', 'name = "oval"\ndwell = "40 min"'))
    post(site.admin, "reload").raise_for_status()
    assert site.hub.view.zone_ids == {"oval": before}
    site.settle()
    log = site.admin.get("/api/v1/history/log", params={"kind": "settings"}).json()
    assert log[-1]["detail"] == (
        "Renames zone pitch to oval. Sets the wait before the all-clear of zone oval to 40 min."
    )


def test_an_edit_of_an_older_copy_raises_a_fault(site):
    save(site.admin, add("zone", name="track", **at(2)))
    number = save(site.admin, add("station", name="gate", **at(1))).json()["number"]
    newest = site.path.read_text()
    site.path.write_text(site.text.replace("Riverside", "Lakeside"))
    post(site.admin, "reload").raise_for_status()
    wait_for(lambda: f"undo change {number + 1} under" in (site.fault("overwritten") or ""))
    fault = site.fault("overwritten")
    assert f"undoes changes {number - 1} and {number}, which admin made" in fault
    assert "Removes zone track. Removes station gate." in fault
    post(site.admin, f"changes/{number + 1}/undo").raise_for_status()
    assert site.path.read_text() == newest


def test_an_undo_keeps_later_changes_and_refuses_to_lose_one(site):
    def undo(change):
        return post(site.admin, f"changes/{change.json()['number']}/undo")

    crew = add("outputs", "notify", name="crew", url=URL, zones=["pitch"])
    first = save(site.admin, put("zone", "pitch", radius="300 m"), crew)
    rename = save(site.admin, put("zone", "pitch", name="meadow", dwell="1 h"))
    assert site.hub.view.zone_ids == {"meadow": "pitch"}
    assert site.hub.config.outputs.recipients[0].zones == ["meadow"]
    title = save(site.admin, put(title="Later"))
    refusal = undo(first)
    assert refusal.status_code == 422 and "recipient crew has been changed since" in refusal.text
    undo(rename).raise_for_status()
    undo(first).raise_for_status()
    assert site.path.read_text() == site.text.replace("Riverside", "Later")
    assert undo(undo(title)).status_code == 200
    assert site.hub.config.title == "Later"


def test_secrets_never_come_back_and_an_edit_keeps_them(site):
    feed = {"url": "https://127.0.0.1:9/hush-query?key={secret}", "secret": FEED_KEY}
    answers = [
        save(
            site.admin,
            add("outputs", "notify", name="crew", url=URL),
            add("outputs", "webhook", name="hook", url="http://127.0.0.1:9/hush", key=KEY),
            put("outputs", dead_man_url="http://127.0.0.1:9/hush"),
            put("feed", "net", **feed),
        )
    ]
    shown = read(site.admin)["settings"]
    assert shown["outputs"]["notify"] == [{"name": "crew", "url": {"hidden": "json://…"}}]
    answers += [
        save(
            site.admin,
            put("outputs", "notify", "crew", **shown["outputs"]["notify"][0], faults=True),
        ),
        save(site.admin, put("feed", "net", **shown["feed"][0], every="20 s")),
        save(site.admin, put("outputs", "webhook", "hook", key=f"{KEY}-2")),
        site.admin.get(API),
        site.admin.get(f"{API}/changes"),
    ]
    assert [answer.status_code for answer in answers] == [200] * 6
    assert "hush" not in json.dumps([answer.json() for answer in answers])
    config = site.hub.config
    assert config.outputs.recipients[0].url.get_secret_value() == URL
    assert config.feeds[0].secret_file.read_text() == f"{FEED_KEY}\n"
    assert stat.S_IMODE(config.feeds[0].secret_file.stat().st_mode) == 0o600
    elsewhere = put("feed", "net", url="https://127.0.0.1:10/?key={secret}")
    for edit in (elsewhere, put("feed", "net", secret_header="Host")):
        assert preview(site, edit)["errors"][0]["path"] == ["feed", "net", "secret"]
    hook, moved = ["outputs", "webhook", "hook"], "http://127.0.0.1:10/"
    assert preview(site, put(*hook, url=moved))["errors"][0]["path"] == [*hook, "key"]
    assert preview(site, put(*hook, url=moved, key=f"{KEY}-2"))["errors"] == []


def test_a_test_message_cannot_name_a_file_either(site):
    url = f"workflows://127.0.0.1:9/a/b?template={site.path}"
    refusal = site.admin.post("/api/v1/outputs/test", json={"url": url})
    assert refusal.status_code == 422 and "only in hub.toml" in refusal.text


def test_a_read_only_file_says_why_it_cannot_be_saved(site):
    site.path.chmod(0o444)
    assert "is read-only" in read(site.admin)["cannot_save"]
    refusal = save(site.admin, put(title="New"))
    assert refusal.status_code == 409 and "is read-only" in refusal.text
    assert site.path.read_text() == site.text


def test_a_new_device_gets_a_config_that_runs(site):
    save(site.admin, add("station", name="gate", **at(1)), put("outputs", sirens=["horn"]))
    for name, kind, file in (("gate", EdgeConfig, "edge"), ("horn", SirenConfig, "siren")):
        answer = site.admin.post(f"{API}/devices/{name}/files", json={"relay": 17})
        text = zipfile.ZipFile(io.BytesIO(answer.content)).read(f"{name}/{file}.toml")
        config = validate(kind, tomllib.loads(text.decode()), name)
        assert (config.site, config.brokers[0].port) == ("field", site.config.brokers[0].port)


def test_no_device_gets_files_for_a_broker_that_a_restart_will_replace(site):
    save(site.admin, add("station", name="gate", **at(1)))
    site.path.write_text(site.path.read_text().replace("[broker]", '[broker]\nhost = "localhost"'))
    post(site.admin, "reload").raise_for_status()
    refusal = site.admin.post(f"{API}/devices/gate/files", json={})
    assert refusal.status_code == 409 and "restart the hub" in refusal.text


def test_a_horn_is_never_given_the_files_of_a_station_with_its_name(site):
    save(site.admin, add("station", name="gate", **at(1)), put("outputs", sirens=["gate"]))
    refusal = site.admin.post(f"{API}/devices/gate/files", json={})
    assert refusal.status_code == 409 and "rename one" in refusal.text


def test_the_choices_say_what_covers_a_place(site):
    def offered(**place):
        return site.admin.get(f"{API}/choices", params=place).json()

    here, helsinki, perth = offered(), offered(lat=60.2, lon=24.9), offered(lat=-32, lon=116)
    assert (here["presets"]["nws"]["dwell"], here["defaults"]["site"]["fair_weather"]) == (
        "30 min",
        "130 V/m",
    )
    assert here["locality"] == {
        "time_zone": "America/New_York",
        "country": "US",
        "distance_unit": "mi",
    }
    assert "goes-east" in [one["name"] for one in here["providers"] if one["recommended"]]
    assert "fmi" in [one["name"] for one in helsinki["providers"] if one["covers"]]
    assert perth["limits"][0].startswith("No free source of lightning covers this position")
