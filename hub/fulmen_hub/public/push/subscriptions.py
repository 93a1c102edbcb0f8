"""Taking subscriptions from strangers, at a pace and in numbers that cannot harm the hub."""

import asyncio
import hmac
import ipaddress
import secrets
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from sqlalchemy import Engine
from starlette.exceptions import HTTPException

from fulmen_hub.public.push.browsers import Browser
from fulmen_hub.public.push.news import Told
from fulmen_hub.public.push.site_key import SiteKey
from fulmen_hub.store import subscriptions as stored

# A school's Wi-Fi is one visitor with many phones, so its share is not small.
SHARES = 10
MOST_WAITING, MOST_WAITING_OF_ONE = 100, 30
# The hub's own writes need the database too.
PAUSE_AFTER_WRITING_S = 0.02

T = TypeVar("T")


def network_of(address: str) -> str:
    """One household or company has a whole IPv6 /48 at most."""
    try:
        parsed = ipaddress.ip_address(address)
    except ValueError:
        return ""
    if isinstance(parsed, ipaddress.IPv4Address):
        return address
    return str(parsed.ipv4_mapped or ipaddress.IPv6Network((int(parsed), 48), strict=False))


class Subscriptions:
    """One thread does all the work on the database. `address` is where a request came from."""

    def __init__(self, engine: Engine, site: str) -> None:
        self._engine, self._site = engine, site
        self._thread = ThreadPoolExecutor(1, "subscriptions")
        self._waiting = Counter[str]()
        self._key: SiteKey | None = None

    async def public_key(self, address: str) -> str:
        return (self._key or await self._in_turn(address, self._site_key)).public

    async def check(self, browser: Browser, address: str) -> dict[str, Any]:
        """The browser's zones, and whether its push service has ever taken a message."""
        if one := await self._in_turn(address, lambda: self._find(browser)):
            return {"zones": one.zones.split(), "worked": Told.read(one.told).worked}
        return {"zones": [], "worked": False}

    async def subscribe(self, browser: Browser, address: str, most: int) -> None:
        await self._in_turn(address, lambda: self._subscribe(browser, network_of(address), most))

    async def leave(self, browser: Browser, address: str) -> None:
        await self._in_turn(address, lambda: self._leave(browser))

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)

    async def _in_turn(self, address: str, work: Callable[[], T]) -> T:
        network = network_of(address)
        if self._waiting.total() >= MOST_WAITING or self._waiting[network] >= MOST_WAITING_OF_ONE:
            raise HTTPException(429, "Many people are asking at once. Try again in a moment.")
        self._waiting[network] += 1
        try:
            return await asyncio.wrap_future(self._thread.submit(work))
        finally:
            self._waiting -= Counter([network])

    def _site_key(self) -> SiteKey:
        self._key = self._key or SiteKey(self._engine, self._site)
        return self._key

    def _find(self, browser: Browser) -> stored.Subscription | None:
        with self._engine.connect() as connection:
            return next(iter(stored.read(connection, self._site, browser.name)), None)

    def _subscribe(self, browser: Browser, network: str, most: int) -> None:
        # The visitor's address itself is not kept.
        visitor = hmac.digest(self._site_key().secret.encode(), network.encode(), "sha256").hex()
        is_new = self._find(browser) is None
        one = stored.Subscription(
            name=browser.name,
            endpoint=browser.endpoint,
            p256dh=browser.keys.p256dh,
            auth=browser.keys.auth,
            zones=" ".join(sorted(browser.zones)),
            visitor=visitor[:16],
            began=secrets.token_hex(8),
        )
        with self._engine.begin() as connection:
            total, own = stored.counts(connection, self._site, one.visitor)
            if is_new and total >= most:
                raise HTTPException(409, "This site cannot send alerts to any more phones.")
            if is_new and own * SHARES >= most:
                raise HTTPException(429, "Too many phones on this network. Try on mobile data.")
            stored.put(connection, self._site, one)
        time.sleep(PAUSE_AFTER_WRITING_S)

    def _leave(self, browser: Browser) -> None:
        if one := self._find(browser):
            with self._engine.begin() as connection:
                stored.remove(connection, self._site, [one])
            time.sleep(PAUSE_AFTER_WRITING_S)
