"""What one test sets up and takes down, and what the tests of a module share."""

import contextlib
import socket
import threading

import tomlkit

from support.live.processes import Broker, Fulmen, fulmen
from support.live.site import OPERATORS, PAD, Site


class Shared(contextlib.ExitStack):
    """A Mosquitto, the operators' tokens, and a hub for the sites that need none of their own."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.over = folder, threading.Event()
        self.undecided, self._sites, self._hub = set(), [], None
        self._changed = threading.Condition()

    def __enter__(self):
        config = self.folder / "accounts.toml"
        config.write_text(tomlkit.dumps({"site": "accounts", "zone": [PAD]}))
        self.tokens = {
            name: fulmen("user", "token", name, "--role", "operator", "--config", config)
            for name in OPERATORS
        }
        self.accounts = self.folder / "data" / "sites" / "accounts" / "accounts.json"
        self.broker = self.enter_context(Broker(self.folder, reserve_port(self)))
        return self

    def decide(self, lab):
        with self._changed:
            self.undecided.discard(lab)
            self._changed.notify_all()

    def hub(self, lab, site):
        """Starts once every test has brought its site, started a hub of its own or ended."""
        with self._changed:
            self._sites.append(site)
            self.decide(lab)
            self._changed.wait_for(lambda: not self.undecided)
            if self._hub is None:
                configs = [site.config for site in self._sites]
                self._hub = self.enter_context(Fulmen(self.folder / "hub.log", "hub", *configs))
            return self._hub


class Lab(contextlib.ExitStack):
    def __init__(self, shared, name):
        super().__init__()
        self.shared, self.name, self.folder = shared, name, shared.folder / name
        self.folder.mkdir()
        shared.undecided.add(self)
        self.callback(shared.decide, self)

    def port(self):
        return reserve_port(self)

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


def reserve_port(exits):
    """Bound and never listening, so that nobody else is given it while its server restarts."""
    holder = exits.enter_context(socket.socket())
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return holder.getsockname()[1]
