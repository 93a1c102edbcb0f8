"""NOAA's public bucket of GOES lightning files, three to the minute."""

import functools
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from urllib.parse import quote, urlsplit
from xml.etree import ElementTree

import httpx

from fulmen_core.clock import to_datetime
from fulmen_core.errors import InputError
from fulmen_hub.feeds.delivery import Delivery
from fulmen_hub.feeds.web import download
from fulmen_models.data.document import Document

# The past hour earns an all-clear, and gives the forecast its history, soon after a start.
LOOK_BACK_S = 3600.0
_LATEST_ARRIVAL_S = 600.0
_MOST_PER_POLL = 15
_START = re.compile(r"GLM-L2-LCFA_G\d\d_s(\d{13})\d_\w+\.nc$")


class Goes:
    """Newest first and a few at a time, so that catching up never delays live flashes."""

    pause_s = 5.0

    def __init__(self, bucket: str) -> None:
        self._bucket, self._host = bucket.rstrip("/"), urlsplit(bucket).netloc
        self._client = httpx.Client()
        self._fetched: dict[tuple[str, str], float] = {}
        self._caught_up_s = 0.0

    def poll(self, now_s: float) -> Iterator[Delivery]:
        oldest_s = now_s - LOOK_BACK_S
        self._fetched = {file: at_s for file, at_s in self._fetched.items() if at_s >= oldest_s}
        first_hour = int(max(oldest_s, self._caught_up_s - _LATEST_ARRIVAL_S) // 3600)
        hours = range(first_hour, int(now_s // 3600) + 1)
        listed = [entry for hour in hours for entry in self._list(hour * 3600)]
        wanted = sorted(
            (entry for entry in listed if entry[0] >= oldest_s and entry[1] not in self._fetched),
            reverse=True,
        )
        failure = None
        for start_s, (key, version) in wanted[:_MOST_PER_POLL]:
            name = key.rpartition("/")[2]
            try:
                _, body = download(self._client, name, f"{self._bucket}/{quote(key)}")
            except InputError as error:
                # A second failure is the link's; one alone must not hold back older files.
                if failure:
                    raise
                failure = error
                continue
            self._fetched[key, version] = start_s
            yield Delivery(name, version, None, functools.partial(Document.of, name, body))
        if failure:
            raise failure
        if len(wanted) <= _MOST_PER_POLL:
            self._caught_up_s = now_s

    def _list(self, hour_s: float) -> Iterator[tuple[float, tuple[str, str]]]:
        """Each file's start, key and size. An hour's 180 files fit in one page of 1,000."""
        prefix = to_datetime(hour_s).strftime("GLM-L2-LCFA/%Y/%j/%H/")
        _, body = download(self._client, self._host, f"{self._bucket}/?list-type=2&prefix={prefix}")
        try:
            listing = ElementTree.fromstring(body)
        except ElementTree.ParseError as error:
            raise InputError(f"{self._host} did not answer with a bucket's listing") from error
        for entry in listing.iterfind("{*}Contents"):
            key = entry.findtext("{*}Key", "")
            if stamp := _START.search(key):
                start = datetime.strptime(stamp[1], "%Y%j%H%M%S").replace(tzinfo=UTC)
                yield start.timestamp(), (key, entry.findtext("{*}Size", ""))
