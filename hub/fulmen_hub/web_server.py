"""Serving a web application on a port."""

import asyncio
import contextlib
import socket
from collections.abc import Callable
from functools import partial
from typing import Any

import uvicorn
from starlette.types import ASGIApp

from fulmen_core.errors import InputError
from fulmen_hub.settings.console import ConsoleSettings
from fulmen_hub.settings.public import PublicSettings

MOST_CONNECTIONS = 1000
_BACKLOG = 4096
_FULL_PAUSE_S = 0.01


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
        # `_admit` bounds the connections. This bounds the work of requests that were abandoned.
        limit_concurrency=2 * most_connections,
        timeout_graceful_shutdown=2,
        **options,
    )
    try:
        config.load()
    except OSError as error:
        raise InputError(f"cannot use {settings.cert} and {settings.key}: {error}") from error
    asyncio.run(_serve(uvicorn.Server(config), listener, is_over, most_connections))


def listen(settings: ConsoleSettings | PublicSettings, advice: str) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server(
            (settings.host, settings.port), family=family, backlog=_BACKLOG
        )
    except OSError as error:
        raise InputError(
            f"cannot listen on {settings.host}:{settings.port} ({error.strerror}): {advice}"
        ) from error
    # Connections inherit this. Without it each answer's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


async def _serve(
    server: uvicorn.Server, listener: socket.socket, is_over: Callable[[], bool], most: int
) -> None:
    serving = asyncio.create_task(server.serve(sockets=[]))
    admitting = asyncio.create_task(_admit(server, listener, most))
    while not (is_over() or serving.done() or admitting.done()):
        await asyncio.sleep(0.1)
    admitting.cancel()
    with contextlib.suppress(asyncio.CancelledError):
        await admitting
    listener.close()
    server.should_exit = True
    await serving


async def _admit(server: uvicorn.Server, listener: socket.socket, most: int) -> None:
    """While the server is full, newcomers wait their turn in the system's queue.

    uvicorn would accept them all and then refuse every request, those of operators too.
    """
    loop, config, state = asyncio.get_running_loop(), server.config, server.server_state
    kind: Any = config.http_protocol_class
    protocol = partial(kind, config=config, server_state=state, app_state={})
    greeting: set[asyncio.Task[None]] = set()

    async def greet(connection: socket.socket) -> None:
        with contextlib.suppress(OSError):
            await loop.connect_accepted_socket(protocol, connection, ssl=config.ssl)

    listener.setblocking(False)
    while True:
        if len(state.connections) + len(greeting) < most:
            # The caller may have gone already, or the process may be out of files for now.
            with contextlib.suppress(OSError):
                connection, _ = await loop.sock_accept(listener)
                greeting.add(task := asyncio.create_task(greet(connection)))
                task.add_done_callback(greeting.discard)
                continue
        await asyncio.sleep(_FULL_PAUSE_S)
