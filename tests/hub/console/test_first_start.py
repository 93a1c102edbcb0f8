"""From an empty folder to a running site."""

import json
import re
import signal
import ssl
import stat

import httpx
import pytest
from playwright.sync_api import expect

from fulmen_core.link import Link
from fulmen_core.settings import load, validate
from fulmen_hub.console.first_start import service
from fulmen_hub.console.first_start.claim import CODE_FILE
from fulmen_hub.console.first_start.new_hub import Answers, Machine, write_site
from fulmen_hub.editing.problems import Invalid
from fulmen_hub.settings.console import ConsoleSettings
from fulmen_hub.settings.hub import HubConfig
from support.browser import press
from support.command import FULMEN, run
from support.console import PASSWORD
from support.outputs import Receiver
from support.servers import Mosquitto, Server, free_port, wait_for
from support.settings import add, put

API = "/api/v1/first-start"
# No free source covers the first, so the hub that starts there asks none for anything.
PERTH, NAIROBI = "-31.95, 115.86", "-1.29, 36.82"


@pytest.fixture(scope="module")
def new_hub(tmp_path_factory):
    """`fulmen hub` in an empty folder. The last test of those that use it sets it up."""
    folder, log = tmp_path_factory.mktemp("site"), tmp_path_factory.mktemp("log") / "hub.log"
    port = free_port()
    command = [*FULMEN, "hub", "--listen", f"127.0.0.1:{port}", "--broker-port", free_port()]
    with (
        log.open("w") as output,
        Server(command, lambda: "works once" in log.read_text(), cwd=folder, stderr=output) as hub,
    ):
        hub.folder, hub.log, hub.url = folder, log, f"http://127.0.0.1:{port}"
        yield hub


def test_only_someone_with_the_code_can_claim_the_hub(new_hub):
    code_file = new_hub.folder / CODE_FILE
    code = code_file.read_text().strip()
    assert f"{new_hub.url}/#{code}" in new_hub.log.read_text()
    assert stat.S_IMODE(code_file.stat().st_mode) == 0o600
    new_hub.process.send_signal(signal.SIGHUP)
    admin = {"code": f" {code.lower()} ", "name": "eve", "password": PASSWORD}
    answers = {"site": "a", "lat": 1, "lon": 2, "edits": []}
    with httpx.Client(base_url=new_hub.url, timeout=60, trust_env=False) as client:
        assert client.get("/api/v1/status").status_code == 503
        for path in (f"{API}/check", f"{API}/finish", "/api/v1/outputs/test"):
            assert client.post(path, json=answers).status_code == 401
        assert client.post(f"{API}/claim", json=admin | {"code": ""}).status_code == 403
        behind_a_plain_proxy = {"Origin": "http://hub.example.org"}
        refusal = client.post(f"{API}/claim", json=admin, headers=behind_a_plain_proxy)
        assert refusal.status_code == 403 and "unencrypted" in refusal.text
        assert client.post(f"{API}/claim", json=admin | {"password": "short"}).status_code == 422
        token = client.post(f"{API}/claim", json=admin).json()["csrf_token"]
        assert client.post(f"{API}/claim", json=admin).status_code == 403
        assert client.post(f"{API}/check", json=answers).status_code == 401
        client.headers["X-CSRF-Token"] = token
        assert client.post(f"{API}/check", json=answers).json() == {"errors": []}
    assert list(new_hub.folder.iterdir()) == [code_file]


@pytest.mark.browser
def test_a_newcomer_gets_from_nothing_to_a_running_site(new_hub, page):
    def go_on(heading):
        press(page, "Next")
        expect(page.get_by_role("heading", name=heading)).to_be_focused()

    page.goto(re.findall(r"open (http\S+)", new_hub.log.read_text())[-1])
    page.get_by_label("Your name").fill("Sam")
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    press(page, "Next")
    expect(page.get_by_label("Password again")).to_be_focused()
    page.keyboard.type(PASSWORD)
    go_on("Where is the site?")
    press(page, "Next")
    expect(page.get_by_text("Choose a place on the map")).to_be_visible()
    page.get_by_label("Position").fill(NAIROBI)
    go_on("Which rules")
    go_on("Where will it learn")
    expect(page.get_by_label("I accept that a zone may be called clear")).not_to_be_checked()
    press(page, "Back")
    press(page, "Back")
    page.get_by_label("Position").fill(PERTH)
    go_on("Which rules")
    expect(page.get_by_label("Time zone")).to_have_value("Australia/Perth")
    page.get_by_label("Name of the site").fill("Swan Quarry")
    page.get_by_label("Rules").select_option("nws")
    go_on("Where will it learn")
    expect(page.get_by_text("No free source of lightning covers this position")).to_be_visible()
    press(page, "Next")
    page.get_by_label("I understand that it warns of nothing").check()
    go_on("Where are the people?")
    page.get_by_label("Name", exact=True).fill("The pit")
    go_on("Who is told")
    with Receiver() as receiver:
        page.get_by_label("Name", exact=True).fill("Duty officer")
        page.get_by_label("Another service").check()
        page.get_by_label("Apprise URL").fill(receiver.url.replace("http", "json"))
        press(page, "Send a test")
        expect(page.get_by_text("The service took the test message")).to_be_visible()
        assert json.loads(receiver.accepted[0][1])["title"].endswith("messages: Swan Quarry")
        go_on("Ready to start")
        press(page, "Start the hub")
        expect(page.locator("#headline")).to_contain_text(re.compile("unknown", re.I))
        expect(page.get_by_text("The pit").first).to_be_visible()

    config = load(HubConfig, new_hub.folder / "hub.toml")
    (zone,), (recipient,) = config.zones, config.outputs.recipients
    assert (config.site, str(config.time_zone)) == ("swan-quarry", "Australia/Perth")
    assert (zone.lat, zone.lon, zone.preset, recipient.faults) == (-31.95, 115.86, "nws", True)
    accounts = page.request.get(f"{new_hub.url}/api/v1/accounts").json()
    assert [(one["name"], one["role"]) for one in accounts] == [("Sam", "admin")]
    assert not (new_hub.folder / CODE_FILE).exists()
    assert page.request.get(f"{new_hub.url}{API}").status == 404


def test_the_sources_keys_and_the_machines_own_are_written(tmp_path):
    database = "postgresql://fulmen@/fulmen?host=/run/postgresql"
    port, console = free_port(), {"port": free_port()}
    machine = Machine(tmp_path / "hub.toml", {"database": database, "console": console}, port)
    answers = {"site": "farm", "lat": -1.29, "lon": 36.82, "host": "127.0.0.1"}
    with pytest.raises(Invalid, match="hub's machine"):
        write_site(machine, Answers(**answers, edits=[put(data_dir="elsewhere")]), "sam")
    assert list(tmp_path.iterdir()) == []
    (tmp_path / "broker").mkdir()
    imager = add("feed", provider="eumetsat-li", secret="key:secret")
    config = write_site(machine, Answers(**answers, edits=[imager]), "sam")
    assert (config.database_url, config.console.port) == (database, console["port"])
    assert config.feeds[0].secret_file.read_text() == "key:secret\n"
    assert not config.feeds[0].accept_late_warnings
    with (
        Mosquitto(tmp_path, tmp_path / "broker/mosquitto.conf", port),
        Link(config.brokers[0]) as link,
    ):
        wait_for(lambda: link.problem is None)


def test_beyond_loopback_the_console_gets_a_certificate(tmp_path):
    assert service.console_keys(tmp_path, "[::1]:9000") == {"host": "::1", "port": 9000}
    keys = service.console_keys(tmp_path, "0.0.0.0:9000")
    settings = validate(ConsoleSettings, keys, "", tmp_path)
    assert settings.address == "https://localhost:9000"
    ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(settings.cert, settings.key)


def test_a_mistyped_path_or_a_lost_config_starts_no_new_site(tmp_path):
    assert "hbu.toml: No such file" in run("hub", "hbu.toml", cwd=tmp_path, expect=1).stderr
    assert list(tmp_path.iterdir()) == []
    assert service.is_due(tmp_path / "hub.toml")
    assert not service.is_due(tmp_path / "mistyped" / "hub.toml")
    (tmp_path / "data" / "sites").mkdir(parents=True)
    assert not service.is_due(tmp_path / "hub.toml")
