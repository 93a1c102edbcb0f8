"""Why a change is refused, with the key that each cause belongs to."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from fulmen_core.errors import InputError
from fulmen_core.settings import causes
from fulmen_hub.editing.keys import SECRET
from fulmen_hub.editing.tables import FEEDS, LISTS, KeyPath, Table, list_of, listed, name_of
from fulmen_hub.settings.hub import HubConfig

_MOST = 20
# "watch_radius must be at least…" and "give secret_file" are about the key that they name.
_NAMED_KEY = re.compile(r"(\w+) must |give (secret_file)|unknown key '(\w+)'")
_NAME_TWICE = re.compile(r"'(.+)' is given \d+ times")


@dataclass(frozen=True)
class Problem:
    path: KeyPath
    message: str

    def __str__(self) -> str:
        return f"{'.'.join(self.path)}: {self.message}" if self.path else self.message


class Invalid(InputError):
    """The settings that a change would leave are not valid."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = list(problems)[:_MOST]
        super().__init__("; ".join(map(str, self.problems[:5])))


class Conflict(InputError):
    """A change cannot be saved now, whatever it says."""


def checked(table: Table, folder: Path, edited: Sequence[KeyPath] = ()) -> HubConfig:
    """`edited` has the tables that were just changed, which get the blame for a general problem."""
    try:
        return HubConfig.model_validate(table, context={"folder": folder})
    except ValidationError as error:
        found = (_problem(table, place, cause, edited) for place, cause in causes(error))
        raise Invalid(dict.fromkeys(found)) from None


def _problem(
    table: Table, place: tuple[str | int, ...], cause: str, edited: Sequence[KeyPath]
) -> Problem:
    path = tuple(map(str, place))
    if (within := list_of(path)) and len(path) > len(within):
        item = listed(table, within)[int(path[len(within)])]
        # After a feed's index, pydantic names its kind.
        keys = path[len(within) + 1 + (within == FEEDS) :]
        path = (*within, name_of(item) if isinstance(item, dict) else "", *keys[:1])
    elif twice := _NAME_TWICE.search(cause):
        named = (one for one in edited if one[:-1] in LISTS and one[-1] == twice[1])
        path = next(((*one, "name") for one in named), path)
    elif path in LISTS and len(own := {one for one in edited if one[:-1] == path}) == 1:
        path = own.pop()
    if path[:-1] in LISTS and (named_key := _NAMED_KEY.match(cause)):
        path += (next(filter(None, named_key.groups())),)
    if path[-1:] == ("secret_file",):
        path, cause = (*path[:-1], SECRET), cause.replace("secret_file, a file that holds ", "")
    return Problem(path, cause)
