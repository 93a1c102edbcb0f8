"""The status as a page follows it: the levels that have changed, and a few zones in full."""

from collections.abc import Sequence
from datetime import datetime

from pydantic import Field

from fulmen_core.alerts import Drill, Level
from fulmen_core.messages import Payload
from fulmen_hub.console.changes import Changes
from fulmen_hub.console.status import Acknowledged, Statuses, ZoneStatus

# Pages draw no more cards than this, and shared/many.js has the same figure.
MOST_IN_FULL = 50


class ZoneLevel(Payload):
    """The part of a zone's status that stays the same from one strike to the next."""

    zone: str
    id: str
    title: str
    group: str | None
    former_names: tuple[str, ...]
    level: Level
    since: datetime
    raised_at: datetime
    covered: bool
    sheltering: bool
    drill: Drill | None
    acknowledged: Acknowledged | None


class LevelNews(Payload):
    time: datetime = Field(description="By the hub's clock.")
    step: str = Field(description="Pass it as `after` to wait for the next answer.")
    cursor: str = Field(description="Pass it as `known` to get only the levels that change.")
    whole: bool = Field(description="True if `levels` has every zone.")
    levels: list[ZoneLevel]
    details: list[ZoneStatus] = Field(
        description=f"The zones that were asked for, or all of a site of {MOST_IN_FULL} or fewer."
    )
    faults: dict[str, str] = Field(description="The hub's own faults, by name.")
    troubled: int = Field(description="How many stations and feeds have a problem.")


class LevelLog:
    """Follows the hub's views. A zone's level is written again only when it has changed."""

    def __init__(self) -> None:
        self._statuses: Statuses | None = None
        self._changes = Changes()
        self._levels: dict[str, ZoneLevel] = {}
        self._made_from: dict[str, object] = {}

    def news(self, statuses: Statuses, known: str, wanted: Sequence[str]) -> LevelNews:
        if statuses is not self._statuses:
            self._follow(statuses)
        levels, changed = self._levels, self._changes.since(known)
        in_full = levels if len(levels) <= MOST_IN_FULL else wanted
        return LevelNews.model_construct(
            time=statuses.time,
            step=statuses.step,
            cursor=self._changes.cursor,
            whole=changed is None,
            levels=[levels[name] for name in (levels if changed is None else changed)],
            details=[statuses.of(name) for name in in_full if name in levels],
            faults=dict(statuses.view.faults),
            troubled=len(statuses.troubled),
        )

    def _follow(self, statuses: Statuses) -> None:
        view, before = statuses.view, self._statuses and self._statuses.view
        if not (
            before
            and before.config is view.config
            and (before.zone_ids, before.former_names) == (view.zone_ids, view.former_names)
            and len(before.zones) == len(view.zones)
        ):
            self._changes, self._levels, self._made_from = Changes(), {}, {}
        for name, state in view.zones.items():
            danger = view.dangers.get(view.zone_ids[name])
            facts = (
                *(state.level, state.since, state.covered, state.sheltering, state.drill),
                *(danger and danger.grown_wall_s, view.acknowledged.get(name)),
            )
            if self._made_from.get(name) != facts:
                self._levels[name] = ZoneLevel.model_validate(vars(state) | statuses.beside(name))
                self._made_from[name] = facts
                self._changes.note(name)
        self._statuses = statuses
