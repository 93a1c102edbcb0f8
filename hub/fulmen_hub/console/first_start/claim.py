"""Who may set the hub up: whoever has read its code, which only its machine shows."""

import logging
import re
import secrets
from pathlib import Path
from urllib.parse import urlsplit

from fastapi import HTTPException, Request

from fulmen_core.link import is_loopback
from fulmen_hub.console.access import CSRF_HEADER
from fulmen_hub.console.accounts import Account, digest
from fulmen_hub.settings.console import ConsoleSettings
from fulmen_hub.setup.files import write_private

log = logging.getLogger(__name__)

CODE_FILE = "first-start-code.txt"
# No two of these look alike. Sixteen of them are 77 bits, too many to guess at any rate of trying.
_LETTERS = "23456789ACDEFGHJKMNPQRTUVWXYZ"


class Claim:
    """A code works once. The next one lets the machine's owner start over from another browser."""

    def __init__(self, folder: Path, console: ConsoleSettings) -> None:
        self.file, self._address = folder / CODE_FILE, console.address
        self.cookie_name = f"fulmen-first-start-{console.port}"
        self._admin: Account | None = None
        self._cookie = ""
        self.link = self._new_code()

    def check(self, code: str) -> None:
        typed = re.sub(r"[\s-]", "", code).upper()
        if not secrets.compare_digest(digest(typed), digest(self._code)):
            raise HTTPException(403, f"that is not the code that is now in {CODE_FILE}")

    def take(self, admin: Account) -> str:
        """Returns the cookie of the one browser that may go on."""
        self.link = self._new_code()
        self._admin, self._cookie = admin, secrets.token_urlsafe(32)
        log.info("%s is setting the hub up. To start over, open %s", admin.name, self.link)
        return self._cookie

    @property
    def csrf_token(self) -> str:
        return digest(f"csrf {self._cookie}")

    def caller(self, request: Request) -> Account | None:
        """As `Console.caller`, so that the routes which need no site can be served as they are."""
        proofs = [(request.cookies.get(self.cookie_name, ""), self._cookie)]
        if request.method != "GET":
            proofs.append((request.headers.get(CSRF_HEADER, ""), self.csrf_token))
        proven = all(secrets.compare_digest(digest(given), digest(own)) for given, own in proofs)
        return self._admin if proven else None

    def _new_code(self) -> str:
        groups = ["".join(secrets.choice(_LETTERS) for _ in range(4)) for _ in range(4)]
        write_private(self.file, f"{'-'.join(groups)}\n")
        self._code = "".join(groups)
        # A browser sends no fragment, so the code reaches no proxy's log.
        return f"{self._address}/#{'-'.join(groups)}"


def refuse_if_unencrypted(request: Request) -> None:
    """The hub itself listens with TLS or on loopback, but a proxy in front of it may not."""
    page = urlsplit(request.headers.get("Origin") or str(request.url))
    if page.scheme != "https" and not is_loopback(page.hostname or ""):
        raise HTTPException(403, "a password would cross the network unencrypted: use https://")
