"""A hub that runs from a hub.toml, and an admin who edits it through the console's API."""

from fulmen_core.clock import Instant
from fulmen_hub.editing import opening
from fulmen_hub.editing.edits import Edit, edited
from fulmen_hub.runtime.hub import Hub
from support.console import ConsoleHub
from support.sites import HOME

SITE = f"""\
# The playing field.
site = "field"
title = "Riverside"   # on the sign

# Where people play.
[[zone]]
name = "pitch"
lat = {HOME.lat}
lon = {HOME.lon}
radius = "200 m"   # with the stands

# Strikes that the tests publish.
[[feed]]
name = "net"
area = {{ lat = {HOME.lat}, lon = {HOME.lon}, radius = "100 km" }}
"""


def opened(path, text=None):
    """The file as a hub has it once it has started."""
    if text is not None:
        path.write_bytes(text.encode())
    file = opening.open_for_a_hub(path)
    opening.begin(file)
    return file


class EditedHub(ConsoleHub):
    """`toml_text` is of the site "field", and has no data_dir, [broker] or [console]."""

    def __init__(self, folder, broker, toml_text=None):
        super().__init__(folder, broker)
        self.path = folder / "hub.toml"
        machine = (
            f"\n[broker]\nport = {broker.port}\n\n[console]\nport = {self.config.console.port}\n"
        )
        self.file = opened(self.path, f'data_dir = "."\n{toml_text or SITE}{machine}')
        self.config = self.file.config
        self.hub = Hub(
            self.config,
            lambda: Instant(self.now_s, self.now_s),
            ["console", "outputs", "map", "settings"],
            self.lead,
            settings_file=self.file,
        )


def add(*path, **value):
    return {"op": "add", "path": path, "value": value}


def put(*path, **value):
    return {"op": "set", "path": path, "value": value}


def remove(*path):
    return {"op": "remove", "path": path}


def change(file, *edits, by="ana"):
    """As the console makes it, without a hub."""
    edits = [Edit(**edit) for edit in edits]
    return file.save(lambda table: edited(table, edits, file.key_folder, {}), by, "console")


def read(client):
    return client.get("/api/v1/settings").raise_for_status().json()


def save(client, *edits, revision=None):
    body = {"revision": revision or read(client)["revision"], "edits": edits}
    return client.post("/api/v1/settings/changes", json=body)


def post(client, action):
    """An action that takes only the present revision."""
    return client.post(f"/api/v1/settings/{action}", json={"revision": read(client)["revision"]})
