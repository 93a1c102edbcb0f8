"""Backing up and restoring, within and between SQLite and PostgreSQL."""

import contextlib
import zipfile

import pytest
from sqlalchemy import inspect, select

from fulmen_core.errors import InputError
from fulmen_hub.messages.actions import Action
from fulmen_hub.messages.checkpoint import Checkpoint
from fulmen_hub.messages.inputs import Unreadable
from fulmen_hub.messages.record import (
    CoverageChange,
    Heard,
    LevelChange,
    RecordUpdate,
    Run,
    SetupChange,
    Silence,
    StateChange,
)
from fulmen_hub.store import backup, queries, schema, subscriptions
from fulmen_hub.store.batch import Batch
from fulmen_hub.store.checkpoint_text import CHECKPOINT
from fulmen_hub.store.database import migrate, open_database, opened
from fulmen_hub.store.history import Period
from fulmen_hub.store.record.thinned import note_thinned
from fulmen_hub.store.record.writing import write_record
from fulmen_hub.store.strikes import write_strikes
from support.setup import fulmen
from support.sites import EPOCH_S, Bench, Mill, feed_report, hub_config

QUICK = {"dwell": "1 min"}


@pytest.fixture
def new_config(tmp_path, request):
    def make(kind="sqlite", **more):
        folder = tmp_path / f"hub-{len(list(tmp_path.iterdir()))}"
        folder.mkdir()
        if kind == "postgresql":
            more["database"] = request.getfixturevalue("postgres").new_database()
        return hub_config(folder, zone=QUICK, **more)

    return make


@contextlib.contextmanager
def writing(config):
    engine = open_database(config.database_url)
    migrate(engine)
    with engine.begin() as connection:
        yield connection
    engine.dispose()


def store(bench, *inputs, site="field"):
    batch = Batch()
    batch.add(bench.step(*inputs))
    batch.checkpoint = bench.saved()
    with writing(bench.config) as connection:
        batch.write(connection, site)


def fill(config, site="field"):
    """Something in every table."""
    heard = Action(kind="thunder_heard", by="Zoë")
    junk = Unreadable("a/topic", b"\0\xff", "not JSON")
    store(bench := Bench(config), *Mill().read(0, 2000), heard, junk, site=site)
    words = dict.fromkeys(("notice", "target", "subject", "channel", "key", "payload"), "x")
    minute = {"start": EPOCH_S, "blocks": 60, "mean_v_per_m": 1 / 3, "peak_v_per_m": 2.0}
    with writing(config) as connection:
        connection.execute(schema.minutes.insert().values(site=site, station="a", **minute))
        queued = {"queued_at": EPOCH_S + 0.123456, "status": "delivered", "attempts": 1}
        connection.execute(schema.deliveries.insert().values(site=site, **words, **queued))
        state, run = bench.events[0], Run("run", EPOCH_S, EPOCH_S, Silence.STOPPED)
        changes = [
            SetupChange("run", EPOCH_S, config, {"pitch": "pitch"}, {}),
            LevelChange("run", EPOCH_S, "pitch", Heard.of(state)),
            StateChange("run", EPOCH_S, "pitch", state),
            CoverageChange("run", EPOCH_S, "a/mill", None),
        ]
        write_strikes(connection, site, [(EPOCH_S, feed_report(0, 0, (EPOCH_S, 1)))])
        write_record(connection, site, RecordUpdate({"run": run}, changes))
        note_thinned(connection, site, "detail", Period(0, 60))
        subscriptions.put(connection, site, subscriptions.Subscription(*"abcdefgh"))
    return config


def rows(config, site="field"):
    with opened(config.database_url) as connection:
        names = set(inspect(connection).get_table_names()) - {"alembic_version", "notes"}
        return {
            name: [
                {**row, "id": None}
                for row in connection.execute(select(table).filter_by(site=site)).mappings()
            ]
            for name in names
            for table in [schema.metadata.tables[name]]
        }


def restored_snapshot(config, fresh):
    archive = config.data_dir / "backup.zip"
    backup.back_up(config, archive)
    backup.restore(fresh, archive)
    with opened(fresh.database_url) as connection:
        return Checkpoint.model_validate_json(queries.read_note(connection, "field", CHECKPOINT))


@pytest.mark.parametrize(
    ("old", "new"), [("sqlite", "sqlite"), ("sqlite", "postgresql"), ("postgresql", "sqlite")]
)
def test_a_site_comes_back_whole_beside_another(new_config, tmp_path, old, new):
    source, target = fill(fill(new_config(old), "north")), fill(new_config(new), "south")
    (source.state_dir / "models").mkdir(parents=True)
    for name in ("models/model.onnx", "accounts.json", "sessions.json"):
        (source.state_dir / name).write_text(name)
    south, archive = rows(target, "south"), tmp_path / "backup.zip"
    assert backup.back_up(source, archive) == backup.restore(target, archive)
    assert all(rows(source).values())
    assert rows(target) == rows(source)
    assert rows(target, "south") == south
    assert not any(rows(target, "north").values())
    files = [path for path in target.state_dir.rglob("*") if path.is_file()]
    assert {path.read_text() for path in files} == {"models/model.onnx", "accounts.json"}
    assert not any(path.stat().st_mode & 0o077 for path in [archive, *files])
    store(Bench(target), *Mill().read(0))
    assert len(rows(target)["readings"]) == len(rows(source)["readings"]) + 1


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_a_backup_is_of_one_moment_while_the_hub_writes(new_config, monkeypatch, kind):
    source, target = fill(new_config(kind)), new_config()
    before, execute, commits = rows(source), backup.Connection.execute, []

    def commit_after_the_first_table(connection, statement, *more, **options):
        if getattr(statement, "table", None) is not None and "site" in str(statement):
            monkeypatch.undo()
            commits.append(store(Bench(source), *Mill().read(0, 2000)))
        return execute(connection, statement, *more, **options)

    monkeypatch.setattr(backup.Connection, "execute", commit_after_the_first_table)
    restored_snapshot(source, target)
    assert commits
    assert rows(target) == before != rows(source)


@pytest.mark.parametrize("feed", [False, True])
def test_a_restored_hub_earns_its_all_clear_again(new_config, feed):
    options = {"feed": True, "stations": ()} if feed else {}
    bench, mills = Bench(new_config(**options)), [] if feed else [Mill()]
    bench.run(80, *mills, feed=feed)
    store(bench)
    # A plain restart resumes the all-clear, so the restore is what must forget it.
    bench.restart(bench.saved())
    assert "clear" in bench.run(4, *mills, feed=feed)
    store(bench)
    bench.restart(restored_snapshot(bench.config, new_config(**options)))
    assert (bench.events[-1].previous, bench.events[-1].level) == ("clear", "unknown")
    assert bench.run(56, *mills, feed=feed) == {"unknown"}
    assert "clear" in bench.run(10, *mills, feed=feed)


def test_a_warning_survives_and_an_unsent_message_does_not(new_config):
    source, target = fill(new_config()), new_config()
    with writing(source) as connection:
        connection.execute(schema.deliveries.update().values(status="pending"))
    bench = Bench(target)
    bench.step(restored_snapshot(source, target))
    assert bench.level == "warning"
    assert [row["status"] for row in rows(target)["deliveries"]] == ["superseded"]


def test_nothing_is_ever_overwritten(new_config, tmp_path):
    source, archive = fill(new_config()), tmp_path / "backup.zip"
    backup.back_up(source, archive)
    before = rows(source), archive.read_bytes()
    with pytest.raises(InputError, match="already exists"):
        backup.back_up(source, archive)
    with pytest.raises(InputError, match="restore into an empty one"):
        backup.restore(source, archive)
    assert (rows(source), archive.read_bytes()) == before
    target = new_config()
    target.state_dir.mkdir(parents=True)
    (target.state_dir / "accounts.json").write_text("mine")
    with pytest.raises(InputError, match="is not empty"):
        backup.restore(target, archive)


@pytest.mark.parametrize("spoil", ["cut", "flip", "other zip", "other site"])
def test_a_wrong_or_damaged_backup_restores_nothing(new_config, tmp_path, spoil):
    archive = tmp_path / "backup.zip"
    backup.back_up(fill(new_config()), archive)
    whole = archive.read_bytes()
    if spoil == "other zip":
        zipfile.ZipFile(archive, "w").close()
    elif spoil != "other site":
        archive.write_bytes(whole[:500] + (b"" if spoil == "cut" else b"\0" * 9 + whole[509:]))
    target = new_config(site="north" if spoil == "other site" else "field")
    with pytest.raises(InputError, match=r"backup\.zip: is (damaged|not a backup of)"):
        backup.restore(target, archive)
    assert not [path for path in target.data_dir.rglob("*") if path.is_file()]


def test_the_commands(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("old", "new"):
        fulmen(f"init {folder} --site field")
    assert "has the hub run?" in fulmen("backup . --config old/hub.toml")
    source = fill(hub_config(tmp_path / "old" / "data"))
    archive = fulmen("backup nightly --config old/hub.toml").strip()
    assert archive.startswith("nightly/field-")
    assert fulmen(f"restore {archive} --config new/hub.toml") == ""
    assert rows(hub_config(tmp_path / "new" / "data")) == rows(source)
