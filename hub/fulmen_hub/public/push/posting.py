"""Encrypting one message and posting it to a push service (RFC 8030, 8291 and 8292)."""

import functools
import time
import urllib.request
from urllib.parse import urlsplit

import aiohttp
import http_ece
from cryptography.hazmat.primitives.asymmetric import ec
from py_vapid import b64urldecode
from yarl import URL

from fulmen_hub.public.push.browsers import service_of
from fulmen_hub.public.push.news import Message
from fulmen_hub.public.push.site_key import SiteKey
from fulmen_hub.store.subscriptions import Subscription

TIMEOUT_S = 8.0
GONE = (404, 410)
_HOUR_S = 3600


def open_session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        timeout=aiohttp.ClientTimeout(total=TIMEOUT_S),
        cookie_jar=aiohttp.DummyCookieJar(),
        proxy=urllib.request.getproxies().get("https"),
    )


async def post(
    session: aiohttp.ClientSession, key: SiteKey, address: str, to: Subscription, message: Message
) -> int | None:
    """Returns the status of the answer, or None if there was none."""
    # The row may have come from a backup, and not through the page.
    if service_of(to.endpoint) is None:
        return GONE[0]
    body = http_ece.encrypt(
        message.payload,
        private_key=ec.generate_private_key(ec.SECP256R1()),
        dh=b64urldecode(to.p256dh.encode()),
        auth_secret=b64urldecode(to.auth.encode()),
    )
    service, hour = urlsplit(to.endpoint).netloc, int(time.time() // _HOUR_S)
    headers = {
        "Authorization": _token(key, service, urlsplit(address).hostname, hour),
        "Content-Encoding": "aes128gcm",
        "Content-Type": "application/octet-stream",
        "TTL": str(message.ttl_s),
        "Urgency": "high",
        # Apple decodes a topic as base64, which 32 letters always are.
        "Topic": to.name[:32],
    }
    url = URL(to.endpoint, encoded=True)
    try:
        async with session.post(url, data=body, headers=headers, allow_redirects=False) as answer:
            # The connection is used again only if the answer has been read.
            await answer.content.read(4096)
            return answer.status
    except (aiohttp.ClientError, TimeoutError):
        return None


@functools.lru_cache(256)
def _token(key: SiteKey, service: str, site_host: str, hour: int) -> str:
    """One serves for an hour. Services refuse one that lasts over a day."""
    claims = {
        "aud": f"https://{service}",
        "sub": f"https://{site_host}",
        "exp": (hour + 12) * _HOUR_S,
    }
    # The library's own check of `sub` refuses a host with no dot in it.
    key.vapid.conf["no-strict"] = True
    return str(key.vapid.sign(claims)["Authorization"])
