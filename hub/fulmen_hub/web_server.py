"""Serving a web application on a port."""

import asyncio
import socket
from collections.abc import Callable
from typing import Any

import uvicorn
from starlette.types import ASGIApp

from fulmen_core.errors import InputError
from fulmen_hub.settings.console import ConsoleSettings
from fulmen_hub.settings.public import PublicSettings

MOST_CONNECTIONS = 1000


def serve(
    app: ASGIApp,
    settings: ConsoleSettings | PublicSettings,
    listener: socket.socket,
    is_over: Callable[[], bool],
    most_connections: int = MOST_CONNECTIONS,
    **options: Any,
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
        limit_concurrency=most_connections,
        timeout_graceful_shutdown=2,
        **options,
    )
    try:
        config.load()
    except OSError as error:
        raise InputError(f"cannot use {settings.cert} and {settings.key}: {error}") from error
    asyncio.run(_serve(uvicorn.Server(config), listener, is_over))


def listen(settings: ConsoleSettings | PublicSettings, advice: str) -> socket.socket:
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
