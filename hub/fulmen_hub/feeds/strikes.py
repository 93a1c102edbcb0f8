"""From a delivery to new strikes, and the interval for which the feed is provably complete."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from fulmen_core.clock import iso, to_datetime
from fulmen_core.geometry import great_circle_km
from fulmen_core.messages import MAX_CLOCK_SKEW_S
from fulmen_core.rules.policy import Zone
from fulmen_core.strikes import Strike, StrikeReport
from fulmen_hub.feeds.delivery import Delivery
from fulmen_hub.feeds.settings import StrikeSource, glm_sees
from fulmen_models.data.document import Document
from fulmen_models.data.json_table import is_json, json_table, load_json, select
from fulmen_models.data.options import ReadOptions
from fulmen_models.data.records import Strikes
from fulmen_models.data.strikes import parse_strikes, strikes_in
from fulmen_models.data.times import times

# Beyond any zone's radii and the forecast's grid.
NEAR_KM = 300.0
# Networks do locate strikes a thousand km outside the area that they vouch for.
ASTRAY_KM = 2000.0
# The Earth is never this long without a flash in GLM's view, unless GLM is blind.
GLM_QUIET_S = 120.0
_MOST_PER_REPORT = 2000
_MOST_GAPS = 100

Span = tuple[float, float]


class StrikeReader:
    """Strikes always go on. Whatever casts doubt on a delivery stops only its coverage."""

    def __init__(self, feed: StrikeSource, zones: Sequence[Zone]) -> None:
        self._feed, self._zones = feed, zones
        self.look_back_s = max(7200.0, *(zone.dwell_s for zone in zones))
        self._seen: dict[tuple[float, float, float, bool], None] = {}
        # No coverage may begin before any of these: by the delivery that was skipped, or by cause.
        self._gaps: dict[str, float] = {}
        self._through_s = self._stamp_s = self._glm_flashed_s = -math.inf

    def lose(self, name: str, until_s: float) -> None:
        self._gaps[name] = until_s
        if len(self._gaps) > _MOST_GAPS:
            del self._gaps[min(self._gaps, key=self._gaps.__getitem__)]

    def take(self, delivery: Delivery, now_s: float) -> Iterator[StrikeReport]:
        """Raises InputError, after its strikes, for a delivery that cannot cover."""
        document = delivery.open()
        if document.holds_arrays:
            yield from self._take_glm(document, now_s)
            return
        strikes, stamp_s = self._parse(document)
        new = self._unseen(strikes, now_s)
        yield from self._reports(new)
        self._check(document, strikes, now_s)
        if len(new) and new.time_s[0] < self._through_s:
            self.lose("lag", now_s)
            self._through_s = -math.inf
            raise document.error(
                f"a strike of {iso(new.time_s[0])} came later than the feed's delay: raise delay"
            )
        span = self._span(document, strikes, delivery.made_s, stamp_s, now_s)
        self._gaps.pop(delivery.name, None)
        start_s = max([span[0], *self._gaps.values()])
        if start_s < span[1]:
            self._through_s = max(self._through_s, span[1])
            yield _covering(start_s, span[1])

    def _parse(self, document: Document) -> tuple[Strikes, float | None]:
        feed = self._feed
        if not is_json(document):
            return parse_strikes(document, feed.read), None
        value = load_json(document)
        strikes = strikes_in(json_table(document, value, feed.read, feed.records))
        if feed.complete_through is None:
            return strikes, None
        stamps: list[Any] = select(document, value, feed.complete_through)
        if not stamps:
            raise document.error(f"the JSON has no {feed.complete_through!r}")
        options = ReadOptions(time_zone=feed.read.time_zone, date_order=feed.read.date_order)
        table = json_table(document, [{"time": stamp} for stamp in stamps], options)
        return strikes, float(times(table).max())

    def _check(self, document: Document, strikes: Strikes, now_s: float) -> None:
        if cut := [note for note in document.notes if "half-written" in note]:
            raise document.error(cut[0])
        if self._feed.folder and not is_json(document) and document.data[-1] not in b"\r\n":
            raise document.error("its last line has no line end, so it may be half-written")
        if not len(strikes):
            return
        if strikes.time_s[-1] > now_s + MAX_CLOCK_SKEW_S:
            raise document.error(
                f"a strike is dated {iso(strikes.time_s[-1])}, in the future:"
                " check the clocks and read.time_zone"
            )
        area = self._feed.area
        apart_km = great_circle_km(area.centre.lat, area.centre.lon, strikes.lat, strikes.lon)
        if apart_km.min() > area.extent_km + ASTRAY_KM:
            raise document.error("its strikes are far outside the feed's area; are they swapped?")

    def _span(
        self,
        document: Document,
        strikes: Strikes,
        made_s: float | None,
        stamp_s: float | None,
        now_s: float,
    ) -> Span:
        feed = self._feed
        length_s = feed.window_s - feed.delay_s
        if stamp_s is not None:
            if stamp_s > now_s + MAX_CLOCK_SKEW_S:
                raise document.error(f"says it is complete through {iso(stamp_s)}, in the future")
            frozen, self._stamp_s = stamp_s == self._stamp_s, stamp_s
            end_s = min(stamp_s, now_s - feed.delay_s)
            return end_s if frozen else end_s - length_s, end_s
        end_s = min(made_s or now_s, now_s) - feed.delay_s
        if len(strikes) and strikes.time_s[-1] < end_s - length_s:
            raise document.error(f"late: its newest strike is from {iso(strikes.time_s[-1])}")
        if made_s is not None:
            return end_s - length_s, end_s
        if not len(strikes):
            raise document.error("nothing shows that it is not frozen: set complete_through")
        return end_s - length_s, min(end_s, float(strikes.time_s[-1]))

    def _take_glm(self, document: Document, now_s: float) -> Iterator[StrikeReport]:
        """Each file covers its own 20 s, so one that is missing or skipped is a gap by itself."""
        from fulmen_models.data.glm import parse_glm

        file = parse_glm(document)
        yield from self._reports(self._unseen(file.strikes, now_s))
        if not glm_sees(file.nadir, self._feed.area):
            raise document.error("its satellite does not see all of the feed's area")
        if not now_s - self.look_back_s < file.end_s < now_s + MAX_CLOCK_SKEW_S:
            raise document.error(f"late or misdated: it ends at {iso(file.end_s)}")
        if len(file.strikes):
            self._glm_flashed_s = file.end_s
        elif abs(file.end_s - self._glm_flashed_s) > GLM_QUIET_S:
            raise document.error(
                "no flash in the satellite's whole view for minutes: it may be blind"
            )
        yield _covering(file.start_s, file.end_s)

    def _unseen(self, strikes: Strikes, now_s: float) -> Strikes:
        oldest_s = now_s - self.look_back_s
        strikes = strikes.between(oldest_s, math.inf)
        near = np.zeros(len(strikes), dtype=bool)
        for zone in self._zones:
            apart_km = great_circle_km(zone.centre.lat, zone.centre.lon, strikes.lat, strikes.lon)
            near |= apart_km <= zone.extent_km + NEAR_KM
        strikes = strikes[near]
        if self._seen and next(iter(self._seen))[0] < oldest_s - 600:
            self._seen = {key: None for key in self._seen if key[0] >= oldest_s}
        columns = (strikes.time_s, strikes.lat, strikes.lon, strikes.in_cloud)
        keys = list(zip(*(column.tolist() for column in columns), strict=True))
        unseen = np.array([key not in self._seen for key in keys], dtype=bool)
        self._seen |= dict.fromkeys(keys)
        return strikes[unseen]

    def _reports(self, strikes: Strikes) -> Iterator[StrikeReport]:
        least_km = self._feed.uncertainty_km
        found = [
            Strike(
                time=to_datetime(time_s),
                lat=lat,
                lon=lon,
                in_cloud=in_cloud,
                uncertainty_km=min(max(error_km, least_km), NEAR_KM),
            )
            for time_s, lat, lon, in_cloud, error_km in zip(
                *(column[::-1].tolist() for column in vars(strikes).values()), strict=True
            )
        ]
        for start in range(0, len(found), _MOST_PER_REPORT):
            yield StrikeReport(strikes=found[start : start + _MOST_PER_REPORT])


def _covering(start_s: float, end_s: float) -> StrikeReport:
    return StrikeReport(
        strikes=[], complete_from=to_datetime(start_s), complete_through=to_datetime(end_s)
    )
