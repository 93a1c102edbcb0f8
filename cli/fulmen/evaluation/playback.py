"""Turning recordings into the messages that a hub would have received, moment by moment."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from fulmen.evaluation.forecasts import RecordedForecasts
from fulmen.evaluation.recording import FEED, Recording
from fulmen_core.clock import Instant
from fulmen_core.geometry import Floats, great_circle_km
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
# A strike this far outside every zone's watch radius is not reported.
_MARGIN_KM = 30.0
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

    def moments(self) -> Floats:
        """The second in which each reading ends, and when the hub would notice each silence."""
        ends_s = np.unique(np.ceil(self._known_s))
        overdue_s = ends_s + grace_s(max(1.0, self._series.cadence_s)) + 1
        return np.concatenate([ends_s, overdue_s[:-1][overdue_s[:-1] < ends_s[1:]], overdue_s[-1:]])

    def step(self, now_s: float) -> Sequence[SiteInput]:
        first = self._next
        if first == len(self._known_s) or self._known_s[first] > now_s:
            return ()
        self._next = int(np.searchsorted(self._known_s, now_s, "right"))
        samples = samples_of(self._series, slice(first, self._next))
        return self._agent.step([Sampled("mill", samples)], Instant(now_s, now_s))


def playback(
    recording: Recording, *, models: bool = True, zones: Sequence[Zone] = ()
) -> Iterator[Tick]:
    """Yields a tick wherever a level could change, so idle time costs nothing.

    With `models`, the mills run theirs and the hub's forecasts are among the messages. `zones`
    are those that will be judged, if they are not the recording's own, for which it forecasts.
    """
    start_s, end_s, delay_s = recording.start_s, recording.end_s, recording.delay_s
    zones = zones or recording.config.zones
    dwells_s = {zone.dwell_s for zone in zones}
    mills = [_RecordedMill(series, recording, models) for series in recording.mills]
    moments = [np.array([start_s, np.ceil(end_s)]), *(mill.moments() for mill in mills)]
    strikes, covered = Strikes.merged([]), []
    if recording.strikes is not None:
        strikes, alarming = _nearby(zones, recording.strikes)
        whole = [(start_s, float(np.ceil(end_s)))]
        covered = whole if recording.coverage is None else list(recording.coverage)
        begins_s, ends_s = np.reshape(covered, (-1, 2)).T
        waits_from_s = np.concatenate([alarming, np.maximum(begins_s, start_s)])
        lapses_s = np.ceil(ends_s + recording.config.strike_feeds[0].grace_s + 1)
        moments += [alarming + delay_s, ends_s + delay_s, lapses_s]
        moments += [np.ceil(waits_from_s + dwell_s + delay_s) for dwell_s in dwells_s]
    forecasts = RecordedForecasts(recording) if models else None
    moments += [forecasts.moments(dwells_s)] if forecasts else []
    times_s = np.unique(np.concatenate(moments))
    times_s = times_s[(times_s >= start_s) & (times_s <= np.ceil(end_s))]
    told = int(np.searchsorted(strikes.time_s, start_s - delay_s - max(dwells_s)))
    last_s = start_s - delay_s
    for now_s in times_s.tolist():
        inputs = [message for mill in mills for message in mill.step(now_s)]
        seen_s = now_s - delay_s
        if recording.strikes is not None:
            first, told = told, int(np.searchsorted(strikes.time_s, seen_s, "right"))
            spans = [
                (max(a, last_s), min(b, seen_s)) for a, b in covered if a <= seen_s and b >= last_s
            ]
            inputs += strike_reports(FEED, strikes[first:told], spans)
        inputs += forecasts.step(now_s, inputs) if forecasts else []
        last_s = seen_s
        yield now_s, inputs


def _nearby(zones: Sequence[Zone], strikes: Strikes) -> tuple[Strikes, Floats]:
    """The strikes worth reporting, and the times of those that may raise a level."""
    beyond_km = np.full(len(strikes), np.inf)
    for zone in zones:
        away_km = strikes.nearest_km(partial(great_circle_km, zone.centre.lat, zone.centre.lon))
        reach_km = zone.extent_km + zone.watch_radius_km + strikes.uncertainty_km
        beyond_km = np.minimum(beyond_km, away_km - reach_km)
    return strikes[beyond_km <= _MARGIN_KM], strikes.time_s[beyond_km <= 0]
