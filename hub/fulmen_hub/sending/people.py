"""Sending to people through Apprise, so that each address of a URL gets a message once."""

import hashlib
import logging
import re
import threading
from collections.abc import Iterable
from typing import Any

from fulmen_hub.messages.notice import Notice, NoticeKind
from fulmen_hub.messages.progress import Progress
from fulmen_hub.settings.outputs import Recipient, apprise_for

_APPRISE_TYPES = {
    NoticeKind.WARNING: "failure",
    NoticeKind.WATCH: "warning",
    NoticeKind.UNKNOWN: "warning",
    NoticeKind.FAULTS: "warning",
    NoticeKind.CLEAR: "success",
}


def notify(recipient: Recipient, notice: Notice, progress: Progress) -> str | None:
    apprise = apprise_for(recipient.url)
    addresses = _Addresses(apprise[0], progress)
    kind = _APPRISE_TYPES.get(notice.kind, "info")
    # Declared as text, so that Apprise escapes it for services that take HTML or Markdown.
    result = apprise.notify(notice.text, notice.title, kind, body_format="text")
    if result:
        return None
    problem = _cause(entry.message for entry in result.logs())
    return f"{addresses.missed}: the service {problem}" if progress.reached else problem


def _cause(warnings: Iterable[str]) -> str:
    """Apprise's own words may quote a secret or a person's number, so only their gist is kept."""
    for warning in warnings:
        if code := re.search(r"\berror=(\d{1,6})\b", warning):
            return f"answered with error {code[1]}"
        if "connection error" in warning.lower():
            return "cannot be reached"
    return "refused the message or cannot be reached"


class _Addresses:
    """Takes over a service's record of which addresses have a message.

    Apprise's services ask `is_delivered` before each address and call `mark_delivered` after it.
    Apprise forgets the answers when a call ends, and `progress` keeps them for the next attempt.
    """

    def __init__(self, service: Any, progress: Progress) -> None:
        self._progress, self._send, self._account = progress, service.send, service.url_id()
        self._piece: int | None = None
        self._asked: dict[str, set[str]] = {}
        service.send, service.is_delivered, service.mark_delivered = self.send, self.has, self.mark

    def send(self, *arguments: Any, **options: Any) -> Any:
        """Apprise may split a long message, and sends each piece in a call of its own."""
        self._piece = options.get("index", 0)
        try:
            return self._send(*arguments, **options)
        finally:
            self._piece = None

    def has(self, key: object, per_message: bool = False) -> bool:
        if self._piece is None:
            return False
        mark = self._mark(key, per_message)
        self._asked.setdefault(repr(key), set()).add(mark)
        return self._progress.called_off or mark in self._progress.reached

    def mark(self, key: object, per_message: bool = False) -> None:
        if self._piece is not None:
            self._progress.reached |= {self._mark(key, per_message)}

    def _mark(self, key: object, per_message: bool) -> str:
        """It is stored, so the account's secrets go in too, or a number could be guessed."""
        piece = None if per_message else self._piece
        return hashlib.sha256(repr((self._account, piece, key)).encode()).hexdigest()[:12]

    @property
    def missed(self) -> str:
        numbers = [
            str(number)
            for number, marks in enumerate(self._asked.values(), 1)
            if not marks <= self._progress.reached
        ]
        return f"did not reach address {', '.join(numbers)} of {len(self._asked)}"


class _Complaints(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self._thread = threading.get_ident()
        self.count = 0

    def emit(self, record: logging.LogRecord) -> None:
        self.count += record.thread == self._thread


def flaw_in(recipient: Recipient) -> str | None:
    """Apprise accepts a URL with a mistyped number or address, and sends to the others only."""
    complaints, log = _Complaints(), logging.getLogger("apprise")
    log.addHandler(complaints)
    try:
        apprise_for(recipient.url)
    finally:
        log.removeHandler(complaints)
    if complaints.count:
        return "has a number, address or option in its URL that is not valid, and is left out"
    return None
