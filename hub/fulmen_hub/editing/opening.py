"""Opening `hub.toml` when a hub or a command starts."""

import contextlib
import getpass
import os
from pathlib import Path

from fulmen_core.errors import InputError
from fulmen_hub.editing import on_disk
from fulmen_hub.editing.log import ChangeLog, Version
from fulmen_hub.editing.settings_file import THE_HUB, SettingsFile
from fulmen_hub.editing.sharing import AGREED, without_own_keys
from fulmen_hub.setup.files import write_private


def whoever_runs(command: str) -> str:
    """The author of a command's change."""
    try:
        return f"{getpass.getuser()}, with fulmen {command}"
    except (KeyError, OSError):
        # A container's user may have no name.
        return f"fulmen {command}"


def open_for_a_command(path: Path, by: str) -> SettingsFile:
    """Takes in what was edited by hand. A bad file is an error."""
    file = SettingsFile(path, on_disk.read(path))
    file.take_in(by)
    return file


def open_for_a_hub(path: Path) -> SettingsFile:
    """Writes nothing. With a bad file, a hub that has run before runs as it did then, with a fault.

    A power cut after a slip in an editor must not leave the site without warnings.
    """
    try:
        return SettingsFile(path, on_disk.read(path))
    except (InputError, OSError) as error:
        if not (last := last_in_force(path)):
            raise
        file = SettingsFile(path, last.after)
        file.refuse(error)
        return file


def begin(file: SettingsFile) -> None:
    """Logs what was edited while the hub was stopped. No other hub may be using its folder."""
    if file.problem:
        return
    is_older = (file.log.folder / AGREED).exists() and _is_an_older_copy(file)
    file.begin(is_older=is_older)
    if is_older:
        with contextlib.suppress(InputError, OSError):
            file.put_back(THE_HUB)
    _point_to_log(file)


def last_in_force(path: Path) -> Version | None:
    for pointer in _pointers(path):
        with contextlib.suppress(OSError, UnicodeDecodeError):
            return ChangeLog(path.parent / pointer.read_text("utf-8")).newest()
    return None


def _pointers(path: Path) -> list[Path]:
    """Files that say where the log is, which a bad config cannot. The second is for a hub that may
    write only to its data folder."""
    return [folder / f".{path.name}.log" for folder in (path.parent, path.parent / "data")]


def _point_to_log(file: SettingsFile) -> None:
    folder, log_folder = file.path.absolute().parent, file.log.folder
    place = str(log_folder.relative_to(folder) if log_folder.is_relative_to(folder) else log_folder)
    for pointer in _pointers(file.path):
        if os.access(pointer.parent, os.W_OK):
            with contextlib.suppress(OSError):
                write_private(pointer, place)
                return


def _is_an_older_copy(file: SettingsFile) -> bool:
    """Whether the file is as it was before changes that were not made in it."""
    settings, made_elsewhere = without_own_keys(file.start.table), False
    if settings == without_own_keys(file.version.in_file):
        return False
    for number in file.log.numbers():
        if (change := file.log.read(number, Version)) and change.before:
            made_elsewhere |= change.how != "file"
            earlier = change.before.table
            if earlier["zone"] == settings["zone"] and without_own_keys(earlier) == settings:
                return made_elsewhere
    return False
