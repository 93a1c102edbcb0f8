"""hub.toml as the one source of the settings."""

import json
import os
import stat
import threading
from pathlib import Path
from typing import get_args

import pytest
from pydantic import BaseModel, SecretStr

from fulmen_core.errors import InputError
from fulmen_core.settings import load
from fulmen_hub.editing import keys, log
from fulmen_hub.editing.edits import Edit, edited, undone
from fulmen_hub.editing.opening import open_for_a_command
from fulmen_hub.editing.problems import Conflict, Invalid
from fulmen_hub.editing.tables import LISTS
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.store.batch import write_note
from fulmen_hub.store.database import opened as database
from support.released import RELEASED
from support.settings import SITE, add, change, opened, put, remove
from support.setup import fulmen
from support.sites import at

SQUARE = [[-80.6, 28.5], [-80.59, 28.5], [-80.59, 28.51], [-80.6, 28.51], [-80.6, 28.5]]
WITH_OUTLINE = f'{SITE}\n[[zone]]\nname = "yard"\npolygon = "yard.geojson"\n'


@pytest.fixture
def path(tmp_path):
    return tmp_path / "hub.toml"


def draw(path, corners=SQUARE):
    outline = {"type": "Polygon", "coordinates": [corners]}
    path.with_name("yard.geojson").write_text(json.dumps(outline))


def undo(file, number):
    undoing = file.log.read(number, log.Version)
    return file.save(lambda table: undone(table, undoing, file.key_folder), "ana", "console")


def test_the_file_keeps_its_owner_its_mode_and_a_link_to_it(path, tmp_path):
    real = tmp_path / "elsewhere.toml"
    path.symlink_to(real)
    file = opened(path, SITE)
    owner = (1234, 5678) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    os.chown(real, *owner)
    real.chmod(0o640)
    change(file, put(title="New"))
    status = real.stat()
    assert (status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode)) == (*owner, 0o640)
    assert path.is_symlink() and real.read_text() == SITE.replace("Riverside", "New")


def test_changes_from_several_processes_at_once_are_all_kept(path):
    hub = opened(path, SITE)
    commands = [open_for_a_command(path, "ana") for _ in range(4)]
    threads = [
        threading.Thread(target=change, args=[file, add("station", name=f"s{n}", **at(n))])
        for n, file in enumerate(commands)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    hub.refresh()
    assert (
        sorted(hub.config.mills) == sorted(load(HubConfig, path).mills) == ["s0", "s1", "s2", "s3"]
    )


@pytest.mark.parametrize("data_dir", ["data", "../elsewhere"])
@pytest.mark.parametrize("harm", ["typo", "deleted", "outline deleted"])
def test_a_restart_on_a_bad_file_runs_the_last_good_settings(tmp_path, data_dir, harm):
    (path := tmp_path / "site" / "hub.toml").parent.mkdir()
    draw(path)
    change(opened(path, f'data_dir = "{data_dir}"\n{WITH_OUTLINE}'), put(title="Newest"))
    good = path.read_text()
    if harm == "typo":
        path.write_text(good.replace("radius =", "radios ="))
    else:
        (path if harm == "deleted" else path.with_name("yard.geojson")).unlink()
    file = opened(path)
    assert (file.config.title, len(file.config.zones[1].polygon)) == ("Newest", 4)
    assert ("radios" if harm == "typo" else "No such file") in file.problem
    path.write_text(good)
    draw(path)
    file.refresh()
    assert file.problem is None


def test_an_edit_that_is_saved_in_the_middle_of_a_change_is_kept(path):
    def slow_change(table):
        path.write_text(f"{SITE}# A note.\n")
        return edited(table, [Edit(**put(title="New"))], "keys", {})

    with pytest.raises(Conflict, match="edited by hand"):
        opened(path, SITE).save(slow_change, "ana", "console")
    assert path.read_text() == f"{SITE}# A note.\n"


def test_a_bad_file_that_never_ran_is_an_error(path):
    with pytest.raises(InputError, match="radios"):
        opened(path, SITE.replace("radius =", "radios ="))
    assert list(path.parent.iterdir()) == [path]


def test_an_outline_stays_in_its_file_and_a_new_one_counts_as_an_edit(path):
    draw(path)
    file = opened(path, WITH_OUTLINE)
    change(file, put("zone", "yard", dwell="1 h"))
    assert 'polygon = "yard.geojson"' in path.read_text()
    draw(path, [[lon, lat + 0.1] for lon, lat in SQUARE])
    with pytest.raises(Conflict, match="outline of zone yard"):
        change(file, put(title="New"))
    file.take_in()
    assert file.config.zones[1].centre.lat == pytest.approx(28.605)


def test_what_needs_a_restart_waits_for_one_and_holds_nothing_else_up(path):
    file = opened(path, SITE)
    database = 'database = "postgresql://fulmen:hush@127.0.0.1:9/fulmen"\n'
    path.write_text(database + SITE.replace("Riverside", "Lakeside"))
    file.take_in()
    assert (file.config.title, file.config.database, file.needs_restart) == (
        "Lakeside",
        None,
        ["database"],
    )
    assert "hush" not in str(file.version.changes) and not file.version.can_undo
    change(file, put(preset="nws"))
    restarted = opened(path)
    assert (restarted.config.preset, restarted.needs_restart) == ("nws", [])
    assert "hush" in restarted.config.database_url


def test_a_full_disk_refuses_a_change_whole_and_stops_no_start(path, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    file = opened(path, SITE)
    monkeypatch.setattr(log, "write_private", full)
    with pytest.raises(OSError, match="No space"):
        change(file, put(title="New"))
    assert (path.read_text(), file.config.title) == (SITE, "Riverside")
    assert opened(path, SITE.replace("Riverside", "Lakeside")).config.title == "Lakeside"


def test_a_damaged_entry_of_the_log_stops_nothing(path):
    file = opened(path, SITE)
    change(file, put(title="New"))
    max(file.log.folder.glob("0*.json")).write_text("{")
    file = opened(path)
    assert (file.config.title, change(file, put(title="Newer")).number) == ("New", 4)


def test_outputs_follow_what_is_renamed_and_never_lose_their_last_zone(path):
    file = opened(path, f'{SITE}[outputs.modbus]\nzones = ["pitch"]\nallow = ["127.0.0.1"]\n')
    crew = {"name": "crew", "url": "json://127.0.0.1:9", "schedule": "day"}
    change(
        file,
        add("zone", name="yard", **at(1)),
        add("outputs", "schedule", name="day"),
        add("outputs", "notify", **crew, zones=["pitch", "yard"]),
        put("outputs", sirens=["a", "b"], siren_schedules={"a": "day", "b": "day"}),
    )
    change(
        file,
        put("zone", "pitch", name="meadow"),
        remove("zone", "yard"),
        put("outputs", "schedule", "day", name="shift", hours=[{"from": "06:00"}]),
        put("outputs", sirens=["a"]),
    )
    outputs = file.config.outputs
    assert (outputs.recipients[0].zones, outputs.modbus.zones) == (["meadow"], ["meadow"])
    assert (outputs.recipients[0].schedule, outputs.siren_schedules) == ("shift", {"a": "shift"})
    with pytest.raises(Invalid, match="crew is told of no other zone"):
        change(file, remove("zone", "meadow"), add("zone", name="far", **at(9)))


@pytest.mark.parametrize(
    "edit",
    [
        put(data_dir="elsewhere"),
        put(database="sqlite:///elsewhere.db"),
        put(site="other"),
        put(broker={"port": 9}),
        put(console={"plain_http": True}),
        put(feed=[{"name": "a", "folder": "."}]),
        put("console", cert="a", key="b"),
        put("forecast", metar="a.txt"),
        put("outputs", home_assistant={"password_file": "hub.password"}),
        put("outputs", "home_assistant", password_file="hub.password"),
        put("zone", "pitch", polygon="yard.geojson"),
        put("feed", "net", area={"polygon": "yard.geojson"}),
        put("feed", "net", folder="."),
        put("feed", "net", pattern="../*"),
        put("feed", "net", topic="a", broker={"username": "a", "password_file": "hub.password"}),
        add("feed", provider="xweather", secret_file="hub.password"),
        add("outputs", "notify", name="a", url="slack://a/b/c?TEMPL%61TE=yard.geojson"),
        add("outputs", "notify", name="a", url="mailto://a:b@127.0.0.1:9?pgp=yes&pgpkey=a"),
        add("outputs", "notify", name="a", url="syslog://"),
    ],
)
def test_the_console_names_no_file_and_changes_nothing_of_the_machine(edit):
    table = {"site": "field", "zone": [{"name": "pitch"}], "feed": [{"name": "net"}]}
    with pytest.raises(Invalid, match=r"only in hub\.toml|its own path"):
        edited(table, [Edit(**edit)], "keys", {})


def test_an_undo_cannot_send_a_key_to_another_address(path):
    file = opened(path, SITE)
    change(file, put("feed", "net", url="https://127.0.0.1:9/theirs", secret="hush"))
    without_key = change(file, put("feed", "net", secret=None))
    change(file, put("feed", "net", url="https://127.0.0.1:10/mine"))
    with pytest.raises(Invalid, match="give its key again"):
        undo(file, without_key.number)
    hook, known = ("outputs", "webhook", "hook"), "a-key-that-ana-knows"
    change(file, add(*hook[:2], name="hook", url="http://127.0.0.1:9/theirs", key="hush" * 4))
    rekeyed = change(file, put(*hook, key=known))
    moved = change(file, put(*hook, url="http://127.0.0.1:10/mine", key=known))
    with pytest.raises(Invalid, match="give its key again"):
        undo(file, rekeyed.number)
    undo(file, moved.number)
    undo(file, rekeyed.number)


def test_reload_reaches_a_running_hub_and_refuses_a_bad_file(path):
    file = opened(path, SITE)
    path.write_text(SITE.replace('"200 m"', '"200"'))
    assert "zone.0.radius" in fulmen(f"reload --config {path}")
    file.refresh()
    assert file.version.number == 1
    path.write_text(SITE.replace("Riverside", "Lakeside"))
    assert fulmen(f"reload --config {path}") == ""
    file.refresh()
    assert file.config.title == "Lakeside" and file.version.by.endswith("with fulmen reload")


def keys_of(kind, path=()):
    """Each key of the settings, with each type that it may have."""
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        for name, field in kind.model_fields.items():
            here = (*path, field.alias or name)
            yield from keys_of(field.annotation, (*here, "one") if here in LISTS else here)
    yield path, kind
    for part in get_args(kind):
        yield from keys_of(part, path)


def test_every_key_that_is_a_path_or_a_secret_is_known_as_one():
    found = list(keys_of(HubConfig))
    paths = {path for path, kind in found if kind is Path}
    secrets = {path for path, kind in found if kind is SecretStr}
    assert ("feed", "one", "broker", "ca_file") in paths and (
        "outputs",
        "webhook",
        "one",
        "url",
    ) in secrets
    assert [path for path in paths if not keys.is_the_machines(path)] == []
    assert [
        path for path in secrets if not (keys.is_secret(path) or keys.is_the_machines(path))
    ] == []


@pytest.mark.parametrize("text", [WITH_OUTLINE, WITH_OUTLINE.replace(".geojson", ".geojson#yard")])
def test_a_backup_alone_brings_the_settings_back(path, tmp_path, text):
    draw(path)
    file = opened(path, text)
    number = change(file, add("feed", provider="xweather", secret="a:b")).number
    with database(file.config.database_url, create=True) as connection:
        write_note(connection, "field", "a note", "")
    fulmen(f"backup {tmp_path}/all.zip --config {path}")
    new_path = tmp_path / "new machine" / "hub.toml"
    assert fulmen(f"restore {tmp_path}/all.zip --config '{new_path}'") == ""
    restored = opened(new_path)
    assert new_path.read_text() == path.read_text()
    assert restored.config.feeds[1].secret_file.is_relative_to(new_path.parent)
    assert restored.config.feeds[1].secret_file.read_text() == "a:b\n"
    undo(restored, number)
    assert new_path.read_text() == text


@pytest.mark.parametrize(
    "released", sorted(RELEASED.rglob("hub*.toml")), ids=lambda one: one.parent.name
)
def test_a_released_config_is_left_alone_until_it_is_changed(released, path):
    text = released.read_text()
    path.write_text(text)
    path.chmod(0o444)
    file = opened(path)
    assert (file.config, file.problem, path.read_text()) == (load(HubConfig, path), None, text)
    path.chmod(0o600)
    undo(file, change(file, put(preset="launch_range"), put("outputs", lasting="7 min")).number)
    assert path.read_text().split() == text.split()


def test_the_log_of_a_large_site_is_bounded_by_its_size(path, monkeypatch):
    file = opened(path, SITE)
    monkeypatch.setattr(log, "MOST_BYTES", 1)
    for number in range(8):
        change(file, put(title=f"Title {number}"))
    assert file.log.numbers() == [9, 8, 7, 6, 5]
    undo(file, 9)
    assert file.config.title == "Title 6"
