"""What a real hub answers under /public."""

import asyncio
import contextlib
import html
import re
import socket
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import aiohttp
import httpx
import pytest
import segno

from fulmen_core.errors import InputError
from fulmen_hub.editing.sentences import sentences
from fulmen_hub.messages.inputs import Fault
from fulmen_hub.messages.view import ViewUpdate
from fulmen_hub.public import pages, snapshots
from fulmen_hub.public.room import allow_many_sockets
from fulmen_hub.status.day_ahead import day_ahead
from fulmen_hub.web_server import MOST_CONNECTIONS
from support.console import MARKUP
from support.school import PITCH, PITCH_KM, POOL, POOL_KM, SECRET, VAULT, VAULT_KM, School
from support.servers import Mosquitto, free_port, listening, wait_for
from support.sites import hub_config

PATHS = ["", "/", "/status", "/widget", "/sign", "/manifest.json", *(f"/{n}" for n in pages.FILES)]


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    """It sends no pushes, which saves starting their process."""
    folder = tmp_path_factory.mktemp(SECRET)
    with Mosquitto(folder) as broker, School(folder, broker) as school:
        yield school


def test_nothing_but_the_listed_facts_of_public_zones_gets_out(school):
    school.lightning(PITCH_KM, VAULT_KM)
    school.act("hold", duration_s=900, by=f"{SECRET}-ana", note=f"{SECRET} note", zone="pitch")
    school.act("drill", duration_s=900, by=f"{SECRET}-bo", note=f"{SECRET} drill")
    school.step(Fault(f"{SECRET}-fault", f"{SECRET} is broken", passing=True))
    pitch = school.zones()["pitch"]
    assert school.client("viewer").get("/api/v1/status").text.count(SECRET) > 8

    assert set(pitch) == {
        *("key", "name", "title", "group", "level", "condition", "heading", "advice"),
        *("earliest_clear", "until", "drill", "day"),
    }
    get, vault = school.visitor.get, VAULT["name"]
    answers = [get(f"/public{path}").raise_for_status() for path in PATHS]
    answers += [get(f"/public{path}", params={"zone": vault}) for path in PATHS]
    answers += [get(f"/public/{path}") for path in (vault, "push/key", "%2e%2e/api/v1/status")]
    answers += [school.push(one, {"zones": [vault]}) for one in ("subscribe", "check", "leave")]
    with school.stalled():
        answers.append(get("/public/status"))
    for answer in answers:
        assert SECRET not in f"{answer.text} {answer.headers}".lower(), answer.url
        assert "set-cookie" not in answer.headers
    # A zone that is not public is answered as one that does not exist.
    assert get(f"/public/sign?zone={vault}").text == get("/public/sign?zone=none").text


def test_with_no_public_zone_there_is_no_page_and_the_switch_costs_no_dwell(school):
    since = {name: state.since for name, state in school.hub.view.zones.items()}
    school.change(zones=[PITCH | {"public": False}, POOL | {"public": False}, VAULT])
    assert {school.visitor.get(f"/public{path}").status_code for path in PATHS} == {404}
    school.change(zones=[PITCH, POOL | {"public": False}, VAULT])
    assert {name: zone["level"] for name, zone in school.zones().items()} == {"pitch": "clear"}
    assert {name: state.since for name, state in school.hub.view.zones.items()} == since
    assert not hub_config().zones[0].public


def test_a_watch_in_shelter_or_without_coverage_says_to_be_inside(school):
    school.lightning(PITCH_KM, POOL_KM + 7)
    zones = school.zones()
    assert [zone["condition"] for zone in zones.values()] == ["warning", "watch"]
    clear_at = datetime.fromtimestamp(school.now_s + 600, school.config.time_zone)
    assert datetime.fromisoformat(zones["pitch"]["earliest_clear"]) == clear_at
    assert zones["pitch"]["until"].endswith(f"{clear_at + timedelta(seconds=59):%H:%M}")
    school.calm(400)
    school.lightning(PITCH_KM + 7, POOL_KM + 7)
    school.calm(300)
    pitch = school.zones()["pitch"]
    assert (pitch["level"], pitch["advice"]) == ("watch", "Stay in shelter until the all-clear.")

    school.step(after_s=280)
    pool = school.zones()["pool"]
    assert (pool["level"], pool["heading"]) == ("watch", "Watch, go inside")
    assert pool["earliest_clear"] is None


def test_a_drill_is_never_a_level_and_a_real_warning_is_never_a_drill(school):
    school.act("drill", duration_s=900)
    school.lightning(POOL_KM)
    said = {name: (zone["level"], zone["drill"]) for name, zone in school.zones().items()}
    assert said == {"pitch": ("clear", True), "pool": ("warning", False)}


def test_the_days_risk_never_says_unlikely_of_an_hour_under_warning(school):
    assert school.zones()["pitch"]["day"] is None
    day = day_ahead(school.config, "pitch", (), school.now_s)
    calm = [hour.model_copy(update={"risk": "unlikely"}) for hour in day.hours]
    school.step(ViewUpdate(days_ahead=[day.model_copy(update={"hours": calm, "summary": SECRET})]))
    assert school.zones()["pitch"]["day"]["summary"] == "Lightning unlikely for the next 24 hours"
    school.lightning(PITCH_KM)
    risks = [hour["risk"] for hour in school.zones()["pitch"]["day"]["hours"]]
    assert risks == ["possible"] * 2 + ["unlikely"] * 22
    school.calm(700)
    assert school.zones()["pitch"]["day"] is None


def test_a_hub_that_has_stalled_or_may_not_lead_gives_no_level(school):
    with school.stalled():
        assert school.visitor.get("/public/status").status_code == 503
    school.lead.speaking = False
    try:
        assert school.visitor.get("/public/status").status_code == 503
    finally:
        school.lead.speaking = True


def test_a_waiting_request_is_answered_at_a_change(school, monkeypatch):
    monkeypatch.setattr(snapshots, "LONGEST_WAIT_S", 600)
    first = school.visitor.get("/public/status?asked=abc%0d%0a1")
    assert first.headers["Fulmen-Asked"] == "abc1"
    assert first.headers["Cache-Control"] == "no-store"
    assert 0 < float(first.headers["Fulmen-Valid-For"]) <= snapshots.LIFETIME_S
    with ThreadPoolExecutor() as pool:
        after = first.headers["Fulmen-Edition"]
        waiting = pool.submit(school.client().get, f"/public/status?after={after}")
        school.zones()
        assert not waiting.done()
        school.lightning(PITCH_KM)
        assert waiting.result().json()["zones"][0]["level"] == "warning"


def test_only_the_widget_may_be_framed_and_no_page_holds_a_level(school):
    for path, framers in {"": "'none'", "/sign": "'none'", "/widget": "*"}.items():
        clear = school.visitor.get(f"/public{path}")
        assert clear.headers["Content-Security-Policy"].endswith(f"frame-ancestors {framers}")
    before = [school.visitor.get(f"/public{path}").text for path in ("", "/widget")]
    school.lightning(POOL_KM)
    assert school.zones()["pool"]["level"] == "warning"
    assert [school.visitor.get(f"/public{path}").text for path in ("", "/widget")] == before


def code_on(sign):
    return html.unescape(re.search(r'<img src="([^"]*)" alt="QR', sign.text)[1])


def test_a_sign_carries_the_set_address_and_outlives_a_new_name(school):
    key = school.zones()["pool"]["key"]
    school.change(public={"address": "http://School.example/weather/"})
    sign = school.visitor.get(f"/public/sign?zone={key}", headers={"Host": "other.example"})
    code = segno.make_qr(f"http://school.example/weather/public?zone={key}", error="q")
    assert code_on(sign) == code.svg_data_uri(light="#fff", omitsize=True)

    school.change(zones=[PITCH, POOL | {"name": "lido", "title": MARKUP}, VAULT])
    assert school.zones()["lido"]["key"] == key
    renamed = school.visitor.get(f"/public/sign?zone={key}")
    assert code_on(renamed) == code_on(sign)
    assert MARKUP not in renamed.text and MARKUP in html.unescape(renamed.text)

    school.change(public={})
    unset = school.visitor.get("/public/sign").text
    assert "There is no sign yet" in unset and "<img" not in unset


@pytest.mark.parametrize(
    "public, cause",
    [
        ({"address": "http://localhost:8080/public"}, "a phone cannot open"),
        ({"address": "https://127.1"}, "a phone cannot open"),
        ({"address": "https://[::1]/"}, "a phone cannot open"),
        ({"address": "school.example"}, "must be like https://"),
        ({"address": "javascript:alert(1)"}, "must be like https://"),
        ({"address": "https://ana:pw@school.example"}, "no login"),
        ({"address": "https://school.example/public?zone=a"}, "no login"),
        ({"host": "0.0.0.0"}, "give a port too"),
    ],
)
def test_settings_that_could_not_work_are_refused(public, cause):
    with pytest.raises(InputError, match=cause):
        hub_config(public=public)


def test_an_admin_is_told_that_taking_out_the_address_ends_alerts():
    old = {"public": {"address": "https://school.example"}}
    assert "get no more" in sentences(old, {})[-1]
    moved = sentences(old, {"public": {"address": "https://new.example"}})
    assert moved[1:] == ["Signs that are printed still carry the old address."]


def test_a_crowd_at_the_consoles_port_leaves_it_to_the_operators(school, monkeypatch):
    monkeypatch.setattr(snapshots, "LONGEST_WAIT_S", 600)
    operator = school.client("operator")
    edition = school.visitor.get("/public/status").headers["Fulmen-Edition"]

    async def crowd():
        async def ask():
            async with session.get(f"{school.url}/public/status?after={edition}") as answer:
                return answer.status, (await answer.json())["zones"][0]["level"]

        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
            asks = []
            for count in range(1, 12):
                asks += [asyncio.create_task(ask()) for _ in range(100)]
                while sum(one.done() for one in asks) < 100 * count - 200:
                    await asyncio.sleep(0.01)
            body = {"kind": "thunder_heard"}
            (
                await asyncio.to_thread(operator.post, "/api/v1/actions", json=body)
            ).raise_for_status()
            return await asyncio.gather(*asks)

    answers = asyncio.run(crowd())
    assert (answers.count((200, "clear")), answers.count((200, "warning"))) == (900, 200)


def test_a_rush_of_slow_phones_gets_nobody_refused(school):
    allow_many_sockets()
    with contextlib.ExitStack() as exits, ThreadPoolExecutor() as pool:
        address = "127.0.0.1", school.config.console.port
        phones = [
            exits.enter_context(socket.create_connection(address, 60))
            for _ in range(MOST_CONNECTIONS + 50)
        ]
        operator = pool.submit(school.client().get, "/login")
        view = school.hub.view
        wait_for(lambda: school.hub.view is not view)
        for phone in phones:
            phone.sendall(b"GET /public/status HTTP/1.1\r\nHost: hub\r\n\r\n")
        assert {phone.recv(12) for phone in phones} == {b"HTTP/1.1 200"}
        assert operator.result().status_code == 200


def test_its_own_port_has_the_page_and_no_way_to_the_console(school):
    port = free_port()
    school.change(public={"port": port})
    wait_for(lambda: listening(port))
    with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as client:

        def level():
            answer = client.get("/public/status")
            return answer.is_success and answer.json()["zones"][0]["level"]

        wait_for(lambda: level() == "clear")
        assert {client.get(f"/public{path}").status_code for path in PATHS} == {200}
        for path in ("/", "/login", "/api/v1/session", "/static/base.css", "/public/%2e%2e/login"):
            assert client.get(path).status_code == 404
        school.lightning(PITCH_KM)
        wait_for(lambda: level() == "warning")
        with school.stalled():
            wait_for(lambda: client.get("/public/status").status_code == 503)
    school.change(public={"port": school.config.console.port})
    assert "set another port under [public]" in wait_for(lambda: school.fault("public"))
    assert not listening(port)
