"""JSON records and GeoJSON points as a table, so that they are read by the same rules."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd

from fulmen_models.readers.document import Document
from fulmen_models.readers.layout import Layout
from fulmen_models.readers.options import ReadOptions
from fulmen_models.readers.table import MAX_CELLS, Table

MAX_JSON_BYTES = 100_000_000


def is_json(document: Document) -> bool:
    return document.head.lstrip().startswith(("{", "[{", "[]", "[\n", "[\r", "[ "))


def load_json(document: Document) -> Any:
    """One value, or a list of them for JSON Lines."""
    if len(document.data) > MAX_JSON_BYTES:
        raise document.error(f"JSON may be {MAX_JSON_BYTES // 10**6} MB at most; split it")
    text = document.data.decode("utf-8-sig", "replace")
    decoder, end = json.JSONDecoder(), 0
    values: list[Any] = []
    try:
        while (end := json.decoder.WHITESPACE.match(text, end).end()) < len(text) or not values:  # type: ignore[attr-defined]
            value, end = decoder.raw_decode(text, end)
            values.append(value)
    except json.JSONDecodeError as error:
        raise document.error(f"not valid JSON: {error.msg}", f"line {error.lineno}") from error
    except (RecursionError, ValueError) as error:
        raise document.error("not valid JSON: nested too deep, or a number too long") from error
    return values[0] if len(values) == 1 else values


def select(document: Document, value: Any, path: str) -> list[Any]:
    """What stands at a dotted path, such as data.records, gathered through lists on the way."""
    found = value if isinstance(value, list) else [value]
    for step in filter(None, path.split(".")):
        if not all(isinstance(item, dict) and item.get(step) is not None for item in found):
            raise document.error(f"the JSON has no {path!r}")
        inner = [item[step] for item in found]
        found = [leaf for item in inner for leaf in (item if isinstance(item, list) else [item])]
    return found


def records_in(document: Document, value: Any, path: str = "") -> list[Any]:
    """The records at `path`, or else where a list of strikes usually stands."""
    return select(document, value, path or usual_path(value))


def usual_path(value: Any) -> str:
    names = value if isinstance(value, dict) else ()
    return next((name for name in ("features", "strikes") if name in names), "")


def json_table(document: Document, value: Any, options: ReadOptions, path: str = "") -> Table:
    numbered = enumerate(records_in(document, value, path), 1)
    records = {number: cells_of(document, record, number) for number, record in numbered}
    return records_table(document, records, names_in(records.values()), options)


def cells_of(document: Document, record: Any, number: int) -> dict[str, str]:
    """Nested keys become dotted column names, such as location.lat."""
    if not isinstance(record, dict):
        raise document.error("not an object with a time and a position", f"record {number}")
    if "geometry" in record:
        record = _from_feature(document, record, number)
    return dict(_flat(record, "", depth=4))


def names_in(records: Iterable[dict[str, str]]) -> list[str]:
    return list(dict.fromkeys(name for record in records for name in record))


def records_table(
    document: Document, records: dict[int, dict[str, str]], names: list[str], options: ReadOptions
) -> Table:
    """`records` holds the cells of each record by its number."""
    if len(names) * len(records) > MAX_CELLS:
        raise document.error(f"more than the limit of {MAX_CELLS:,} cells; split it")
    rows = pd.DataFrame(
        [[record.get(name, "") for name in names] for record in records.values()],
        index=list(records),
        dtype=object,
    )
    return Table(document, options, Layout("json", names, ",", 0), [], rows)


def _from_feature(document: Document, feature: dict[str, Any], number: int) -> dict[str, Any]:
    match feature:
        case {"geometry": {"type": "Point", "coordinates": [lon, lat, *_]}, "properties": {**own}}:
            others = {
                str(name): value
                for name, value in own.items()
                if str(name).lower() not in ("lat", "lon", "latitude", "longitude")
            }
            return {**others, "lat": lat, "lon": lon}
    raise document.error("not a Point with properties", f"record {number}")


def _flat(value: Any, name: str, depth: int) -> Iterator[tuple[str, str]]:
    if not isinstance(value, dict | list):
        yield name, "" if value is None else str(value)
    elif depth:
        for step, inner in value.items() if isinstance(value, dict) else enumerate(value[:4]):
            yield from _flat(inner, f"{name}.{step}" if name else str(step), depth - 1)
