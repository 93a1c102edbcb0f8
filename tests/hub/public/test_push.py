"""Web Push from a real hub, to a stand-in for the push service."""

import json
import shutil
import time

import pytest

from fulmen_hub.public.push.browsers import service_of
from fulmen_hub.public.push.subscriptions import network_of
from fulmen_hub.store import subscriptions
from fulmen_hub.store.backup import back_up, restore
from support.push import ADDRESS, APPLE, GOOGLE, Phone, PushService, claims_of
from support.school import PITCH, PITCH_KM, POOL, POOL_KM, SECRET, VAULT, VAULT_KM, School
from support.servers import Mosquitto, wait_for

WELCOME = "Lightning alerts are on"


@pytest.fixture(scope="module")
def service():
    with PushService() as service, pytest.MonkeyPatch.context() as patch:
        service.stand_in(patch)
        yield service


@pytest.fixture(scope="module")
def running(service, tmp_path_factory):
    folder = tmp_path_factory.mktemp("push")
    with Mosquitto(folder) as broker, School(folder, broker, public={"address": ADDRESS}) as school:
        yield school


@pytest.fixture
def school(running):
    running.all_clear()
    before = dict(running._settings)
    yield running
    with running.hub.engine.begin() as connection:
        subscriptions.remove(connection, "field", subscriptions.read(connection, "field"))
    if running._settings != before:
        running.change(**before)


def subscribed(school, service, *names, host=GOOGLE):
    phone, zones = Phone(service, host), school.zones()
    school.push("subscribe", phone.body(*(zones[name]["key"] for name in names))).raise_for_status()
    wait_for(lambda: school.push("check", phone.body()).json()["worked"])
    return phone


def hears(phone, title):
    wait_for(lambda: phone.titles[-1] == title)
    return phone.messages[-1], phone.posts[-1][0]


def test_a_storm_as_three_subscribers_hear_it(school, service):
    both = subscribed(school, service, "pitch", "pool")
    pool = subscribed(school, service, "pool", host=APPLE)
    leaver = subscribed(school, service, "pitch", "pool")
    school.push("leave", leaver.body()).raise_for_status()
    # By its first message the sender has read that the other has left.
    pitch = subscribed(school, service, "pitch")

    school.act("drill", duration_s=60, by=SECRET)
    school.lightning(VAULT_KM)
    school.act("hold", duration_s=3000, zone="pitch", by=SECRET, note=SECRET)
    warning, headers = hears(pitch, "Warning: Pitch")
    assert warning["lines"] == ["Take shelter now, in a building or a hard-topped car."]
    assert (headers["TTL"], headers["Urgency"]) == ("21600", "high")
    claims, key = claims_of(headers["Authorization"])
    assert key == school.visitor.get("/public/push/key").json()["key"]
    assert (claims["aud"], claims["sub"]) == (f"https://{GOOGLE}", ADDRESS.removesuffix("/public"))
    assert 0 < claims["exp"] - time.time() < 86_400

    hears(both, "Warning: Pitch")
    school.lightning(POOL_KM)
    hears(both, "Warning: Pitch, Pool")
    hears(pool, "Warning: Pool")
    school.calm(700)
    assert hears(pool, "All clear: Pool")[1]["TTL"] == "60"
    assert hears(both, "Warning: Pitch")[0]["clear"] == "Clear only: Pool."
    school.all_clear()
    hears(both, "All clear: Pitch, Pool")
    hears(pitch, "All clear: Pitch")

    assert pool.titles == [WELCOME, "Warning: Pool", "All clear: Pool"]
    assert pitch.titles == [WELCOME, "Warning: Pitch", "All clear: Pitch"]
    assert leaver.titles == [WELCOME]
    assert len({headers["Topic"] for headers, _ in both.posts}) == 1
    orders = [message["order"] for message in both.messages]
    assert orders == sorted(set(orders)) and len(orders) == 5
    assert SECRET not in json.dumps(both.messages)


def test_people_hear_of_a_long_blindness_and_of_a_zone_that_is_taken_off(school, service):
    phone = subscribed(school, service, "pool")
    school.step(after_s=600)
    wait_for(lambda: school.zones()["pool"]["level"] == "unknown")
    subscribed(school, service, "pool")
    assert phone.titles == [WELCOME]
    school.step(after_s=301)
    assert "Treat as unsafe" in hears(phone, "Unknown: Pool")[0]["lines"][0]
    school.all_clear()
    hears(phone, "All clear: Pool")

    school.change(zones=[PITCH, POOL | {"name": "lido", "title": "Lido"}, VAULT])
    school.lightning(POOL_KM)
    hears(phone, "Warning: Lido")
    school.change(zones=[PITCH | {"public": False}, POOL | {"public": False, "title": SECRET}])
    message, _ = hears(phone, "Some lightning alerts have ended")
    assert "not an all-clear" in message["lines"][0] and SECRET not in json.dumps(message)


def test_dead_subscriptions_go_and_no_redirect_is_followed(school, service):
    gone, unknown, failing = (subscribed(school, service, "pitch") for _ in range(3))
    gone.status, unknown.status, failing.status = 410, 404, 500
    moved = Phone(service)
    moved.status = 307
    school.push("subscribe", moved.body(school.zones()["pitch"]["key"])).raise_for_status()
    school.lightning(PITCH_KM)
    for phone in (gone, unknown, moved):
        wait_for(lambda phone=phone: school.push("check", phone.body()).json()["zones"] == [])
    assert service.strays == [] and len(moved.posts) == 1

    fault = wait_for(lambda: school.calm(5) or school.fault("push"))
    assert fault == "alerts do not reach phones: Google's push service answers HTTP 500"
    failing.status = 201
    wait_for(lambda: school.calm(5) or not school.fault("push"))
    assert school.push("check", failing.body()).json()["zones"]


def test_one_visitor_can_neither_fill_the_list_nor_touch_anothers(school, service):
    school.change(public={"address": ADDRESS, "subscriptions": 10})
    owner, zones = subscribed(school, service, "pitch"), school.zones()
    key = zones["pitch"]["key"]

    def joins(address):
        proxied = {"X-Forwarded-For": address}
        return school.push("subscribe", Phone(service).body(key), headers=proxied).status_code

    other = Phone(service).body(zones["pool"]["key"]) | {"endpoint": owner.endpoint}
    school.push("leave", other)
    assert school.push("check", other).json()["zones"] == []
    assert school.push("check", owner.body()).json()["zones"] == [key]
    assert [joins("2001:db8:1:1::1"), joins("2001:db8:1:2::2")] == [200, 429]
    assert [joins(f"192.0.2.{n}") for n in range(9)] == [200] * 8 + [409]
    school.push("subscribe", owner.body(key, zones["pool"]["key"])).raise_for_status()
    assert network_of("::ffff:192.0.2.1") == network_of("192.0.2.1")


def test_bad_requests_are_refused_and_store_nothing(school, service):
    good = Phone(service).body(school.zones()["pitch"]["key"])
    for bad in (
        {"endpoint": f"http://127.0.0.1:{service.server_port}/send"},
        {"keys": good["keys"] | {"auth": "AAAA"}},
        {"keys": good["keys"] | {"p256dh": "B" + "A" * 86}},
        {"keys": good["keys"] | {"p256dh": "A"}},
        {"zones": []},
        {"zones": [VAULT["name"]]},
        {"zones": 7},
    ):
        assert school.push("subscribe", good | bad).status_code == 422, bad
    assert school.push("subscribe", good | {"more": "x" * 20_000}).status_code == 413
    assert (
        school.visitor.post("/public/push/subscribe", content=json.dumps(good)).status_code == 415
    )
    with school.hub.engine.connect() as connection:
        assert subscriptions.read(connection, "field") == []


def test_only_the_browsers_own_services_are_known():
    assert [
        service_of(f"https://{host}/w/?token=a%2b:B_-")
        for host in (GOOGLE, APPLE, "updates.push.services.mozilla.com", "db5p.notify.windows.com")
    ] == ["Google", "Apple", "Mozilla", "Microsoft"]
    for endpoint in (
        f"http://{GOOGLE}/a",
        f"https://{GOOGLE}.example/a",
        f"https://{GOOGLE}:8443/a",
        f"https://{GOOGLE}@site.example/a",
        f"https://site.example\\@{GOOGLE}/a",
        f"https://site.example#.{APPLE}/a",
        f"https://site.example/{GOOGLE}/a",
        f"https://{GOOGLE}/a\n",
        f"https://a.{GOOGLE}/a",
        "https://storage.googleapis.com/a",
        "https://notpush.apple.com/a",
        "https://.push.apple.com/a",
    ):
        assert service_of(endpoint) is None, endpoint


def test_a_restart_neither_repeats_a_message_nor_loses_one(school, service):
    told, missed = (subscribed(school, service, "pitch") for _ in range(2))
    missed.status = 503
    school.lightning(PITCH_KM)
    hears(told, "Warning: Pitch")
    hears(missed, "Warning: Pitch")
    missed.status = 201
    school.outage(1)
    wait_for(lambda: len(missed.posts) == 3)
    subscribed(school, service, "pitch")
    assert told.titles == [WELCOME, "Warning: Pitch"]
    assert missed.titles == [WELCOME, "Warning: Pitch", "Warning: Pitch"]


def test_another_hub_goes_on_from_a_backup_and_from_a_shared_database(
    school, service, postgres, tmp_path, mosquitto
):
    phone = subscribed(school, service, "pitch")
    back_up(school.config, tmp_path / "backup.zip")
    school.push("leave", phone.body()).raise_for_status()
    shared = {"public": {"address": ADDRESS}, "database": postgres.new_database()}
    first = School(tmp_path / "first", mosquitto, **shared)
    shutil.rmtree(first.config.state_dir)
    restore(first.config, tmp_path / "backup.zip")
    with first:
        first.lightning(PITCH_KM)
        hears(phone, "Warning: Pitch")
        late = subscribed(first, service, "pitch")
    # A standby has a folder of its own, and shares only the database and the broker.
    standby = School(tmp_path / "standby", mosquitto, **shared)
    standby.now_s = first.now_s + 1
    with standby:
        standby.all_clear()
        hears(phone, "All clear: Pitch")
        hears(late, "All clear: Pitch")
    assert len({claims_of(headers["Authorization"])[1] for headers, _ in phone.posts}) == 1
