"""One source's past: how much of it is missing, and getting that."""

import logging
import math
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from fulmen.admin.past.folder import PastFeed
from fulmen.admin.past.keepers import FrameKeeper, StrikeKeeper
from fulmen.evaluation.ahead import started_ahead
from fulmen_core.clock import iso
from fulmen_core.errors import InputError
from fulmen_core.ranges import Span
from fulmen_core.rules.policy import Zone
from fulmen_hub.providers.contract import PastItem
from fulmen_hub.providers.http import Refused, Throttled
from fulmen_hub.providers.registry import PROVIDERS
from fulmen_hub.settings.feeds import StrikeSource, connect
from fulmen_models.readers.archive import Archive
from fulmen_models.readers.archive_files import FrameFile, StorageError, StrikeFile
from fulmen_models.readers.times import DAY_S

THREADS = 8
SAMPLED_DAYS = 5
# This many failures in a row mean that the link or the server is down.
MOST_FAILURES = 20
# A kill costs the work since the last commit.
COMMIT_S, PROGRESS_S = 2.0, 5.0

log = logging.getLogger(__name__)


@dataclass
class Tally:
    """`gaps` counts the pieces that gave nothing whole, and `stopped` says why it gave up."""

    pieces: int = 0
    size_bytes: int = 0
    gaps: int = 0
    first_gap: str | None = None
    stopped: str | None = None


class Download:
    def __init__(self, feed: PastFeed, zones: Sequence[Zone], archive: Archive) -> None:
        self.feed, self._archive = feed, archive
        self.provider = PROVIDERS[feed.provider or ""]
        self._connection = connect(feed, zones, patient=True)

    def available(self, start_s: float, end_s: float) -> Span:
        """The part of the period that the provider has. It may be empty."""
        lag_s = self.feed.delay_s if isinstance(self.feed, StrikeSource) else 0.0
        newest_s = self._connection.http.clock() - lag_s
        return max(start_s, self.provider.past_from_s or start_s), min(end_s, newest_s)

    def estimate_bytes(self, periods: Iterable[Span]) -> float:
        """Of what is still missing, going by the listings of a few days."""
        keeper, days = self._keeper(create=False), self._days(periods)
        sample = days[:: math.ceil(len(days) / SAMPLED_DAYS) or 1]
        size_bytes = sum(item.size_bytes for day in sample for item in self._wanted(keeper, day))
        return size_bytes * _length_s(days) / (_length_s(sample) or 1)

    def run(self, periods: Iterable[Span]) -> Tally:
        keeper, days, tally = self._keeper(create=True), self._days(periods), Tally()
        items = (item for day in days for item in self._wanted(keeper, day))
        committed_s = said_s = time.monotonic()
        try:
            for item, answer in _fetched(items, 1 if self.provider.limits else THREADS):
                tally.pieces, tally.size_bytes = (
                    tally.pieces + 1,
                    tally.size_bytes + item.size_bytes,
                )
                try:
                    if isinstance(answer, InputError):
                        raise answer
                    keeper.keep(item, answer)
                except StorageError:
                    raise
                except InputError as error:
                    tally.gaps, tally.first_gap = tally.gaps + 1, tally.first_gap or str(error)
                    log.debug("%s: %s", item.name, error)
                if (now_s := time.monotonic()) - committed_s >= COMMIT_S:
                    keeper.file.commit()
                    committed_s = now_s
                if now_s - said_s >= PROGRESS_S:
                    self._say_progress(days, item.end_s, tally)
                    said_s = now_s
        except InputError as error:
            tally.stopped = str(error)
        finally:
            keeper.file.commit()
        return tally

    def _say_progress(self, days: Sequence[Span], reached_s: float, tally: Tally) -> None:
        done = [(a, min(b, reached_s)) for a, b in days if a < reached_s]
        share, size = _length_s(done) / _length_s(days), size_text(tally.size_bytes)
        log.info("%s: %.0f%%, at %s, %s so far", self.feed.name, 100 * share, iso(reached_s), size)

    def _keeper(self, *, create: bool) -> Any:
        manifest, file = self._archive.manifest, self._archive.path(self.feed.name)
        path = file if create or file.exists() else None
        if isinstance(self.feed, StrikeSource):
            return StrikeKeeper(StrikeFile(path), manifest, self.feed.uncertainty_km)
        late_s = self.provider.published_after_s
        return FrameKeeper(FrameFile(manifest.grid, path), manifest, self.feed.kind, late_s)

    def _days(self, periods: Iterable[Span]) -> list[Span]:
        """A day is listed at a time, so that no listing of a whole summer is held."""
        return [
            (max(start_s, day * DAY_S), min(end_s, (day + 1) * DAY_S))
            for start_s, end_s in (self.available(*period) for period in periods)
            if start_s < end_s
            for day in range(int(start_s // DAY_S), math.ceil(end_s / DAY_S))
        ]

    def _wanted(self, keeper: StrikeKeeper | FrameKeeper, day: Span) -> Iterator[PastItem[Any]]:
        if gaps := list(keeper.missing(*day)):
            listed = self.provider.past(self._connection, gaps[0][0], gaps[-1][1])
            yield from (item for item in listed if not keeper.holds(item))


def _fetched(items: Iterable[PastItem[Any]], threads: int) -> Iterator[tuple[PastItem[Any], Any]]:
    """Each item with its answer or its error, in order. It raises once asking on is of no use."""
    failures = 0
    # Only a few are downloaded ahead, as decoding may be slower than the link.
    for item, future in started_ahead(lambda item: item.fetch(), items, threads, threads):
        try:
            answer, failures = future.result(), 0
        except InputError as error:
            # A refusal is the server's word that it lacks this one piece.
            answer, failures = error, failures + (not isinstance(error, Refused))
            if failures >= MOST_FAILURES or isinstance(error, Throttled):
                raise
        yield item, answer


def _length_s(spans: Iterable[Span]) -> float:
    return sum(end_s - start_s for start_s, end_s in spans)


def size_text(size_bytes: float) -> str:
    return f"{size_bytes / 1e9:,.1f} GB" if size_bytes >= 1e9 else f"{size_bytes / 1e6:,.1f} MB"
