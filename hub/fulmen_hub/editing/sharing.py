"""The settings in the form that the hubs of a site share, which names no file of any machine."""

import copy
from pathlib import Path

from pydantic import BaseModel

from fulmen_hub.editing import keys
from fulmen_hub.editing.edits import Draft
from fulmen_hub.editing.tables import FEEDS, KeyPath, Table, at, listed, name_of, paired

# The file beside the log that has the settings as this hub last found them in the database.
AGREED = "shared.json"
_MODBUS = ("outputs", "modbus")
_MODBUS_ADDRESS = ("host", "port")
_OWN: tuple[KeyPath, ...] = tuple(path for path in keys.OF_THE_MACHINE if path != _MODBUS)
_FEED_ORIGIN = tuple(key for key in keys.FEED_FILES if key != "secret_file")


class SharedSettings(BaseModel):
    """`origins` has each feed's folder or broker, for a hub that has none of its own for it.

    `authors` has who made each of the last few generations, and `change_id` the newest's id.
    """

    generation: int
    table: Table
    origins: dict[str, Table]
    authors: dict[int, str]
    change_id: str


def without_own_keys(table: Table) -> Table:
    shared = keys.with_keys_of({}, table, _OWN)
    for key in _MODBUS_ADDRESS:
        (at(shared, _MODBUS) or {}).pop(key, None)
    for feed in listed(shared, FEEDS):
        for key in keys.FEED_FILES:
            feed.pop(key, None)
    return shared


def to_share(table: Table, folder: Path, agreed: Table) -> Table:
    """Each feed has its key in place of the key's file. One whose file is gone keeps the `agreed`
    key, so that this machine's loss does not reach the other."""
    shared = without_own_keys(table)
    known = {name_of(feed): feed.get(keys.SECRET) for feed in listed(agreed, FEEDS)}
    for feed, own in zip(listed(shared, FEEDS), listed(table, FEEDS), strict=True):
        if "secret_file" in own:
            feed[keys.SECRET] = _secret(own, folder) or known.get(name_of(feed)) or ""
    return shared


def feed_keys(table: Table, folder: Path) -> list[str]:
    """A key can change in its own file, with no change of the settings."""
    return [_secret(feed, folder) for feed in listed(table, FEEDS) if "secret_file" in feed]


def origins(table: Table) -> dict[str, Table]:
    return {
        name_of(feed): {key: feed[key] for key in _FEED_ORIGIN if key in feed}
        for feed in listed(table, FEEDS)
    }


def for_this_machine(
    shared: Table, feed_origins: dict[str, Table], own: Table, folder: Path, key_folder: str
) -> Draft:
    """The shared settings, with the paths, addresses and certificates of the `own` ones."""
    draft = Draft(keys.with_keys_of(own, copy.deepcopy(shared), _OWN), key_folder)
    if modbus := at(draft.table, _MODBUS):
        modbus |= {k: v for k, v in (at(own, _MODBUS) or {}).items() if k in _MODBUS_ADDRESS}
    feeds, own_feeds = listed(draft.table, FEEDS), listed(own, FEEDS)
    pairs = paired(listed(without_own_keys(own), FEEDS), listed(without_own_keys(shared), FEEDS))
    for index, feed in enumerate(feeds):
        mine = own_feeds[pairs[index]] if index in pairs else {}
        origin = feed_origins.get(name_of(feed), {})
        feed |= {key: mine.get(key, value) for key, value in origin.items()}
        if (secret := feed.pop(keys.SECRET, None)) is None:
            continue
        if "secret_file" in mine and _secret(mine, folder) == secret:
            feed["secret_file"] = mine["secret_file"]
        else:
            draft.keep_secret(feed, secret)
    return draft


def _secret(feed: Table, folder: Path) -> str:
    try:
        file = folder / Path(feed["secret_file"]).expanduser()
        return file.read_text("utf-8-sig", "replace").strip()
    except FileNotFoundError:
        return ""
