"""Two hubs that share settings and accounts through PostgreSQL, one turn at a time."""

import contextlib
import json
import shutil

import pytest
from sqlalchemy import text

from fulmen_core.errors import InputError
from fulmen_core.settings import load
from fulmen_hub.console.accounts import Accounts, Role
from fulmen_hub.editing.edits import undone
from fulmen_hub.runtime.standby.settings import fill_in_from_database
from fulmen_hub.runtime.standby.sharing import Sharing
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.store.database import migrate, open_database
from support.settings import SITE, add, change, opened, put
from support.sites import at


class Machine:
    def __init__(self, folder, engine, own, settings=SITE):
        folder.mkdir()
        self.path, self.engine = folder / "hub.toml", engine
        self.path.write_text(f'database = "{engine.url}"\n{settings}{own}')
        self._leading = contextlib.ExitStack()

    def start(self):
        self._leading.close()
        fill_in_from_database(self.path)
        self.file = opened(self.path)
        self.accounts, self.sharing = (
            Accounts(self.config.state_dir),
            Sharing(self.file, self.engine),
        )
        return self

    def lead(self):
        self._leading.enter_context(self.sharing.leading(has_database=False))
        return self

    @property
    def config(self):
        return self.file.config

    @property
    def roles(self):
        return {name: one.role for name, one in self.accounts.read().items()}


def settle(*machines):
    for machine in machines * 3:
        machine.sharing.turn()


@pytest.fixture
def engine(postgres):
    engine = open_database(postgres.new_database())
    migrate(engine)
    yield engine
    engine.dispose()


@pytest.fixture
def hubs(tmp_path, engine):
    """The leader, and a standby that was given a copy of its file."""
    first = Machine(tmp_path / "a", engine, "[console]\nport = 1\n").start().lead()
    first.accounts.add_token("ana", Role.ADMIN)
    first.accounts.add_token("ben", Role.OPERATOR)
    second = Machine(tmp_path / "b", engine, "[console]\nport = 2   # its own\n").start()
    settle(second, first)
    return first, second


def test_a_new_standby_needs_only_its_own_keys(tmp_path, engine):
    own = '[console]\nport = 2\n[outputs.modbus]\nhost = "127.0.0.2"\n'
    second = Machine(tmp_path / "b", engine, own, 'site = "field"\n')
    with pytest.raises(InputError, match="start the first hub before it"):
        second.start()
    more = (
        '[[zone]]\nname = "yard"\npolygon = "yard.geojson"\n'
        '[[feed]]\nprovider = "xweather"\nsecret_file = "x.key"\n'
        '[outputs.modbus]\nzones = ["yard"]\nallow = ["127.0.0.1"]\nport = 3\n'
    )
    first = Machine(tmp_path / "a", engine, more)
    corners = [[-80.6, 28.5], [-80.59, 28.5], [-80.59, 28.51], [-80.6, 28.5]]
    outline = {"type": "Polygon", "coordinates": [corners]}
    first.path.with_name("yard.geojson").write_text(json.dumps(outline))
    first.path.with_name("x.key").write_text("a:b\n")
    settle(first.start().lead())
    settle(first, second.start())
    config = load(HubConfig, second.path)
    assert config.zones == first.config.zones
    assert (config.console.port, config.outputs.modbus.zones) == (2, ["yard"])
    assert (str(config.outputs.modbus.host), config.outputs.modbus.port) == ("127.0.0.2", 5020)
    assert config.feeds[1].secret_file.is_relative_to(tmp_path / "b")
    assert config.feeds[1].secret_file.read_text() == "a:b\n"
    first.path.with_name("x.key").write_text("c:d\n")
    settle(first, second)
    assert second.config.feeds[1].secret_file.read_text() == "c:d\n"
    assert (first.file.version.number, second.file.version.number) == (1, 2)


def test_a_waiting_standby_follows_and_can_undo_after_a_takeover(hubs):
    first, second = hubs
    before = second.path.read_text()
    made = change(first.file, add("zone", name="yard", **at(1)), by="sam")
    first.accounts.remove("ben")
    settle(first, second)
    got = second.file.version
    assert (got.id, got.by, got.how, got.changes) == (made.id, "sam", "other hub", made.changes)
    assert (second.roles, second.config.console.port) == ({"ana": "admin"}, 2)
    assert len(load(HubConfig, second.path).zones) == 2
    second.lead().file.save(lambda table: undone(table, got, "keys"), "sam", "console")
    settle(second, first.start())
    assert (second.path.read_text(), len(first.config.zones)) == (before, 1)


@pytest.mark.parametrize("older", ["files", "folder", "files of a hub that never shared"])
def test_a_hub_that_comes_back_with_older_files_undoes_nothing(hubs, tmp_path, older):
    first, second = hubs
    shutil.copytree(tmp_path / "a", tmp_path / "copy")
    change(first.file, add("zone", name="yard", **at(1)))
    first.accounts.remove("ben")
    settle(first, second)
    change(second.lead().file, put(title="Newest"))
    second.accounts.change("ana", role=Role.VIEWER)
    settle(second)
    if older == "folder":
        shutil.copytree(tmp_path / "copy", tmp_path / "a.old")
        shutil.rmtree(tmp_path / "a")
        (tmp_path / "a.old").rename(tmp_path / "a")
    for file in (first.path, first.accounts.path):
        shutil.copy(tmp_path / "copy" / file.relative_to(tmp_path / "a"), file)
    if "never" in older:
        shutil.rmtree(first.file.log.folder)
        accounts = json.loads(first.accounts.path.read_text())["accounts"]
        first.accounts.path.write_text(json.dumps({"accounts": accounts}))
    settle(first.start().lead(), second)
    for hub in hubs:
        config = load(HubConfig, hub.path)
        assert (config.title, len(config.zones), hub.roles) == ("Newest", 2, {"ana": "viewer"})


def test_changes_made_apart_are_joined_and_the_leaders_stands(hubs):
    first, second = hubs
    change(first.file, add("station", name="gate", **at(1)), put(title="Older"))
    first.accounts.remove("ben")
    first.accounts.add_token("cy", Role.VIEWER)
    change(second.lead().file, add("station", name="mast", **at(2)), put(title="Newer"))
    second.accounts.change("ben", role=Role.ADMIN)
    settle(first.start(), second)
    for hub in hubs:
        assert (hub.config.title, sorted(hub.config.mills)) == ("Newer", ["gate", "mast"])
        assert hub.roles == {"ana": "admin", "cy": "viewer"}
    assert "both hubs changed the name of the site" in second.file.sharing_problem


def test_a_lost_database_is_filled_again_with_the_newest(hubs, engine):
    first, second = hubs
    change(first.file, put(title="Newest"))
    first.accounts.remove("ben")
    settle(first)
    with engine.begin() as connection:
        connection.execute(text("DELETE FROM notes"))
    settle(second, first)
    assert (second.config.title, second.roles) == ("Newest", {"ana": "admin"})


@pytest.mark.parametrize("hindrance", ["read-only", "half edited"])
def test_a_standby_that_cannot_write_its_file_still_runs_the_newest(hubs, hindrance):
    first, second = hubs
    edited = second.path.read_text().replace("200 m", "300 m")
    if hindrance == "read-only":
        second.path.chmod(0o444)
    else:
        second.path.write_text(edited)
    change(first.file, put(title="Newest"))
    settle(first, second)
    assert "Newest" not in second.path.read_text()
    second.path.chmod(0o644)
    second.path.write_text(edited)
    settle(second.start(), first)
    for hub in hubs:
        assert (hub.config.title, hub.config.zones[0].radius_km) == ("Newest", 0.3)
