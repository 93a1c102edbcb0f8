"""Fulmen's commands and Mosquitto, as processes."""

import contextlib
import os
import subprocess
import sys
from pathlib import Path

import psutil

from support.servers import Mosquitto, Server, wait_for

# Longer than any wait on a loaded machine, and shorter than a dwell of 5 min.
PATIENCE_S = 180
_FULMEN = [sys.executable, "-P", "-m", "fulmen"]


def fulmen(*arguments):
    """Runs a command to its end, and returns what it printed."""
    done = subprocess.run(
        [*_FULMEN, *map(str, arguments)], capture_output=True, text=True, timeout=PATIENCE_S
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


class Fulmen(Server):
    def __init__(self, log, *arguments, clock_error_s=0):
        self.log = log
        environment = os.environ | {"GPIOZERO_PIN_FACTORY": "mock"}
        command = _FULMEN
        if clock_error_s:
            environment["CLOCK_ERROR_S"] = str(clock_error_s)
            command = [sys.executable, "-P", Path(__file__).with_name("wrong_clock.py")]
        super().__init__([*command, *arguments], env=environment)

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(self.command, stderr=log, **self.options)

    def stop(self):
        """As systemd does."""
        self.process.terminate()
        self.process.wait(PATIENCE_S)

    @contextlib.contextmanager
    def paused(self, *, children_only=False):
        top = psutil.Process(self.process.pid)
        processes = ([] if children_only else [top]) + top.children(recursive=True)
        assert processes, "it has no children"
        for process in processes:
            process.suspend()
        try:
            yield
        finally:
            for process in processes:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.resume()


class Broker(Mosquitto):
    def __init__(self, folder, port):
        super().__init__(folder, port=port)
        self._file = folder / "mosquitto.db"

    def saved_with(self, text):
        """Its file of retained messages, once `text` is in it."""

        def saved():
            content = self._file.read_bytes() if self._file.exists() else b""
            return content if text.encode() in content else None

        return wait_for(saved, PATIENCE_S)

    def restart_from(self, saved):
        """As after a power cut that lost its latest retained messages."""
        self.kill()
        self._file.write_bytes(saved)
        self.start()
