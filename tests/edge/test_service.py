"""A live agent, with a mill on a pty and a real broker."""

import json
import socket
import subprocess
import sys
import threading

from fulmen_core.clock import Instant
from fulmen_core.process import report_progress
from fulmen_edge.runtime.threads import MODEL_HUNG_S, Background
from support.servers import wait_for
from support.stations import SerialMill, edge_config, live_agent, running, subscribed


def payloads(heard, leaf):
    return [json.loads(item.payload) for item in list(heard) if item.topic.endswith(leaf)]


def test_an_absent_or_unplugged_mill_is_a_fault_and_recovers(tmp_path, mosquitto):
    with (
        subscribed(mosquitto.port, "fulmen/v1/field/station/a/#") as (_, heard),
        live_agent(edge_config(tmp_path, mosquitto.port)) as service,
    ):
        for field in (650, -2000):
            assert wait_for(lambda: service.agent.faults.get("mill/device")) == (
                f"cannot be read: no device answers at {tmp_path / 'mill'}:"
                " check its cable and power"
            )
            with SerialMill(tmp_path / "mill", field) as mill:
                mill.send(b"$+19.99,0*00\r\n\xff\xfe noise")
                wait_for(
                    lambda f=field: f in [m["peak_v_per_m"] for m in payloads(heard, "readings")]
                )
                assert "mill/device" not in service.agent.faults
    values = {value for block in payloads(heard, "readings") for value in block["field_v_per_m"]}
    assert values == {650, -2000}
    assert payloads(heard, "detections")[0]["value"] < -1000


def test_a_hung_model_is_a_fault_and_holds_nothing_up():
    entered, freed = threading.Event(), threading.Event()

    class Hung:
        def step(self, samples, now):
            entered.set()
            freed.wait()
            return []

    stage = Background("mill", Hung(), lambda _: None)
    with running(stage.run):
        assert stage.step([], Instant(0, 0))[0].problem is None
        entered.wait()
        assert "hung" in stage.step([], Instant(0, MODEL_HUNG_S + 1))[0].problem
        freed.set()


def test_progress_reaches_systemd(tmp_path, monkeypatch):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(tmp_path / "notify"))
        monkeypatch.setenv("NOTIFY_SOCKET", str(tmp_path / "notify"))
        report_progress()
        assert b"WATCHDOG=1" in systemd.recv(100)


def test_a_running_agent_loads_nothing_heavy(tmp_path, mosquitto):
    (tmp_path / "edge.toml").write_text(
        f'site = "field"\nstation = "a"\nbroker.port = {mosquitto.port}\n'
        f'[[sensor]]\ndriver = "efm100"\nport = "{tmp_path / "mill"}"\n'
        '[[relay]]\npin = 17\nzone = "pitch"\n'
    )
    program = (
        "import atexit, sys; from fulmen.main import main;"
        "atexit.register(lambda: print(*sys.modules)); sys.argv[1:] = ['edge']; main()"
    )
    with (
        SerialMill(tmp_path / "mill"),
        subscribed(mosquitto.port, "fulmen/v1/field/station/a/#") as (_, heard),
    ):
        environment = {"GPIOZERO_PIN_FACTORY": "mock"}
        agent = subprocess.Popen(
            [sys.executable, "-c", program], cwd=tmp_path, stdout=subprocess.PIPE, env=environment
        )
        try:
            wait_for(lambda: len(payloads(heard, "readings")) > 2 and payloads(heard, "health"))
        finally:
            agent.terminate()
        modules = set(agent.communicate()[0].decode().split())
    assert (agent.returncode, payloads(heard, "health")[-1]["faults"]) == (0, {})
    assert "onnxruntime" in modules
    heavy = {"torch", "librosa", "pandas", "scipy.signal", "fulmen_hub", "sqlalchemy", "fastapi"}
    assert not modules & (heavy | {"pykrige", "amqtt", "xarray", "matplotlib"})
