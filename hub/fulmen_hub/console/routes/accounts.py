"""Logging in and out, and the accounts that an admin keeps."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Iterator
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request, Response
from pydantic import Field

from fulmen_core.messages import Payload
from fulmen_hub.console.access import ADMIN, VIEWER, Console, RequestBody, ThisConsole
from fulmen_hub.console.accounts import Account, AccountConflictError, Role, hash_password, name_key
from fulmen_hub.console.sessions import ATTEMPT_WINDOW_S

log = logging.getLogger(__name__)

router = APIRouter(prefix="/api/v1", tags=["people"])

Admin = Annotated[Account, ADMIN]
LoggedIn = Annotated[Account, VIEWER]
TypedText = Annotated[str, Field(max_length=1000)]
SeenVersion = Annotated[
    str | None, Query(description="As listed. The answer is 409 if the account has changed since.")
]

# The longest that browsers keep a cookie. The hub ends an idle session much sooner.
_COOKIE_S = 400 * 86_400


class Login(RequestBody):
    name: TypedText
    password: TypedText


class NewPassword(RequestBody):
    old: TypedText
    new: TypedText


class NewAccount(RequestBody):
    name: TypedText
    role: Role
    password: TypedText | None = Field(None, description="Leave it out to make an API token.")


class AccountChange(RequestBody):
    role: Role | None = None
    password: TypedText | None = None


class AccountSummary(Payload):
    name: str
    role: Role
    is_token: bool
    version: str = Field(description="Changes with the role or the password.")


class AddedAccount(AccountSummary):
    token: str | None = Field(description="It cannot be shown again.")


class OwnAccount(AccountSummary):
    csrf_token: str = Field(description="A page sends it as X-CSRF-Token with every change.")


def _summary(account: Account) -> dict[str, Any]:
    return account.model_dump() | {"version": account.version}


def begin_session(console: Console, user: Account, request: Request, response: Response) -> None:
    cookie = console.cookie(request)
    # A browser that is logged in as this user stays in its session, which its other tabs are using.
    if console.sessions.user(cookie, {user.name: user}):
        return
    console.sessions.end(cookie)
    set_cookie(request, response, console.cookie_name, console.sessions.begin(user))


def set_cookie(request: Request, response: Response, name: str, value: str) -> None:
    response.set_cookie(
        name,
        value,
        max_age=_COOKIE_S,
        httponly=True,
        secure=request.url.scheme == "https",
        samesite="lax",
    )


async def _checked(console: Console, request: Request, name: str, password: str) -> Account | None:
    address = request.client.host if request.client else ""
    account = console.accounts.find(name)
    # Guesses count against one password, so a reset ends a lockout, whichever process made it.
    target = account.secret if account else name_key(name)
    if not console.attempts.admit(address, target, time.monotonic()):
        wait = {"Retry-After": f"{ATTEMPT_WINDOW_S:.0f}"}
        advice = "wait five minutes, or have an admin reset yours"
        raise HTTPException(429, f"too many wrong passwords: {advice}", wait)
    async with console.hashing:
        user = await asyncio.to_thread(console.accounts.by_password, name, password)
    if user:
        console.attempts.forgive(address, target)
    else:
        log.warning("console: a wrong name or password from %s", address)
    return user


@router.post("/session", status_code=204)
async def log_in(console: ThisConsole, login: Login, request: Request, response: Response) -> None:
    """Logs a browser in. It takes only JSON, which no other site can make a browser send."""
    user = await _checked(console, request, login.name, login.password)
    if user is None:
        raise HTTPException(401, "wrong name or password")
    begin_session(console, user, request, response)


@router.get("/session")
async def me(console: ThisConsole, request: Request, account: LoggedIn) -> OwnAccount:
    """The caller's own account."""
    return OwnAccount(**_summary(account), csrf_token=console.csrf_token(request))


@router.delete("/session", status_code=204, dependencies=[VIEWER])
async def log_out(console: ThisConsole, request: Request, response: Response) -> None:
    console.sessions.end(console.cookie(request))
    response.delete_cookie(console.cookie_name)


@router.put("/session/password", status_code=204)
async def change_password(
    console: ThisConsole, change: NewPassword, caller: LoggedIn, request: Request
) -> None:
    """Changes the caller's password, and ends their other sessions."""
    user = await _checked(console, request, caller.name, change.old)
    if user is None:
        raise HTTPException(403, "the old password is wrong")
    new_hash = await asyncio.to_thread(hash_password, change.new)
    console.sessions.outlive_change(console.cookie(request), user, new_hash)
    with _conflict_as_409():
        await asyncio.to_thread(
            console.accounts.change, user.name, password_hash=new_hash, version=user.version
        )


@router.get("/accounts", dependencies=[ADMIN])
def accounts(console: ThisConsole) -> list[AccountSummary]:
    """Users and API tokens."""
    return [AccountSummary(**_summary(account)) for account in console.accounts.read().values()]


@router.post("/accounts", status_code=201)
def add_account(console: ThisConsole, new: NewAccount, admin: Admin) -> AddedAccount:
    token = None
    if new.password is None:
        token = console.accounts.add_token(new.name, new.role)
    else:
        console.accounts.add_user(new.name, new.role, new.password)
    added = console.accounts.named(new.name)
    log.info("console: %s added %s as %s", admin.name, added.name, added.role)
    return AddedAccount(**_summary(added), token=token)


@router.patch("/accounts/{name}", status_code=204)
def change_account(
    console: ThisConsole,
    name: str,
    change: AccountChange,
    admin: Admin,
    version: SeenVersion = None,
) -> None:
    """Changes only what the request names."""
    _not_oneself(console, name, admin)
    new_hash = None if change.password is None else hash_password(change.password)
    with _conflict_as_409():
        console.accounts.change(name, role=change.role, password_hash=new_hash, version=version)
    log.info("console: %s changed %r", admin.name, name)


@router.delete("/accounts/{name}", status_code=204)
def remove_account(
    console: ThisConsole, name: str, admin: Admin, version: SeenVersion = None
) -> None:
    _not_oneself(console, name, admin)
    with _conflict_as_409():
        console.accounts.remove(name, version)
    log.info("console: %s removed %r", admin.name, name)


def _not_oneself(console: Console, name: str, admin: Account) -> None:
    """Otherwise anyone at an admin's open page could set their password without knowing it."""
    if console.accounts.named(name).name == admin.name:
        raise HTTPException(409, "only another admin can change or remove your account")


@contextlib.contextmanager
def _conflict_as_409() -> Iterator[None]:
    try:
        yield
    except AccountConflictError as error:
        raise HTTPException(409, str(error)) from None
