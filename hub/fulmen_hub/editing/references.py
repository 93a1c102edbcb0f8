"""Keeping the outputs' references to zones, schedules and sirens right when those change."""

from collections.abc import Iterator, Mapping

from fulmen_hub.editing.problems import Invalid, Problem
from fulmen_hub.editing.tables import (
    RECIPIENTS,
    SCHEDULES,
    SIRENS,
    WEBHOOKS,
    ZONES,
    KeyPath,
    Table,
    at,
    listed,
    name_of,
    paired,
)


def follow_names(old: Table, new: Table, renamed: Mapping[KeyPath, str] = {}) -> None:
    """Changes `new`, wherever it still refers to something as `old` did.

    `renamed` has new names that are known, which comparing the two might not find.
    """
    zones, schedules = (
        _new_names(old, new, path) | {k[-1]: name for k, name in renamed.items() if k[:-1] == path}
        for path in (ZONES, SCHEDULES)
    )
    for path, was, route in _routes(old, new):
        if route.get("zones") and route["zones"] == was.get("zones"):
            route["zones"] = [now for name in route["zones"] if (now := zones.get(name, name))]
            if not route["zones"]:
                cause = f"{name_of(route)} is told of no other zone: change or remove it first"
                raise Invalid([Problem((*path, name_of(route), "zones"), cause)])
        if (name := was.get("schedule")) and route.get("schedule") == name:
            route["schedule"] = schedules.get(name) or name
    before, outputs = old.get("outputs", {}), new.get("outputs", {})
    # A removed zone stays, and is refused: taking it out would shift the registers after it.
    if (modbus := outputs.get("modbus")) and modbus["zones"] == at(before, ("modbus", "zones")):
        modbus["zones"] = [zones.get(name) or name for name in modbus["zones"]]
    sirens = at(new, SIRENS) or []
    if (hours := before.get("siren_schedules")) and hours == outputs.get("siren_schedules"):
        outputs["siren_schedules"] = {
            siren: schedules.get(name) or name
            for siren, name in hours.items()
            if not isinstance(sirens, list) or siren in sirens
        }


def _new_names(old: Table, new: Table, path: KeyPath) -> dict[str, str | None]:
    """By the old name. None is for a table that has gone."""
    before, after = listed(old, path), listed(new, path)
    gone = dict.fromkeys(set(map(name_of, before)) - set(map(name_of, after)))
    return gone | {name_of(before[o]): name_of(after[n]) for n, o in paired(before, after).items()}


def _routes(old: Table, new: Table) -> Iterator[tuple[KeyPath, Table, Table]]:
    for path in (RECIPIENTS, WEBHOOKS):
        before, after = listed(old, path), listed(new, path)
        for index, origin in paired(before, after).items():
            yield path, before[origin], after[index]
