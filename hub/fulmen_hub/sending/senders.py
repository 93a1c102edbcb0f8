"""Sending one notice to one target.

Each function returns None, or what went wrong in words that hold no secret.
"""

import base64
import hmac
import logging
import time
from collections.abc import Mapping
from functools import cache

import httpx
from pydantic import SecretStr

from fulmen_hub.messages.notice import Notice
from fulmen_hub.messages.progress import Progress
from fulmen_hub.sending.last_texts import LastTexts
from fulmen_hub.sending.people import notify
from fulmen_hub.settings.outputs import Recipient, Route, Webhook

TIMEOUT_S = 5.0
# Loading the certificate authorities takes longer than a whole request.
_authorities = cache(httpx.create_ssl_context)


def channel_of(route: Route) -> str:
    return {Recipient: "apprise", Webhook: "webhook"}.get(type(route), "cap")


def send(
    route: Route, notice: Notice, progress: Progress, last_texts: LastTexts | None = None
) -> str | None:
    try:
        if isinstance(route, Recipient):
            return notify(route, notice, progress, last_texts or LastTexts())
        if isinstance(route, Webhook):
            return _post(route, notice)
    except Exception as error:
        # An exception's own text may quote the URL.
        return f"failed with {type(error).__name__}"
    return None


def request(
    method: str, url: SecretStr, body: bytes = b"", headers: Mapping[str, str] | None = None
) -> str | None:
    """Redirects are not followed, and the answer's body is not read."""
    # httpx logs each URL at INFO, and a webhook's or a monitor's URL is a secret.
    logging.getLogger("httpx").setLevel(logging.WARNING)
    address = url.get_secret_value()
    try:
        with httpx.stream(
            method, address, content=body, headers=headers, timeout=TIMEOUT_S, verify=_authorities()
        ) as answer:
            return None if answer.is_success else f"answered HTTP {answer.status_code}"
    except httpx.TimeoutException:
        return f"did not answer within {TIMEOUT_S:g} s"
    except httpx.HTTPError as error:
        return f"cannot be reached ({type(error).__name__})"


def _post(webhook: Webhook, notice: Notice) -> str | None:
    body, sent = notice.model_dump_json().encode(), str(int(time.time()))
    signed = f"{notice.id}.{sent}.".encode() + body
    signature = hmac.digest(webhook.key.get_secret_value().encode(), signed, "sha256")
    headers = {
        "content-type": "application/json",
        "webhook-id": notice.id,
        "webhook-timestamp": sent,
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }
    return request("POST", webhook.url, body, headers)
