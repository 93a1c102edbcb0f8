"""Reading what a feed fetched: its strikes, and the interval for which it claims to be complete.

The hub's `StrikeChecks` decide what to believe of it.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from fulmen_core.errors import InputError, feed_terms
from fulmen_core.ranges import Span, join
from fulmen_core.rules.coverage import JOIN_S
from fulmen_core.rules.policy import Zone
from fulmen_hub.feeds.pages import Page, SilentCap, read_page
from fulmen_hub.feeds.provided import answers_of
from fulmen_hub.feeds.transport import Arrival, Item, MessageBurst, Request
from fulmen_hub.messages.strikes import Answer
from fulmen_hub.providers import eumetsat, goes
from fulmen_hub.providers.contract import Delivery
from fulmen_hub.providers.registry import PROVIDERS
from fulmen_hub.providers.satellite import SatelliteFiles, flash_file
from fulmen_hub.settings.feeds import StrikeSource, look_back_s
from fulmen_models.readers import imager_geometry
from fulmen_models.readers.document import Document
from fulmen_models.readers.json_table import table_of_json
from fulmen_models.readers.options import ReadOptions
from fulmen_models.readers.records import Strikes
from fulmen_models.readers.salvage import salvage_document, salvage_records
from fulmen_models.readers.times import times

MOST_PAGES = 100
# The hub checks an answer within one step.
MOST_PER_ANSWER = 200_000
_IMAGER_IS_LATE = "the Lightning Imager is ten minutes late: set accept_late_warnings = true"


class StrikeReader:
    def __init__(
        self, feed: StrikeSource, zones: Sequence[Zone], covered_through_s: float | None = None
    ) -> None:
        self._feed = feed
        self.look_back_s = look_back_s(zones)
        self._answered_through_s = covered_through_s
        self._stamp_s = -math.inf
        self._cap, self._satellite = SilentCap(), SatelliteFiles(feed.area)

    def resume_s(self, now_s: float) -> float:
        """Where the next request must begin, so that no time goes unasked."""
        through_s = self._answered_through_s
        return now_s if through_s is None else max(through_s - 1, now_s - self.look_back_s)

    def failed(self, item: Item, cause: str) -> Answer:
        """The answer for an item that could not be read at all."""
        return replace(self._answer(item), problem=cause)

    def take(self, item: Item, now_s: float) -> Iterator[Answer]:
        if isinstance(item, Delivery):
            answers = answers_of(item.read(), self._answer(item))
        elif isinstance(item, MessageBurst):
            answers = self._burst(item, now_s)
        else:
            answers = self._one(item, now_s)
        for answer in answers:
            strikes = answer.strikes
            for end in range(len(strikes) % MOST_PER_ANSWER, len(strikes), MOST_PER_ANSWER):
                yield Answer(answer.feed, answer.name, strikes[max(0, end - MOST_PER_ANSWER) : end])
            yield replace(answer, strikes=strikes[-MOST_PER_ANSWER:])

    def _answer(self, item: Item) -> Answer:
        if isinstance(item, MessageBurst):
            return Answer(self._feed.name, item.name)
        if isinstance(item, Delivery):
            made_s = item.time_s if math.isfinite(item.time_s) else None
        else:
            made_s = None if item.request else item.made_s
        return Answer(
            self._feed.name,
            item.name,
            made_s=made_s,
            whole_view=bool(self._feed.provider and PROVIDERS[self._feed.provider].whole_view),
            clock_ahead_s=item.clock_ahead_s,
            mendable=True,
        )

    def _one(self, arrival: Arrival, now_s: float) -> Iterator[Answer]:
        answer, request = self._answer(arrival), arrival.request
        try:
            document = arrival.open()
        except InputError as error:
            if not (arrival.raw and isinstance(error.__cause__, EOFError)):
                raise
            document = salvage_document(arrival.name, arrival.raw())[0]
            strikes = self._strikes(document, [read_page(document, self._feed)])
            yield replace(answer, strikes=strikes, problem=str(error))
            return
        if document.holds_arrays:
            yield from self._flashes(document, answer)
            return
        pages = [read_page(document, self._feed)]
        parts = [self._strikes(document, pages)]
        try:
            link = request and (request.next_url or pages[-1].envelope.next_url)
            while request and link:
                # The strikes so far must not wait for the other pages.
                yield Answer(answer.feed, answer.name, parts[-1])
                if len(pages) == MOST_PAGES or (len(parts) > 1 and not any(map(len, parts[-2:]))):
                    raise document.error("its pages do not end")
                following = request.follow(link)
                document, request = following.open(), following.request
                pages.append(read_page(document, self._feed))
                parts.append(self._strikes(document, pages[-1:]))
                link = request and (request.next_url or pages[-1].envelope.next_url)
        except InputError as error:
            yield replace(answer, problem=str(error))
            return
        strikes = Strikes.merged(parts)
        answer = replace(answer, strikes=strikes)
        problems = [page.problem for page in pages]
        try:
            [stamp_s] = self._stamps(document, pages[:1])
            span = self._span(document, strikes, arrival, stamp_s, now_s)
        except InputError as error:
            problems.append(str(error))
        else:
            answer = replace(answer, span=span, stamp_s=stamp_s)
            self._answered_through_s = span[1] if span else self._answered_through_s
        if cut := self._cut_short(pages, strikes, arrival.request):
            problems.append(str(document.error(cut)))
        yield replace(answer, problem=next(filter(None, problems), None))

    def _burst(self, burst: MessageBurst, now_s: float) -> Iterator[Answer]:
        answer, document = self._answer(burst), Document(burst.name, b"")
        pages = []
        for message in burst.messages:
            try:
                pages.append(read_page(message.open(), self._feed))
            except InputError as error:
                pages.append(Page(problem=str(error)))
        strikes = self._strikes(document, pages)
        if not burst.covers:
            yield replace(answer, strikes=strikes)
            return
        problems = [page.problem for page in pages]
        if any(page.envelope.more for page in pages):
            problems.append(f"{burst.name}: it is one page of several")
        spans: list[Span] = []
        stamps_s: list[float | None] = []
        try:
            stamps_s = self._stamps(document, pages)
            for message, stamp_s in zip(burst.messages, stamps_s, strict=True):
                if span := self._span(document, strikes, message, stamp_s, now_s):
                    join(spans, *span, JOIN_S)
        except InputError as error:
            problems.append(str(error))
        yield replace(
            answer,
            strikes=strikes,
            span=spans[-1] if spans else None,
            stamp_s=max(filter(None, stamps_s), default=None),
            problem=next(filter(None, problems), None),
        )

    @feed_terms()
    def _strikes(self, document: Document, pages: Sequence[Page]) -> Strikes:
        """Reads the pages' records together, which is a hundred times quicker than one by one."""
        parts = [page.strikes for page in pages if page.strikes is not None]
        if records := [record for page in pages for record in page.records]:
            strikes, error = salvage_records(document, records, self._feed.read)
            parts.append(strikes)
            pages[-1].problem = pages[-1].problem or (str(error) if error else None)
        return Strikes.merged(parts)

    @feed_terms()
    def _stamps(self, document: Document, pages: Sequence[Page]) -> list[float | None]:
        """The time through which each page says that it is complete."""
        read = self._feed.read
        options = ReadOptions(time_zone=read.time_zone, date_order=read.date_order)
        stamps = [{"time": stamp} for page in pages for stamp in page.stamps]
        found = iter(times(table_of_json(document, stamps, options)).tolist() if stamps else ())
        return [max((next(found) for _ in page.stamps), default=None) for page in pages]

    def _span(
        self,
        document: Document,
        strikes: Strikes,
        arrival: Arrival,
        stamp_s: float | None,
        now_s: float,
    ) -> Span | None:
        feed, request, made_s = self._feed, arrival.request, arrival.made_s
        # The item may be read long after it came, so go by when the provider wrote or answered.
        spoke_s = request.asked_s if request else min(made_s or now_s, now_s)
        end_s = spoke_s - feed.delay_s
        if stamp_s is not None:
            frozen, self._stamp_s = stamp_s == self._stamp_s, stamp_s
            if frozen and stamp_s > end_s:
                return None
            end_s = min(end_s, stamp_s)
        elif made_s is not None:
            end_s = min(end_s, made_s - feed.delay_s)
        elif not len(strikes):
            raise document.error("nothing shows that it is not frozen: set complete_through")
        start_s = end_s - (feed.window_s - feed.delay_s)
        if stamp_s is None and made_s is None:
            end_s = max(start_s, min(end_s, float(strikes.time_s[-1])))
        if request and request.ranged:
            return request.from_s, end_s
        if request and end_s < request.from_s:
            raise document.error("it runs further behind than its window reaches: raise delay")
        return max(start_s, request.from_s) if request else start_s, end_s

    def _cut_short(
        self, pages: Sequence[Page], strikes: Strikes, request: Request | None
    ) -> str | None:
        first, last, count = pages[0].envelope, pages[-1].envelope, len(strikes)
        if last.more or first.pages > len(pages):
            return "it is one page of several, with no link that the hub can follow"
        if (first.total or 0) > count:
            return f"it holds {count:,} of {first.total:,} strikes: ask for a higher limit"
        if request is None or len(pages) > 1 or first.total is not None:
            return None
        limit = request.limit or first.limit or first.default_limit
        if count == limit or (count > (limit or 0) and self._cap.reached(strikes, request.from_s)):
            return f"it may be cut at a limit of {count:,}: ask for a higher limit in the url"
        return None

    def _flashes(self, document: Document, answer: Answer) -> Iterator[Answer]:
        file = flash_file(document)
        imager = file.nadir == imager_geometry.NADIR
        view_deg = eumetsat.VIEW_DEG if imager else goes.VIEW_DEG
        if imager and not self._feed.accept_late_warnings:
            file = replace(file, doubt=file.doubt or _IMAGER_IS_LATE)
        found = self._satellite.lightning(document.name, file, view_deg)
        made_s = file.end_s if found.spans else answer.made_s
        return answers_of(found, replace(answer, made_s=made_s, whole_view=True))
