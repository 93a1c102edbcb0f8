"""The good strikes in a live feed's document, whatever came with them.

Each function also returns the first problem, as the strict readers word it. That is None only if
nothing was left out. A document that gives no strikes at all is returned in the same way.
"""

import functools
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from fulmen_core.errors import InputError
from fulmen_models.readers import columns
from fulmen_models.readers.damaged_json import whole_values
from fulmen_models.readers.damaged_table import (
    CUT,
    first_joined_line,
    table_by_line,
    unnoticed_damage,
)
from fulmen_models.readers.document import MAX_BYTES, Document
from fulmen_models.readers.json_table import (
    MAX_JSON_BYTES,
    cells_of,
    load_json,
    names_in,
    records_in,
    records_table,
    usual_path,
)
from fulmen_models.readers.numbers import positions
from fulmen_models.readers.options import DEFAULTS, ReadOptions
from fulmen_models.readers.records import Strikes
from fulmen_models.readers.strikes import in_cloud, strikes_in, uncertainty_km
from fulmen_models.readers.table import RowsError, Table, parse_table
from fulmen_models.readers.times import PARTS, times

# An uncertainty that cannot be read is the widest of the others, and at least this.
UNREAD_UNCERTAINTY_KM = 10.0
_COLUMNS = (
    *(columns.TIME, columns.DATE, columns.LAT, columns.LON),
    *(columns.TYPE, columns.IN_CLOUD, columns.UNCERTAINTY),
)
# Bad records may each bring keys of their own, and a table has a cell for every key in every row.
_MOST_NAMES = 50

T = TypeVar("T")


def salvage_document(name: str, data: bytes) -> tuple[Document, InputError | None]:
    """As `Document.of`, but gzip data that is cut short gives the text up to the cut."""
    try:
        return Document.of(name, data), None
    except InputError as error:
        if not isinstance(error.__cause__, EOFError):
            raise
        start = zlib.decompressobj(wbits=31).decompress(data, MAX_BYTES)
        return Document(name, start if start.endswith(b"\n") else start + CUT.encode()), error


def salvage_table(
    document: Document, options: ReadOptions = DEFAULTS
) -> tuple[Strikes, InputError | None]:
    try:
        table = parse_table(document, options)
        strikes = strikes_in(table)
    except InputError as error:
        return _strikes_by_line(document, options), error
    if problem := unnoticed_damage(table):
        return _strikes_by_line(document, options), problem
    if line := first_joined_line(table):
        # A cell may hold line ends, but two stray quotation marks also hide the rows between them.
        by_line = _strikes_by_line(document, options)
        if len(by_line) > len(strikes):
            return by_line, document.error("a quotation mark is never closed", f"line {line}")
    return strikes, None


def salvage_json(document: Document) -> tuple[Any, InputError | None]:
    """As `load_json`, but it drops each damaged value. If none is whole, it returns []."""
    try:
        return load_json(document), None
    except InputError as error:
        if len(document.data) > MAX_JSON_BYTES:
            return [], error
        values = whole_values(document.data.decode("utf-8-sig", "replace"))
        return values[0] if len(values) == 1 else values, error


def salvage_records_in(
    document: Document, value: Any, path: str = ""
) -> tuple[list[Any], InputError | None]:
    """As `records_in`, but it skips a branch that lacks the path and reads the others."""
    try:
        records, problem = records_in(document, value, path), None
    except InputError as error:
        records, problem = _unlisted(value), error
        for step in filter(None, (path or usual_path(value)).split(".")):
            inner = [item.get(step) for item in records if isinstance(item, dict)]
            records = _unlisted([item for item in inner if item is not None])
    return records, problem


def salvage_records(
    document: Document, records: list[Any], options: ReadOptions = DEFAULTS
) -> tuple[Strikes, InputError | None]:
    """The records may come from many messages, and need not name their keys alike."""
    problem, rows = None, {}
    for number, record in enumerate(records, 1):
        try:
            rows[number] = cells_of(document, record, number)
        except InputError as error:
            problem = problem or error
    names = names_in(rows.values())
    used = {name for name in names if _is_read(name) or _is_chosen(name, options)}
    if len(names) > _MOST_NAMES:
        names = [name for name in names if name in used] or names[:1]
    try:
        parts = [strikes_in(records_table(document, rows, names, options))]
    except InputError as error:
        parts, whole = _strikes_by_keys(document, rows, used, options)
        problem = problem or (None if whole else error)
    # Damage can leave good records a level too deep, in a list or in a report of their own.
    if problem and (nested := list(_nested(records))):
        parts.append(salvage_records(document, nested, options)[0])
    return Strikes.merged(parts), problem


def _strikes_by_line(document: Document, options: ReadOptions) -> Strikes:
    try:
        return _good_rows(table_by_line(document, options))[0]
    except InputError:
        # JSON that starts with damage does not look like JSON.
        if '{"' not in document.head:
            return Strikes.merged([])
        records = salvage_records_in(document, salvage_json(document)[0])[0]
        return salvage_records(document, records, options)[0]


def _strikes_by_keys(
    document: Document, rows: dict[int, dict[str, str]], used: set[str], options: ReadOptions
) -> tuple[list[Strikes], bool]:
    """Records with the same keys are read together, so that a stray key misleads no others."""
    alike: dict[frozenset[str], dict[int, dict[str, str]]] = defaultdict(dict)
    for number, cells in rows.items():
        alike[frozenset(used.intersection(cells))][number] = cells
    parts, whole = [], True
    for names, records in alike.items():
        try:
            strikes, all_read = _good_rows(records_table(document, records, sorted(names), options))
        except InputError:
            whole = False
        else:
            parts.append(strikes)
            whole &= all_read
    return parts, whole


def _good_rows(table: Table) -> tuple[Strikes, bool]:
    """The strikes, and whether every cell was read.

    Positions go first. Each is read by itself, and rows without one do not affect the date order.
    """
    placed, (lat, lon) = _readable(table, positions)
    timed, time_s = _readable(table[placed], times)
    good = table[placed[timed]]
    whole = len(good) == len(table)
    try:
        cloud = in_cloud(good)
    except InputError:
        cloud, whole = np.zeros(len(good), dtype=bool), False
    try:
        known, known_km = _readable(good, uncertainty_km)
    except InputError:
        known, known_km = np.empty(0, np.intp), np.empty(0)
    error_km = np.full(len(good), known_km.max(initial=UNREAD_UNCERTAINTY_KM))
    error_km[known] = known_km
    strikes = Strikes.merged([Strikes(time_s, lat[timed], lon[timed], cloud, error_km)])
    return strikes, whole and len(known) == len(good)


def _readable(table: Table, read: Callable[[Table], T]) -> tuple[NDArray[np.intp], T]:
    """The rows that `read` takes, and what it gives for them. Each kind of fault costs one pass."""
    kept = np.arange(len(table))
    while True:
        try:
            return kept, read(table[kept])
        except RowsError as error:
            kept = kept[~error.bad]


@functools.lru_cache(maxsize=1024)
def _is_read(name: str) -> bool:
    return columns.key(name) in PARTS or any(column.matches([name]) for column in _COLUMNS)


def _is_chosen(name: str, options: ReadOptions) -> bool:
    return any(columns.key(name) == columns.key(chosen) for chosen in options.columns.values())


def _unlisted(value: Any) -> list[Any]:
    """The items of lists within lists."""
    found, waiting = [], [value]
    while waiting:
        item = waiting.pop()
        if isinstance(item, list):
            waiting += reversed(item)
        else:
            found.append(item)
    return found


def _nested(records: list[Any]) -> Iterator[Any]:
    waiting = [record for record in records if isinstance(record, list) or usual_path(record)]
    while waiting:
        for item in _unlisted(waiting.pop()):
            if path := usual_path(item):
                waiting.append(item[path])
            else:
                yield item
