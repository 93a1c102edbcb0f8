"""What differs between two sets of settings, in sentences that hold no secret."""

import json
from typing import Any

from fulmen_hub.editing.keys import is_secret, is_the_machines
from fulmen_hub.editing.tables import LISTS, SIRENS, KeyPath, Table, differences, list_of

_MOST = 100
_LONGEST_VALUE = 120
_WORDS = {
    "lat": "latitude",
    "lon": "longitude",
    "polygon": "outline",
    "secret_file": "key",
    "url": "URL",
    "dead_man_url": "dead-man URL",
}


def sentences(old: Table, new: Table) -> list[str]:
    said = [text for difference in differences(old, new) for text in _sentences(*difference)]
    return said if len(said) <= _MOST else [*said[:_MOST], f"And {len(said) - _MOST} more."]


def subject(path: KeyPath) -> str:
    """Such as "the watch radius of zone pit"."""
    within = list_of(path)
    key = f"the {_WORDS.get(path[-1], path[-1].replace('_', ' '))}"
    if within and path != within:
        item = f"{LISTS[within]} {path[len(within)]}"
        return item if path[:-1] == within else f"{key} of {item}"
    return f"{key} of the site" if len(path) == 1 else f"{key} setting under {path[0]}"


def _sentences(path: KeyPath, old: Any, new: Any) -> list[str]:
    if path == SIRENS:
        old, new = old or [], new or []
        return [
            *(f"Removes siren {name}." for name in old if name not in new),
            *(f"Adds siren {name}." for name in new if name not in old),
        ]
    if path[:-1] in LISTS:
        return [f"{'Removes' if new is None else 'Adds'} {subject(path)}."]
    if path[:-2] in LISTS and path[-1] == "name" and old:
        return [f"Renames {LISTS[path[:-2]]} {old} to {path[-2]}."]
    if path[:-2] in LISTS and path[-1] == "id" and None in (old, new):
        return []
    if new is None:
        was = _shown(path, old)
        return [f"Takes out {subject(path)}{f', which was {was}' if was else ''}."]
    if not (now := _shown(path, new)):
        return [f"{'Sets' if old is None else 'Changes'} {subject(path)}."]
    if old is not None and (was := _shown(path, old)):
        return [f"Changes {subject(path)} from {was} to {now}."]
    return [f"Sets {subject(path)} to {now}."]


def _shown(path: KeyPath, value: Any) -> str | None:
    """None for a value that is secret, or is no use in a sentence."""
    values = value if isinstance(value, list) else [value]
    nested = any(isinstance(one, dict | list) for one in values)
    if nested or is_secret(path) or is_the_machines(path) or path[-1] == "tiles":
        return None
    words = ({True: "yes", False: "no"}[one] if isinstance(one, bool) else one for one in values)
    text = ", ".join(one if isinstance(one, str) else json.dumps(one) for one in words) or "none"
    return text if len(text) <= _LONGEST_VALUE else None
