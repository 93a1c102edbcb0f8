"""When a hub of revision 0002 can be shown to have run. That revision did not store it.

Two things are proof. An input's `known_at` is the hub's own time. And `seq` rose by one for each
state, so two alerts tell how many states came between them, unless a restart made `seq` leap.
"""

import itertools
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from fulmen_core.alerts import STATE_LIFETIME_S, STATE_REPEAT_S
from fulmen_core.ranges import Span, join

SEQ_LEAP = 1_000_000
# A mill's block or a feed's answer usually comes at least this often.
USUAL_GAP_S = 90.0
# No zone stayed clear for longer than this without an input.
LONGEST_GAP_S = 1200.0
# States came a little less often than they were due.
_COUNTED_SHARE = 0.9


@dataclass(frozen=True, slots=True)
class Mark:
    """An alert, or the last checkpoint. `zones` and `clear` are as they were just after it."""

    seq: int
    time_s: float
    unknown: bool
    zones: int
    clear: bool


def restarted(before: Mark, after: Mark) -> bool:
    states, length_s = after.seq - before.seq, after.time_s - before.time_s
    return states >= SEQ_LEAP and states > 2 * before.zones * length_s / STATE_REPEAT_S


def running(
    before: Mark, after: Mark, inputs: Sequence[Span], minutes: Sequence[Span]
) -> list[Span]:
    """The proven times between two marks. `inputs` and `minutes` are sorted and separate."""
    if after.time_s < before.time_s:
        return [(before.time_s, before.time_s)]
    restart = restarted(before, after)
    found = list(_by_inputs(before, after, restart, inputs))
    if not restart:
        found += _by_count(before, after, minutes)
    spans: list[Span] = []
    for start_s, end_s in sorted(found):
        join(spans, start_s, end_s, 0.0)
    return spans


def _by_inputs(before: Mark, after: Mark, restart: bool, inputs: Sequence[Span]) -> Iterator[Span]:
    ends = [(mark.time_s, mark.time_s) for mark in (before, after)]
    seen = [ends[0], *_between(before, after, inputs), ends[1]]
    yield from seen
    for (_, start_s), (end_s, _) in itertools.pairwise(seen):
        # A zone that was clear gave an alert as soon as the hub was back from any outage.
        last = after.time_s - end_s <= STATE_LIFETIME_S
        longest_s = USUAL_GAP_S
        if restart and last and (before.clear or after.unknown):
            longest_s = STATE_LIFETIME_S
        elif before.clear and not (last and after.unknown):
            longest_s = LONGEST_GAP_S
        if end_s - start_s <= longest_s:
            yield start_s, end_s


def _by_count(before: Mark, after: Mark, minutes: Sequence[Span]) -> Iterator[Span]:
    length_s = after.time_s - before.time_s
    counted_s = (after.seq - before.seq) / before.zones * STATE_REPEAT_S
    if before.clear and after.unknown:
        # The hub may have stalled, and that would have been at the end.
        yield before.time_s, before.time_s + min(counted_s, length_s)
    elif counted_s >= _COUNTED_SHARE * length_s:
        yield before.time_s, after.time_s
    elif before.clear:
        # A backlog fills these too, but an outage would have left an alert.
        yield from _between(before, after, minutes)


def _between(before: Mark, after: Mark, spans: Sequence[Span]) -> Iterator[Span]:
    for index in range(bisect_right(spans, before.time_s, key=lambda span: span[1]), len(spans)):
        start_s, end_s = spans[index]
        if start_s >= after.time_s:
            return
        yield max(start_s, before.time_s), min(end_s, after.time_s)
