"""Noticing when a zone's danger grows within one level, which a person must acknowledge afresh."""

from collections.abc import Iterable, Mapping

from fulmen_core.alerts import Level
from fulmen_core.rules.triggers import Trigger
from fulmen_core.rules.zone import ZoneRules
from fulmen_hub.messages.checkpoint import Danger

_FORECAST, _SIGN, _LIGHTNING = 1, 2, 3
_LIGHTNING_RULES = {"strike", "near_strike", "thunder_heard", "agreement", "one_sensor"}


class Dangers:
    """Each zone's danger, by the zone's id."""

    def __init__(self, saved: Mapping[str, Danger]) -> None:
        self._known = dict(saved)

    def of(self, zone_ids: Iterable[str]) -> dict[str, Danger]:
        return {key: self._known[key] for key in zone_ids if key in self._known}

    def has_grown(self, zone_id: str, rules: ZoneRules, wall_s: float) -> bool:
        """Whether, since the last call, graver weather has come or a watch has lost coverage."""
        before = self._known.get(zone_id)
        holds = (hold for hold in rules.holds.values() if not hold.hold)
        weather = max(((hold.level.rank, _kind(hold)) for hold in holds), default=(0, 0))
        blind = rules.level is Level.WATCH and not rules.covered
        if before is None:
            self._known[zone_id] = Danger(weather, blind)
            return False
        grown = weather > before.weather or blind > before.blind
        if (weather, blind) != (before.weather, before.blind):
            self._known[zone_id] = Danger(weather, blind, wall_s if grown else before.grown_wall_s)
        return grown


def _kind(hold: Trigger) -> int:
    if hold.rule in _LIGHTNING_RULES:
        return _LIGHTNING
    return _FORECAST if "forecast" in hold.rule else _SIGN
