"""The memory and CPU of `fulmen edge` in a storm.

    PYTHONPATH=tests python benchmarks/edge_agent.py

A live hub acknowledges it. Its 20 Hz mill is on a pseudo-terminal, and its 48 kHz microphone and
antenna come through a pipe in place of PortAudio's stream. All are fed in real time.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from fulmen_core.clock import Instant
from fulmen_core.geometry import Place
from fulmen_core.parsers import efm100
from fulmen_edge.detectors.sound import SoundBlock
from fulmen_edge.detectors.thunder import Peals
from fulmen_models.model import shipped
from fulmen_models.simulator.mills import SimulatedMill
from fulmen_models.simulator.scenarios import demo_storm
from fulmen_models.simulator.sferics import antenna
from fulmen_models.simulator.sound import microphone
from support import sound_agent
from support.command import FULMEN
from support.servers import free_port

PLACE = Place(0, 0)
RATE_HZ, MILL_HZ = 48_000, 20
WARM_UP_S, MEASURED_S = 30, 120
EDGE_MODELS = ("thunder", "sferic", "field", "anomaly")
HUB_CONFIG = """site = "bench"
broker = {{ embedded = true, port = {port} }}
console = {{ port = {console_port} }}
zone = [{{ name = "yard", lat = 0, lon = 0 }}]
station = [{{ name = "mast", lat = 0, lon = 0 }}]
"""
EDGE_CONFIG = """site = "bench"
station = "mast"
broker = {{ port = {port} }}
sensor = [
    {{ name = "mill", driver = "efm100", port = "{terminal}" }},
    {{ name = "sound", driver = "sound_card", antenna_channel = 2 }},
]
"""


def cpu_s(process):
    return sum(process.cpu_times()[:2])


def time_thunder(weather):
    for rate_hz in (16_000, RATE_HZ):
        halves = microphone(weather, PLACE, rate_hz).read(0, 120 * rate_hz).reshape(240, -1, 1)
        peals, now = Peals(0), Instant(0, 0)
        list(peals.step([], now))
        began_s = time.process_time()
        list(peals.step([SoundBlock(n / 2, rate_hz, half) for n, half in enumerate(halves)], now))
        spent_ms = (time.process_time() - began_s) / 120 * 1000
        print(f"thunder at {rate_hz} Hz: {spent_ms:.2f} ms of CPU for each second of sound")


def feed(weather, agent, mill):
    seconds = WARM_UP_S + MEASURED_S
    tracks = microphone(weather, PLACE, RATE_HZ), antenna(weather, PLACE, RATE_HZ)
    sound = np.column_stack([track.read(0, seconds * RATE_HZ) for track in tracks])
    halves = iter(sound.reshape(2 * seconds, -1))
    time_s = np.arange(seconds * MILL_HZ) / MILL_HZ
    fields = SimulatedMill(PLACE).read(weather, time_s, np.random.default_rng(0))
    # The pipe holds less than this, so the write ends when the agent has begun to read.
    agent.stdin.write(sound[:RATE_HZ].tobytes())
    process, began_s = psutil.Process(agent.pid), time.monotonic()
    for tick, field in enumerate(fields):
        time.sleep(max(0, began_s + time_s[tick] - time.monotonic()))
        os.write(mill, efm100.sentence(field))
        if tick % (MILL_HZ // 2) == 0:
            agent.stdin.write(next(halves).tobytes())
            agent.stdin.flush()
        if tick == WARM_UP_S * MILL_HZ:
            warm_s = cpu_s(process)
    status = Path(f"/proc/{agent.pid}/status").read_text().split()
    peak_mb = int(status[status.index("VmHWM:") + 1]) * 1024 / 1e6
    print(
        f"agent: {(cpu_s(process) - warm_s) / MEASURED_S:.1%} of a core, {peak_mb:.0f} MB at most"
    )


def main(folder):
    weather = demo_storm(PLACE, -70 * 60)
    size = sum(file.stat().st_size for task in EDGE_MODELS for file in shipped(task).iterdir())
    print(f"edge weights: {size / 1e6:.2f} MB")
    time_thunder(weather)
    (mill, terminal), port = os.openpty(), free_port()
    (folder / "hub.toml").write_text(HUB_CONFIG.format(port=port, console_port=free_port()))
    (folder / "edge.toml").write_text(EDGE_CONFIG.format(port=port, terminal=os.ttyname(terminal)))
    # PortAudio is loaded, though not used, so that its memory counts.
    program = (
        f"import runpy, sounddevice; runpy.run_path({sound_agent.__file__!r}, {{}}, '__main__')"
    )
    command = [sys.executable, "-c", program]
    with (
        subprocess.Popen([*FULMEN, "hub"], cwd=folder) as hub,
        subprocess.Popen(
            command, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL
        ) as agent,
    ):
        try:
            feed(weather, agent, mill)
        finally:
            agent.terminate()
            hub.terminate()
    print(f"peals kept: {len(list(folder.rglob('*.ogg')))}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
