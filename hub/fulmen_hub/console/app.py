"""The console's web application."""

import importlib.util
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.gzip import GZipMiddleware
from fastapi.responses import JSONResponse, PlainTextResponse
from fastapi.staticfiles import StaticFiles
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fulmen_core.errors import InputError
from fulmen_core.settings import explain
from fulmen_hub.console.access import Console
from fulmen_hub.console.routes import accounts, history, live, monitoring, outlines, pages, targets

MAX_BODY_BYTES = 16_384
# NiceGUI's copies of the front-end libraries. None of its Python runs.
_LIBRARIES = {"leaflet": "elements/leaflet/dist", "echarts": "elements/echart/dist", "ui": "static"}
_PAGES = ("/", "/kiosk", "/report")


def create_api() -> FastAPI:
    """The routes alone, from which the scripts' types are made too."""
    app = FastAPI(
        title="Fulmen",
        version="1",
        description="Send an API token as `Authorization: Bearer TOKEN`.",
        openapi_url=None,
        max_body_size=MAX_BODY_BYTES,
        exception_handlers=dict.fromkeys(
            (HTTPException, RequestValidationError, InputError, OSError), _refuse
        ),
    )
    for routes in (live, history, accounts, monitoring, outlines, pages, targets):
        app.include_router(routes.router)
    return app


def create_app(console: Console) -> ASGIApp:
    app = create_api()
    app.state.console = console
    app.mount("/static", StaticFiles(directory=pages.STATIC))
    nicegui = importlib.util.find_spec("nicegui")
    assert nicegui and nicegui.origin
    for name, folder in _LIBRARIES.items():
        app.mount(f"/lib/{name}", StaticFiles(directory=Path(nicegui.origin).parent / folder))
    app.add_middleware(GZipMiddleware, minimum_size=4096, compresslevel=1)
    return _with_headers(app, console.config.console.tiles)


async def _refuse(request: Request, error: Any) -> Response:
    """Answers an error with one sentence, which never repeats a password."""
    status, headers = 422, None
    if isinstance(error, HTTPException):
        status, detail, headers = error.status_code, error.detail, error.headers
    elif isinstance(error, RequestValidationError):
        detail = "; ".join(explain(error))  # type: ignore[arg-type]
    elif isinstance(error, OSError):
        status, detail = 503, f"the hub cannot use its files: {error.strerror}"
    else:
        detail = str(error)
    if request.url.path not in _PAGES:
        return JSONResponse({"detail": detail}, status, headers)
    return pages.to_login(request) if status == 401 else PlainTextResponse(detail, status)


def _with_headers(app: ASGIApp, tiles: str | None) -> ASGIApp:
    tile_origin = "{}://{}".format(*urlsplit(tiles)) if tiles else ""
    always = {
        "Content-Security-Policy": f"default-src 'self'; img-src 'self' data: {tile_origin};"
        " frame-ancestors 'none'; base-uri 'none'; form-action 'self'",
        "X-Content-Type-Options": "nosniff",
        "Referrer-Policy": "strict-origin",
    }

    async def headed(scope: Scope, receive: Receive, send: Send) -> None:
        # A level must never come from a cache, and scripts must not outlive an upgrade.
        caching = "no-cache" if scope["path"].startswith(("/static/", "/lib/")) else "no-store"

        async def amended(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(always | {"Cache-Control": caching})
            await send(message)

        await app(scope, receive, amended)

    return headed
