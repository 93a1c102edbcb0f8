"""Pages for people."""

import asyncio
import functools
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from fulmen_hub.console.access import VIEWER, Console, ThisConsole
from fulmen_hub.console.routes.accounts import begin_session

router = APIRouter(include_in_schema=False)

STATIC = Path(__file__).parents[1] / "static"
_VIEW_STYLES = tuple(sorted(f"{path.parent.name}/view.css" for path in STATIC.glob("*/view.css")))


@functools.cache
def _templates() -> Environment:
    return Environment(
        loader=PackageLoader("fulmen_hub.console"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def page(name: str, status_code: int = 200, **facts: Any) -> HTMLResponse:
    return HTMLResponse(_templates().get_template(f"{name}.html").render(facts), status_code)


def _login_page(console: Console, problem: str = "", status_code: int = 200) -> HTMLResponse:
    has_users = any(not account.is_token for account in console.accounts.read().values())
    return page("login", status_code, has_users=has_users, problem=problem)


def to_login(request: Request) -> Response:
    back = request.url.path + (f"?{request.url.query}" if request.url.query else "")
    return RedirectResponse("/login" if back == "/" else f"/login?{urlencode({'next': back})}", 303)


@router.get("/login")
async def login(console: ThisConsole) -> Response:
    return _login_page(console)


@router.get("/enter/{code}")
async def enter(console: ThisConsole, code: str, request: Request, kiosk: bool = False) -> Response:
    user = await asyncio.to_thread(console.accounts.by_link, code)
    response = RedirectResponse("/kiosk" if kiosk else "/", 303)
    if user:
        begin_session(console, user, request, response)
    elif not console.caller(request):
        return _login_page(console, "That link has been used, or is over an hour old.", 401)
    return response


@router.get("/", dependencies=[VIEWER])
async def home() -> Response:
    return page("console", view_styles=_VIEW_STYLES)


@router.get("/kiosk", dependencies=[VIEWER])
async def kiosk() -> Response:
    return page("kiosk")
