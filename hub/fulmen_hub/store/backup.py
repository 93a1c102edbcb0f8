"""One site's rows and files in one zip, which either kind of database can be restored from.

The zip holds `rows.db`, an SQLite database with the usual schema, `files/` with the site's
folder, and `config/` with hub.toml and the files of its own that it names.
"""

import contextlib
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from sqlalchemy import Connection, select, update

from fulmen_core.errors import InputError
from fulmen_core.files import replace_durably, replacing, write_atomically
from fulmen_core.outlines import file_and_name
from fulmen_core.settings import read_toml
from fulmen_hub.messages.checkpoint import Checkpoint
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.store import deliveries, schema
from fulmen_hub.store.batch import write_note
from fulmen_hub.store.checkpoint_text import CHECKPOINT
from fulmen_hub.store.database import opened
from fulmen_hub.store.queries import read_checkpoint
from fulmen_hub.store.record.writing import note_restored

_ROWS, _FILES, _CONFIG = "rows.db", "files", "config"
_HUB_TOML = "hub.toml"
_ROWS_AT_ONCE = 5000
# Sessions are left out, so that a restore cannot revive one that has since ended.
_NOT_KEPT = ("sessions.json",)


def back_up(config: HubConfig, archive: Path, config_path: Path | None = None) -> int:
    """Writes a backup and returns its number of rows.

    The rows are all from one moment, even while the hub goes on writing.
    """
    if archive.exists():
        raise InputError(f"{archive}: already exists; choose another name")
    archive.parent.mkdir(parents=True, exist_ok=True)
    files = [path for path in sorted(config.state_dir.rglob("*")) if path.is_file()]
    with tempfile.TemporaryDirectory(dir=archive.parent) as scratch:
        rows = Path(scratch, _ROWS)
        with (
            opened(config.database_url) as source,
            opened(f"sqlite:///{rows}", create=True) as target,
        ):
            if source.dialect.name == "sqlite":
                source.exec_driver_sql("BEGIN")
            else:
                source.execution_options(isolation_level="REPEATABLE READ")
            count = _copy(source, target, config.site)
        if not count:
            raise InputError(f"database: has no data of {config.site}; has the hub run?")
        with (
            replacing(archive, private=True) as draft,
            zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as zipped,
        ):
            zipped.write(rows, _ROWS)
            for name, path in _config_files(config, config_path).items() if config_path else ():
                zipped.write(path, f"{_CONFIG}/{name}")
            for path in files:
                # The hub prunes old frames and clips meanwhile.
                with contextlib.suppress(FileNotFoundError):
                    if path.name not in _NOT_KEPT:
                        zipped.write(path, _FILES / path.relative_to(config.state_dir))
    return count


def _config_files(config: HubConfig, config_path: Path) -> dict[str, Path]:
    """By name in the zip: the config, and the outlines and feeds' keys that lie in its folder."""
    table, folder = read_toml(config_path), config_path.absolute().parent
    feeds = table.get("feed", [])
    areas = [*table["zone"], *(feed.get("area", {}) for feed in feeds)]
    names = [*(area.get("polygon") for area in areas), *(feed.get("secret_file") for feed in feeds)]
    named = (folder / name for name in names if isinstance(name, str) and _stays_inside(name))
    return {_HUB_TOML: config_path} | {
        path.relative_to(folder).as_posix(): path
        for path, _ in map(file_and_name, named)
        if path.is_file() and not path.is_relative_to(config.state_dir)
    }


def restore_config(archive: Path, config_path: Path) -> None:
    """Puts back a config that is gone, and the files that it names. It overwrites nothing."""
    with _reading(archive) as zipped:
        for entry in zipped.namelist():
            top, _, name = entry.partition("/")
            path = config_path if name == _HUB_TOML else config_path.parent / name
            if top == _CONFIG and _stays_inside(name) and not path.exists():
                write_atomically(path, zipped.read(entry), private=True)


def _stays_inside(name: str) -> bool:
    return not (Path(name).anchor or ".." in Path(name).parts)


def restore(config: HubConfig, archive: Path) -> int:
    """Restores a backup into a hub that has no data of this site. Returns the number of rows."""
    site, state_dir = config.site, config.state_dir
    if state_dir.exists() and any(state_dir.iterdir()):
        raise InputError(f"{state_dir}: is not empty; move it away to restore")
    state_dir.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=state_dir.parent) as scratch:
        rows, files = _unpack(archive, Path(scratch))
        with opened(f"sqlite:///{rows}") as source:
            if not _holds(source, site):
                raise InputError(f"{archive}: is not a backup of a site called {site}")
            with opened(config.database_url, create=True) as target:
                if _holds(target, site):
                    raise InputError(f"database: has data of {site}; restore into an empty one")
                count = _copy(source, target, site)
                _forget_all_clears(target, site)
        replace_durably(files, state_dir)
    return count


def _holds(connection: Connection, site: str) -> bool:
    return any(
        connection.scalar(select(table.c.site).where(table.c.site == site).limit(1))
        for table in schema.metadata.sorted_tables
    )


def _copy(source: Connection, target: Connection, site: str) -> int:
    """Rows keep their order and get new ids, since other sites may have used the old ones."""
    count = 0
    for table in schema.metadata.sorted_tables:
        query = (
            select(*(column for column in table.columns if column.name != "id"))
            .where(table.c.site == site)
            .order_by(*table.primary_key)
            .execution_options(yield_per=_ROWS_AT_ONCE)
        )
        for rows in source.execute(query).mappings().partitions():
            target.execute(table.insert(), [dict(row) for row in rows])
            count += len(rows)
    return count


@contextlib.contextmanager
def _reading(archive: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(archive) as zipped:
            zipped.getinfo(_ROWS)
            yield zipped
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError) as error:
        raise InputError(f"{archive}: is damaged, or is not a backup made by Fulmen") from error


def _unpack(archive: Path, folder: Path) -> tuple[Path, Path]:
    with _reading(archive) as zipped:
        zipped.extractall(folder)
    (folder / _FILES).mkdir(exist_ok=True)
    for path in folder.rglob("*"):
        path.chmod(0o700 if path.is_dir() else 0o600)
    return folder / _ROWS, folder / _FILES


def _forget_all_clears(connection: Connection, site: str) -> None:
    """Marks the checkpoint, so that warnings carry on and every zone waits a whole dwell.

    The hub cannot know what triggers came after the backup was made.
    """
    saved = read_checkpoint(connection, site) or Checkpoint()
    saved.forgotten = "the hub was restored from a backup"
    write_note(connection, site, CHECKPOINT, saved.model_dump_json())
    note_restored(connection, site)
    # A message that was still to be sent may be an all-clear.
    unsent = (
        schema.deliveries.c.site == site,
        schema.deliveries.c.status == deliveries.DeliveryStatus.PENDING.value,
    )
    connection.execute(
        update(schema.deliveries)
        .where(*unsent)
        .values(status=deliveries.DeliveryStatus.SUPERSEDED.value)
    )
