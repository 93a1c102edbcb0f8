"""Each zone as a checkpoint saves it, made again only when the zone has changed."""

import math
from collections.abc import Mapping

from fulmen_core.rules.zone import ZoneRules
from fulmen_hub.decide.announcer import AnnouncedLevel
from fulmen_hub.messages.checkpoint import SavedZone


class ZoneSaver:
    """A saved zone is never altered, since other threads read it."""

    def __init__(self) -> None:
        # Each zone without its times, which are relative to the moment of saving.
        self._timeless: dict[str, tuple[object, SavedZone]] = {}

    def saved(
        self,
        zones: Mapping[str, ZoneRules],
        ids: Mapping[str, str],
        announced: Mapping[str, AnnouncedLevel],
        now_s: float,
    ) -> dict[str, SavedZone]:
        before, self._timeless, saved = self._timeless, {}, {}
        for name, rules in zones.items():
            key, since_wall_s = ids[name], announced[name].since_wall_s
            state = rules.level, rules.sheltering, rules.waiting_because, rules.requires
            stamp, known = (rules, key, since_wall_s, state), before.get(name)
            if not known or known[0] != stamp:
                known = stamp, _timeless(rules, key, since_wall_s)
            self._timeless[name], saved[name] = known, _timed(known[1], rules, now_s)
        return saved


def _timeless(rules: ZoneRules, key: str, since_wall_s: float) -> SavedZone:
    zone = rules.zone
    return SavedZone(
        level=rules.level,
        since_wall_s=since_wall_s,
        holds=[],
        basis=rules.basis,
        waiting_because=rules.waiting_because,
        centre=zone.centre,
        sheltering=rules.sheltering,
        id=key,
        ground=zone.ground,
        criteria=zone.criteria,
        version=zone.version,
        requires=None if zone.requires else list(rules.requires),
    )


def _timed(saved: SavedZone, rules: ZoneRules, now_s: float) -> SavedZone:
    times: dict[str, object] = {}
    if rules.holds:
        times["holds"] = rules.saved_holds(now_s)
    if math.isfinite(rules.judging_since_s):
        times["judged_for_s"] = now_s - rules.judging_since_s
    if math.isfinite(rules.evidence_since_s):
        times["evidence_for_s"] = now_s - rules.evidence_since_s
    return saved.model_copy(update=times) if times else saved
