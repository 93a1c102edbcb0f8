"""Stored strikes. A row packs one feed's strikes of one minute and one tile of the Earth.

So a zone's record is read, and kept, without the lightning that is far from it.
"""

import itertools
import math
import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import BindParameter, ColumnElement, Connection, bindparam, func, select

from fulmen_core.clock import to_datetime
from fulmen_core.geometry import EARTH_RADIUS_KM, Floats, great_circle_km
from fulmen_core.rules.policy import Zone
from fulmen_hub.messages.strikes import CheckedReport
from fulmen_hub.store import schema
from fulmen_hub.store.many_rows import insert_new, stored_time
from fulmen_models.readers.records import Strikes

# A zone's record has the lightning up to this far beyond its watch radius: a storm's last hour or
# two before it arrives.
AROUND_KM = 100.0
# The tile of a strike that may have reached further than that from its own place.
ANYWHERE = -1
_KM_PER_DEGREE = math.radians(EARTH_RADIUS_KM)
_MINUTE_S = 60
# A row is compressed float64s: when its strikes were known, their times, latitudes, longitudes,
# types, uncertainties and sizes of extent, and then the points of those extents.
_COLUMNS = 7

S = TypeVar("S", bound=Strikes)


def tile_of(lat: Any, lon: Any) -> Any:
    """The number of a place's tile, which is one degree by one. It takes arrays too."""
    return (lat // 1 + 90) * 360 + (lon // 1 + 180) % 360


def tiles_around(zones: Iterable[Zone]) -> set[int]:
    """The tiles that hold the zones' records."""
    tiles = {ANYWHERE}
    for zone in zones:
        lat, lon = zone.centre.lat, zone.centre.lon
        high = (zone.extent_km + zone.watch_radius_km + AROUND_KM) / _KM_PER_DEGREE
        wide = min(180.0, high / math.cos(math.radians(min(90.0, abs(lat) + high))))
        rows = range(math.floor(max(-90, lat - high)), math.floor(min(90, lat + high)) + 1)
        columns = range(math.floor(lon - wide), math.floor(lon + wide) + 1)
        tiles.update(itertools.starmap(tile_of, itertools.product(rows, columns)))
    return tiles


def tiles_of(strikes: Strikes) -> NDArray[np.int64]:
    owners = np.repeat(np.arange(len(strikes)), _sizes(strikes))
    away_km = great_circle_km(strikes.lat[owners], strikes.lon[owners], *_points(strikes.extent).T)
    reach_km = np.zeros(len(strikes))
    np.maximum.at(reach_km, owners, away_km)
    wide = reach_km + strikes.uncertainty_km > AROUND_KM
    return np.where(wide, ANYWHERE, tile_of(strikes.lat, strikes.lon)).astype(np.int64)


def by_place(strikes: S) -> Callable[[Iterable[Zone]], S]:
    """Returns a function that gives those of the strikes that lie around some zones."""
    tiles = tiles_of(strikes)
    order = np.argsort(tiles, kind="stable")
    numbers, firsts = np.unique(tiles[order], return_index=True)
    in_tile = dict(zip(numbers.tolist(), np.split(order, firsts[1:]), strict=False))

    def around(zones: Iterable[Zone]) -> S:
        near = (in_tile[tile] for tile in tiles_around(zones) & in_tile.keys())
        return strikes[np.sort(np.concatenate([order[:0], *near]))]

    return around


def write_strikes(connection: Connection, site: str, known: Iterable[tuple[float, object]]) -> None:
    """Stores the strikes of the reports among `known`. Each has the time when it became known."""
    lots = defaultdict(list)
    for known_s, item in known:
        if isinstance(item, CheckedReport) and len(item.strikes):
            # Rounded as the database rounds the other inputs of the same step.
            rounded_s = to_datetime(known_s).timestamp()
            lots[item.feed, rounded_s // _MINUTE_S].append((rounded_s, item.strikes))
    rows = [
        (site, feed, stored_time(connection.dialect.name, first_s), *rest)
        for (feed, _), lot in lots.items()
        for first_s, *rest in _packed(lot)
    ]
    names = "site", "feed", "known_at", "minute", "tile", "count", "packed"
    insert_new(connection, schema.strikes, names, rows)


def as_known(
    connection: Connection, site: str, start_s: float, end_s: float
) -> Iterator[tuple[float, CheckedReport]]:
    """The strikes that became known in a period, as they did, each lot with that time."""
    table = schema.strikes
    query = (
        select(table.c.known_at, table.c.feed, table.c.count, table.c.packed)
        .where(table.c.site == site, table.c.known_at < end_s)
        .where(table.c.known_at >= start_s // _MINUTE_S * _MINUTE_S)
        .order_by(table.c.known_at, table.c.id)
    )
    rows = connection.execute(query.execution_options(yield_per=1000))
    for _, of_a_minute in itertools.groupby(rows, lambda row: row.known_at // _MINUTE_S):
        lots: list[tuple[float, CheckedReport]] = []
        for feed, known_s, strikes in _by_feed(of_a_minute):
            order = np.lexsort((strikes.time_s, known_s))
            times_s, firsts = np.unique(known_s[order], return_index=True)
            lots += (
                (time_s, CheckedReport(feed=feed, strikes=strikes[some]))
                for time_s, some in zip(times_s.tolist(), np.split(order, firsts[1:]), strict=True)
                if start_s <= time_s < end_s
            )
        yield from sorted(lots, key=lambda lot: lot[0])


def newest_first(
    connection: Connection, site: str, start_s: float, end_s: float
) -> Iterator[tuple[float, int]]:
    """When each row of a period became known, and how many strikes it has."""
    table = schema.strikes
    query = select(table.c.known_at, table.c.count).order_by(table.c.known_at.desc())
    query = query.where(table.c.site == site, table.c.known_at.between(start_s, end_s))
    with connection.execute(query.execution_options(yield_per=1000)) as rows:
        yield from ((known_s, count) for known_s, count in rows)


def fallen(
    connection: Connection,
    site: str,
    start_s: float,
    end_s: float,
    tiles: Collection[int] | None = None,
) -> dict[str, Strikes]:
    """Each feed's strikes of a period, however late they came, in `tiles` or everywhere."""
    table = schema.strikes
    query = select(table.c.feed, table.c.count, table.c.packed)
    rows = connection.execute(query.where(*_within(site, start_s, end_s, tiles)))
    return {
        feed: Strikes.merged([strikes]).between(start_s, end_s)
        for feed, _, strikes in _by_feed(rows)
    }


def counts(
    connection: Connection,
    site: str,
    start_s: float,
    end_s: float,
    tiles: Collection[int] | None = None,
) -> list[tuple[float, int]]:
    """The start of each minute that the period touches and that has strikes, and how many."""
    table = schema.strikes
    query = select(table.c.minute, func.sum(table.c.count))
    query = query.where(*_within(site, start_s, end_s, tiles))
    rows = connection.execute(query.group_by(table.c.minute))
    return sorted((float(minute * _MINUTE_S), int(count)) for minute, count in rows)


def in_tiles(tiles: Collection[int]) -> ColumnElement[bool]:
    # Written into the statement, since a continent has more tiles than it may have parameters.
    listed: BindParameter[Any] = bindparam(
        "tiles", sorted(tiles), expanding=True, literal_execute=True
    )
    return schema.strikes.c.tile.in_(listed)


def _within(
    site: str, start_s: float, end_s: float, tiles: Collection[int] | None
) -> Iterator[ColumnElement[bool]]:
    table = schema.strikes
    yield table.c.site == site
    yield table.c.minute.between(int(start_s // _MINUTE_S), math.ceil(end_s / _MINUTE_S) - 1)
    if tiles is not None:
        yield in_tiles(tiles)


def _packed(lot: Sequence[tuple[float, Strikes]]) -> Iterator[tuple[float, int, int, int, bytes]]:
    strikes = Strikes.joined([some for _, some in lot])
    known_s = np.repeat([known_s for known_s, _ in lot], [len(some) for _, some in lot])
    *numbers, extents = vars(strikes).values()
    sizes = _sizes(strikes)
    values = np.array([known_s, *numbers, sizes], "<f8")
    tiles, minutes = tiles_of(strikes), strikes.time_s // _MINUTE_S
    order = np.lexsort((tiles, minutes))
    ends = np.flatnonzero((np.diff(tiles[order]) != 0) | (np.diff(minutes[order]) != 0)) + 1
    for some in np.split(order, ends):
        points = _points(extents[some]).tobytes() if sizes[some].any() else b""
        packed = zlib.compress(values[:, some].tobytes() + points, 1)
        first_s = float(known_s[some].min())
        yield first_s, int(minutes[some[0]]), int(tiles[some[0]]), len(some), packed


def _sizes(strikes: Strikes) -> NDArray[np.intp]:
    return np.fromiter(map(len, strikes.extent), np.intp, len(strikes))


def _points(extents: NDArray[np.object_]) -> Floats:
    return np.array(list(itertools.chain.from_iterable(extents)), "<f8").reshape(-1, 2)


def _by_feed(rows: Iterable[Any]) -> Iterator[tuple[str, Floats, Strikes]]:
    """Each feed's strikes in no special order, with when each was known."""
    values, points = defaultdict(list), defaultdict(list)
    for *_, feed, count, packed in rows:
        numbers = np.frombuffer(zlib.decompress(packed), "<f8")
        values[feed].append(numbers[: _COLUMNS * count].reshape(_COLUMNS, count))
        points[feed].append(numbers[_COLUMNS * count :])
    for feed, parts in values.items():
        known_s, time_s, lat, lon, in_cloud, uncertainty_km, sizes = np.hstack(parts)
        strikes = Strikes(time_s, lat, lon, in_cloud > 0, uncertainty_km)
        places = map(tuple, np.concatenate(points[feed]).reshape(-1, 2).tolist())
        for index in np.flatnonzero(sizes):
            strikes.extent[index] = tuple(itertools.islice(places, int(sizes[index])))
        yield feed, known_s, strikes
