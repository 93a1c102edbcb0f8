"""The electric field as a chart needs it: its range in each step, its gaps, and what is new."""

from pydantic import Field
from sqlalchemy import Connection

from fulmen_core.messages import Payload
from fulmen_core.ranges import Span
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.store import field_gaps
from fulmen_hub.store.history import Period, field_range
from fulmen_hub.store.record.setups import setups

CURSOR = r"^(\d{1,18}-\d{1,11})?$"


class FieldRange(Payload):
    """Times are POSIX seconds."""

    step_s: int
    start_s: float = Field(description="The period's start, or where the news begins.")
    cursor: str = Field(description="Pass it as `after` to get only what may have changed.")
    rows: list[tuple[int, float, float]] = Field(
        description="The start, and the lowest and highest V/m, of each step with readings."
    )
    gaps: list[Span] = Field(description="When there is no reading at all.")
    incomplete: list[Span] = Field(description="When any of the mills has none.")


def mills_during(db: Connection, config: HubConfig, period: Period) -> list[str]:
    """The site's mills at any time in the period, which may not be today's."""
    then = [setup.applied_to(config) for setup in setups(db, config.site, period)]
    return list(dict.fromkeys(mill for one in then or [config] for mill in one.mills))


def field_trace(
    db: Connection, config: HubConfig, period: Period, step_s: int, station: str | None, after: str
) -> FieldRange:
    last_id, start_s, end_s = field_gaps.last_reading_id(db), period.start_s, period.end_s
    if after:
        seen_id, seen_s = map(int, after.split("-"))
        # Ids fall only when the database has been replaced.
        if seen_id <= last_id:
            late_s = field_gaps.earliest_stored_after(db, config.site, station, seen_id)
            news_s = min(seen_s, end_s, late_s or end_s) - field_gaps.LONGEST_GRACE_S
            start_s = max(start_s, news_s // step_s * step_s)
    mills = [station] if station else mills_during(db, config, period)
    gaps = field_gaps.field_gaps(db, config.site, mills, start_s, end_s)
    return FieldRange(
        step_s=step_s,
        start_s=start_s,
        cursor=f"{last_id}-{end_s:.0f}",
        rows=field_range(db, config.site, Period(start_s, end_s), step_s, station),
        gaps=gaps.of_all,
        incomplete=gaps.of_any,
    )
