"""What every route is given: the console that it belongs to, and who is asking."""

import asyncio
import base64
import binascii
import secrets
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Request
from pydantic import BaseModel, ConfigDict

from fulmen_hub.console.accounts import Account, Accounts, Role, digest
from fulmen_hub.console.history_reader import HistoryReader
from fulmen_hub.console.live import LiveSite
from fulmen_hub.console.map_history import MapHistory
from fulmen_hub.console.sessions import Attempts, Sessions, cookie_name
from fulmen_hub.service import HubAccess
from fulmen_hub.settings.hub import HubConfig

CSRF_HEADER = "X-CSRF-Token"


class RequestBody(BaseModel):
    """What a caller sends. A misspelt key is refused."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Console:
    """What the routes of one site's console share."""

    def __init__(self, hub: HubAccess) -> None:
        self.hub = hub
        self.accounts = Accounts(hub.config.state_dir)
        self.sessions = Sessions(hub.config.state_dir)
        self.attempts, self.hashing = Attempts(), asyncio.Lock()
        self.live = LiveSite(hub)
        self.history, self.map_history = HistoryReader(hub.engine), MapHistory()
        self.cookie_name = cookie_name(hub.config)

    @property
    def config(self) -> HubConfig:
        return self.hub.config

    def close(self) -> None:
        self.live.close()
        self.history.close()

    def cookie(self, request: Request) -> str:
        return request.cookies.get(self.cookie_name, "")

    def csrf_token(self, request: Request) -> str:
        return digest(f"csrf {self.cookie(request)}")

    def caller(self, request: Request) -> Account | None:
        reading = request.method == "GET"
        scheme, _, credentials = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return self.accounts.by_token(credentials.strip())
        if user := self.sessions.user(self.cookie(request), self.accounts.read()):
            given = request.headers.get(CSRF_HEADER, "").encode()
            if not (reading or secrets.compare_digest(given, self.csrf_token(request).encode())):
                raise HTTPException(
                    403, "this page is out of date, or is from another site: reload it"
                )
            return user
        # Basic is for feed readers. A browser resends it unasked, so it is accepted only for
        # reading.
        if scheme.lower() == "basic" and reading:
            return self.accounts.by_token(_basic_password(credentials))
        return None


def _basic_password(credentials: str) -> str:
    try:
        return base64.b64decode(credentials.encode()).decode("latin-1").partition(":")[2]
    except binascii.Error:
        return ""


async def _console(request: Request) -> Console:
    console: Console = request.app.state.console
    return console


ThisConsole = Annotated[Console, Depends(_console)]


def needs(role: Role) -> Any:
    async def check(request: Request, console: ThisConsole) -> Account:
        account = console.caller(request)
        if account is None:
            scheme = 'Basic realm="Fulmen"' if request.url.path.startswith("/cap/") else "Bearer"
            raise HTTPException(401, "log in, or send an API token", {"WWW-Authenticate": scheme})
        if not account.role.includes(role):
            raise HTTPException(403, f"this needs the {role} role")
        return account

    return Depends(check)


VIEWER, OPERATOR, ADMIN = map(needs, Role)
