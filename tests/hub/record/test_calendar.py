import itertools
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from fulmen_hub.store.history import Period
from fulmen_hub.store.record.totals import calendar_edges


@pytest.mark.parametrize(
    ("place", "start", "end", "unit", "hours"),
    [
        ("America/New_York", "2026-10-31 12:00", "2026-11-03", "day", [12, 25, 24]),
        ("Europe/London", "2026-03-01", "2026-05-01 06:00", "month", [743, 720, 6]),
        ("Australia/Lord_Howe", "2026-10-04", "2026-10-05", "day", [23.5]),
        # There the clocks skip midnight itself, and in the other direction repeat the hour before.
        ("America/Santiago", "2026-09-05", "2026-09-08", "day", [24, 23, 24]),
        ("America/Santiago", "2026-04-04", "2026-04-06", "day", [25, 24]),
        ("Asia/Kolkata", "2027-12-31", "2029-01-01", "year", [24, 8784]),
    ],
)
def test_days_months_and_years_are_the_sites_own(place, start, end, unit, hours):
    zone = ZoneInfo(place)
    ends_s = (datetime.fromisoformat(one).replace(tzinfo=zone).timestamp() for one in (start, end))
    edges_s = calendar_edges(Period(*ends_s), unit, zone)
    assert [(after - before) / 3600 for before, after in itertools.pairwise(edges_s)] == hours
