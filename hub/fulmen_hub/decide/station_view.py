"""The stations' part of the view: what each reads, and what is wrong with it, each thing once."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from fulmen_core.clock import Instant
from fulmen_core.messages import BROKER_FAULT, HEALTH_REPEAT_S
from fulmen_core.rules.mills import mill_source
from fulmen_hub.decide.ingest.stations import StationLedger
from fulmen_hub.messages.view import StationView
from fulmen_hub.settings.hub import Station

if TYPE_CHECKING:
    from fulmen_hub.decide.site import Site

# A network of more stations than the first figure has this many of their views made each second.
FEW_STATIONS, STATIONS_PER_S = 500, 1000
_SILENT_S = 6 * HEALTH_REPEAT_S
# A relay drops 10 to 15 s after its station loses the hub. One lost health message is allowed for.
_RELAYS_KNOWN_S = 2.2 * HEALTH_REPEAT_S
_PROBABILITY_LASTS_S = 180.0
# What a station may say of a mill that gives no coverage, the root cause first.
_MILL_FAULTS = ("device", "silent", "readings")


class StationViews:
    """Every station's view. In a large network they are made again in turns."""

    def __init__(self, site: "Site") -> None:
        self._site = site
        self._views: dict[str, StationView] = {}
        self._under: object = None
        self._next, self._made_s = 0, -math.inf

    def at(self, now: Instant) -> dict[str, StationView]:
        site, stations = self._site, self._site.config.stations
        # New settings and an operator's action show at once.
        under = site.intake, dict(site.overrides.out_of_service_until_s)
        count = len(stations)
        if under != self._under:
            self._under, self._views, self._next = under, {}, 0
        elif count > FEW_STATIONS:
            count = math.ceil(min(count, (now.mono_s - self._made_s) * STATIONS_PER_S))
        first, self._made_s = self._next, now.mono_s
        self._next += count
        turn = (stations[number % len(stations)] for number in range(first, self._next))
        self._views = self._views | {one.name: station_view(site, one, now) for one in turn}
        return self._views


def station_view(site: "Site", station: Station, now: Instant) -> StationView:
    name, intake = station.name, site.intake
    ledger, sensors = intake.stations[name], _sensors(intake.stations[name], station)
    health = ledger.health
    kinds = sorted({kind for one in sensors.values() for kind in one})
    out = {kind for kind in kinds if not site.overrides.in_service(f"{name}/{kind}", now.mono_s)}
    gap = site.rules.log.histories[mill_source(name)].problem(now.mono_s) if station.mill else None
    covering = station.mill and gap is None
    offline = not covering and now.mono_s - ledger.heard_s > _SILENT_S

    timing = ledger.problems(now.mono_s)
    # A lost broker that the hub has lost too is told once, and not for each station.
    found = {
        part: text
        for part, text in (_reported(ledger) | timing).items()
        if not (part.startswith(BROKER_FAULT) and part in site.faults)
    }
    if station.mill:
        mill = next(sensor for sensor, one in sensors.items() if "mill" in one)
        causes = [found.pop(key) for part in _MILL_FAULTS if (key := f"{mill}/{part}") in found]
        explained = not offline and ("link" in timing or gap in timing.values())
        if causes and not offline:
            found["coverage"] = causes[0]
        elif gap and not explained and "mill" not in out:
            found["coverage"] = gap
    needed = not station.mill or set(kinds) - out or (health and health.relays)
    if offline and needed and "coverage" not in found:
        found["silent"] = "is silent: check its power and link"

    whole = not site.overrides.in_service(name, now.mono_s)
    excused = {k: v for k, v in found.items() if whole or _is_of(k, out, sensors)}
    block_s, block = intake.latest.get(name, (None, None))
    judged_s, probability = intake.probabilities.get(name, (-math.inf, None))
    relays_known = now.mono_s - ledger.health_s <= _RELAYS_KNOWN_S
    return StationView(
        place=station.place,
        mill=station.mill,
        covering=covering,
        heard_s=now.wall_of(ledger.heard_s) if math.isfinite(ledger.heard_s) else None,
        block=block,
        block_s=None if block_s is None else now.wall_of(block_s),
        probability=probability if now.mono_s - judged_s < _PROBABILITY_LASTS_S else None,
        health=health,
        problems={k: v for k, v in found.items() if k not in excused},
        excused=excused,
        offline=offline,
        sensors=kinds,
        relays={k: v if relays_known else None for k, v in health.relays.items()} if health else {},
    )


def _sensors(ledger: StationLedger, station: Station) -> Mapping[str, Sequence[str]]:
    """The kinds of each of the station's sensors, by the name in its own config."""
    sensors = ledger.sensors
    if station.mill and not any("mill" in kinds for kinds in sensors.values()):
        return {**sensors, "mill": ["mill"]}
    return sensors


def _reported(ledger: StationLedger) -> dict[str, str]:
    health = ledger.health
    if health is None:
        return {}
    # A station cannot tell its wrong clock from a slow link, so the hub's judgement stands.
    problems = {part: text for part, text in health.faults.items() if part != "clock"}
    if health.dropped:
        problems["dropped"] = (
            f"has lost {health.dropped:,} messages: its outbox overflowed or was damaged"
        )
    return problems


def _is_of(part: str, kinds: set[str], sensors: Mapping[str, Sequence[str]]) -> bool:
    """Whether a problem concerns only sensors of these kinds."""
    if not kinds or part == "coverage":
        return "mill" in kinds
    sensor, _, detail = part.partition("/")
    own = set(sensors.get(sensor, ()))
    return bool(own) and (set(detail.split()) & own or own) <= kinds
