"""Working on threads a little ahead of a loop that takes the results in order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def started_ahead(
    work: Callable[[T], R], items: Iterable[T], threads: int, ahead: int
) -> Iterator[tuple[T, Future[R]]]:
    """Each item with its work, in order. At most `ahead` later ones have been started."""
    pool, waiting = ThreadPoolExecutor(threads), deque[tuple[T, Future[R]]]()
    try:
        for item in items:
            waiting.append((item, pool.submit(work, item)))
            if len(waiting) > ahead:
                yield waiting.popleft()
        yield from waiting
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
