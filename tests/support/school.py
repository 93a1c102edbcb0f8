"""A site with two public zones, and a secret in every text that the public must not read."""

from support.console import ConsoleHub
from support.push import ADDRESS
from support.servers import wait_for
from support.sites import at, feed_report, hub_config

SECRET = "zqx"
RINGS = {"warning_radius": "5 km", "watch_radius": "10 km", "dwell": "10 min"}
PITCH_KM, POOL_KM, VAULT_KM = 0, 30, -30
PITCH = {"name": "pitch", "id": f"{SECRET}-first-name", "title": "Pitch", "public": True}
PITCH |= RINGS | at(PITCH_KM)
POOL = {"name": "pool", "title": "Pool", "public": True, **RINGS, **at(POOL_KM)}
VAULT = {"name": f"{SECRET}-vault", "title": f"The {SECRET} vault", **RINGS, **at(VAULT_KM)}


class School(ConsoleHub):
    def __init__(self, folder, broker, **more):
        settings = {
            "title": "Riverside School",
            "time_zone": "America/New_York",
            "zones": [PITCH, POOL, VAULT],
            "station": [{"name": f"{SECRET}-station", "mill": False, **at(1)}],
            "public": {"address": ADDRESS.replace("https", "http")},
        }
        super().__init__(folder, broker, **settings | more)
        self.visitor = self.client()

    def change(self, **changes):
        self._settings |= changes
        self.config = hub_config(**self._settings)
        self.hub.reconfigure(self.config).result(60)

    def lightning(self, *east_km):
        """A second passes, in which the feed covers."""
        strikes = [(self.now_s + 1, km) for km in east_km]
        self.step(feed_report(self.now_s, self.now_s + 1, *strikes), after_s=1)

    def all_clear(self):
        self.calm(3700)
        wait_for(lambda: {state.level for state in self.hub.view.zones.values()} == {"clear"})

    def zones(self):
        """The public zones by name, as of now."""
        view = self.hub.view
        wait_for(lambda: self.hub.view is not view)
        board = self.visitor.get("/public/status").raise_for_status().json()
        return {zone["name"]: zone for zone in board["zones"]}

    def push(self, action, body, **options):
        return self.visitor.post(f"/public/push/{action}", json=body, **options)
