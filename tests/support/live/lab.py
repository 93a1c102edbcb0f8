"""What one test sets up and takes down, and what the tests of a module share."""

import contextlib
import threading

import tomlkit

from support.live.processes import Broker, fulmen
from support.live.shared_hub import SharedHub
from support.live.site import OPERATORS, PAD, Site
from support.servers import free_port


class Shared(contextlib.ExitStack):
    """A Mosquitto, the operators' tokens, and a hub for the sites that need none of their own."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.over = folder, threading.Event()
        self.hub = SharedHub(folder / "hub.log", self)

    def __enter__(self):
        config = self.folder / "accounts.toml"
        config.write_text(tomlkit.dumps({"site": "accounts", "zone": [PAD]}))
        self.tokens = {
            name: fulmen("user", "token", name, "--role", "operator", "--config", config)
            for name in OPERATORS
        }
        self.accounts = self.folder / "data" / "sites" / "accounts" / "accounts.json"
        self.broker = self.enter_context(Broker(self.folder, free_port()))
        return self


class Lab(contextlib.ExitStack):
    def __init__(self, shared, name):
        super().__init__()
        self.shared, self.name, self.folder = shared, name, shared.folder / name
        self.folder.mkdir()
        shared.hub.expect(self)
        self.callback(shared.hub.excuse, self)

    def port(self):
        return free_port()

    def mosquitto(self):
        """One that this test may stop."""
        return self.enter_context(Broker(self.folder, self.port()))

    def site(self, **settings):
        return Site(self, **settings)

    def repeat(self, job, every_s):
        """Calls `job` at once, and again and again until the function returned is called."""
        stop = threading.Event()

        def run():
            while not stop.wait(every_s):
                job()

        def end():
            stop.set()
            thread.join()

        job()
        thread = threading.Thread(target=run)
        thread.start()
        self.callback(end)
        return end
