"""What differs between two sets of settings, in sentences that hold no secret."""

import json
from collections.abc import Mapping
from typing import Any

from fulmen_hub.editing.keys import is_secret, is_the_machines
from fulmen_hub.editing.tables import (
    LISTS,
    SIRENS,
    ZONES,
    KeyPath,
    Table,
    differences,
    list_of,
    listed,
    name_of,
)

_MOST = 100
_LONGEST_VALUE = 120
# The words of the console's forms, where they are not the key itself.
_WORDS = {
    "title": "name",
    "lat": "latitude",
    "lon": "longitude",
    "polygon": "outline",
    "preset": "rules",
    "warning_radius": "warning distance",
    "watch_radius": "watch distance",
    "dwell": "wait before the all-clear",
    "field_dwell": "wait after a strong field",
    "requires": "sources needed for an all-clear",
    "distance_unit": "unit of distance",
    "mill": "field mill",
    "secret_file": "key",
    "url": "address",
    "accept_late_warnings": "acceptance of late warnings",
    "from_level": "lowest level sent",
    "faults": "sending of faults",
    "drills": "sending of drills",
    "dead_man_url": "monitor's address",
    "address": "address of the public page",
    "subscriptions": "limit on phones that get alerts",
    "lasting": "time that a fault must last",
    "siren_schedules": "horns' hours",
    "full_rate": "time that all data is kept",
    "summaries": "time that summaries are kept",
}
_NO_DEFAULT = (
    *("title", "group", "lat", "lon", "polygon"),
    *("secret_file", "url", "dead_man_url", "tiles"),
)


def sentences(old: Table, new: Table) -> list[str]:
    zones = (*listed(old, ZONES), *listed(new, ZONES))
    titles = {name_of(zone): f"“{zone['title']}”" for zone in zones if zone.get("title")}
    said = [text for one in differences(old, new) for text in _sentences(*one, titles)]
    return said if len(said) <= _MOST else [*said[:_MOST], f"And {len(said) - _MOST} more."]


def subject(path: KeyPath, zone_titles: Mapping[str, str] = {}) -> str:
    """Such as "the watch distance of zone pit"."""
    within = list_of(path)
    key = f"the {_WORDS.get(path[-1], path[-1].replace('_', ' '))}"
    if within and path != within:
        name = path[len(within)]
        by_title = within == ZONES and path[2:] != ("title",)
        item = f"{LISTS[within]} {zone_titles.get(name, name) if by_title else name}"
        return item if path[:-1] == within else f"{key} of {item}"
    if len(path) == 1:
        return f"{key} of the site"
    return key if path[-1] in _WORDS else f"{key} of the {path[0]}"


def _sentences(path: KeyPath, old: Any, new: Any, titles: Mapping[str, str]) -> list[str]:
    if path == SIRENS:
        old, new = old or [], new or []
        return [
            *(f"Removes horn {name}." for name in old if name not in new),
            *(f"Adds horn {name}." for name in new if name not in old),
        ]
    what = subject(path, titles)
    if path[:-1] in LISTS:
        return [f"{'Removes' if new is None else 'Adds'} {what}."]
    if path[:-2] in LISTS and path[-1] == "name" and old:
        return [f"Renames {LISTS[path[:-2]]} {old} to {path[-2]}."]
    if path[:-2] in LISTS and path[-1] == "id" and None in (old, new):
        return []
    if list_of(path) == ZONES and path[2:] == ("public",):
        zone = subject(path[:-1], titles)
        return [
            f"Lets anyone see {zone}, with no login." if new else f"Hides {zone} from the public."
        ]
    if path == ("public", "address") and old:
        change = f"Changes {what} from {old} to {new}." if new else f"Takes out {what}, {old}."
        ends = str(old).startswith("https:") and not str(new).startswith("https:")
        silence = ["Phones that asked for alerts get no more, and are not told so."] * ends
        return [change, "Signs that are printed still carry the old address.", *silence]
    was = old is not None and _shown(path, old)
    if new is None and path[-1] in _NO_DEFAULT:
        return [f"Takes out {what}{f', which was {was}' if was else ''}."]
    if new is None:
        return [f"Puts {what} back to its default{f', from {was}' if was else ''}."]
    if not (now := _shown(path, new)):
        return [f"{'Sets' if old is None else 'Changes'} {what}."]
    return [f"Changes {what} from {was} to {now}." if was else f"Sets {what} to {now}."]


def _shown(path: KeyPath, value: Any) -> str | None:
    """None for a value that is secret, or is no use in a sentence."""
    values = value if isinstance(value, list) else [value]
    nested = any(isinstance(one, dict | list) for one in values)
    if nested or is_secret(path) or is_the_machines(path) or path[-1] == "tiles":
        return None
    words = ({True: "yes", False: "no"}[one] if isinstance(one, bool) else one for one in values)
    text = ", ".join(one if isinstance(one, str) else json.dumps(one) for one in words) or "none"
    return text if len(text) <= _LONGEST_VALUE else None
