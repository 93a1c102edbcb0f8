"""Progress on standard error, in plain lines that also suit a log file."""

import logging
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import TypeVar

EVERY_S = 5.0

log = logging.getLogger(__name__)

T = TypeVar("T")


def announced(items: Iterable[T], words: Callable[[T], str]) -> Iterator[T]:
    """Logs the current item every few seconds, so a quick job logs nothing."""
    said_s = time.monotonic()
    for item in items:
        if time.monotonic() - said_s >= EVERY_S:
            log.info(words(item))
            said_s = time.monotonic()
        yield item


def counted(items: Collection[T], doing: str) -> Iterator[T]:
    """Logs "Reading file 3 of 120", for `doing` "Reading file"."""
    numbered = announced(enumerate(items, 1), lambda pair: f"{doing} {pair[0]:,} of {len(items):,}")
    return (item for _, item in numbered)
