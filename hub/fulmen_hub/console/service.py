"""Serving the console for as long as this hub leads the site."""

import asyncio
import contextlib
import logging
import socket
import threading
from collections.abc import Callable

import uvicorn
from starlette.types import ASGIApp

from fulmen_core.errors import InputError
from fulmen_hub.console.access import Console
from fulmen_hub.console.app import create_app
from fulmen_hub.service import HubAccess
from fulmen_hub.settings.console import ConsoleSettings

log = logging.getLogger(__name__)

MOST_CONNECTIONS = 1000


def run(hub: HubAccess, stop: threading.Event) -> None:
    settings = hub.config.console
    if not settings.enabled:
        return
    advice = "set another port under [console]"
    with listen(settings, advice) as listener, contextlib.closing(Console(hub)) as console:
        log.info("the console of %s is at %s", hub.config.site, settings.address)
        if not console.accounts.read():
            log.info("it has no users yet: add one with `fulmen user add NAME --role admin`")
        serve(create_app(console), settings, listener, stop.is_set)


def serve(
    app: ASGIApp, settings: ConsoleSettings, listener: socket.socket, is_over: Callable[[], bool]
) -> None:
    config = uvicorn.Config(
        app,
        ssl_certfile=settings.cert,
        ssl_keyfile=settings.key,
        interface="asgi3",
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        limit_concurrency=MOST_CONNECTIONS,
        timeout_graceful_shutdown=2,
    )
    try:
        config.load()
    except OSError as error:
        raise InputError(f"cannot use {settings.cert} and {settings.key}: {error}") from error
    asyncio.run(_serve(uvicorn.Server(config), listener, is_over))


def listen(settings: ConsoleSettings, advice: str) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        raise InputError(
            f"cannot listen on {settings.host}:{settings.port} ({error.strerror}): {advice}"
        ) from error
    # Connections inherit this. Without it each answer's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


async def _serve(
    server: uvicorn.Server, listener: socket.socket, is_over: Callable[[], bool]
) -> None:
    serving = asyncio.create_task(server.serve([listener]))
    while not (is_over() or serving.done()):
        await asyncio.sleep(0.1)
    server.should_exit = True
    await serving
