"""Times as a site's own clocks showed them."""

from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

_NEAR_CHANGE_S = 12 * 3600.0


@dataclass(frozen=True)
class SiteTime:
    zone: ZoneInfo

    def text(self, time_s: float, form: str = "%Y-%m-%d %H:%M:%S") -> str:
        return datetime.fromtimestamp(time_s, self.zone).strftime(form)

    def offset(self, time_s: float) -> str:
        """Such as UTC-04:00. Names like CST are no help: Cuba's is not Chicago's."""
        digits = self.text(time_s, "%z")
        return f"UTC{digits[:3]}:{digits[3:5]}"

    def offset_near_change(self, time_s: float) -> str:
        """Empty, unless the clocks change so near that a time could be misread."""
        before, after = (self.offset(time_s + way * _NEAR_CHANGE_S) for way in (-1, 1))
        return "" if before == after else self.offset(time_s)
