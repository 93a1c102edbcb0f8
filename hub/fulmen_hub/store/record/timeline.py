"""Runs, and turning their rows of changes into one line of time."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import itemgetter
from typing import Any, Generic, NamedTuple, TypeVar

from sqlalchemy import Connection, select

from fulmen_core.ranges import Span, join
from fulmen_hub.messages.record import Run, Silence
from fulmen_hub.store import schema

T = TypeVar("T")


class Piece(NamedTuple, Generic[T]):
    start_s: float
    end_s: float
    value: T


def read_runs(connection: Connection, site: str) -> list[Run]:
    """In the order in which they happened, whatever the clock said."""
    table = schema.runs
    query = select(
        table.c.run, table.c.start, table.c.through, table.c.ending, table.c.note, table.c.pace
    )
    rows = connection.execute(query.where(table.c.site == site).order_by(table.c.id))
    return [
        Run(key, start_s, through_s, ending and Silence(ending), note, pace)
        for key, start_s, through_s, ending, note, pace in rows
    ]


def overlay(pieces: Sequence[Piece[T]], rank: Callable[[T], Any]) -> Iterator[Piece[T]]:
    """The pieces in time order. Where they overlap, that of the highest rank shows."""
    waiting = sorted((one for one in pieces if one.start_s < one.end_s), key=itemgetter(0))
    if all(one.end_s <= later.start_s for one, later in itertools.pairwise(waiting)):
        yield from waiting
        return
    waiting.reverse()
    edges_s = sorted({edge_s for piece in waiting for edge_s in (piece.start_s, piece.end_s)})
    current: list[Piece[T]] = []
    for start_s, end_s in itertools.pairwise(edges_s):
        while waiting and waiting[-1].start_s <= start_s:
            current.append(waiting.pop())
        if current := [piece for piece in current if piece.end_s > start_s]:
            yield Piece(start_s, end_s, max((piece.value for piece in current), key=rank))


def united(pieces: Iterable[tuple[float, float, T]]) -> list[Piece[T]]:
    """The pieces of each value, joined wherever they touch. Few are then left to overlay."""
    spans = defaultdict[T, list[Span]](list)
    for start_s, end_s, value in pieces:
        join(spans[value], start_s, end_s, 0.0)
    return [Piece(*span, value) for value, some in spans.items() for span in some]
