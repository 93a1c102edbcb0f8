"""amqtt inside the hub, for a site that lives on one machine. It is fit for loopback alone."""

import asyncio
import contextlib
import logging
import socket
import threading
from collections.abc import Iterator

from amqtt.broker import Broker
from amqtt.errors import BrokerError
from amqtt.session import Session

from fulmen_core.errors import InputError


class _Broker(Broker):  # type: ignore[misc]
    """amqtt greets a client with the retained messages of every other client's subscriptions."""

    async def _publish_retained_messages_for_subscription(
        self, subscription: tuple[str, int], session: Session
    ) -> None:
        if any(own is session for own, _ in self._subscriptions.get(subscription[0], ())):
            await super()._publish_retained_messages_for_subscription(subscription, session)


@contextlib.contextmanager
def embedded_broker(host: str, port: int) -> Iterator[int]:
    """Yields the port, which the system picks if `port` is 0."""
    for name in ("amqtt", "transitions"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    if not port:
        with socket.create_server((host, 0)) as probe:
            port = probe.getsockname()[1]
    settings = {
        "listeners": {"default": {"type": "tcp", "bind": f"{host}:{port}"}},
        "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
    }

    async def start() -> Broker:
        broker = _Broker(settings)
        await broker.start()
        return broker

    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        try:
            broker = asyncio.run_coroutine_threadsafe(start(), loop).result()
        except BrokerError as error:
            raise InputError(
                f"cannot run a broker on {host}:{port}: if one is there, set embedded = false"
            ) from error
        try:
            yield port
        finally:
            with contextlib.suppress(TimeoutError):
                asyncio.run_coroutine_threadsafe(broker.shutdown(), loop).result(3)
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
