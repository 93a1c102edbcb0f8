"""Opening the database and bringing its schema up to date."""

import contextlib
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import Connection, Engine, Table, create_engine, event, make_url, text
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, SQLAlchemyError

from fulmen_core.errors import InputError

_MIGRATION_LOCK = 0x46554C4D
_MOST_UNWRITTEN_PAGES = 16_383
# Alembic keeps its context in module globals.
_migrating = threading.Lock()


def open_database(url: str) -> Engine:
    """Connects only when first used. The URL may hold a password, so no message repeats it."""
    try:
        parsed = make_url(url)
    except (ArgumentError, ValueError):
        raise InputError("database: not a URL such as postgresql://user@host/fulmen") from None
    if parsed.get_backend_name() in ("postgresql", "postgres"):
        # A server that vanishes must become an error, not a wait without end.
        patience = {"connect_timeout": 3, "tcp_user_timeout": 10_000, "keepalives_idle": 5}
        return create_engine(
            parsed.set(drivername="postgresql+psycopg"),
            connect_args=patience,
            pool_pre_ping=True,
            hide_parameters=True,
        )
    if parsed.get_backend_name() != "sqlite" or not parsed.database:
        raise InputError("database: must be postgresql://… or sqlite:///FILE")
    engine = create_engine(parsed, connect_args={"timeout": 20}, hide_parameters=True)
    # Insert many rows in each statement. sqlite3 releases the GIL after each one, and must wait to
    # get it back.
    engine.dialect.use_insertmanyvalues_wo_returning = True

    @event.listens_for(engine, "do_connect")
    def _private_file(*_: Any) -> None:
        path = Path(str(parsed.database))
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists():
            path.touch(mode=0o600)

    @event.listens_for(engine, "connect")
    def _durable(connection: Any, _: Any) -> None:
        connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")
        # A commit alters a page of two indexes for each station. Past 2 MB they would be written
        # out early, and again for each further row. Only a large transaction takes this memory.
        connection.execute(f"PRAGMA cache_spill = {_MOST_UNWRITTEN_PAGES}")

    return engine


@contextlib.contextmanager
def opened(url: str, *, create: bool = False) -> Iterator[Connection]:
    """One transaction, for a command that works on what a hub has stored."""
    engine = open_database(url)
    absent = engine.dialect.name == "sqlite" and not Path(str(engine.url.database)).exists()
    if absent and not create:
        raise InputError(f"{engine.url.database}: no such database; has the hub run?")
    try:
        migrate(engine)
        with engine.connect() as connection:
            yield connection
            connection.commit()
    except SQLAlchemyError as error:
        raise InputError(f"database: {cause(error)}") from error
    finally:
        engine.dispose()


def alembic_config(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    scripts = str(Path(__file__).parent / "migrations")
    config.set_main_option("script_location", scripts.replace("%", "%%"))
    return config


def migrate(engine: Engine) -> None:
    """Brings the schema up to date, in one transaction and one hub at a time."""
    with _migrating, engine.begin() as connection:
        if engine.dialect.name == "postgresql":
            connection.execute(text(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})"))
        else:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        try:
            command.upgrade(alembic_config(connection), "head")
        except CommandError as error:
            raise InputError(f"database: written by a newer Fulmen ({error})") from error


def insert(dialect: str, table: Table) -> sqlite.Insert | postgresql.Insert:
    """An INSERT that can say what to do on a conflict."""
    return sqlite.insert(table) if dialect == "sqlite" else postgresql.insert(table)


def cause(error: BaseException) -> str:
    """The driver's own words, without the statement."""
    return " ".join(str(getattr(error, "orig", None) or error).split())[:300]
