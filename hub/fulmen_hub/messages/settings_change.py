"""A change of the site's settings, as the logs keep it."""

import secrets
from typing import Literal

from pydantic import Field

from fulmen_core.messages import Payload

How = Literal["console", "file", "command", "other hub"]


class SettingsChange(Payload):
    """`changes` are sentences, which hold no secret.

    `number` counts one hub's changes. `id` is the same on every hub of the site.
    """

    id: str = Field(default_factory=lambda: secrets.token_hex(6))
    number: int
    time_s: float
    by: str
    how: How
    changes: list[str]
    undoes: int | None = None
    can_undo: bool = False
