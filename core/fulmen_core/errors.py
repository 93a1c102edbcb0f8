"""What Fulmen tells users about their input, in the terms of the command line or of Python."""

import contextlib
import json
import logging
import shlex
from collections.abc import Iterator, Mapping
from contextvars import ContextVar

# The flags that are not named after their arguments.
_FLAGS = {"start": "from", "end": "to", "zones": "zone", "columns": "column"}
# Set during a call of the Python API. Holds the text of each note and the inputs that it is about.
_notes: ContextVar[dict[str, list[str]] | None] = ContextVar("notes", default=None)

log = logging.getLogger(__name__)


class InputError(ValueError):
    """Something the user gave cannot be used. The message names the file, place and cause."""


class InputWarning(UserWarning):
    """Fulmen had to assume something about an input, or left a part of it out."""


@contextlib.contextmanager
def python_terms() -> Iterator[dict[str, list[str]]]:
    """Within it, messages name arguments and not flags, and notes are gathered and not logged."""
    notes: dict[str, list[str]] = {}
    token = _notes.set(notes)
    try:
        yield notes
    finally:
        _notes.reset(token)


def in_python() -> bool:
    return _notes.get() is not None


def argument(name: str, value: str | Mapping[str, str] | None = None) -> str:
    """An option as the user would type it: `--date-order dmy`, or `date_order="dmy"` in Python."""
    if in_python():
        return f"{name}={'' if value is None else json.dumps(value, ensure_ascii=False)}"
    flag = f"--{_FLAGS.get(name, name).replace('_', '-')}"
    if isinstance(value, Mapping):
        return " ".join(f"{flag} {shlex.quote(f'{key}={text}')}" for key, text in value.items())
    return flag if value is None else f"{flag} {shlex.quote(value)}"


def note(origin: object, text: str) -> None:
    """Tells the user what was assumed about an input, or left out of it."""
    notes = _notes.get()
    if notes is None:
        log.warning("%s: %s", origin, text)
    elif str(origin) not in notes.setdefault(text, []):
        notes[text].append(str(origin))
