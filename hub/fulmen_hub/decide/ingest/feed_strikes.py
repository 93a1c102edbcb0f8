"""A feed's strikes as evidence for the rules."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from fulmen_core.clock import Instant
from fulmen_core.geometry import Place
from fulmen_core.rules.inputs import Evidence, EvidenceKind
from fulmen_hub.messages.strikes import CheckedReport
from fulmen_models.readers.records import Strikes

# Fewer strikes than this take less memory as objects than as arrays.
_FEW = 8

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class FeedStrikes:
    """Strikes in monotonic time, which become objects only while rules judge them.

    Hundreds of thousands of lasting objects would make each garbage collection delay a warning.
    `distant` ones concern none of the present zones.
    """

    source: str
    strikes: Strikes
    lag_s: float
    distant: bool = False

    def evidence(self) -> Iterator[Evidence]:
        return _evidence(self.source, self.strikes, self.lag_s, Instant(0.0, 0.0))


def strike_evidence(item: CheckedReport, placing: Instant, lag_s: float) -> Iterator[Evidence]:
    return _evidence(item.feed, item.strikes, lag_s, placing)


def strike_facts(
    item: CheckedReport, now: Instant, lag_s: float
) -> Iterable[Evidence | FeedStrikes]:
    """A strike from the future counts from `now`."""
    if len(item.strikes) < _FEW:
        return strike_evidence(item, now, lag_s)
    at_s = now.mono_s + np.minimum(item.strikes.time_s - now.wall_s, 0.0)
    return [FeedStrikes(item.feed, replace(item.strikes, time_s=at_s), lag_s, item.distant)]


def one_by_one(facts: Iterable[T | FeedStrikes], *, distant: bool) -> Iterator[T | Evidence]:
    """The facts with each lot of strikes spelt out. Without `distant`, such lots are left out."""
    for fact in facts:
        if not isinstance(fact, FeedStrikes):
            yield fact
        elif distant or not fact.distant:
            yield from fact.evidence()


def _evidence(feed: str, strikes: Strikes, lag_s: float, placing: Instant) -> Iterator[Evidence]:
    columns = (column.tolist() for column in vars(strikes).values())
    for time_s, lat, lon, in_cloud, uncertainty_km, extent in zip(*columns, strict=True):
        yield Evidence(
            feed,
            EvidenceKind.STRIKE,
            placing.mono_of(time_s),
            place=Place(lat, lon),
            uncertainty_km=uncertainty_km,
            sensor="strike feed",
            in_cloud=in_cloud,
            extent=tuple(Place(*point) for point in extent) if extent else (),
            lag_s=lag_s,
        )
