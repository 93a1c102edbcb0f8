"""Reading a report that a feed published on its own topic."""

import contextlib
from typing import Any

from pydantic import ValidationError
from pydantic_core import from_json

from fulmen_core.settings import explain
from fulmen_core.strikes import Strike, StrikeReport
from fulmen_hub.messages.strikes import Answer
from fulmen_models.readers.document import Document
from fulmen_models.readers.envelope import envelope_of
from fulmen_models.readers.records import Strikes
from fulmen_models.readers.salvage import salvage_json

_NAME = "a report"


def read_report(feed: str, payload: bytes) -> Answer:
    """Reads a report. If part is unreadable, the answer has the good strikes and a problem."""
    try:
        value = from_json(payload)
        report = StrikeReport.model_validate(value)
    except ValueError as error:
        cause = "; ".join(explain(error)) if isinstance(error, ValidationError) else "not JSON"
        return Answer(feed, _NAME, _sound_strikes(payload), problem=f"{_NAME}: {cause}")
    span = report.span
    envelope, problem = envelope_of({**value, "strikes": None}, ()), None
    if envelope.error or envelope.more:
        problem = f"{_NAME}: says {envelope.error or 'that it is one page of several'}"
    return Answer(feed, _NAME, Strikes.of(report.strikes), span, span and span[1], problem)


def _sound_strikes(payload: bytes) -> Strikes:
    records: Any = None
    with contextlib.suppress(ValueError, AttributeError):
        records = salvage_json(Document(_NAME, payload))[0].get("strikes")
    strikes = []
    for record in records if isinstance(records, list) else ():
        # Without its optional fields a strike counts as one to the ground, which every zone heeds.
        needed = (
            {k: record.get(k) for k in ("time", "lat", "lon")} if isinstance(record, dict) else {}
        )
        for attempt in (record, needed):
            with contextlib.suppress(ValidationError):
                strikes.append(Strike.model_validate(attempt))
                break
    return Strikes.of(strikes)
