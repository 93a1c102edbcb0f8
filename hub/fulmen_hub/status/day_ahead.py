"""Making a zone's `DayAhead` from what its sources say."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from zoneinfo import ZoneInfo

from fulmen_core.clock import to_datetime
from fulmen_hub.messages.day_ahead import DayAhead, HourAhead
from fulmen_hub.messages.view import View
from fulmen_hub.settings.hub import HubConfig
from fulmen_models.day_ahead.risk import HOURS, HourRisk, RiskForecast, hours_ahead
from fulmen_models.gridded.input_ages import HOUR_S

LIFETIME_S = 600.0


def day_ahead(
    config: HubConfig,
    zone: str,
    forecasts: Iterable[RiskForecast],
    now_s: float,
    *,
    alarmed: bool = False,
) -> DayAhead:
    """While a zone is `alarmed`, "unlikely" for the next hour would read as an all-clear."""
    hours = [
        _hour(one, now_s, overruled=alarmed and one.start_s < now_s + HOUR_S)
        for one in hours_ahead(forecasts, now_s, config.time_zone)
    ]
    return DayAhead(
        site=config.site,
        zone=zone,
        time=to_datetime(now_s),
        valid_until=to_datetime(now_s + LIFETIME_S),
        time_zone=config.time_zone.key,
        summary=summary(hours, config.time_zone),
        hours=hours,
    )


def valid_days(view: View) -> dict[str, DayAhead]:
    now_s = view.now.wall_s
    return {
        day.zone: day for day in view.days_ahead if abs(now_s - day.time.timestamp()) <= LIFETIME_S
    }


def current_days(view: View, zones: Iterable[str]) -> list[DayAhead]:
    """One for each zone. Where the view has none that is still valid, every hour is unknown."""
    valid, unknown = valid_days(view), day_ahead(view.config, "none", (), view.now.wall_s)
    return [valid.get(name) or unknown.model_copy(update={"zone": name}) for name in zones]


def summary(hours: Sequence[HourAhead], time_zone: ZoneInfo) -> str:
    """Such as "Lightning likely 16:00-18:00; possible 14:00-16:00; otherwise unlikely"."""
    spans = defaultdict[str, list[str]](list)
    today = hours[0].start.astimezone(time_zone).date()
    for risk, alike in itertools.groupby(hours, lambda hour: hour.risk):
        run = list(alike)
        start, end = run[0].start.astimezone(time_zone), run[-1].end.astimezone(time_zone)
        day = "" if start.date() == today else "tomorrow "
        last = run[-1] is hours[-1]
        spans[risk].append(
            f"{day}from {start:%H:%M}" if last else f"{day}{start:%H:%M}-{end:%H:%M}"
        )
    if list(spans) == ["unknown"]:
        return "Risk of lightning unknown: no fresh forecast"
    if len(spans) == 1:
        return f"Lightning {hours[0].risk} for the next {HOURS} hours"
    told = [risk for risk in ("likely", "possible") if risk in spans]
    parts = [
        f"{risk} {', '.join(spans[risk])}"
        for risk in (*(told or ["unlikely"]), "unknown")
        if risk in spans
    ]
    rest = ["otherwise unlikely"] if told and "unlikely" in spans else []
    return f"Lightning {'; '.join(parts + rest)}"


# Most zones have the same hours, and 2,000 would otherwise hold 50 MB of them.
@functools.lru_cache(maxsize=512)
def _hour(hour: HourRisk, now_s: float, *, overruled: bool) -> HourAhead:
    start, end = to_datetime(hour.start_s), to_datetime(hour.start_s + HOUR_S)
    if hour.risk is None or hour.issued_s is None:
        return HourAhead(start=start, end=end, risk="unknown")
    if overruled and hour.risk == "unlikely":
        now = to_datetime(now_s)
        return HourAhead(
            start=start, end=end, risk="possible", source="level", issued_at=now, age_s=0
        )
    return HourAhead(
        start=start,
        end=end,
        risk=hour.risk,
        chance=hour.chance,
        source=hour.source,
        issued_at=to_datetime(hour.issued_s),
        age_s=round(max(0.0, now_s - hour.issued_s)),
    )
