"""MQTT topic names."""

import re

from fulmen_core.errors import InputError

ROOT = "fulmen/v1"
NAME_PATTERN = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}"


def check_name(name: str) -> str:
    """Names become topic levels, logins and file names, so they are kept plain."""
    if not re.fullmatch(NAME_PATTERN, name):
        raise InputError(
            f"{name!r} cannot be a name: use up to 64 letters, digits, '_', '-' and '.',"
            " starting with a letter or digit"
        )
    return name


def site(name: str, leaf: str) -> str:
    return f"{ROOT}/{name}/{leaf}"


def zone(site: str, name: str, leaf: str) -> str:
    return f"{ROOT}/{site}/zone/{name}/{leaf}"


def station(site: str, name: str, leaf: str) -> str:
    return f"{ROOT}/{site}/station/{name}/{leaf}"


def feed(site: str, name: str) -> str:
    return f"{ROOT}/{site}/feed/{name}/strikes"
