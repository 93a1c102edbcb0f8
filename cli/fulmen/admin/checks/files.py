"""Checks on the files and folders that a config names."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel, SecretStr

from fulmen.admin.checks.verdicts import Verdict, fail, ok, warn

_SECRET_FILES = ("password_file", "secret_file", "key")


def secret_files(config: BaseModel, path: Path) -> list[Path]:
    """The files that `config` reads secrets from; its own `path` too, if it holds one."""
    found = []
    for key, value in _values("", config):
        if isinstance(value, SecretStr):
            found.append(path)
        elif isinstance(value, Path) and key in _SECRET_FILES:
            found.append(value)
    return list(dict.fromkeys(found))


def _values(key: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, BaseModel):
        for name in type(value).model_fields:
            yield from _values(name, getattr(value, name))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _values(key, item)
    else:
        yield key, value


def check_secrets(paths: list[Path]) -> Iterator[Verdict]:
    for path in paths:
        if not os.access(path, os.R_OK):
            yield fail("secrets", f"{path} is missing, or this user cannot read it")
        elif os.name == "posix" and path.stat().st_mode & 0o077:
            yield fail("secrets", f"others can open {path}: run chmod 600 on it")


def check_folder(folder: Path, wanted_megabytes: float) -> Verdict:
    """Checks access and free space.

    It makes no folder: one with the wrong owner stops the service.
    """
    there = next(path for path in (folder, *folder.parents) if path.exists())
    if not there.is_dir() or not os.access(there, os.W_OK | os.X_OK):
        return fail("data_dir", f"{there} is not a folder that this user can write to")
    free = shutil.disk_usage(there).free / 1e6
    if free < wanted_megabytes:
        return warn(
            "data_dir", f"{folder} has {free:,.0f} MB free of {wanted_megabytes:,.0f} wanted"
        )
    return ok("data_dir", f"{folder} has {free:,.0f} MB free")
