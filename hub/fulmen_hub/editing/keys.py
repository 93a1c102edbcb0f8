"""Which keys belong to the hub's machine, which the console may set, and which are secret."""

import copy
import re
from typing import Any
from urllib.parse import parse_qsl

from fulmen_hub.editing.tables import (
    FEEDS,
    LISTS,
    RECIPIENTS,
    KeyPath,
    Table,
    at,
    list_of,
    listed,
    name_of,
    normalised,
)
from fulmen_hub.settings.changes import NEED_A_RESTART
from fulmen_hub.settings.public import OF_THE_SERVER

# Each hub of a site has its own.
OF_THE_MACHINE: tuple[KeyPath, ...] = (
    *NEED_A_RESTART,
    ("forecast", "device"),
    ("forecast", "metar"),
    ("outputs", "modbus"),
    ("outputs", "home_assistant"),
    *(("public", key) for key in OF_THE_SERVER),
)
# A feed's keys that name the machine's files, or a login in them.
FEED_FILES = ("folder", "pattern", "broker", "secret_file")
# The console's key for what a feed's `secret_file` holds.
SECRET = "secret"
GIVE_AGAIN = "its address has changed, so give its key again"
_SECRET_KEYS = ("url", "key", "dead_man_url", SECRET)
# Apprise reads the file that one of these parameters names, and may send on what it holds.
_FILE_PARAMETERS = re.compile(r"template|\w*file|pgp(key|pub|prv)")
# Here `template` is a name that the service knows, and not a file.
_NAMED_TEMPLATES = ("sendgrid", "sendpulse", "whatsapp", "onesignal", "msg91", "pushplus")
# These act on the hub's own machine.
_LOCAL_SERVICES = ("dbus", "kde", "qt", "glib", "gio", "gnome", "macosx", "windows", "syslog")


def need_a_restart(old: Table, new: Table) -> list[str]:
    return [".".join(path) for path in NEED_A_RESTART if at(old, path) != at(new, path)]


def is_the_machines(path: KeyPath) -> bool:
    in_feed = list_of(path) == FEEDS and len(path) > 2 and path[2] in FEED_FILES
    return in_feed or any(path[: len(own)] == own for own in OF_THE_MACHINE)


def is_secret(path: KeyPath) -> bool:
    return path[-1] in _SECRET_KEYS


def refusal(path: KeyPath, value: Any) -> str | None:
    """Why the console may not give a key this value, if it may not."""
    if is_the_machines(path):
        return "this belongs to the hub's machine, so it is set only in hub.toml"
    outline = at({path[-1]: value}, ("area", "polygon") if path[-1] == "area" else ("polygon",))
    if isinstance(outline, str):
        return "give the corners: a file on the hub's machine is named only in hub.toml"
    if list_of(path) == RECIPIENTS and path[-1] == "url" and _uses_the_machine(str(value)):
        return "a URL that uses the hub's own files or desktop is set only in hub.toml"
    return None


def _uses_the_machine(urls: str) -> bool:
    if any(service.lower() in _LOCAL_SERVICES for service in re.findall(r"(\w+)://", urls)):
        return True
    parameters = {
        key.strip().lower()
        for key, _ in parse_qsl(re.sub(r"[?;]", "&", urls), True, errors="ignore")
    }
    if urls.count("://") == 1 and urls.partition("://")[0].lower() in _NAMED_TEMPLATES:
        parameters.discard("template")
    return any(map(_FILE_PARAMETERS.fullmatch, parameters))


def with_keys_of(source: Table, table: Table, paths: tuple[KeyPath, ...]) -> Table:
    """`table`, with the keys at `paths` as they are in `source`."""
    result = copy.deepcopy(table)
    for path in paths:
        parent = result
        for key in path[:-1]:
            parent = parent.setdefault(key, {})
        if (value := at(source, path)) is None:
            parent.pop(path[-1], None)
        else:
            parent[path[-1]] = value
    return normalised(result)


def for_the_console(table: Table) -> Table:
    """The settings without the machine's keys, and with each secret hidden."""
    shown = with_keys_of({}, table, OF_THE_MACHINE)
    for feed in listed(shown, FEEDS):
        feed["name"] = name_of(feed)
        if "secret_file" in feed:
            feed[SECRET] = ""
        for key in FEED_FILES:
            feed.pop(key, None)
    for one in (
        shown.get("outputs", {}),
        *(item for path in LISTS for item in listed(shown, path)),
    ):
        one |= {key: _hidden(str(one[key]), key) for key in _SECRET_KEYS if key in one}
    return shown


def is_hidden(value: Any) -> bool:
    return isinstance(value, dict) and set(value) == {"hidden"}


def _hidden(secret: str, key: str) -> Table:
    """Only a URL's scheme shows: for many services the place of the host holds a token."""
    scheme = re.match(r"\w{1,20}://", secret) if key.endswith("url") else None
    return {"hidden": f"{scheme[0] if scheme else ''}…"}
