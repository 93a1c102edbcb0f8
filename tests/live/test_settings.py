"""Real hubs that take changes in while they run: by SIGHUP, by command, and from each other."""

import contextlib
import io
import signal
import zipfile
from pathlib import Path

import httpx

from fulmen_core.link import Link
from fulmen_core.settings import load
from fulmen_edge.config import EdgeConfig
from fulmen_hub.console.accounts import Accounts, Role
from fulmen_hub.settings.hub import HubConfig
from support.live.processes import PATIENCE_S, Fulmen
from support.servers import Mosquitto, Postgres, free_port, wait_for
from support.settings import SITE, add, put, read, save
from support.setup import POSITION, edit, fulmen, networked_site
from support.sites import at

QUIET = "\n[forecast]\nenabled = false\n"


class Console(httpx.Client):
    def __init__(self, path, token=None):
        config = load(HubConfig, path) if token is None else None
        self.token = token or Accounts(config.state_dir).add_token("sam", Role.ADMIN)
        self.port = free_port()
        path.write_text(f"{path.read_text()}\n[console]\nport = {self.port}\n")
        login = {"Authorization": f"Bearer {self.token}"}
        address = f"http://127.0.0.1:{self.port}"
        super().__init__(base_url=address, headers=login, timeout=PATIENCE_S, trust_env=False)

    def until(self, condition, path="status", **query):
        def holds():
            with contextlib.suppress(httpx.TransportError):
                answer = self.get(f"/api/v1/{path}", params=query)
                return answer.status_code == 200 and condition(answer.json())

        return wait_for(holds, PATIENCE_S)


def catches_sighup(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("SigCgt:")[2].split()[0], 16) & 1 << (signal.SIGHUP - 1)


def test_a_hub_of_two_sites_takes_in_sighup_enrol_and_the_console(tmp_path):
    with networked_site(tmp_path), contextlib.ExitStack() as exits:
        fulmen(f"init port --site port --position {POSITION} --share-broker hub.toml")
        cape, port = tmp_path / "hub.toml", tmp_path / "port" / "hub.toml"
        for path in (cape, port):
            path.write_text(path.read_text() + QUIET)
        console, other = (exits.enter_context(Console(path)) for path in (cape, port))
        hub = exits.enter_context(Fulmen(tmp_path / "hub.log", "hub", cape, port))
        wait_for(lambda: catches_sighup(hub.process))
        hub.process.send_signal(signal.SIGHUP)
        console.until(bool)

        edit(cape, '"500 m"', '"500"')
        edit(port, '# title = "Riverside Stadium"', 'title = "The port"')
        hub.process.send_signal(signal.SIGHUP)
        other.until(lambda site: site["title"] == "The port", "site")
        console.until(lambda status: "zone.0.radius" in status["faults"].get("hub.toml", ""))
        edit(cape, '"500"', '"600 m"')
        fulmen(f"enrol c --position {POSITION}")
        console.until(lambda site: len(site["stations"]) == 3, "site")
        console.until(lambda status: "hub.toml" not in status["faults"])
        changes = console.get("/api/v1/settings/changes").json()
        assert [one["changes"] for one in changes[:2]] == [
            ["Adds station c."],
            ["Changes the radius of zone main from 500 m to 600 m."],
        ]
        assert changes[0]["by"].endswith("with fulmen enrol")

        save(console, add("station", name="d", **at(1))).raise_for_status()
        files = "/api/v1/settings/devices/d/files"
        zipfile.ZipFile(io.BytesIO(console.post(files, json={}).content)).extractall(tmp_path)
        assert console.post(files, json={}).status_code == 409
        assert read(console)["logins"] == ["a", "b", "c", "d"]
        with Link(load(EdgeConfig, tmp_path / "d" / "edge.toml").brokers[0]) as link:
            wait_for(lambda: link.problem is None)


def test_a_standby_takes_over_with_the_newest_settings_and_accounts(tmp_path):
    with contextlib.ExitStack() as exits:
        broker, postgres = exits.enter_context(Mosquitto(tmp_path)), exits.enter_context(Postgres())
        top, own = f'database = "{postgres.new_database()}"\n', f"[broker]\nport = {broker.port}\n"
        first, second = tmp_path / "a" / "hub.toml", tmp_path / "b" / "hub.toml"
        for path, text in ((first, SITE + QUIET), (second, 'site = "field"\n')):
            path.parent.mkdir()
            path.write_text(top + text + own)
        console = exits.enter_context(Console(first))
        standbys = exits.enter_context(Console(second, console.token))
        leader = exits.enter_context(Fulmen(tmp_path / "a.log", "hub", first))
        console.until(bool)
        console.post("/api/v1/accounts", json={"name": "gone", "role": "viewer"}).raise_for_status()
        save(console, put(title="Shared")).raise_for_status()
        wait_for(first.with_name("data").joinpath("sites/field/settings/shared.json").exists)
        exits.enter_context(Fulmen(tmp_path / "b.log", "hub", second))
        accounts = Accounts(second.with_name("data") / "sites" / "field")
        wait_for(lambda: accounts.find("gone"), PATIENCE_S)

        console.delete("/api/v1/accounts/gone").raise_for_status()
        save(console, add("zone", name="yard", **at(1))).raise_for_status()
        hold = {"kind": "hold", "zone": "yard", "duration_s": 3600, "note": "a storm"}
        console.post("/api/v1/actions", json=hold).raise_for_status()
        wait_for(lambda: not accounts.find("gone"), PATIENCE_S)
        leader.kill()
        standbys.until(lambda status: status["zones"][1]["level"] == "warning")
        assert [one["name"] for one in standbys.get("/api/v1/accounts").json()] == ["sam"]
        assert standbys.get("/api/v1/history/log").text.count("Adds zone yard.") == 1

        postgres.kill()
        saved = save(standbys, add("station", name="gate", **at(1))).json()
        assert "until the database is back" in saved["effects"][-1]
        assert len(standbys.get("/api/v1/site").json()["stations"]) == 1
        postgres.start()
        standbys.until(lambda log: "Adds station gate." in str(log), "history/log")
