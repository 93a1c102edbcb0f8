"""The tables. Every row carries its site, and a change here needs a migration."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Dialect,
    Float,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    Text,
    TypeDecorator,
)

from fulmen_core.clock import to_datetime

_EPOCH = datetime.fromtimestamp(0, UTC).replace(tzinfo=None)


class Time(TypeDecorator[float]):
    """A UTC timestamp in the database, POSIX seconds in the program."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: float | None, dialect: Dialect) -> datetime | None:
        return None if value is None else to_datetime(value)

    def process_result_value(self, value: Any, dialect: Dialect) -> float | None:
        if value is None:
            return None
        return float(value.timestamp() if value.tzinfo else (value - _EPOCH).total_seconds())


metadata = MetaData()


def row_id() -> Column[int]:
    # SQLite numbers rows by itself only in a column of type INTEGER.
    return Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True)


def _measured(name: str, *columns: Column[Any]) -> Table:
    """`observed_at` is by the hub's clock; `payload` is the message as JSON."""
    return Table(
        name,
        metadata,
        row_id(),
        Column("site", String, nullable=False),
        Column("station", String, nullable=False),
        Column("boot", String, nullable=False),
        Column("sequence", BigInteger, nullable=False),
        Column("observed_at", Time, nullable=False),
        Column("known_at", Time, nullable=False),
        *columns,
        Column("payload", Text, nullable=False),
        Index(f"{name}_once", "site", "station", "boot", "sequence", unique=True),
        Index(f"{name}_by_time", "site", "observed_at"),
    )


readings = _measured(
    "readings",
    Column("mean_v_per_m", Float),
    Column("peak_v_per_m", Float),
    Column("quality", String, nullable=False),
)
Index("readings_by_station", readings.c.site, readings.c.station, readings.c.observed_at)

detections = _measured(
    "detections", Column("kind", String, nullable=False), Column("value", Float, nullable=False)
)

minutes = Table(
    "minutes",
    metadata,
    Column("site", String, primary_key=True),
    Column("station", String, primary_key=True),
    Column("start", Time, primary_key=True),
    Column("blocks", Integer, nullable=False),
    Column("mean_v_per_m", Float, nullable=False),
    Column("peak_v_per_m", Float, nullable=False),
    Index("minutes_by_time", "site", "start"),
)

inputs = Table(
    "inputs",
    metadata,
    row_id(),
    Column("site", String, nullable=False),
    Column("known_at", Time, nullable=False),
    Column("kind", String, nullable=False),
    Column("payload", Text, nullable=False),
    Index("inputs_by_time", "site", "kind", "known_at"),
)

# A row's strikes fell in one `minute` since 1970. They were known from `known_at` to the end of
# that minute. strikes.py numbers the tiles, and packs the rows.
strikes = Table(
    "strikes",
    metadata,
    row_id(),
    Column("site", String, nullable=False),
    Column("feed", String, nullable=False),
    Column("known_at", Time, nullable=False),
    Column("minute", BigInteger, nullable=False),
    Column("tile", Integer, nullable=False),
    Column("count", Integer, nullable=False),
    Column("packed", LargeBinary, nullable=False),
    Index("strikes_by_time", "site", "known_at"),
    Index("strikes_by_minute", "site", "minute", "count"),
    Index("strikes_by_tile", "site", "tile", "minute"),
)

alerts = Table(
    "alerts",
    metadata,
    row_id(),
    Column("site", String, nullable=False),
    Column("zone", String, nullable=False),
    Column("seq", BigInteger, nullable=False),
    Column("time", Time, nullable=False),
    Column("level", String, nullable=False),
    Column("payload", Text, nullable=False),
    Index("alerts_once", "site", "seq", unique=True),
    Index("alerts_by_time", "site", "zone", "time"),
)

set_aside = Table(
    "set_aside",
    metadata,
    row_id(),
    Column("site", String, nullable=False),
    Column("known_at", Time, nullable=False),
    Column("topic", Text, nullable=False),
    Column("cause", Text, nullable=False),
    Column("payload", LargeBinary, nullable=False),
)

# The site's checkpoint, each version of a zone's settings, and other single values, by name.
notes = Table(
    "notes",
    metadata,
    Column("site", String, primary_key=True),
    Column("name", String, primary_key=True),
    Column("payload", Text, nullable=False),
)


deliveries = Table(
    "deliveries",
    metadata,
    row_id(),
    Column("site", String, nullable=False),
    Column("notice", String, nullable=False),
    Column("zone", String),
    Column("queued_at", Time, nullable=False),
    Column("target", String, nullable=False),
    Column("subject", String, nullable=False),
    Column("channel", String, nullable=False),
    Column("key", String, nullable=False),
    Column("status", String, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("finished_at", Time),
    Column("problem", Text),
    Column("reached", Text),
    Column("address", Text),
    Column("payload", Text, nullable=False),
    Index("deliveries_once", "site", "notice", unique=True),
    Index("deliveries_by_time", "site", "queued_at"),
    Index("deliveries_by_line", "site", "target", "subject", "id"),
)


# One hub's time in charge under one steady clock. `through` is how far its rows are complete.
runs = Table(
    "runs",
    metadata,
    row_id(),
    Column("site", String, nullable=False),
    Column("run", String, nullable=False),
    Column("start", Time, nullable=False),
    Column("through", Time, nullable=False),
    Column("ending", String),
    Column("note", Text),
    Column("pace", Float, nullable=False),
    Index("runs_once", "site", "run", unique=True),
)


def _changes(name: str, *columns: Column[Any] | Index) -> Table:
    """A row holds from its `time` until the next of its run that is about the same thing."""
    return Table(
        name,
        metadata,
        row_id(),
        Column("site", String, nullable=False),
        Column("run", String, nullable=False),
        Column("time", Time, nullable=False),
        *columns,
        Index(f"{name}_by_time", "site", "time"),
    )


# `zone` is a zone's id. `silence` says why no state was valid, and is null while one was.
levels = _changes(
    "levels",
    Column("zone", String, nullable=False),
    Column("level", String, nullable=False),
    Column("covered", Boolean, nullable=False),
    Column("sheltering", Boolean, nullable=False),
    Column("silence", String),
    Index("levels_by_zone", "site", "zone", "time"),
)

states = _changes(
    "states",
    Column("zone", String, nullable=False),
    Column("payload", Text, nullable=False),
    Index("states_by_zone", "site", "zone", "time"),
)

# `problem` is null while the source covers.
coverage = _changes(
    "coverage",
    Column("source", String, nullable=False),
    Column("problem", Text),
    Index("coverage_by_source", "site", "source", "time"),
)

# The zones, stations and feeds in force, as the names of notes that hold their settings.
setups = _changes("setups", Column("payload", Text, nullable=False))

# A phone that gets Web Push. The sender writes `told`, and the public page the rest.
subscriptions = Table(
    "subscriptions",
    metadata,
    Column("site", String, primary_key=True),
    Column("name", String, primary_key=True),
    Column("endpoint", Text, nullable=False),
    Column("p256dh", String, nullable=False),
    Column("auth", String, nullable=False),
    Column("zones", Text, nullable=False),
    Column("visitor", String, nullable=False),
    Column("began", String, nullable=False),
    Column("told", Text),
)

thinned = Table(
    "thinned",
    metadata,
    Column("site", String, primary_key=True),
    Column("kind", String, primary_key=True),
    Column("start", Time, primary_key=True),
    Column("until", Time, nullable=False),
)
