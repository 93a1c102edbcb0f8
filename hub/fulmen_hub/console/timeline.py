"""A period at a glance: the site's worst level, the hub's outages, and what was thinned."""

from datetime import datetime
from typing import Any

from pydantic import Field
from sqlalchemy import Connection

from fulmen_core.alerts import Level
from fulmen_core.clock import to_datetime
from fulmen_core.messages import Payload
from fulmen_hub.store.history import Period
from fulmen_hub.store.record.levels import Wanted, outages, zone_records
from fulmen_hub.store.record.setups import setups
from fulmen_hub.store.record.thinned import thinned
from fulmen_hub.store.record.timeline import Piece, overlay, united


class Stretch(Payload):
    start: datetime
    end: datetime


class LevelStretch(Stretch):
    level: Level


class OutageStretch(Stretch):
    cause: str


class Timeline(Stretch):
    levels: list[LevelStretch] = Field(
        description="The worst level of any zone. Nothing is known of the time between them."
    )
    outages: list[OutageStretch] = Field(description="When no zone had a valid state.")
    thinned: list[Stretch] = Field(description="When strikes and full readings were deleted.")
    settings: list[Stretch] = Field(description="In each, `history/site` gives the same answer.")


def site_timeline(db: Connection, site: str, period: Period, wanted: Wanted = None) -> Timeline:
    records = zone_records(db, site, period, wanted)
    spans = united((one.start_s, one.end_s, one.level) for zone in records for one in zone.spans)
    worst: list[Piece[Level]] = []
    for piece in overlay(spans, rank=lambda level: level.rank):
        goes_on = worst and (worst[-1].end_s, worst[-1].value) == (piece.start_s, piece.value)
        worst.append(Piece(worst.pop().start_s, piece.end_s, piece.value) if goes_on else piece)
    return Timeline(
        **_ends(period.start_s, period.end_s),
        levels=[LevelStretch(**_ends(one.start_s, one.end_s), level=one.value) for one in worst],
        outages=[
            OutageStretch(**_ends(one.start_s, one.end_s), cause=one.cause.text)
            for one in outages(records)
        ],
        thinned=[Stretch(**_ends(one.start_s, one.end_s)) for one in thinned(db, site, period)],
        settings=[Stretch(**_ends(one.start_s, one.end_s)) for one in setups(db, site, period)],
    )


def _ends(start_s: float, end_s: float) -> dict[str, Any]:
    return {"start": to_datetime(start_s), "end": to_datetime(end_s)}
