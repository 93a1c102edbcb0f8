"""The zones, stations and strike feeds as they were."""

import hashlib
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

from pydantic import BaseModel
from sqlalchemy import Connection, select

from fulmen_core.area import Area
from fulmen_core.rules.mills import mill_source
from fulmen_core.rules.policy import Zone
from fulmen_hub.messages.record import Run, SetupChange, Silence
from fulmen_hub.settings.feeds import StrikeFeed
from fulmen_hub.settings.hub import MAX_ZONES, HubConfig, Station
from fulmen_hub.store import schema
from fulmen_hub.store.history import Period
from fulmen_hub.store.many_rows import rows_at_once
from fulmen_hub.store.queries import END_OF_TIME_S, read_note
from fulmen_hub.store.record.timeline import Piece, overlay, read_runs

# The year 2020. A machine with no battery starts its clock before then, until a server sets it.
_UNSET_S = 1_577_836_800.0


class Sources(BaseModel):
    """`feeds` has the area that each strike feed saw. A feed's other settings may be secret."""

    stations: list[Station]
    feeds: dict[str, Area | None]

    @property
    def names(self) -> list[str]:
        """Those that can cover, as the rules name them."""
        return [*(mill_source(one.name) for one in self.stations if one.mill), *self.feeds]


class StoredSetup(BaseModel):
    """Names of notes, and the sources that could cover each zone. Both mappings are by id."""

    zones: dict[str, str]
    covering: dict[str, Sequence[str]] = {}
    sources: str | None = None


@dataclass(frozen=True)
class Setup:
    """The settings of a stretch of time. `zones` and `covering` are by the zone's id.

    `covering` has the sources that could cover the zone. `sources` is None for a time before the
    hub stored them.
    """

    start_s: float
    end_s: float
    zones: Mapping[str, Zone]
    covering: Mapping[str, Sequence[str]]
    sources: Sources | None

    def applied_to(self, config: HubConfig) -> HubConfig:
        """Today's `config`, with the zones, stations and strike feeds of that time."""
        then: dict[str, object] = {"zones": list(self.zones.values()) or config.zones}
        if self.sources:
            then["stations"] = self.sources.stations
            then["feeds"] = [StrikeFeed(name=k, area=v) for k, v in self.sources.feeds.items()]
        return config.model_copy(update=then)


def to_store(change: SetupChange) -> tuple[StoredSetup, dict[str, str]]:
    """The row's payload, and the notes that it names."""
    notes = {}

    def noted(kind: str, settings: BaseModel) -> str:
        payload = settings.model_dump_json(by_alias=True)
        name = f"{kind}/{hashlib.sha256(payload.encode()).hexdigest()[:12]}"
        notes[name] = payload
        return name

    config = change.config
    seen = {feed.name: feed.area for feed in config.strike_feeds}
    stored = StoredSetup(
        zones={change.ids[zone.name]: noted("zone", zone) for zone in config.zones},
        covering={change.ids[name]: sources for name, sources in change.sources.items()},
        sources=noted(
            "sources", Sources.model_validate({"stations": config.stations, "feeds": seen})
        ),
    )
    return stored, notes


def setups(
    connection: Connection, site: str, period: Period, runs: Sequence[Run] | None = None
) -> list[Setup]:
    """The period, cut at each change of settings. It has nothing before the site's first start.

    While no hub runs, the last one's settings stand.
    """

    @cache
    def sources(note: str) -> Sources:
        return Sources.model_validate_json(read_note(connection, site, note) or "")

    table, found, zones = schema.setups, [], dict[str, Zone]()
    pieces = _in_force(connection, site, read_runs(connection, site) if runs is None else runs)
    payloads = (
        (piece, connection.scalar(select(table.c.payload).where(table.c.id == piece.value)))
        for piece in pieces
        if piece.start_s < period.end_s and piece.end_s > period.start_s
    )
    for payload, group in itertools.groupby(payloads, key=lambda pair: pair[1]):
        stored, alike = StoredSetup.model_validate_json(payload), [piece for piece, _ in group]
        zones |= _read_zones(connection, site, set(stored.zones.values()) - zones.keys())
        found.append(
            Setup(
                max(period.start_s, alike[0].start_s),
                min(period.end_s, alike[-1].end_s),
                {key: zones[note] for key, note in stored.zones.items()},
                stored.covering,
                sources(stored.sources) if stored.sources else None,
            )
        )
    return found


def setup_at(connection: Connection, site: str, time_s: float) -> Setup | None:
    return next(iter(setups(connection, site, Period.at(time_s))), None)


def _read_zones(connection: Connection, site: str, names: set[str]) -> dict[str, Zone]:
    notes = schema.notes
    query = select(notes.c.name, notes.c.payload).where(
        notes.c.site == site, notes.c.name.in_(names)
    )
    return {row["name"]: _zone(row["payload"]) for row in rows_at_once(connection, query)}


# Every question about the past reads the same zones again.
@lru_cache(maxsize=MAX_ZONES)
def _zone(payload: str) -> Zone:
    return Zone.model_validate_json(payload)


def _in_force(connection: Connection, site: str, runs: Sequence[Run]) -> list[Piece[int]]:
    """When each row was in force, by its id."""
    table = schema.setups
    query = select(table.c.id, table.c.run, table.c.time).where(table.c.site == site)
    ends_s, pieces = {run.key: run.through_s for run in runs}, []
    undated = {run.key for run in runs if run.ending is Silence.CLOCK and run.through_s < _UNSET_S}
    for row, run, time_s in connection.execute(query.order_by(table.c.id.desc())):
        if run not in undated:
            pieces.append(Piece(time_s, max(ends_s[run], Period.at(time_s).end_s), row))
        ends_s[run] = time_s
    shown = list(overlay(pieces, rank=int))
    ends = [*(piece.start_s for piece in shown[1:]), END_OF_TIME_S]
    return [Piece(one.start_s, end_s, one.value) for one, end_s in zip(shown, ends, strict=False)]
