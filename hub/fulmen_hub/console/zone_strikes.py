"""What a period's strikes meant for each zone, by the settings that the zone had at the time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from fulmen_core.rules.policy import Zone
from fulmen_hub.console.strikes import distance_km
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.store import history
from fulmen_hub.store.history import Period
from fulmen_hub.store.record.levels import ZoneRecord, zone_records
from fulmen_hub.store.record.storms import stop_began_s
from fulmen_hub.store.record.timeline import Piece
from fulmen_hub.store.strike_parts import strike_parts
from fulmen_hub.store.strikes import by_place, tiles_around
from fulmen_models.readers.records import Strikes

_LONGEST_DWELL_S = 14_400.0


@dataclass(frozen=True, slots=True)
class ZoneStrikes:
    """`lead_s` is how long work had been stopped at `first_s`.

    That is the first strike within the warning radius, and lies before the period if the stop had
    one by then.
    """

    within: int
    nearest_km: float | None
    first_s: float | None = None
    lead_s: float | None = None


def zone_strikes(
    connection: Connection,
    config: HubConfig,
    records: Sequence[ZoneRecord],
    strikes: Strikes,
    since_s: float,
) -> dict[str, ZoneStrikes]:
    """By the zone's id. No storm that `records` touch began before `since_s`."""
    around = by_place(strikes)
    judged = {
        record.id: _judged(around(piece.value for piece in record.settings), record.settings)
        for record in records
    }
    firsts_s = {key: within_s[0] for key, (within_s, _) in judged.items() if within_s}
    leads = _leads(connection, config, firsts_s, since_s) if firsts_s else {}
    return {
        key: ZoneStrikes(len(within_s), min(away_km, default=None), *leads.get(key, ()))
        for key, (within_s, away_km) in judged.items()
    }


def _leads(
    connection: Connection, config: HubConfig, strikes_s: dict[str, float], since_s: float
) -> dict[str, tuple[float, float]]:
    """For one strike of each zone, the first of the stop that it fell in, and that one's lead."""
    end_s = Period.at(max(strikes_s.values())).end_s
    period = Period(since_s - _LONGEST_DWELL_S, end_s)
    records = zone_records(connection, config.site, period, strikes_s)
    stops = [
        (record, began_s)
        for record in records
        if (began_s := stop_began_s(record, strikes_s[record.id])) is not None
    ]
    found = {key: (strike_s, 0.0) for key, strike_s in strikes_s.items()}
    for record, began_s in stops:
        # A strike in the dwell before a stop is what caused it.
        before = Period(began_s - record.zone.dwell_s, strikes_s[record.id])
        first_s = next(_times_within_s(connection, config.site, record, before), before.end_s)
        found[record.id] = first_s, max(0.0, first_s - began_s)
    return found


def _times_within_s(
    connection: Connection, site: str, record: ZoneRecord, period: Period
) -> Iterator[float]:
    """When strikes called for a warning. They are read only as far as they are asked for."""
    zones = [piece.value for piece in record.settings]
    for part in strike_parts(connection, site, period, tiles_around(zones)):
        yield from _judged(history.strikes(connection, site, part, zones), record.settings)[0]


def _judged(strikes: Strikes, settings: Sequence[Piece[Zone]]) -> tuple[list[float], list[float]]:
    """The times of strikes that called for a warning, and the least distance under each setting."""
    within_s, nearest_km = [], []
    for piece in settings:
        zone, some = piece.value, strikes.between(piece.start_s, piece.end_s)
        if len(some):
            away_km = distance_km(some, [zone])
            counted = zone.in_cloud | ~some.in_cloud.astype(bool)
            within_s += some.time_s[counted & (away_km <= zone.warning_radius_km)].tolist()
            nearest_km.append(float(away_km.min()))
    return within_s, nearest_km
