"""Passing thousands of rows to and from the database in a few calls.

SQLAlchemy's work on each value would be most of the cost of storing a reading. And a call for
each row would give up the GIL each time, and wait behind a busy step to get it back.
"""

import functools
import json
import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from sqlalchemy import JSON, ColumnElement, Connection, Select, Table, cast, func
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


def each_of(connection: Connection, texts: Iterable[str]) -> ColumnElement[str]:
    """The one column of a table that holds these texts."""
    texts = list(texts)
    if connection.dialect.name == "postgresql":
        return func.json_array_elements_text(cast(texts, JSON)).table_valued("value").c.value
    return func.json_each(json.dumps(texts)).table_valued("value").c.value


def rows_at_once(connection: Connection, query: Select[Any]) -> list[dict[str, Any]]:
    """A query's rows of texts, whole numbers and times, by column and in no particular order."""
    if connection.dialect.name == "postgresql":
        return [dict(row) for row in connection.execute(query).mappings()]
    # Unlike psycopg, sqlite3 gives up the GIL for each row that it fetches.
    columns, dialect = query.subquery().c, connection.dialect
    packed = connection.scalar(func.json_group_array(func.json_array(*columns)).select())
    readers = {
        one.name: one.type.dialect_impl(dialect).result_processor(dialect, None) for one in columns
    }
    return [
        {k: read(v) if read else v for (k, read), v in zip(readers.items(), row, strict=True)}
        for row in json.loads(packed)
    ]


def stored_time(dialect: str, wall_s: float) -> object:
    """What the driver would be given for a `Time`."""
    if dialect != "sqlite":
        return to_datetime(wall_s)
    whole_s = math.floor(wall_s)
    carried_s, micros = divmod(round((wall_s - whole_s) * 1e6), 1_000_000)
    return f"{_second(whole_s + carried_s)}.{micros:06}"


@functools.lru_cache(maxsize=4096)
def _second(wall_s: int) -> str:
    return to_datetime(wall_s).isoformat(" ").removesuffix("+00:00")


@functools.cache
def _values(width: int, length: int) -> str:
    return "VALUES " + ",".join([f"({','.join('?' * width)})"] * length)
