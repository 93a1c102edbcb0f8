"""Giving the database thousands of rows in a few statements.

SQLAlchemy's work on each value would be most of the cost of storing a reading. And a statement for
each row would give up the GIL each time, and wait behind a busy step to get it back.
"""

import functools
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

from sqlalchemy import Connection, Table
from sqlalchemy.types import TypeEngine

from fulmen_core.clock import to_datetime

Row = tuple[Any, ...]

# SQLite takes 32,766 values in a statement, and keeps the statements that it has lately compiled.
_PAGE_SIZES = (2048, 512, 128, 32, 8, 1)


def as_query(
    connection: Connection, types: Sequence[TypeEngine[Any]], rows: Sequence[Row]
) -> Iterator[tuple[str, Row]]:
    """Queries and their parameters, which together give the rows as `column1`, `column2` and on."""
    if connection.dialect.name == "postgresql":
        arrays = ", ".join(f"%b::{kind.compile(connection.dialect)}[]" for kind in types)
        names = ", ".join(f"column{number + 1}" for number in range(len(types)))
        columns = tuple(map(list, zip(*rows, strict=True)))
        if rows:
            yield f"SELECT * FROM unnest({arrays}) AS given ({names})", columns
        return
    done = 0
    for size in _PAGE_SIZES:
        while len(rows) - done >= size:
            yield _values(len(types), size), tuple(chain.from_iterable(rows[done : done + size]))
            done += size


def insert_new(
    connection: Connection, table: Table, names: Sequence[str], rows: Sequence[Row]
) -> None:
    """Adds the rows that the table does not have yet, in order. Times are `stored_time`s."""
    types = [table.c[name].type for name in names]
    for query, values in as_query(connection, types, rows):
        into = f"INSERT INTO {table.name} ({', '.join(names)})"
        connection.exec_driver_sql(f"{into} {query} ON CONFLICT DO NOTHING", values)


def stored_time(dialect: str, wall_s: float) -> object:
    """What the driver would be given for a `Time`."""
    moment = to_datetime(wall_s)
    return moment.isoformat(" ", "microseconds")[:-6] if dialect == "sqlite" else moment


@functools.cache
def _values(width: int, length: int) -> str:
    return "VALUES " + ",".join([f"({','.join('?' * width)})"] * length)
