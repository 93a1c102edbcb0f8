"""The one way to forecast: from what a site knows to its grids and its zones' forecasts.

A live hub, a replay and the demo all call `forecast` or `forecast_batch`. These read the installed
models and no other file. A forecaster is the nowcast, the sign of a first flash, the outlook or one
survey method.
"""

import functools
import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from fulmen_core.errors import InputError
from fulmen_core.supervisor import describe
from fulmen_hub.forecast.first_flash import first_flash_forecasts
from fulmen_hub.forecast.grids import GridModels
from fulmen_hub.forecast.jobs import NOWCAST, OUTLOOK, Job, Outcome, ZoneJoiner, of_all_jobs
from fulmen_hub.forecast.methods import method_forecasts
from fulmen_hub.forecast.situation import Situation
from fulmen_hub.forecast.storm_words import StormWords
from fulmen_hub.forecast.tiles import site_tiles
from fulmen_hub.forecast.zones import more_cautious, window_of, zone_forecasts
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

# The keys of the problems that belong to no one forecaster.
GPU, OVERLOAD = "gpu", "overload"
GRIDDED: Mapping[str, Sequence[FrameKind]] = {
    NOWCAST: ("radar", "satellite", "wrf"),
    FIRST_FLASH: ("radar", "wrf"),
    OUTLOOK: ("wrf", "weather"),
}
# The networks to leave out of a nowcast that failed, in the order to try.
_FALLBACKS = ("echo", "onset", "nowcast")
# Wide enough that the network does not see the edges from the middle.
_CALM_CELLS = 48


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


def jobs_of(config: HubConfig, names: Iterable[str]) -> list[Job]:
    """On a wide site, a forecaster that reads frames or strikes has a job for each tile."""
    tiles = site_tiles(config.zones)
    if not tiles:
        return [Job(name) for name in names]
    # The sign of a first flash is quick to look for, and gives the least time.
    return [
        Job(name, tile)
        for name in sorted(names, key=lambda name: name != FIRST_FLASH)
        for tile in (tiles if frame_kinds(name) or methods()[name].source == "strikes" else [None])
    ]


def forecast(situation: Situation, names: Iterable[str] | None = None) -> Outcome:
    """Runs the site's forecasters, or those in `names`. A failure in one job stops no other."""
    config = situation.config
    jobs = jobs_of(config, forecasters(config) if names is None else names)
    made = {job: forecast_batch(job.forecaster, [situation.in_tile(job.tile)])[0] for job in jobs}
    joiner = ZoneJoiner(config, jobs)
    last = {(one.source, one.zone): one for job in jobs for one in joiner.add(job, made[job])}
    return replace(of_all_jobs(config, made), forecasts=list(last.values()))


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
        gridded = name in (*GRIDDED, GPU, OVERLOAD) or problem == grid_problem(config.zones)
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
    if frame_kinds(name) and not situation.tile and (problem := grid_problem(config.zones)):
        return Outcome(problems={name: problem})
    try:
        if name == NOWCAST:
            return _nowcast(situation)
        if name == FIRST_FLASH:
            return _first_flash(situation)
        if name != OUTLOOK:
            return Outcome(list(method_forecasts(name, situation)))
        if not situation.frames.get("wrf"):
            return Outcome()
        models, scene = GridModels.of(config), situation.scene()
        return _for_zones(situation, models.outlook(scene), scene, models)
    except Exception as error:
        return Outcome.failed(name, logged(config.site, name, error))


def _first_flash(situation: Situation) -> Outcome:
    config = situation.config
    if not situation.frames.get("radar"):
        return Outcome()
    scene = Scene(situation.grid, situation.now_s, None, situation.frames)
    has_model = any(isinstance(one, FrameSource) and one.kind == "wrf" for one in config.feeds)
    if (has_model or situation.frames.get("wrf")) and lacks_freezing_level(scene):
        return Outcome.failed(FIRST_FLASH, "the weather model gives no freezing level for now")
    return Outcome(list(first_flash_forecasts(config, scene, situation.tile)))


def _nowcast(situation: Situation) -> Outcome:
    """If one of its networks fails, the nowcast is made from the others."""
    config, scene = situation.config, situation.scene()
    if situation.levels_only:
        scene = replace(scene, wanted=window_of(config, scene.grid, situation.tile))

    def made_by(models: GridModels) -> Outcome:
        calm = situation.tile and _calm_nowcast(models, scene)
        return _for_zones(situation, calm or models.nowcasts([scene])[0], scene, models)

    models = situation.models or GridModels.of(config)
    try:
        return made_by(models)
    except Exception as error:
        cause = logged(config.site, NOWCAST, error)
    for network in _FALLBACKS:
        try:
            made = made_by(models.without([network]))
        except Exception:
            continue
        problem = f"the forecast leaves out the {network} model, which failed: {cause}"
        return replace(made, problems={NOWCAST: problem, **made.problems})
    return Outcome.failed(NOWCAST, cause)


def _calm_nowcast(models: GridModels, scene: Scene) -> Forecast | None:
    """With no strike in it, a scene has one chance everywhere, which a small grid gives as well.

    None if the scene has strikes, or any input that can show a storm before it flashes.
    """
    has_onset = "onset" in dict(models.own) and "onset" not in models.off
    foreseeing = GRIDDED[NOWCAST] if has_onset else ("satellite",)
    if scene.strikes is None or len(scene.strikes) or any(map(scene.frames.get, foreseeing)):
        return None
    small = replace(scene.grid, shape=(_CALM_CELLS, _CALM_CELLS))
    [made] = models.nowcasts([Scene(small, scene.now_s, scene.strikes)])
    chances = made.values[:, _CALM_CELLS // 2, _CALM_CELLS // 2, None, None]
    watched = np.broadcast_to(scene.watched, scene.grid.shape)
    return replace(made, grid=scene.grid, values=np.where(watched, chances, np.nan))


def _nowcast_batch(situations: Sequence[Situation]) -> list[Outcome]:
    """Sites with the same models and the same shape of grid go through the networks together."""
    scenes = [situation.scene() for situation in situations]
    batches = defaultdict(list)
    for index, situation in enumerate(situations):
        batches[GridModels.of(situation.config), scenes[index].grid.shape].append(index)
    outcomes: dict[int, Outcome] = {}
    for (models, _), batch in batches.items():
        for k, grid in zip(batch, models.nowcasts([scenes[k] for k in batch]), strict=True):
            outcomes[k] = _for_zones(situations[k], grid, scenes[k], models)
    return [outcomes[index] for index in range(len(situations))]


def _for_zones(situation: Situation, grid: Forecast, scene: Scene, models: GridModels) -> Outcome:
    problems = {GPU: problem} if (problem := models.gpu_problem) else {}
    if not grid.inputs:
        return Outcome(problems=problems)
    storms = None if situation.levels_only else StormWords(scene)
    read = functools.partial(zone_forecasts, situation.config, storms=storms, tile=situation.tile)
    if not grid.without_carrying:
        return Outcome(list(read(grid)), [grid], problems)
    pairs = list(zip(read(grid), read(grid.without_carrying), strict=True))
    choices = {pair[0].zone: pair for pair in pairs}
    return Outcome([more_cautious(*pair) for pair in pairs], [grid], problems, choices)
