"""Strikes and frames in SQLite, from which any period can be read without the rest."""

import functools
import json
import sqlite3
import threading
import weakref
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fulmen_core.errors import InputError
from fulmen_core.ranges import Span, join
from fulmen_core.rules.coverage import JOIN_S
from fulmen_models.readers.frames import Image, SiteFrame
from fulmen_models.readers.grid import Grid
from fulmen_models.readers.records import Strikes

_STRIKE = "time_s, lat, lon, in_cloud, uncertainty_km, extent"
_ROWS_AT_ONCE = 20_000
# More than one forecast reads.
_FRAMES_AT_HAND = 128


class StorageError(InputError):
    """The disk is full, or the file is damaged."""


class Database:
    """With no path it is a temporary file, which goes when this object does."""

    tables: Sequence[str]

    def __init__(self, path: Path | None = None) -> None:
        self._name, self._reading = path or "a temporary file", threading.Lock()
        with self._naming_failure():
            self._connection = sqlite3.connect(path or "", timeout=60, check_same_thread=False)
            weakref.finalize(self, self._connection.close)
            for table in self.tables:
                self._connection.execute(table)

    def commit(self) -> None:
        with self._naming_failure():
            self._connection.commit()

    def _rows(self, query: str, *values: object) -> list[Any]:
        with self._reading, self._naming_failure():
            return self._connection.execute(query, values).fetchall()

    def _write(self, statement: str, rows: Iterable[Sequence[object]]) -> None:
        with self._naming_failure():
            self._connection.executemany(statement, rows)

    @contextmanager
    def _naming_failure(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.DatabaseError, zlib.error) as error:
            raise StorageError(f"{self._name}: {error}") from None


class StrikeFile(Database):
    """Adding the same strikes again changes nothing, so an answer may be asked for twice.

    `nth` tells apart the strokes of one answer that share a time and a place.
    """

    tables = (
        "CREATE TABLE IF NOT EXISTS strikes (time_s REAL, lat REAL, lon REAL, in_cloud INTEGER,"
        " uncertainty_km REAL, extent TEXT, nth INTEGER, PRIMARY KEY (time_s, lat, lon, nth))"
        " WITHOUT ROWID",
        "CREATE TABLE IF NOT EXISTS coverage (start_s REAL, end_s REAL,"
        " PRIMARY KEY (start_s, end_s)) WITHOUT ROWID",
    )

    def add(self, strikes: Strikes, covered: Iterable[Span] = ()) -> None:
        """The strikes go in first, so that no time is ever covered without them."""
        keys = pd.DataFrame({"time_s": strikes.time_s, "lat": strikes.lat, "lon": strikes.lon})
        nth = keys.groupby(list(keys)).cumcount().tolist()
        *columns, extents = (column.tolist() for column in vars(strikes).values())
        texts = (json.dumps(extent) if extent else None for extent in extents)
        # An answer that was cut short may have had a flash without its extent.
        self._write(
            "INSERT INTO strikes VALUES (?, ?, ?, ?, ?, ?, ?)"
            " ON CONFLICT DO UPDATE SET extent = coalesce(excluded.extent, extent)",
            zip(*columns, texts, nth, strict=True),
        )
        self._write("INSERT OR IGNORE INTO coverage VALUES (?, ?)", covered)

    def commit(self) -> None:
        """Joins the coverage first, since a year of GOES comes in 1.6 million pieces."""
        spans = self.coverage()
        self._write("DELETE FROM coverage", [()])
        self._write("INSERT INTO coverage VALUES (?, ?)", spans)
        super().commit()

    def coverage(self) -> list[Span]:
        spans: list[Span] = []
        with self._naming_failure():
            for start_s, end_s in self._connection.execute("SELECT * FROM coverage ORDER BY 1"):
                join(spans, start_s, end_s, JOIN_S)
        return spans

    def __len__(self) -> int:
        [(count,)] = self._rows("SELECT count(*) FROM strikes")
        return int(count)

    def between(self, start_s: float = -np.inf, end_s: float = np.inf) -> Strikes:
        return self._strikes("strikes WHERE time_s >= ? AND time_s < ?", start_s, end_s)

    def outline(self, most: int = 10_000) -> Strikes:
        """The first, the last and the outermost strikes, and an even sample of the rest."""
        ends = [
            self._strikes(f"strikes ORDER BY {column} {way} LIMIT 1")
            for column in ("time_s", "lat", "lon")
            for way in ("ASC", "DESC")
        ]
        numbered = "(SELECT *, row_number() OVER () AS n FROM strikes) WHERE n % ? = 0"
        return Strikes.merged([*ends, self._strikes(numbered, len(self) // most + 1)])

    def _strikes(self, source: str, *values: object) -> Strikes:
        parts = []
        with self._naming_failure():
            cursor = self._connection.execute(f"SELECT {_STRIKE} FROM {source}", values)
            while rows := cursor.fetchmany(_ROWS_AT_ONCE):
                *numbers, texts = zip(*rows, strict=True)
                time_s, lat, lon, in_cloud, uncertainty_km = np.array(numbers, float)
                points = (tuple(map(tuple, json.loads(text))) if text else () for text in texts)
                extent = np.fromiter(points, object, len(rows))
                parts.append(Strikes(time_s, lat, lon, in_cloud > 0, uncertainty_km, extent))
        return Strikes.merged(parts)


class FrameFile(Database):
    """Frames on `grid`. `maps` holds a float32 map for each of the `fields`, packed with zlib.

    They are read onto the grid `onto`, and each map only when it is looked at. `peak` is the
    highest value in a frame's maps, so that calm frames need not be unpacked. Threads may share
    the frames.
    """

    tables = (
        "CREATE TABLE IF NOT EXISTS frames (id INTEGER PRIMARY KEY, piece TEXT, time_s REAL,"
        " known_s REAL, fields TEXT, maps BLOB, peak REAL)",
        "CREATE INDEX IF NOT EXISTS by_time ON frames (time_s, known_s, fields)",
        "CREATE INDEX IF NOT EXISTS by_piece ON frames (piece)",
        "CREATE INDEX IF NOT EXISTS by_peak ON frames (peak)",
    )

    def __init__(self, grid: Grid, path: Path | None = None, onto: Grid | None = None) -> None:
        super().__init__(path)
        self._shape = grid.shape
        self._cells = None if onto is None or onto == grid else grid.cell_of(*onto.lat_lon)
        self._maps = functools.lru_cache(_FRAMES_AT_HAND)(self._read_maps)

    def add(self, piece: str, frames: Iterable[SiteFrame]) -> None:
        """Replaces any frames that came from that piece before."""
        rows = [
            (piece, one.time_s, one.known_s, " ".join(one.fields), *_packed(one)) for one in frames
        ]
        self._write("DELETE FROM frames WHERE piece = ?", [(piece,)])
        self._write("INSERT INTO frames VALUES (NULL, ?, ?, ?, ?, ?, ?)", rows)

    def holds(self, piece: str) -> bool:
        return bool(self._rows("SELECT 1 FROM frames WHERE piece = ? LIMIT 1", piece))

    @property
    def is_empty(self) -> bool:
        return not self._rows("SELECT 1 FROM frames LIMIT 1")

    def arrivals_s(self) -> Span:
        """When the first and the last frame became known. There must be one."""
        [(first_s, last_s)] = self._rows("SELECT min(known_s), max(known_s) FROM frames")
        return first_s, last_s

    def hours(self) -> list[int]:
        """Those that have a frame, counted from 1970."""
        query = "SELECT DISTINCT CAST(time_s / 3600 AS INTEGER) FROM frames"
        return [hour for (hour,) in self._rows(query)]

    def between(self, start_s: float = -np.inf, end_s: float = np.inf) -> list[SiteFrame]:
        return self._frames("WHERE time_s BETWEEN ? AND ? ORDER BY time_s, id", start_s, end_s)

    def reaching(self, name: str, least: float) -> list[SiteFrame]:
        """Those with that field which may hold a value this high."""
        return self._frames(
            "WHERE peak >= ? AND instr(' ' || fields || ' ', ?)", least, f" {name} "
        )

    def examples(self) -> list[SiteFrame]:
        """One frame for each set of fields."""
        return self._frames("WHERE id IN (SELECT min(id) FROM frames GROUP BY fields)")

    def _frames(self, which: str, *values: object) -> list[SiteFrame]:
        rows = self._rows(f"SELECT id, time_s, known_s, fields FROM frames {which}", *values)
        return [
            SiteFrame(time_s, known_s, _Fields(_positions(fields), self._maps, number))
            for number, time_s, known_s, fields in rows
        ]

    def _read_maps(self, number: int) -> Image:
        [(packed,)] = self._rows("SELECT maps FROM frames WHERE id = ?", number)
        with self._naming_failure():
            maps = np.frombuffer(zlib.decompress(packed), "<f4").reshape(-1, *self._shape)
        if self._cells is None:
            return maps
        row, column, inside = self._cells
        return np.where(inside, maps[:, row * inside, column * inside], np.nan)


def _packed(frame: SiteFrame) -> tuple[bytes, float]:
    """The maps, and their peak."""
    maps = np.array([*frame.fields.values()], "<f4")
    return zlib.compress(maps.tobytes()), float(np.fmax.reduce(maps, None, initial=-np.inf))


@functools.cache
def _positions(fields: str) -> dict[str, int]:
    return {name: position for position, name in enumerate(fields.split())}


class _Fields(Mapping[str, Image]):
    __slots__ = ("_maps", "_number", "_positions")

    def __init__(self, positions: dict[str, int], maps: Callable[[int], Image], number: int):
        self._positions, self._maps, self._number = positions, maps, number

    def __getitem__(self, name: str) -> Image:
        return np.asarray(self._maps(self._number)[self._positions[name]])

    def __contains__(self, name: object) -> bool:
        return name in self._positions

    def __iter__(self) -> Iterator[str]:
        return iter(self._positions)

    def __len__(self) -> int:
        return len(self._positions)
