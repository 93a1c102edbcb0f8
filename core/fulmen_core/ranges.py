"""Sets of sequence numbers, kept as the inclusive ranges that acks name."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from operator import itemgetter
from typing import TypeVar

Span = tuple[float, float]
N = TypeVar("N", int, float)
_END = itemgetter(1)


def join(spans: list[tuple[N, N]], start: N, end: N, reach: N) -> None:
    """Adds a span to a sorted list of separate spans, and merges any within `reach` of it."""
    # Nearly every span carries on from the last.
    if spans and spans[-1][0] <= start <= spans[-1][1] + reach:
        spans[-1] = (spans[-1][0], max(end, spans[-1][1]))
        return
    low = high = bisect_left(spans, start - reach, key=_END)
    while high < len(spans) and spans[high][0] <= end + reach:
        start, end = min(start, spans[high][0]), max(end, spans[high][1])
        high += 1
    spans[low:high] = [(start, end)]


def between(spans: Sequence[Span], start: float, end: float) -> list[Span]:
    """What a sorted list of separate spans leaves out from `start` to `end`."""
    starts = [start, *(last for _, last in spans)]
    ends = [*(first for first, _ in spans), end]
    clipped = ((max(a, start), min(b, end)) for a, b in zip(starts, ends, strict=True))
    return [(a, b) for a, b in clipped if a < b]


class Ranges:
    def __init__(self) -> None:
        self.spans: list[tuple[int, int]] = []

    def holds(self, first: int, last: int) -> bool:
        index = bisect_left(self.spans, last, key=_END)
        return index < len(self.spans) and self.spans[index][0] <= first

    def add(self, number: int) -> None:
        join(self.spans, number, number, 1)

    def update(self, spans: Iterable[tuple[int, int]]) -> None:
        for first, last in spans:
            join(self.spans, first, last, 1)
