"""The console's web application."""

import importlib.util
from collections.abc import Callable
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
from fulmen_hub.console.access import VIEWER, Console
from fulmen_hub.console.routes import (
    accounts,
    exports,
    ground,
    history,
    live,
    monitoring,
    outlines,
    pages,
    reports,
    settings,
    targets,
)
from fulmen_hub.editing.problems import Conflict, Invalid
from fulmen_hub.settings.tiles import TILE_PROVIDERS

MAX_BODY_BYTES = 16_384
# NiceGUI's copies of the front-end libraries. None of its Python runs.
_LIBRARIES = {"leaflet": "elements/leaflet/dist", "echarts": "elements/echart/dist", "ui": "static"}
_PAGES = ("/", "/kiosk", "/report", "/totals")


def bare_api() -> FastAPI:
    return FastAPI(
        title="Fulmen",
        version="1",
        description="Send an API token as `Authorization: Bearer TOKEN`.",
        openapi_url=None,
        max_body_size=MAX_BODY_BYTES,
        exception_handlers=dict.fromkeys(
            (HTTPException, RequestValidationError, InputError, OSError), _refuse
        ),
    )


def create_api() -> FastAPI:
    """The routes alone, from which the scripts' types are made too."""
    app = bare_api()
    for routes in (
        live,
        history,
        exports,
        reports,
        accounts,
        monitoring,
        outlines,
        pages,
        settings,
        targets,
    ):
        app.include_router(routes.router)
    app.include_router(ground.router, dependencies=[VIEWER])
    return app


def create_app(console: Console) -> ASGIApp:
    app = create_api()
    app.state.console = console
    return with_files(app, lambda: console.hub.config.console.tiles)


def with_files(app: FastAPI, tiles: Callable[[], str | None]) -> ASGIApp:
    """Adds the scripts, the libraries and the headers that every page needs."""
    app.mount("/static", StaticFiles(directory=pages.STATIC))
    nicegui = importlib.util.find_spec("nicegui")
    assert nicegui and nicegui.origin
    for name, folder in _LIBRARIES.items():
        app.mount(f"/lib/{name}", StaticFiles(directory=Path(nicegui.origin).parent / folder))
    app.add_middleware(GZipMiddleware, minimum_size=4096, compresslevel=1)
    return _with_headers(app, tiles)


async def _refuse(request: Request, error: Any) -> Response:
    """Answers an error with one sentence, which never repeats a password."""
    status, headers = 422, None
    if isinstance(error, HTTPException):
        status, detail, headers = error.status_code, error.detail, error.headers
    elif isinstance(error, RequestValidationError):
        detail = "; ".join(explain(error))  # type: ignore[arg-type]
    elif isinstance(error, OSError):
        status, detail = 503, f"the hub cannot use its files: {error.strerror}"
    elif isinstance(error, Invalid):
        return JSONResponse({"detail": str(error), "errors": list(map(vars, error.problems))}, 422)
    else:
        status, detail = 409 if isinstance(error, Conflict) else 422, str(error)
    if request.url.path not in _PAGES:
        return JSONResponse({"detail": detail}, status, headers)
    return pages.to_login(request) if status == 401 else PlainTextResponse(detail, status)


def _headers(tiles: str | None) -> dict[str, str]:
    # A page keeps the policy that it was loaded with, so each allows all the built-in maps.
    urls = [provider.url for provider in TILE_PROVIDERS.values()] + ([tiles] if tiles else [])
    origins = " ".join("{}://{}".format(*urlsplit(url)) for url in urls)
    return {
        "Content-Security-Policy": f"default-src 'self'; img-src 'self' data: {origins};"
        " frame-ancestors 'none'; base-uri 'none'; form-action 'self'",
        "X-Content-Type-Options": "nosniff",
        "Referrer-Policy": "strict-origin",
    }


def _with_headers(app: ASGIApp, tiles: Callable[[], str | None]) -> ASGIApp:
    async def headed(scope: Scope, receive: Receive, send: Send) -> None:
        # A level must never come from a cache, and scripts must not outlive an upgrade.
        caching = "no-cache" if scope["path"].startswith(("/static/", "/lib/")) else "no-store"

        async def amended(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_headers(tiles()) | {"Cache-Control": caching})
            await send(message)

        await app(scope, receive, amended)

    return headed
