"""The settings as plain tables, with the keys of `hub.toml`. None stands for an absent key."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

Table = dict[str, Any]
KeyPath = tuple[str, ...]

ZONES, STATIONS, FEEDS = ("zone",), ("station",), ("feed",)
RECIPIENTS, WEBHOOKS = ("outputs", "notify"), ("outputs", "webhook")
SCHEDULES, SIRENS = ("outputs", "schedule"), ("outputs", "sirens")
# Lists of tables, in which a path names a table by its name. Each has its word for one of them.
LISTS: dict[KeyPath, str] = {
    ZONES: "zone",
    STATIONS: "station",
    FEEDS: "feed",
    RECIPIENTS: "recipient",
    WEBHOOKS: "webhook",
    SCHEDULES: "schedule",
}
_GROUND = ("lat", "lon", "radius", "polygon")
# Tables whose keys change one by one, and which mean the same empty as absent.
GROUPS: tuple[KeyPath, ...] = (
    ("outputs",),
    ("console",),
    ("forecast",),
    ("retention",),
    ("public",),
)


def at(table: Table, path: KeyPath) -> Any:
    value: Any = table
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def listed(table: Table, path: KeyPath) -> list[Table]:
    return at(table, path) or []


def name_of(item: Table) -> str:
    return str(item.get("name", item.get("provider", "")))


def normalised(table: Table) -> Table:
    """A copy that JSON holds unchanged, without the empty lists and tables that mean nothing."""
    copy: Table = json.loads(json.dumps(table, default=str))
    for path in (*LISTS, SIRENS, *GROUPS):
        if at(copy, path) == ({} if path in GROUPS else []):
            del at(copy, path[:-1])[path[-1]]
    return copy


def paired(old: list[Table], new: list[Table]) -> dict[int, int]:
    """For each table of `new` that was in `old`, perhaps under another name, where it was."""
    ways: tuple[Callable[[Table], str], ...] = (
        lambda item: f"{item.get('id')} {name_of(item)}",
        lambda item: str(item.get("id", name_of(item))),
        name_of,
        lambda item: json.dumps(item | {"name": None, "id": None}, sort_keys=True),
    )
    pairs: dict[int, int] = {}
    for way in ways:
        taken = set(pairs.values())
        free = {way(item): index for index, item in enumerate(old) if index not in taken}
        for index, item in enumerate(new):
            if index not in pairs and way(item) in free:
                pairs[index] = free.pop(way(item))
    # As in `zone_ids`, the one that comes where one went is the same, unless its id says otherwise.
    taken = set(pairs.values())
    gone = _by_ground({index: item for index, item in enumerate(old) if index not in taken})
    come = {index: item for index, item in enumerate(new) if not (index in pairs or "id" in item)}
    for ground, indexes in _by_ground(come).items():
        if len(indexes) == len(gone[ground]) == 1:
            pairs[indexes[0]] = gone[ground][0]
    return pairs


def _by_ground(items: dict[int, Table]) -> defaultdict[str, list[int]]:
    found = defaultdict[str, list[int]](list)
    for index, item in items.items():
        if ground := {key: item[key] for key in _GROUND if key in item}:
            found[json.dumps(ground)].append(index)
    return found


def differences(old: Table, new: Table, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Any, Any]]:
    """Each key that differs, and each table that a list gained or lost, with both its values."""
    for key in old | new:
        here, before, after = (*path, key), old.get(key), new.get(key)
        if before == after:
            continue
        if here in GROUPS:
            yield from differences(before or {}, after or {}, here)
        elif here in LISTS:
            yield from _list_differences(before or [], after or [], here)
        else:
            yield here, before, after


def _list_differences(
    old: list[Table], new: list[Table], path: KeyPath
) -> Iterator[tuple[KeyPath, Any, Any]]:
    pairs = paired(old, new)
    for index in sorted(set(range(len(old))) - set(pairs.values())):
        yield (*path, name_of(old[index])), old[index], None
    for index, item in enumerate(new):
        if index in pairs:
            yield from differences(old[pairs[index]], item, (*path, name_of(item)))
        else:
            yield (*path, name_of(item)), None, item


def list_of(path: KeyPath) -> KeyPath | None:
    """The list that a path leads to or into."""
    return next((one for one in LISTS if path[: len(one)] == one), None)
