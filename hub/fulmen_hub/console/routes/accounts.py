"""Logging in and out, and the accounts that an admin keeps."""

import asyncio
import logging
import time
from typing import Annotated

from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import Field

from fulmen_core.messages import Payload
from fulmen_hub.console.access import ADMIN, VIEWER, Console, RequestBody, ThisConsole
from fulmen_hub.console.accounts import Account, Role
from fulmen_hub.console.sessions import ATTEMPT_WINDOW_S

log = logging.getLogger(__name__)

router = APIRouter(prefix="/api/v1", tags=["people"])

Admin = Annotated[Account, ADMIN]
LoggedIn = Annotated[Account, VIEWER]
TypedText = Annotated[str, Field(max_length=1000)]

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


class AddedAccount(AccountSummary):
    token: str | None = Field(description="It cannot be shown again.")


class OwnAccount(AccountSummary):
    csrf_token: str = Field(description="A page sends it as X-CSRF-Token with every change.")


def begin_session(console: Console, user: Account, request: Request, response: Response) -> None:
    console.sessions.end(console.cookie(request))
    response.set_cookie(
        console.cookie_name,
        console.sessions.begin(user),
        max_age=_COOKIE_S,
        httponly=True,
        secure=request.url.scheme == "https",
        samesite="lax",
    )


async def _checked(console: Console, request: Request, name: str, password: str) -> Account | None:
    address = request.client.host if request.client else ""
    if not console.attempts.admit(address, name, time.monotonic()):
        wait = {"Retry-After": f"{ATTEMPT_WINDOW_S:.0f}"}
        raise HTTPException(429, "too many wrong passwords: wait five minutes", wait)
    async with console.hashing:
        user = await asyncio.to_thread(console.accounts.by_password, name, password)
    if user:
        console.attempts.forgive(address, name)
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
    return OwnAccount(**account.model_dump(), csrf_token=console.csrf_token(request))


@router.delete("/session", status_code=204, dependencies=[VIEWER])
async def log_out(console: ThisConsole, request: Request, response: Response) -> None:
    console.sessions.end(console.cookie(request))
    response.delete_cookie(console.cookie_name)


@router.put("/session/password", status_code=204)
async def change_password(
    console: ThisConsole, change: NewPassword, user: LoggedIn, request: Request, response: Response
) -> None:
    """Changes the caller's password, and ends their other sessions."""
    if await _checked(console, request, user.name, change.old) is None:
        raise HTTPException(403, "the old password is wrong")
    await asyncio.to_thread(console.accounts.set_password, user.name, change.new)
    begin_session(console, console.accounts.read()[user.name], request, response)


@router.get("/accounts", dependencies=[ADMIN])
def accounts(console: ThisConsole) -> list[AccountSummary]:
    """Users and API tokens."""
    return [AccountSummary(**account.model_dump()) for account in console.accounts.read().values()]


@router.post("/accounts", status_code=201)
def add_account(console: ThisConsole, new: NewAccount, admin: Admin) -> AddedAccount:
    token = None
    if new.password is None:
        token = console.accounts.add_token(new.name, new.role)
    else:
        console.accounts.add_user(new.name, new.role, new.password)
    log.info("console: %s added %s as %s", admin.name, new.name, new.role)
    return AddedAccount(name=new.name, role=new.role, is_token=bool(token), token=token)


@router.patch("/accounts/{name}", status_code=204)
def change_account(console: ThisConsole, name: str, change: AccountChange, admin: Admin) -> None:
    _not_oneself(name, admin)
    if change.password is not None:
        console.accounts.set_password(name, change.password)
    if change.role:
        console.accounts.set_role(name, change.role)
    log.info("console: %s changed %r", admin.name, name)


@router.delete("/accounts/{name}", status_code=204)
def remove_account(console: ThisConsole, name: str, admin: Admin) -> None:
    _not_oneself(name, admin)
    console.accounts.remove(name)
    log.info("console: %s removed %s", admin.name, name)


def _not_oneself(name: str, admin: Account) -> None:
    """Admins cannot change their own account, so the last admin cannot be lost by mistake."""
    if name == admin.name:
        raise HTTPException(409, "only another admin can change or remove your account")
