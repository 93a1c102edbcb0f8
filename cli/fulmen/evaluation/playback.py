"""Turning recordings into the messages that a hub would have received, moment by moment."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence

import numpy as np

from fulmen.evaluation.forecasts import RecordedForecasts
from fulmen.evaluation.recording import FEED, Recording
from fulmen.evaluation.strike_moments import StrikeMoments, thinned
from fulmen_core.clock import Instant
from fulmen_core.geometry import Floats
from fulmen_core.quality import DOUBTFUL, Quality
from fulmen_core.rules.mills import grace_s
from fulmen_core.rules.policy import Zone
from fulmen_edge.agent import Agent, Sampled
from fulmen_edge.contracts import MillSample
from fulmen_edge.drivers.mill import MillSettings
from fulmen_hub.messages.inputs import SiteInput
from fulmen_hub.messages.strikes import CheckedReport
from fulmen_models.readers.records import MillSeries, Strikes

Tick = tuple[float, list[SiteInput]]

STRIKES_PER_REPORT = 1000
_DOUBT = "is doubtful in its recording, as when it is damp inside or most of its scans failed"


def samples_of(series: MillSeries, which: slice, shift_s: float = 0.0) -> list[MillSample]:
    known_s = series.time_s[which] + series.delay_s + shift_s
    columns = known_s.tolist(), series.field_v_per_m[which].tolist(), series.quality[which].tolist()
    return [
        MillSample(time_s, field, Quality.GOOD, series.cadence_s, _DOUBT)
        if quality == DOUBTFUL
        else MillSample(time_s, field, Quality(quality), series.cadence_s)
        for time_s, field, quality in zip(*columns, strict=True)
    ]


def strike_reports(
    feed: str, strikes: Strikes, covered: Sequence[tuple[float, float]]
) -> list[SiteInput]:
    """The strikes come first, so that no span counts as covered before its strikes arrive."""
    reports: list[SiteInput] = [
        CheckedReport(feed=feed, strikes=strikes[first : first + STRIKES_PER_REPORT])
        for first in range(0, len(strikes), STRIKES_PER_REPORT)
    ]
    return reports + [CheckedReport(feed=feed, span=span) for span in covered]


class _RecordedMill:
    def __init__(self, series: MillSeries, recording: Recording, models: bool) -> None:
        self._series, self._known_s = series, series.known_s
        self._next = int(np.searchsorted(self._known_s, recording.start_s, "right"))
        fair_weather = f"{recording.config.fair_weather_v_per_m} V/m"
        settings = MillSettings.model_validate(
            {"driver": "recording", "models": models, "fair_weather": fair_weather}
        )
        start = Instant(recording.start_s, recording.start_s)
        self._agent = Agent(recording.config.site, series.station, [settings.build(None)], start)

    def moments(self, waits_s: Sequence[float]) -> Floats:
        """The second in which each reading ends, and when the hub would notice each silence.

        Also each of `waits_s` after a reading ends, or begins after a silence.
        """
        cadence_s = max(1.0, self._series.cadence_s)
        ends_s = np.unique(np.ceil(self._known_s))
        overdue_s = ends_s + grace_s(cadence_s) + 1
        silent = overdue_s < np.append(ends_s[1:], np.inf)
        waited_s = np.add.outer(np.union1d(ends_s, ends_s - cadence_s), waits_s)
        return np.concatenate([ends_s, overdue_s[silent], np.unique(np.ceil(waited_s))])

    def step(self, now_s: float) -> Sequence[SiteInput]:
        first = self._next
        if first == len(self._known_s) or self._known_s[first] > now_s:
            return ()
        self._next = int(np.searchsorted(self._known_s, now_s, "right"))
        samples = samples_of(self._series, slice(first, self._next))
        return self._agent.step([Sampled("mill", samples)], Instant(now_s, now_s))


class _RecordedFeed:
    def __init__(self, strikes: Strikes, recording: Recording, zones: Sequence[Zone]) -> None:
        start_s, end_s = recording.start_s, float(np.ceil(recording.end_s))
        self._recording, self._dwells_s = recording, {zone.dwell_s for zone in zones}
        self._seen_s = start_s - recording.delay_s
        strikes = strikes.between(self._seen_s - max(self._dwells_s), end_s + 1)
        self._near = StrikeMoments(zones, strikes)
        self._strikes = self._near.strikes
        self._told = 0
        covered = [(start_s, end_s)] if recording.coverage is None else recording.coverage
        self._begins_s, self._ends_s = np.reshape(covered, (-1, 2)).T

    def moments(self, waits_s: Sequence[float]) -> list[Floats]:
        """When a gap or its end is noticed, and when the waits that they start end."""
        recording = self._recording
        delay_s, grace = recording.delay_s, recording.config.strike_feeds[0].grace_s
        since_s = np.maximum(self._begins_s, recording.start_s)
        return [
            self._ends_s + delay_s,
            np.floor(self._ends_s + grace) + 1,
            np.ceil(self._begins_s + delay_s),
            *(np.ceil(since_s + wait_s) for wait_s in waits_s),
        ]

    def with_strikes(self, others_s: Floats, *, all_of_them: bool) -> Floats:
        """Adds the moments at which strikes arrive and their holds end, or those that matter."""
        near, delay_s = self._near, self._recording.delay_s
        ends_s = (np.ceil(near.alarming_s + dwell_s + delay_s) for dwell_s in self._dwells_s)
        times_s = np.unique(np.concatenate([others_s, near.alarming_s + delay_s, *ends_s]))
        if all_of_them:
            return times_s
        starts_s, ends_at_s = near.holds
        # Each of the other waits ends in the second before its moment.
        falls_s = np.append(ends_at_s + delay_s, others_s - 0.5)
        return thinned(times_s, np.append(starts_s + delay_s, others_s), falls_s)

    def step(self, now_s: float) -> Sequence[SiteInput]:
        last_s, self._seen_s = self._seen_s, now_s - self._recording.delay_s
        first, self._told = self._told, bisect_right(self._strikes.time_s, self._seen_s, self._told)
        touched = slice(
            bisect_left(self._ends_s, last_s), bisect_right(self._begins_s, self._seen_s)
        )
        spans = zip(self._begins_s[touched].tolist(), self._ends_s[touched].tolist(), strict=True)
        covered = [(max(a, last_s), min(b, self._seen_s)) for a, b in spans]
        return strike_reports(FEED, self._strikes[first : self._told], covered)


def playback(
    recording: Recording,
    *,
    models: bool = True,
    zones: Sequence[Zone] = (),
    each_strike: bool = False,
    levels_only: bool = False,
) -> Iterator[Tick]:
    """Yields a tick wherever a level could change, so idle time costs nothing.

    With `models`, the mills run theirs and the hub's forecasts are among the messages. `zones`
    are those that will be judged, if they are not the recording's own, for which it forecasts.
    A strike that can change no level comes with a later tick, unless `each_strike` must be on time.
    `levels_only` is as in a `Situation`.
    """
    zones = zones or recording.config.zones
    holds_s = {hold_s for zone in zones for hold_s in (zone.dwell_s, zone.field_dwell_s) if hold_s}
    mills = [_RecordedMill(series, recording, models) for series in recording.mills]
    forecasts = RecordedForecasts(recording, levels_only=levels_only) if models else None
    feed = None if recording.strikes is None else _RecordedFeed(recording.strikes, recording, zones)
    start_s, end_s = recording.start_s, float(np.ceil(recording.end_s))
    moments = [np.array([start_s, end_s])]
    if forecasts:
        moments.append(forecasts.moments({zone.dwell_s for zone in zones}))
        holds_s.add(recording.config.forecast.warning_hold_s)
    # A wait ends when coverage reaches its end, and a late feed's gets there between readings.
    waits_s = [hold_s + recording.delay_s for hold_s in holds_s]
    moments += [mill.moments(waits_s if feed and recording.delay_s else []) for mill in mills]
    moments += feed.moments(waits_s) if feed else []
    times_s = np.unique(np.concatenate(moments))
    if feed:
        # Any strike may agree with a mill's hint.
        times_s = feed.with_strikes(times_s, all_of_them=each_strike or bool(mills))
    sources: list[_RecordedMill | _RecordedFeed] = [*mills, *([feed] if feed else [])]
    ticks = (
        (now_s, [item for source in sources for item in source.step(now_s)])
        for now_s in map(float, times_s[(times_s >= start_s) & (times_s <= end_s)])
    )
    yield from forecasts.added_to(ticks) if forecasts else ticks
