"""The one way to forecast: from what a site knows to its grids and its zones' forecasts.

A live hub, a replay and the demo all call `forecast` or `forecast_batch`. These read the installed
models and no other file. A forecaster is the nowcast, the sign of a first flash, the outlook or one
survey method.
"""

import functools
import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from fulmen_core.errors import InputError
from fulmen_core.supervisor import describe
from fulmen_hub.forecast.first_flash import first_flash_forecasts
from fulmen_hub.forecast.grids import GridModels
from fulmen_hub.forecast.methods import method_forecasts
from fulmen_hub.forecast.situation import Situation
from fulmen_hub.forecast.storm_words import StormWords
from fulmen_hub.forecast.zones import zone_forecasts
from fulmen_hub.messages.forecast import ZoneForecast
from fulmen_hub.messages.inputs import Fault
from fulmen_hub.settings.feeds import FrameSource
from fulmen_hub.settings.forecast import grid_problem
from fulmen_hub.settings.hub import HubConfig
from fulmen_models.first_flash.prediction import lacks_freezing_level
from fulmen_models.gridded.forecast import Forecast
from fulmen_models.gridded.scene import Scene
from fulmen_models.readers.frames import FrameKind
from fulmen_models.registry import FIRST_FLASH, methods
from fulmen_models.store import ModelStore
from fulmen_models.survey.features.gathering import LAYERS

log = logging.getLogger(__name__)

NOWCAST, OUTLOOK = "nowcast", "outlook"
# The key of the problem that a GPU has, which belongs to no one forecaster.
GPU = "gpu"
GRIDDED: Mapping[str, Sequence[FrameKind]] = {
    NOWCAST: ("radar", "satellite", "wrf"),
    FIRST_FLASH: ("radar", "wrf"),
    OUTLOOK: ("wrf", "weather"),
}
# The networks to leave out of a nowcast that failed, in the order to try.
_FALLBACKS = ("echo", "onset", "nowcast")


@dataclass(frozen=True)
class Outcome:
    """`problems` says, for each forecaster that had one, what went wrong."""

    forecasts: Sequence[ZoneForecast] = ()
    grids: Sequence[Forecast] = ()
    problems: Mapping[str, str] = field(default_factory=dict)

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


def forecasters(config: HubConfig) -> list[str]:
    """Those that are installed and switched on, the nowcast first."""
    if not config.forecast.enabled:
        return []
    store = ModelStore(config.state_dir / "models")
    installed = [name for name, one in methods().items() if one.is_live and store.current(name)]
    # With `nowcast` off, that forecaster still runs a site's onset network.
    return [NOWCAST] + [
        name for name in (FIRST_FLASH, OUTLOOK, *installed) if name not in config.forecast.off
    ]


def frame_kinds(name: str) -> Sequence[FrameKind]:
    """The kinds of frame that a forecaster reads. One that reads any needs the site's grid."""
    if name in GRIDDED:
        return GRIDDED[name]
    source = methods()[name].source
    return [LAYERS[source][0]] if source in LAYERS else []


def forecast(situation: Situation, names: Iterable[str] | None = None) -> Outcome:
    """Runs the site's forecasters, or those in `names`. A failure in one stops no other."""
    names = forecasters(situation.config) if names is None else names
    return Outcome.joined(forecast_batch(name, [situation])[0] for name in names)


def forecast_batch(name: str, situations: Sequence[Situation]) -> list[Outcome]:
    """Runs one forecaster for several sites. A failure at one stops no other."""
    if name == NOWCAST and len(situations) > 1:
        try:
            return _nowcast_batch(situations)
        except Exception:
            log.debug("a batch of nowcasts failed, so each site runs alone", exc_info=True)
    return [_forecast_alone(name, situation) for situation in situations]


def faults_of(config: HubConfig, outcome: Outcome) -> list[Fault]:
    """The faults `forecast` and `methods`, given the outcome of all the site's forecasters."""
    problems: dict[str, list[str]] = {"forecast": [], "methods": []}
    for name, problem in outcome.problems.items():
        gridded = name in (*GRIDDED, GPU) or problem == grid_problem(config.zones)
        problems["forecast" if gridded else "methods"].append(problem)
    if not outcome.problems.keys() & GRIDDED.keys() and lacks_data(config, outcome):
        problems["forecast"].append("no forecast, as no feed has fresh data for the zones")
    return [Fault(name, "; ".join(dict.fromkeys(said)) or None) for name, said in problems.items()]


def lacks_data(config: HubConfig, outcome: Outcome) -> bool:
    """Whether there is no nowcast or outlook, though the site has the feeds and models for one."""
    if not config.forecast.enabled or {NOWCAST, OUTLOOK} & {
        one.source for one in outcome.forecasts
    }:
        return False
    kinds = {feed.kind for feed in config.feeds}
    models = GridModels.of(config)
    read = set() if "nowcast" in models.off else {"strikes", "satellite"}
    if "onset" in dict(models.own) and not models.off & {"echo", "onset"}:
        read.add("radar")
    # Beside radar, a weather model may be there for its freezing level alone.
    # A provider's model serves the day ahead, which needs no outlook.
    own_wrf = any(feed.kind == "wrf" and not feed.provider for feed in config.feeds)
    return bool(kinds & read) or (own_wrf and "radar" not in kinds)


def logged(site: str, name: str, error: Exception) -> str:
    """Logs the error that is being handled, and returns its words for a fault.

    A bug always shows its traceback. An error that users can mend shows one under `-v`.
    """
    _log_once(site, name, cause := describe(error), isinstance(error, InputError | OSError))
    return cause


# A forecaster that fails does so again at each forecast, which would fill the log.
@functools.lru_cache(maxsize=256)
def _log_once(site: str, name: str, _cause: str, mendable: bool) -> None:
    level = logging.DEBUG if mendable else logging.ERROR
    log.log(level, "%s: %s failed", site, name, exc_info=True)


def _forecast_alone(name: str, situation: Situation) -> Outcome:
    config = situation.config
    if frame_kinds(name) and (problem := grid_problem(config.zones)):
        return Outcome(problems={name: problem})
    try:
        if name == NOWCAST:
            return _nowcast(config, situation.scene())
        if name == FIRST_FLASH:
            return _first_flash(situation)
        if name != OUTLOOK:
            return Outcome(list(method_forecasts(name, situation)))
        if not situation.frames.get("wrf"):
            return Outcome()
        models, scene = GridModels.of(config), situation.scene()
        return _for_zones(config, models.outlook(scene), scene, models)
    except Exception as error:
        return Outcome.failed(name, logged(config.site, name, error))


def _first_flash(situation: Situation) -> Outcome:
    config = situation.config
    if not situation.frames.get("radar"):
        return Outcome()
    scene = situation.scene()
    has_model = any(isinstance(one, FrameSource) and one.kind == "wrf" for one in config.feeds)
    if (has_model or situation.frames.get("wrf")) and lacks_freezing_level(scene):
        return Outcome.failed(FIRST_FLASH, "the weather model gives no freezing level for now")
    return Outcome(list(first_flash_forecasts(config, scene)))


def _nowcast(config: HubConfig, scene: Scene) -> Outcome:
    """If one of its networks fails, the nowcast is made from the others."""
    models = GridModels.of(config)
    try:
        return _for_zones(config, models.nowcasts([scene])[0], scene, models)
    except Exception as error:
        cause = logged(config.site, NOWCAST, error)
    for network in _FALLBACKS:
        others = models.without([network])
        try:
            made = _for_zones(config, others.nowcasts([scene])[0], scene, others)
        except Exception:
            continue
        problem = f"the forecast leaves out the {network} model, which failed: {cause}"
        return replace(made, problems={NOWCAST: problem, **made.problems})
    return Outcome.failed(NOWCAST, cause)


def _nowcast_batch(situations: Sequence[Situation]) -> list[Outcome]:
    """Sites with the same models and the same shape of grid go through the networks together."""
    scenes = [situation.scene() for situation in situations]
    batches = defaultdict(list)
    for index, situation in enumerate(situations):
        batches[GridModels.of(situation.config), scenes[index].grid.shape].append(index)
    outcomes: dict[int, Outcome] = {}
    for (models, _), batch in batches.items():
        for k, grid in zip(batch, models.nowcasts([scenes[k] for k in batch]), strict=True):
            outcomes[k] = _for_zones(situations[k].config, grid, scenes[k], models)
    return [outcomes[index] for index in range(len(situations))]


def _for_zones(config: HubConfig, grid: Forecast, scene: Scene, models: GridModels) -> Outcome:
    problems = {GPU: problem} if (problem := models.gpu_problem) else {}
    if not grid.inputs:
        return Outcome(problems=problems)
    storms = StormWords(scene)
    forecasts = list(zone_forecasts(config, grid, storms))
    if grid.without_carrying:
        plain = zone_forecasts(config, grid.without_carrying, storms)
        forecasts = [_more_cautious(*pair) for pair in zip(forecasts, plain, strict=True)]
    return Outcome(forecasts, [grid], problems)


def _more_cautious(with_radar: ZoneForecast, plain: ZoneForecast) -> ZoneForecast:
    """Radar can lower a chance, but it may never delay a level or end one sooner."""
    reasons = ("warning", "keeps_warning", "watch")
    lost = any(getattr(plain, name) and not getattr(with_radar, name) for name in reasons)
    return plain if lost and not with_radar.warning else with_radar
