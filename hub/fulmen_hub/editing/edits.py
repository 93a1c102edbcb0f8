"""An admin's edits, made on the settings as plain tables."""

import copy
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue

from fulmen_hub.editing import keys
from fulmen_hub.editing.log import Version
from fulmen_hub.editing.merging import merged
from fulmen_hub.editing.problems import Invalid, Problem
from fulmen_hub.editing.references import follow_names
from fulmen_hub.editing.sentences import subject
from fulmen_hub.editing.tables import (
    FEEDS,
    GROUPS,
    LISTS,
    WEBHOOKS,
    ZONES,
    KeyPath,
    Table,
    listed,
    name_of,
    normalised,
)
from fulmen_hub.setup.files import write_private

_CIRCLE = ("lat", "lon", "radius")
# For each list with keys: where a table keeps its key, the field to type it in, and where it goes.
_KEY_USES = {
    FEEDS: ("secret_file", keys.SECRET, ("provider", "goes", "url", "secret_header")),
    WEBHOOKS: ("key", "key", ("url",)),
}


class Edit(BaseModel):
    """`path` leads to a list for `add`, and else to a table. A table in a list goes by its name."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    op: Literal["add", "set", "remove"]
    path: KeyPath = Field(max_length=3)
    value: dict[str, JsonValue] = Field({}, description="Null removes a key. Other keys stay.")


@dataclass
class Draft:
    """Settings that are not saved yet. `key_files` has the text of each new `secret_file`."""

    table: Table
    key_folder: str
    key_files: dict[str, str] = field(default_factory=dict)
    edited: list[KeyPath] = field(default_factory=list)
    undoes: Version | None = None

    def keep_secret(self, feed: Table, secret: str) -> None:
        """Each secret gets a new file, so an undo finds the old one as it was."""
        feed["secret_file"] = f"{self.key_folder}/{secrets.token_hex(8)}.key"
        self.key_files[feed["secret_file"]] = secret

    def write_key_files(self, folder: Path) -> None:
        for name, secret in self.key_files.items():
            write_private(folder / name, f"{secret}\n")


def edited(
    table: Table, edits: Sequence[Edit], key_folder: str, zone_ids: Mapping[str, str]
) -> Draft:
    """Refuses the keys that only the file may set. Nothing else is checked here."""
    draft = Draft(copy.deepcopy(table), key_folder)
    renamed: dict[KeyPath, str] = {}
    for edit in edits:
        if edit.op == "remove":
            _remove(draft.table, edit.path)
            continue
        if edit.op == "set":
            path, target = edit.path, _find(draft.table, edit.path)
        elif edit.path in LISTS:
            path, target = (*edit.path, name_of(edit.value)), {}
            _group(draft.table, edit.path[:-1]).setdefault(edit.path[-1], []).append(target)
        else:
            raise Invalid([Problem(edit.path, "this is not a list that can be added to")])
        _set(draft, path, target, edit.value, zone_ids)
        if edit.op == "set" and path[:-1] in LISTS and name_of(target) != path[-1]:
            renamed[path] = name_of(target)
    draft.table = normalised(draft.table)
    follow_names(table, draft.table, renamed)
    typed = [*draft.key_files, *(edit.value.get("key") for edit in edits)]
    _check_secrets_stay_put(draft.table, [table], typed)
    return draft


def undone(table: Table, change: Version, key_folder: str) -> Draft:
    """Later changes stay, and one that touched the same key refuses the undo."""
    before, after = change.before and change.before.table, change.after.table
    if not before:
        raise Invalid([Problem((), "these are the first settings, so nothing came before")])
    if keys.need_a_restart(before, after):
        raise Invalid([Problem((), "this changed the hub's own machine: undo it in hub.toml")])
    earlier, conflicts = merged(after, before, table)
    if conflicts:
        raise Invalid(
            Problem(path, f"{subject(path)} has been changed since: undo that change first")
            for path in conflicts
        )
    if earlier == table:
        raise Invalid([Problem((), "nothing of this change is left to undo")])
    draft = Draft(normalised(earlier), key_folder, undoes=change)
    follow_names(table, draft.table)
    _check_secrets_stay_put(draft.table, [table, before], [])
    return draft


def _group(table: Table, path: KeyPath) -> Table:
    group: Table = table.setdefault(path[0], {}) if path else table
    return group


def _find(table: Table, path: KeyPath) -> Table:
    if not path or path in GROUPS:
        return _group(table, path)
    if path[:-1] not in LISTS:
        raise Invalid([Problem(path, keys.refusal(path, None) or "there is no such table")])
    for item in listed(table, path[:-1]):
        if name_of(item) == path[-1]:
            return item
    raise Invalid([Problem(path, f"there is no such {LISTS[path[:-1]]}")])


def _remove(table: Table, path: KeyPath) -> None:
    if path[:-1] not in LISTS:
        raise Invalid([Problem(path, "only a table in a list can be removed")])
    listed(table, path[:-1]).remove(_find(table, path))


def _set(
    draft: Draft, path: KeyPath, target: Table, values: Table, zone_ids: Mapping[str, str]
) -> None:
    given = {key: _without_nulls(one) for key, one in values.items() if not keys.is_hidden(one)}
    if path[:-1] in LISTS and target and given.get("name") == name_of(target):
        del given["name"]
    given = {key: one for key, one in given.items() if one != target.get(key) or key == keys.SECRET}
    if problems := [one for key in given if (one := _refusal((*path, key), given[key]))]:
        raise Invalid(problems)
    if path[:-1] == ZONES:
        given = _for_a_zone(target, given, zone_ids)
    if path[:-1] == FEEDS and keys.SECRET in given:
        target.pop("secret_file", None)
        if secret := given.pop(keys.SECRET):
            draft.keep_secret(target, secret.strip())
    for key, value in given.items():
        if value is None:
            target.pop(key, None)
        else:
            target[key] = value
    draft.edited.append((*path[:-1], name_of(target)) if path[:-1] in LISTS else path)


def _refusal(path: KeyPath, value: Any) -> Problem | None:
    cause = keys.refusal(path, value)
    if path in LISTS or path in GROUPS:
        cause = "change this through its own path"
    elif path[:-2] == ZONES and path[-1] == "id":
        cause = "a zone's id is kept by the hub"
    elif path[-1] == keys.SECRET and value is not None and not _is_one_line(value):
        cause = "must be the key alone, on one line"
    return Problem(path, cause) if cause else None


def _is_one_line(secret: Any) -> bool:
    text = secret.strip() if isinstance(secret, str) else ""
    return bool(text) and text.isascii() and text.isprintable()


def _for_a_zone(zone: Table, given: Table, zone_ids: Mapping[str, str]) -> Table:
    """A new shape takes the old one's place, and a zone's id outlives its name."""
    if given.get("polygon"):
        given = given | {key: None for key in _CIRCLE if key not in given}
    elif given.get("lat") is not None:
        given = {"polygon": None} | given
    if zone and given.get("name"):
        return given | {"id": zone.get("id") or zone_ids.get(name_of(zone), name_of(zone))}
    return given


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(one) for key, one in value.items() if one is not None}
    return [_without_nulls(one) for one in value] if isinstance(value, list) else value


def _check_secrets_stay_put(new: Table, known: Sequence[Table], typed: Sequence[object]) -> None:
    """A key that was not just typed is used only for an address that it has in `known` settings.

    Or else an admin could read a feed's key, or collect signed notices, with a server of their own.
    """
    for path, (kept_in, typed_in, address) in _KEY_USES.items():
        use = (kept_in, *address)
        uses = [list(map(item.get, use)) for table in known for item in listed(table, path)]
        for item in listed(new, path):
            if item.get(kept_in) not in (None, *typed) and list(map(item.get, use)) not in uses:
                raise Invalid([Problem((*path, name_of(item), typed_in), keys.GIVE_AGAIN)])
