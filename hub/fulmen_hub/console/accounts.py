"""Users and API tokens. They live in a file, so that logins work while the database is down."""

import contextlib
import hashlib
import os
import re
import secrets
import time
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from enum import StrEnum
from pathlib import Path
from typing import IO

from argon2 import PasswordHasher
from argon2.exceptions import InvalidHashError, VerificationError
from pydantic import BaseModel

from fulmen_core.errors import InputError
from fulmen_core.files import hand_to_folders_owner, replace_durably
from fulmen_core.settings import load_json

PASSWORD_LENGTHS = range(10, 257)
LINK_LIFETIME_S = 3600.0
_NAME = re.compile(r"[^\W_]([\w.@' -]{0,62}[\w.])?")
_LOCK_PATIENCE_S = 2.0
# OWASP's setting for Argon2id, which a small hub can afford in mid-storm.
_HASHER = PasswordHasher(time_cost=2, memory_cost=19_456, parallelism=1)


class Role(StrEnum):
    VIEWER = "viewer"
    OPERATOR = "operator"
    ADMIN = "admin"

    def includes(self, other: "Role") -> bool:
        return list(Role).index(self) >= list(Role).index(other)


class Account(BaseModel):
    """`secret` is the Argon2 hash of a user's password, or the digest of an API token."""

    name: str
    role: Role
    is_token: bool = False
    secret: str
    link: str | None = None
    link_until_s: float = 0.0

    @property
    def version(self) -> str:
        """Changes with the role or the secret, and gives the secret away to nobody."""
        return digest(f"{self.role} {self.secret}")[:16]


class AccountConflictError(InputError):
    """A change that is well formed, but that the accounts as they now are do not allow."""


class SharedAccounts(BaseModel):
    """The accounts in the database of a site's hubs. `removed` has digests of removed secrets."""

    generation: int = 0
    accounts: dict[str, Account] = {}
    removed: list[str] = []


class _AccountsFile(BaseModel):
    """`shared` is here, and not beside the file, so that an old copy of the file says how old."""

    accounts: dict[str, Account] = {}
    shared: SharedAccounts | None = None


def digest(secret: str) -> str:
    """SHA-256, which is enough for a long random secret: no attacker can guess one."""
    return hashlib.sha256(secret.encode()).hexdigest()


def private(path: str, flags: int) -> int:
    """An `opener` for files that only their owner may read."""
    return os.open(path, flags, 0o600)


def name_key(name: str) -> str:
    """The same for every way of typing one name."""
    return _tidied(name).casefold()


def hash_password(password: str) -> str:
    if len(password) not in PASSWORD_LENGTHS:
        raise InputError(
            f"a password has {PASSWORD_LENGTHS[0]} to {PASSWORD_LENGTHS[-1]} characters"
        )
    return _HASHER.hash(password)


def new_user(name: str, role: Role, password: str) -> Account:
    return Account(name=_new_name(name), role=role, secret=hash_password(password))


class Accounts:
    """Every call reads the file, so a running hub sees a command's changes at once."""

    def __init__(self, state_dir: Path) -> None:
        self.path = state_dir / "accounts.json"

    def read(self) -> dict[str, Account]:
        return self._stored().accounts

    def read_with_shared(self) -> tuple[dict[str, Account], SharedAccounts | None]:
        """Also the shared accounts as this hub last found them, if it has shared any."""
        stored = self._stored()
        return stored.accounts, stored.shared

    def take_shared(
        self, shared: SharedAccounts, join: Callable[[dict[str, Account]], dict[str, Account]]
    ) -> None:
        with self._rewriting() as stored:
            stored.accounts, stored.shared = join(stored.accounts), shared

    def find(self, name: str) -> Account | None:
        return _find(self.read(), name)

    def named(self, name: str) -> Account:
        """As `find`, but a name that nobody has is an error."""
        return _named(self.read(), name)

    def add_user(self, name: str, role: Role, password: str) -> None:
        self.add(new_user(name, role, password))

    def add_token(self, name: str, role: Role) -> str:
        token = f"fulmen_{secrets.token_urlsafe(32)}"
        self.add(Account(name=_new_name(name), role=role, is_token=True, secret=digest(token)))
        return token

    def set_password(self, name: str, password: str) -> None:
        self.change(name, password_hash=hash_password(password))

    def change(
        self,
        name: str,
        *,
        role: Role | None = None,
        password_hash: str | None = None,
        version: str | None = None,
    ) -> None:
        """Changes what is given, all or nothing, unless the account is no longer at `version`."""
        with self._changing() as accounts:
            account = _named(accounts, name, version)
            if password_hash:
                user = _user(accounts, name)
                user.secret, user.link = password_hash, None
            account.role = role or account.role

    def remove(self, name: str, version: str | None = None) -> None:
        with self._changing() as accounts:
            del accounts[_named(accounts, name, version).name]

    def login_path(self, name: str) -> str:
        """The path of a link that logs the user in once, within the hour."""
        code = secrets.token_urlsafe(24)
        with self._changing() as accounts:
            user = _user(accounts, name)
            user.link, user.link_until_s = digest(code), time.time() + LINK_LIFETIME_S
        return f"/enter/{code}"

    def by_link(self, code: str) -> Account | None:
        if all(account.link != digest(code) for account in self.read().values()):
            return None
        with self._changing() as accounts:
            for user in accounts.values():
                if user.link == digest(code) and time.time() < user.link_until_s:
                    user.link = None
                    return user
        return None

    def by_token(self, token: str) -> Account | None:
        wanted = digest(token)
        return next((one for one in self.read().values() if one.secret == wanted), None)

    def by_password(self, name: str, password: str) -> Account | None:
        user = self.find(name)
        if user is None or user.is_token:
            # As slow as a wrong password, so that the delay does not tell which names exist.
            _HASHER.hash(password)
            return None
        with contextlib.suppress(VerificationError, InvalidHashError):
            _HASHER.verify(user.secret, password)
            return user
        return None

    def add(self, account: Account) -> None:
        with self._changing() as accounts:
            if taken := _find(accounts, account.name):
                raise InputError(f"there is already a user or token called {taken.name!r}")
            accounts[account.name] = account

    def _stored(self) -> _AccountsFile:
        return load_json(_AccountsFile, self.path) if self.path.exists() else _AccountsFile()

    @contextlib.contextmanager
    def _changing(self) -> Iterator[dict[str, Account]]:
        with self._rewriting() as stored:
            admins = _admins(stored.accounts)
            yield stored.accounts
            if admins and not _admins(stored.accounts):
                raise AccountConflictError(
                    f"{admins[0]} is the last admin who can log in:"
                    " make another user an admin first"
                )

    @contextlib.contextmanager
    def _rewriting(self) -> Iterator[_AccountsFile]:
        """Yields the file's content to change, and then saves it.

        The draft of the new file is also the lock: it is created exclusively, then renamed into
        place.
        """
        draft = self.path.with_suffix(".lock")
        draft.parent.mkdir(parents=True, exist_ok=True)
        file = _claim(draft)
        try:
            with file:
                stored = self._stored()
                yield stored
                file.write(stored.model_dump_json(indent=2).encode())
            hand_to_folders_owner(draft)
            replace_durably(draft, self.path)
        except BaseException:
            draft.unlink(missing_ok=True)
            raise


def _claim(path: Path) -> IO[bytes]:
    deadline_s = time.monotonic() + _LOCK_PATIENCE_S
    while time.monotonic() < deadline_s:
        with contextlib.suppress(FileExistsError):
            return open(path, "xb", opener=private)
        time.sleep(0.02)
    raise InputError(f"{path}: another change is under way; if none is, remove this file")


def _admins(accounts: Mapping[str, Account]) -> list[str]:
    return [one.name for one in accounts.values() if one.role is Role.ADMIN and not one.is_token]


def _new_name(typed: str) -> str:
    if not _NAME.fullmatch(name := _tidied(typed)):
        raise InputError(
            f"{name[:80]!r} cannot be a name: use up to 64 letters, digits, spaces"
            " and . _ - ' @, starting with a letter or digit"
        )
    return name


def _tidied(name: str) -> str:
    """Undoes what keyboards do unasked: spaces, curled apostrophes and accents typed apart."""
    straight = name.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    return " ".join(unicodedata.normalize("NFC", straight).split())


def _find(accounts: Mapping[str, Account], name: str) -> Account | None:
    # Stored names may differ only in their spaces, so an exact match comes first.
    key = name_key(name)
    alike = (one for one in accounts.values() if name_key(one.name) == key)
    return accounts.get(name) or next(alike, None)


def _named(accounts: Mapping[str, Account], name: str, version: str | None = None) -> Account:
    account = _find(accounts, name)
    if account is None:
        raise InputError(f"there is no user or token called {name[:80]!r}")
    if version not in (None, account.version):
        raise AccountConflictError(
            f"someone else has changed {account.name}, whose role is now {account.role}:"
            " nothing was changed"
        )
    return account


def _user(accounts: Mapping[str, Account], name: str) -> Account:
    account = _named(accounts, name)
    if account.is_token:
        raise InputError(f"{name!r} is an API token, not a user")
    return account
