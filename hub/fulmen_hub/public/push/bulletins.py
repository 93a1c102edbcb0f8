"""What the sender of Web Push is told of the site. Its words are only the public ones."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from fulmen_core.clock import Instant, system_clock
from fulmen_hub.public.board import local_time
from fulmen_hub.public.standings import Condition, Standings
from fulmen_hub.status.zones import SiteLevels

# Thousands of phones do not ring for a gap shorter than this, nor for one shorter than `lasting`.
BLIND_S = 300.0
# After this long without a bulletin the hub has frozen, or another may lead. Nothing is sent.
LIFETIME_S = 3.0
_BLIND = (Condition.UNKNOWN, Condition.BLIND_WATCH)


class ZoneNews(NamedTuple):
    """`episode` tells one storm from the next. A loss of coverage is `brief` at first."""

    title: str
    condition: Condition
    episode: str = ""
    brief: bool = False

    @property
    def mark(self) -> str:
        return f"{self.condition} {self.episode}".rstrip()


@dataclass(frozen=True, slots=True)
class Bulletin:
    """`now` is by the hub's clock, and `made_s` by the machine's monotonic one."""

    now: Instant
    made_s: float
    address: str
    title: str
    clock: str
    zones: Mapping[str, ZoneNews]

    @property
    def fresh(self) -> bool:
        return system_clock().mono_s - self.made_s < LIFETIME_S


class Bulletins:
    def __init__(self) -> None:
        self._blind_since_s: dict[str, float] = {}
        self._standings = Standings()

    def of(self, levels: SiteLevels, now: Instant) -> Bulletin:
        standings, config = self._standings(levels), levels.view.config
        blind = (zone.key for zone in standings if zone.condition in _BLIND)
        self._blind_since_s = {key: self._blind_since_s.get(key, now.mono_s) for key in blind}
        zones = {}
        for zone in standings:
            state, episode = levels.zones.get(zone.name), ""
            if state and state.level.is_alarm:
                # A hub that has lost state cannot know what each phone was last told.
                episode = f"{state.since.timestamp():.0f}{levels.view.state_loss_id}"
            brief = zone.key in self._blind_since_s and (
                now.mono_s - self._blind_since_s[zone.key] < max(BLIND_S, config.outputs.lasting_s)
            )
            zones[zone.key] = ZoneNews(zone.title, zone.condition, episode, brief)
        clock = local_time(now.wall_s, now.wall_s, config.time_zone)
        # What was decided must not outlive its view, however lately it was passed on.
        made_s = levels.view.real.mono_s if levels.live else system_clock().mono_s
        title = config.title or config.site
        return Bulletin(now, made_s, config.public.address or "", title, clock, zones)
