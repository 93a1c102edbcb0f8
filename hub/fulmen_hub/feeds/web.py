"""An address that answers with the latest data."""

import contextlib
import functools
import hashlib
from collections.abc import Iterator, Mapping
from email.utils import parsedate_to_datetime
from urllib.parse import quote, urlsplit

import httpx

from fulmen_core.clock import iso
from fulmen_core.errors import InputError
from fulmen_hub.feeds.delivery import Delivery
from fulmen_hub.feeds.settings import Origin
from fulmen_models.data.document import MAX_BYTES, Document

TIMEOUT_S = 20.0


def download(
    client: httpx.Client, name: str, url: str, headers: Mapping[str, str] | None = None
) -> tuple[httpx.Response, bytes]:
    """Errors give `name` and never the address, which may hold a secret."""
    body = bytearray()
    try:
        with client.stream("GET", url, headers=headers, timeout=TIMEOUT_S) as answer:
            if answer.status_code not in (httpx.codes.OK, httpx.codes.NOT_MODIFIED):
                # A redirect is not followed: the secret would go with it.
                advice = "; give the url that it points to" if answer.is_redirect else ""
                raise InputError(f"{name} answered {answer.status_code}{advice}")
            for chunk in answer.iter_bytes():
                body += chunk
                if len(body) > MAX_BYTES:
                    raise InputError(f"{name} sent more than {MAX_BYTES // 10**6} MB")
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        cause = error if isinstance(error, httpx.ConnectError) else type(error).__name__
        raise InputError(f"{name} gave no whole answer: {cause}") from None
    return answer, bytes(body)


class Web:
    """`{start}` and `{end}` in the url stand for the last `window_s` seconds.

    A `conditional` request saves downloads, but hides a file rewritten with the same bytes, which
    for strikes is the sign of life.
    """

    def __init__(self, origin: Origin, window_s: float, *, conditional: bool) -> None:
        self._origin, self._url, self._window_s = origin, origin.url or "", window_s
        self.pause_s = min(origin.every_s / 2, 300.0)
        self._name = urlsplit(self._url).netloc
        self._client = httpx.Client()
        self._conditional = conditional
        self._etag, self._version = None, ""

    def poll(self, now_s: float) -> Iterator[Delivery]:
        url = self._url.replace("{start}", iso(int(now_s - self._window_s)))
        url = url.replace("{end}", iso(int(now_s) + 1))
        headers = {"If-None-Match": self._etag} if self._etag else {}
        if self._origin.secret_file:
            secret = self._origin.secret_file.read_text("utf-8").strip()
            if "{secret}" in url:
                url = url.replace("{secret}", quote(secret, safe=""))
            elif self._origin.username:
                self._client.auth = httpx.BasicAuth(self._origin.username, secret)
            elif self._origin.secret_header:
                headers[self._origin.secret_header] = secret
            else:
                headers["Authorization"] = f"Bearer {secret}"
        answer, body = download(self._client, self._name, url, headers)
        modified, made_s = answer.headers.get("Last-Modified", ""), None
        with contextlib.suppress(ValueError):
            made_s = parsedate_to_datetime(modified).timestamp()
        version = f"{modified} {hashlib.sha256(body).hexdigest()}"
        if answer.status_code == httpx.codes.OK and version != self._version:
            self._version = version
            self._etag = answer.headers.get("ETag") if self._conditional else None
            opener = functools.partial(Document.of, self._name, body)
            yield Delivery(self._name, version, made_s, opener)
