"""Real servers on loopback, started and stopped by the tests."""

import atexit
import contextlib
import getpass
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import psutil

from support.needs import program

_port_holders = contextlib.ExitStack()
atexit.register(_port_holders.close)


def free_port():
    """A port that the system gives to nobody else until this process ends.

    A socket stays bound to it and never listens, which still lets a server listen there.
    """
    holder = _port_holders.enter_context(socket.socket())
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return holder.getsockname()[1]


def wait_for(condition, timeout_s=60):
    """The first truthy value of `condition()`."""
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still false after {timeout_s} s: {condition}"
        time.sleep(0.02)
    return result


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Server:
    """A process that can be killed with its children and started again."""

    def __init__(self, command, ready=lambda: True, **options):
        self.command, self.ready, self.options = [str(part) for part in command], ready, options
        self.process = None

    def start(self):
        self.process = subprocess.Popen(self.command, **self.options)
        wait_for(lambda: self.process.poll() is not None or self.ready())
        assert self.process.poll() is None, f"{self.command} ended at once"

    def kill(self):
        if self.process.poll() is None:
            self.process.send_signal(signal.SIGSTOP)
            children = psutil.Process(self.process.pid).children(recursive=True)
            for child in children:
                with contextlib.suppress(psutil.NoSuchProcess):
                    child.kill()
            self.process.kill()
            self.process.wait()
            psutil.wait_procs(children, timeout=2)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()


class Mosquitto(Server):
    """Anonymous on a free port, unless a whole `config` file and its `port` are given."""

    def __init__(self, folder, config=None, port=None):
        self.port = port or free_port()
        if config is None:
            config = Path(folder) / "mosquitto.conf"
            config.write_text(
                f"listener {self.port} 127.0.0.1\nallow_anonymous true\nuser {getpass.getuser()}\n"
                "set_tcp_nodelay true\nmax_queued_messages 100000\nmax_inflight_messages 1000\n"
                f"persistence true\npersistence_location {folder}/\nautosave_interval 1\n"
            )
        command = [program("mosquitto"), "-c", config]
        super().__init__(command, lambda: listening(self.port), stderr=subprocess.DEVNULL)


class Postgres(Server):
    def __init__(self, parent=None):
        folders = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
        self.bin = Path(program("initdb", *folders)).resolve().parent
        self.port = free_port()
        self._folder = tempfile.TemporaryDirectory(prefix="fulmen-postgres-", dir=parent)
        data = self._folder.name
        # PostgreSQL refuses to run as root.
        owner = {"user": "postgres"} if os.geteuid() == 0 else {}
        if owner:
            shutil.chown(data, "postgres")
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "cwd": data, **owner}
        initdb = [self.bin / "initdb", "-D", data, "-U", "fulmen", "-A", "trust", "-E", "UTF8"]
        subprocess.run([*initdb, "--no-sync"], check=True, **quiet)
        command = [self.bin / "postgres", "-D", data, "-p", self.port, "-h", "127.0.0.1", "-k", ""]
        super().__init__(command, lambda: self._client("pg_isready") == 0, **quiet)

    def _client(self, name, *arguments):
        login = ["-h", "127.0.0.1", "-p", str(self.port), "-U", "fulmen"]
        return subprocess.call([self.bin / name, *login, *arguments], stdout=subprocess.DEVNULL)

    def new_database(self):
        name = f"site_{time.monotonic_ns()}"
        assert self._client("createdb", name) == 0
        return f"postgresql+psycopg://fulmen@127.0.0.1:{self.port}/{name}"

    def __exit__(self, *_):
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()
        self._folder.cleanup()
