"""A hub that serves its console on a clock that the test moves."""

import contextlib
import math

import httpx

from fulmen_core.clock import Instant
from fulmen_hub.console.accounts import Accounts, Role
from fulmen_hub.runtime.hub import Hub
from fulmen_hub.store.queries import read_checkpoint
from support.outputs import LiveHub
from support.servers import free_port, listening, wait_for
from support.sites import EPOCH_S, Mill, feed_report, hub_config

PASSWORD = "only-for-the-tests"
MARKUP = "<script>document.title='run'</script><img src=x onerror=\"document.title='run'\">"


class ConsoleHub(LiveHub):
    """It has a strike feed, a user named after each role, and the mills that it is given."""

    def __init__(self, folder, broker, stations=(), console=(), **more):
        super().__init__(folder, broker, {})
        console = {"port": free_port(), **dict(console)}
        self._settings = {"folder": folder, "stations": stations, "feed": True, **more}
        self._make_hub(broker={"port": broker.port}, console=console)
        self.url = self.config.console.address
        self.mills = {name: Mill(name, span_s=60.0) for name in stations}
        self.accounts = Accounts(self.config.state_dir)
        for role in Role if not self.accounts.read() else ():
            self.accounts.add_user(role.value, role, PASSWORD)
        self._clients = contextlib.ExitStack()

    def _make_hub(self, **changes):
        self._settings |= changes
        self.config = hub_config(**self._settings)
        parts = ["console", "outputs", "map"]
        self.hub = Hub(self.config, lambda: Instant(self.now_s, self.now_s), parts, self.lead)

    def outage(self, seconds, killed=False, **changes):
        """Stops the hub, and starts another that much later, with `changes` to its settings."""
        self.settle()
        with self._stepping:
            if killed:
                self.hub._writer.write = lambda batch: None
            self.hub.__exit__()
            self.now_s += seconds
            self._make_hub(**changes)
            self.hub.__enter__()
        wait_for(lambda: listening(self.config.console.port) and self.hub.view.restored)
        self.settle()

    def __enter__(self):
        self.hub.__enter__()
        self._pump.start()
        wait_for(lambda: listening(self.config.console.port) and self.hub.view.zones)
        wait_for(self.ready)
        return self

    def ready(self):
        return self.hub.problem is None

    def __exit__(self, *_):
        self._clients.close()
        super().__exit__()

    def client(self, name=None, verify=False):
        """Logged in as a page is, if a name is given."""
        client = httpx.Client(base_url=self.url, timeout=60, verify=verify, trust_env=False)
        self._clients.callback(client.close)
        if name:
            login = {"name": name, "password": PASSWORD}
            client.post("/api/v1/session", json=login).raise_for_status()
            client.headers["X-CSRF-Token"] = client.get("/api/v1/session").json()["csrf_token"]
        return client

    def minutes(self, count, field=120.0, strikes_km=(), silent=()):
        """The feed and the mills report once a minute. Strikes fall in the last one."""
        for left in reversed(range(count)):
            end_s = self.now_s + 60
            strikes = [(end_s - 1, km) for km in strikes_km if not left]
            working = [mill for name, mill in self.mills.items() if name not in silent]
            readings = [block for mill in working for block in mill.read(end_s - EPOCH_S, field)]
            self.step(feed_report(self.now_s, end_s, *strikes), *readings, after_s=60)
        self.settle()

    def settle(self):
        """Until the view and the store have all that has happened."""
        view = self.hub.view
        wait_for(lambda: self.hub.view is not view)
        wait_for(lambda: self.hub._recorder.settled)
        with self._stepping:
            # Tells the next commit from earlier ones at the same time.
            self.hub._site.announcer.seq = seq = self.hub._site.announcer.seq + 1
            self.hub._committed_s = -math.inf

        def stored():
            with self.hub.engine.connect() as connection:
                saved = read_checkpoint(connection, self.config.site)
            return saved and saved.seq >= seq

        wait_for(stored)
