"""Who is logged in, and how often passwords may be tried. Only the server's loop uses these."""

import contextlib
import logging
import secrets
import time
from collections import deque
from collections.abc import Mapping
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from fulmen_core.files import write_atomically
from fulmen_hub.console.accounts import Account, digest
from fulmen_hub.settings.hub import HubConfig

log = logging.getLogger(__name__)

IDLE_S = 7 * 86_400.0
MOST_PER_USER = 100
ATTEMPT_WINDOW_S = 300.0
_RENEW_S = 3600.0


def cookie_name(config: HubConfig) -> str:
    """Browsers send a host's cookies to all of its ports, where other sites may be."""
    return f"fulmen-{config.site}-{config.console.port}"


class _OpenLogin(BaseModel):
    """A session. `stamp` is derived from the password, so a new password ends the session.

    `next_stamp` is that of a password which this session itself has chosen.
    """

    name: str
    stamp: str
    next_stamp: str | None = None
    used_s: float


class Sessions:
    """Sessions are saved where possible, so a wall display stays logged in through a restart."""

    def __init__(self, state_dir: Path) -> None:
        self._path = state_dir / "sessions.json"
        self._format = TypeAdapter(dict[str, _OpenLogin])
        self._open: dict[str, _OpenLogin] = {}
        with contextlib.suppress(OSError, ValidationError):
            self._open = self._format.validate_json(self._path.read_bytes())

    def begin(self, user: Account) -> str:
        own = sorted((s.used_s, key) for key, s in self._open.items() if s.name == user.name)
        for _, key in own[: 1 - MOST_PER_USER]:
            del self._open[key]
        cookie = secrets.token_urlsafe(32)
        session = _OpenLogin(name=user.name, stamp=digest(user.secret), used_s=time.time())
        self._open[digest(cookie)] = session
        self._save()
        return cookie

    def end(self, cookie: str) -> None:
        if self._open.pop(digest(cookie), None):
            self._save()

    def outlive_change(self, cookie: str, user: Account, password_hash: str) -> None:
        """Makes a session valid both before and after its user's password is changed."""
        if session := self._open.get(digest(cookie)):
            session.stamp, session.next_stamp = digest(user.secret), digest(password_hash)
            self._save()

    def user(self, cookie: str, accounts: Mapping[str, Account]) -> Account | None:
        session = self._open.get(digest(cookie))
        if session is None or time.time() - session.used_s > IDLE_S:
            return None
        user = accounts.get(session.name)
        if user is None or digest(user.secret) not in (session.stamp, session.next_stamp):
            return None
        if time.time() - session.used_s > _RENEW_S:
            session.used_s = time.time()
            self._save()
        return user

    def _save(self) -> None:
        self._open = {k: s for k, s in self._open.items() if time.time() - s.used_s <= IDLE_S}
        try:
            write_atomically(self._path, self._format.dump_json(self._open), private=True)
        except OSError as error:
            log.warning("logins will not outlast a restart: %s", error)
            # The old file may hold a session that has just ended.
            with contextlib.suppress(OSError):
                self._path.unlink()


class Attempts:
    """Limits password attempts.

    A `target` stands for the password that is being guessed. The tightest limit is for one address
    and target together, so a stranger cannot easily lock anyone out.
    """

    def __init__(self) -> None:
        self._tried: deque[tuple[float, str, str]] = deque()

    def admit(self, address: str, target: str, now_s: float) -> bool:
        """Counts the attempt as a failure until `forgive`, so parallel guesses count too."""
        while self._tried and now_s - self._tried[0][0] > ATTEMPT_WINDOW_S:
            self._tried.popleft()
        targets = [tried for _, source, tried in self._tried if source == address]
        everywhere = sum(tried == target for _, _, tried in self._tried)
        if targets.count(target) >= 5 or len(targets) >= 30 or everywhere >= 100:
            return False
        self._tried.append((now_s, address, target))
        return True

    def forgive(self, address: str, target: str) -> None:
        self._tried = deque(entry for entry in self._tried if entry[1:] != (address, target))
