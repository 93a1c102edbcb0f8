"""Makes the folder `0.1.0` with the hub, agent, siren and commands of that release.

Run it with the release's Python: python tests/released/make_0_1_0.py NEW_FOLDER
It imports nothing of today's code. Every measurement is made up.
"""

import contextlib
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import httpx
from paho.mqtt.publish import single

START_S = datetime(2026, 6, 1, 18, tzinfo=UTC).timestamp()
CLOCK_ERROR_S = START_S - time.time()
LAUNCHER = Path(__file__).parents[1] / "support" / "live" / "wrong_clock.py"
ENVIRONMENT = os.environ | {"CLOCK_ERROR_S": str(CLOCK_ERROR_S), "GPIOZERO_PIN_FACTORY": "mock"}
PASSWORD = "only for the tests"
HUB = """\
site = "cape"
forecast.every = "15 s"
broker.port = {broker}
console.port = {console}
zone = [
    {{ name = "pad", lat = 28.5, lon = -80.6 }},
    {{ name = "quay", lat = 28.9, lon = -80.6, requires = ["strikes"] }},
    {{ name = "yard", lat = 28.9, lon = -80.9, requires = ["strikes"] }},
]
station = [
    {{ name = "gate", lat = 28.5, lon = -80.6 }},
    {{ name = "tower", lat = 28.51, lon = -80.6 }},
]
feed = [{{ name = "net", area = {{ lat = 28.5, lon = -80.6, radius = "600 km" }} }}]

[[outputs.webhook]]
name = "dispatch"
url = "http://127.0.0.1:{receiver}/up"
key = "only for the tests"

[[outputs.webhook]]
name = "spare"
url = "http://127.0.0.1:{receiver}/down"
key = "only for the tests"
"""
EDGE = """\
site = "cape"
station = "gate"
broker.port = {broker}
sensor = [{{ driver = "toa5", path = "mill.dat", interval = "1 min" }}]
relay = [{{ pin = 17, zone = "yard" }}]
"""
SIREN = 'site = "cape"\nname = "horn"\nzone = "pad"\nhorn_pin = 22\nbroker.port = {broker}\n'
TOA5_HEADER = '"TOA5"\n"TIMESTAMP","E_field_Avg"\n"TS","volts/m"\n"","Avg"\n'


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response_only(204 if self.path == "/up" else 503)
        self.end_headers()


def now(ago_s=0):
    return datetime.fromtimestamp(time.time() + CLOCK_ERROR_S - ago_s, UTC)


def fulmen(line, **options):
    command = [sys.executable, "-P", LAUNCHER, *line.split()]
    return subprocess.check_output(command, env=ENVIRONMENT, text=True, **options).strip()


@contextlib.contextmanager
def running(*command):
    process = subprocess.Popen(command, env=ENVIRONMENT)
    try:
        yield
    finally:
        process.terminate()
        process.wait()


def service(name):
    return running(sys.executable, "-P", LAUNCHER, name, f"{name}.toml")


def wait_for(condition):
    deadline_s = time.monotonic() + 90
    while time.monotonic() < deadline_s:
        with contextlib.suppress(httpx.TransportError, OSError):
            if condition():
                return
        time.sleep(0.5)
    raise TimeoutError(condition)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def log_field(field_v_per_m, ago_s=0):
    with Path("mill.dat").open("a") as file:
        file.write(f'"{now(ago_s):%Y-%m-%d %H:%M:%S}",{-field_v_per_m}\n')


def set_up_sites():
    """What `init` and `enrol` write, without keys and passwords."""
    fulmen("init trial")
    fulmen("init one-machine --position 28.5,-80.6 --preset nws --glm --mill /dev/ttyS0 --relay 17")
    fulmen("init network --site cape --position 28.5,-80.6 --host 127.0.0.1")
    fulmen("enrol gate --position 28.5,-80.6 --relay 17", cwd="network")
    fulmen("enrol horn --as siren", cwd="network")
    fulmen("enrol net --as feed --position 28.5,-80.6 --radius 300km", cwd="network")
    for path in [path for path in Path().rglob("*") if path.is_file()]:
        if path.suffix in (".toml", ".conf") or path.name == "acl":
            path.write_text(path.read_text().replace(f"{Path.cwd()}/network", "/srv/cape"))
        else:
            path.unlink()


def install_model():
    """Taught briefly by the simulator. It would not pass the trial of `fulmen models install`."""
    from fulmen_models.runtime.shelf import Shelf
    from fulmen_models.training.field import simulated_cases, train_field
    from fulmen_models.training.trainer import Schedule

    with tempfile.TemporaryDirectory() as folder:
        cases = simulated_cases(8)
        train_field(cases, cases, Schedule(steps=30), Path(folder))
        Shelf(Path("data/sites/cape/models")).install(Path(folder))


def run_a_storm(broker, console):
    """Stops everything in mid-warning, and returns what the release said about it."""
    fulmen("user add ana --role operator --password-stdin", input=PASSWORD)
    token = fulmen("user token ben --role operator")
    Path("mill.dat").write_text(TOA5_HEADER)
    for minutes in range(40, 0, -1):
        log_field(120 + 9 * (minutes % 7), 60 * minutes)
    ana = httpx.Client(base_url=f"http://127.0.0.1:{console}/api/v1/", timeout=60, trust_env=False)

    def act(kind, **more):
        ana.post("actions", json={"kind": kind, **more}).raise_for_status()

    def levels():
        return [zone["level"] for zone in ana.get("status").json()["zones"]]

    def report(*lats):
        strikes = [{"time": now(2).isoformat(), "lat": lat, "lon": -80.6} for lat in lats]
        span = {"complete_from": now(3600).isoformat(), "complete_through": now(1).isoformat()}
        message = json.dumps({"strikes": strikes, **span})
        single("fulmen/v1/cape/feed/net/strikes", message, hostname="127.0.0.1", port=broker)
        time.sleep(3)
        return True

    with contextlib.ExitStack() as stations:
        with service("hub"):
            login = {"name": "ana", "password": PASSWORD}
            wait_for(lambda: ana.post("session", json=login).is_success)
            ana.headers["X-CSRF-Token"] = ana.get("session").json()["csrf_token"]
            act("out_of_service", source="tower", duration_s=7 * 86_400, note="rotor")
            stations.enter_context(service("edge"))
            wait_for(lambda: report() and levels() == ["clear"] * 3)
            stations.enter_context(service("siren"))
            report(28.38)
            report(28.45, 28.47)
            log_field(-2400)
            act("thunder_heard", zone="pad")
            act("hold", zone="quay", duration_s=7200, note="crane")
            act("acknowledge", zone="pad")
            single("fulmen/v1/cape/station/gate/readings", "{", hostname="127.0.0.1", port=broker)
            wait_for(lambda: report() and "warning" in Path("data/horn.sheltering").read_text())
            wait_for(lambda: report() and ana.get("status").json()["zones"][0]["forecasts"])
            report()
            period = {"from": "2026-06-01T17:00:00Z", "to": now(1).isoformat()}
            said = {"period": period, "status": ana.get("status").json()}
            for name in ("levels", "log", "strikes", "field"):
                said[name] = ana.get(f"history/{name}", params=period).json()
        said["stopped_at"] = now().isoformat()
        # The hub never hears these, so they stay in the outbox.
        for field_v_per_m in (-3100, -3700):
            log_field(field_v_per_m)
            time.sleep(6)
    # A forecast's grid is large unless zipped, so only the newest is kept, and only in the backup.
    *older, newest = sorted(Path("data/sites/cape/forecasts").iterdir())
    for path in older:
        path.unlink()
    fulmen("backup backup.zip")
    newest.unlink()
    replayed = fulmen("replay --stored --config hub.toml --json").splitlines()
    said |= {"replay": list(map(json.loads, replayed)), "models": fulmen("models list")}
    return said | {"password": PASSWORD, "token": token, "cookies": dict(ana.cookies)}


def make_site():
    receiver = HTTPServer(("127.0.0.1", 0), Receiver)
    threading.Thread(target=receiver.serve_forever, daemon=True).start()
    ports = {"broker": free_port(), "console": free_port(), "receiver": receiver.server_port}
    configs = {Path("hub.toml"): HUB, Path("edge.toml"): EDGE, Path("siren.toml"): SIREN}
    for path, text in configs.items():
        path.write_text(text.format(**ports))
    install_model()
    with running(shutil.which("mosquitto") or "/usr/sbin/mosquitto", "-p", str(ports["broker"])):
        said = run_a_storm(ports["broker"], ports["console"])
    # The tests put ports of their own in place of these.
    for path, text in configs.items():
        path.write_text(text.format(broker=10001, console=10002, receiver=10003))
    for path in Path().rglob("*"):
        if re.search(r"\.lock$|-shm$", path.name):
            path.unlink()
    return said


if __name__ == "__main__":
    folder = Path(sys.argv[1]).absolute()
    for name in ("configs", "site"):
        (folder / name).mkdir(parents=True)
    with contextlib.chdir(folder / "configs"):
        set_up_sites()
    with contextlib.chdir(folder / "site"):
        (folder / "answers.json").write_text(json.dumps(make_site(), indent=1) + "\n")
