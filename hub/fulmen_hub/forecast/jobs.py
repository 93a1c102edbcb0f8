"""A site's forecasting as jobs, one for each forecaster and tile, and joining what they give."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from fulmen_hub.forecast.tiles import Tile
from fulmen_hub.forecast.zones import REASONS, more_cautious, worst_of
from fulmen_hub.messages.forecast import ZoneForecast
from fulmen_hub.settings.hub import HubConfig
from fulmen_models.gridded.forecast import Forecast

NOWCAST, OUTLOOK = "nowcast", "outlook"

# A zone's forecast with radar, and without.
Choice = tuple[ZoneForecast, ZoneForecast]


class Job(NamedTuple):
    """With no `tile`, it is for the whole site."""

    forecaster: str
    tile: Tile | None = None


@dataclass(frozen=True)
class Outcome:
    """`problems` says, for each forecaster that had one, what went wrong.

    `choices` has, by zone, the two that its forecast was chosen from, if radar changed it.
    """

    forecasts: Sequence[ZoneForecast] = ()
    grids: Sequence[Forecast] = ()
    problems: Mapping[str, str] = field(default_factory=dict)
    choices: Mapping[str, Choice] = field(default_factory=dict)

    @classmethod
    def joined(cls, parts: Iterable["Outcome"]) -> "Outcome":
        parts = list(parts)
        return cls(
            [one for part in parts for one in part.forecasts],
            [grid for part in parts for grid in part.grids],
            {name: problem for part in parts for name, problem in part.problems.items()},
        )

    @classmethod
    def failed(cls, name: str, cause: str) -> "Outcome":
        what = "no forecast could be made" if name == NOWCAST else f"{name} gives no forecast"
        return cls(problems={name: f"{what}: {cause}"})


class ZoneJoiner:
    """Makes one forecast of the parts of a zone that lies in several tiles, for one round of jobs.

    A part that raises a level goes out at once. A lower chance waits for all of the zone's ground,
    and is never given if one of its tiles fails.
    """

    def __init__(self, config: HubConfig, jobs: Iterable[Job]) -> None:
        self._names = [zone.name for zone in config.zones]
        counts = Counter(key for job in jobs for key in self._keys(job))
        self._tiles_left = {key: count for key, count in counts.items() if count > 1}
        self._parts = defaultdict[tuple[str, str], list[Choice]](list)
        self._given: dict[tuple[str, str], ZoneForecast] = {}

    def add(self, job: Job, outcome: Outcome) -> list[ZoneForecast]:
        """The forecasts that can go out now."""
        ready = []
        for one in outcome.forecasts:
            if (key := (job.forecaster, one.zone)) in self._tiles_left:
                self._parts[key].append(outcome.choices.get(one.zone, (one, one)))
            else:
                ready.append(one)
        failed = bool(outcome.problems and not outcome.forecasts)
        for key in self._keys(job):
            if key in self._tiles_left and not failed:
                self._tiles_left[key] -= 1
                ready += self._news(key)
        return ready

    def _keys(self, job: Job) -> list[tuple[str, str]]:
        return [(job.forecaster, self._names[i]) for i in (job.tile.zones if job.tile else ())]

    def _news(self, key: tuple[str, str]) -> list[ZoneForecast]:
        if not (parts := self._parts[key]):
            return []
        whole = more_cautious(*map(worst_of, zip(*parts, strict=True)))
        given = self._given.get(key)
        raises = any(getattr(whole, one) and not getattr(given, one, None) for one in REASONS)
        if whole == given or (self._tiles_left[key] and not raises):
            return []
        self._given[key] = whole
        return [whole]


def of_all_jobs(config: HubConfig, outcomes: Mapping[Job, Outcome]) -> Outcome:
    """The outcomes joined. A problem that only some tiles have says which zones it concerns."""
    troubled = defaultdict[str, dict[str, set[int]]](dict)
    for job, outcome in outcomes.items():
        for name, problem in outcome.problems.items():
            troubled[name].setdefault(problem, set()).update(job.tile.zones if job.tile else ())
    problems = {
        name: "; ".join(problem + _which(config, zones) for problem, zones in each.items())
        for name, each in troubled.items()
    }
    return replace(Outcome.joined(outcomes.values()), problems=problems)


def _which(config: HubConfig, zones: set[int]) -> str:
    if len(zones) in (0, len(config.zones)):
        return ""
    others = f" and {len(zones) - 1:,} more" if len(zones) > 1 else ""
    return f" (zone {config.zones[min(zones)].name}{others})"
