"""Making a change again on settings that have changed since, as an undo and a second hub need."""

from typing import Any

from fulmen_hub.editing.tables import GROUPS, LISTS, KeyPath, Table, name_of, paired

_SETS_OF_NAMES = ("zones", "sirens")


def merged(base: Table, changed: Table, current: Table) -> tuple[Table, list[KeyPath]]:
    """`current` with what `changed` did to `base`, and where both had changed the same thing.

    There `current` stands.
    """
    conflicts: list[KeyPath] = []
    return _keys(base, changed, current, (), conflicts), conflicts


def _keys(
    base: Table, changed: Table, current: Table, path: KeyPath, conflicts: list[KeyPath]
) -> Table:
    values = {
        key: _value(base.get(key), changed.get(key), current.get(key), (*path, key), conflicts)
        for key in current | changed
    }
    return {key: value for key, value in values.items() if value is not None}


def _value(base: Any, changed: Any, current: Any, path: KeyPath, conflicts: list[KeyPath]) -> Any:
    if changed in (base, current):
        return current
    if current == base:
        return changed
    if path in GROUPS:
        return _keys(base or {}, changed or {}, current or {}, path, conflicts) or None
    if path in LISTS:
        return _list(base or [], changed or [], current or [], path, conflicts) or None
    # A recipient with no `zones` has them all, which no list of names can stand for.
    if path[-1] in _SETS_OF_NAMES and (
        path[-1] == "sirens" or None not in (base, changed, current)
    ):
        base, changed, current = base or [], changed or [], current or []
        kept = [name for name in current if name in changed or name not in base]
        return kept + [name for name in changed if name not in base + current]
    if path[:-1] in LISTS and None not in (base, changed, current):
        # Half of a change to one table, such as a latitude without its longitude, is no use.
        known = len(conflicts)
        item = _keys(base, changed, current, path, conflicts)
        return item if len(conflicts) == known else current
    conflicts.append(path)
    return current


def _list(
    base: list[Table],
    changed: list[Table],
    current: list[Table],
    path: KeyPath,
    conflicts: list[KeyPath],
) -> list[Table]:
    changed_from, current_from = paired(base, changed), paired(base, current)
    became = {origin: changed[index] for index, origin in changed_from.items()}
    added = {name_of(item): item for index, item in enumerate(changed) if index not in changed_from}
    items = []
    for index, item in enumerate(current):
        here, origin = (*path, name_of(item)), current_from.get(index)
        if origin is None:
            items.append(_value(None, added.pop(name_of(item), None), item, here, conflicts))
        else:
            items.append(_value(base[origin], became.pop(origin, None), item, here, conflicts))
    conflicts += [(*path, name_of(item)) for origin, item in became.items() if item != base[origin]]
    items = [item for item in items if item is not None]
    for index, item in enumerate(changed):
        if index not in changed_from and name_of(item) in added:
            items.insert(index, item)
    return items
