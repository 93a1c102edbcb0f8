"""Sending to people through Apprise, so that each address of a URL gets a message once."""

import hashlib
import logging
import threading
from typing import Any
from urllib.parse import parse_qsl

from pydantic import SecretStr

from fulmen_hub.messages.notice import Notice, NoticeKind
from fulmen_hub.messages.progress import Progress
from fulmen_hub.sending.last_texts import LastTexts, Sending
from fulmen_hub.settings.apprise_urls import REFUSED, apprise_for
from fulmen_hub.settings.outputs import Recipient

_APPRISE_TYPES = {
    NoticeKind.WARNING: "failure",
    NoticeKind.WATCH: "warning",
    NoticeKind.UNKNOWN: "warning",
    NoticeKind.FAULTS: "warning",
    NoticeKind.CLEAR: "success",
}
# These services say which address each request is for. Others may give only its place in the URL.
_NAME_ADDRESSES = ("NotifyEmail", "NotifyTwilio", "NotifyNtfy")


def notify(
    recipient: Recipient, notice: Notice, progress: Progress, last_texts: LastTexts
) -> str | None:
    sending = Sending(recipient.name, f"{notice.title}\n{notice.text}")
    everyone, whole = str(recipient.address), False
    if not last_texts.begin(everyone, sending):
        return None
    try:
        apprise = apprise_for(recipient.url)
        addresses = _Addresses(apprise[0], recipient.url, progress, last_texts, sending)
        kind = _APPRISE_TYPES.get(notice.kind, "info")
        # Declared as text, so that Apprise escapes it for services that take HTML or Markdown.
        result = apprise.notify(notice.text, notice.title, kind, body_format="text")
        whole = bool(result) and not progress.cut_short
    finally:
        last_texts.end(everyone, sending, taken=whole)
    if result:
        return None
    problem = next((entry.message for entry in result.logs() if entry.message != REFUSED), REFUSED)
    return f"{problem}{addresses.missed}" if progress.reached else problem


class _Addresses:
    """Takes over a service's record of which addresses have a message.

    Apprise's services ask `is_delivered` before each address and call `mark_delivered` after it.
    Apprise forgets the answers when a call ends, and `progress` keeps them for the next attempt.
    """

    def __init__(
        self,
        service: Any,
        url: SecretStr,
        progress: Progress,
        last_texts: LastTexts,
        sending: Sending,
    ) -> None:
        self._service, self._send, self._url = service, service.send, url.get_secret_value()
        self._progress, self._last_texts, self._sending = progress, last_texts, sending
        self._piece: int | None = None
        self._begun: str | None = None
        self._asked: dict[str, set[str]] = {}
        service.send, service.is_delivered, service.mark_delivered = self.send, self.has, self.mark

    def send(self, *arguments: Any, **options: Any) -> Any:
        """Apprise may split a long message, and sends each piece in a call of its own."""
        self._piece = options.get("index", 0)
        try:
            return self._send(*arguments, **options)
        finally:
            self._piece = None
            self._end_turn()

    def has(self, key: object, per_message: bool = False) -> bool:
        if self._piece is None:
            return False
        self._end_turn()
        mark, progress = self._mark(key, per_message), self._progress
        self._asked.setdefault(repr(key), set()).add(mark)
        if mark in progress.reached:
            return True
        progress.tried += 1
        if not (progress.called_off or self._last_texts.begin(mark, self._sending)):
            progress.reached |= {mark}
            return True
        self._begun, progress.cut_short = mark, progress.called_off
        return progress.cut_short

    def mark(self, key: object, per_message: bool = False) -> None:
        if self._piece is not None:
            self._progress.reached |= {self._mark(key, per_message)}

    def _end_turn(self) -> None:
        if mark := self._begun:
            self._begun, taken = None, mark in self._progress.reached
            self._last_texts.end(mark, self._sending, taken=taken)

    def _mark(self, key: object, per_message: bool) -> str:
        """The account's secrets keep a phone number from being guessed from the stored digest."""
        named = self._address(key), None if per_message else self._piece
        return hashlib.sha256(repr(named).encode()).hexdigest()[:12]

    def _address(self, key: object) -> object:
        """The same in any URL of one account, where that is sure. A `cc` or the like differs."""
        service, name = self._service, type(self._service).__name__
        if name == "NotifyClickSend" and not service.batch:
            key = service.targets[key]
        elif name not in _NAME_ADDRESSES:
            return self._url, key
        options = [one for one in parse_qsl(self._url.partition("?")[2]) if one[0] != "to"]
        return service.url_identifier, sorted(options), key

    @property
    def missed(self) -> str:
        numbers = [
            str(number)
            for number, marks in enumerate(self._asked.values(), 1)
            if not marks <= self._progress.reached
        ]
        return f" for address {', '.join(numbers)} of {len(self._asked)}" if numbers else ""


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
