"""Sets of sequence numbers, kept as the ranges that acks name."""

from bisect import bisect_left
from collections.abc import Iterable


class Ranges:
    def __init__(self, spans: Iterable[tuple[int, int]] = ()) -> None:
        self.spans = list(spans)

    def holds(self, first: int, last: int) -> bool:
        index = bisect_left(self.spans, last, key=lambda span: span[1])
        return index < len(self.spans) and self.spans[index][0] <= first

    def add(self, number: int) -> None:
        low = high = bisect_left(self.spans, number - 1, key=lambda span: span[1])
        first = last = number
        while high < len(self.spans) and self.spans[high][0] <= number + 1:
            first, last = min(first, self.spans[high][0]), max(last, self.spans[high][1])
            high += 1
        self.spans[low:high] = [(first, last)]
